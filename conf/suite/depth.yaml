description: Accuracy against the number of hops, for Transformers of 1 to 4 layers and for one looped layer.
version: 1
languages: [hops]
models:
  - shortcut
  - {name: transformer, positions: none, convolution: 4, hidden_size: 32, layers: 1}
  - {name: transformer, positions: none, convolution: 4, hidden_size: 32, layers: 2}
  - {name: transformer, positions: none, convolution: 4, hidden_size: 32, layers: 3}
  - {name: transformer, positions: none, convolution: 4, hidden_size: 32, layers: 4}
  - {name: transformer, positions: none, convolution: 4, hidden_size: 32, layers: 1, loops: 4}
seeds: [0, 1, 2]
protocol: {search: 0}
train: {name: guided, tokens: 8000000, lr: 0.005}
metrics: [reach, solved, per_answer_accuracy, answer_by_feature]
