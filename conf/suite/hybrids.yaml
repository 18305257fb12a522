description: A hybrid against each of its two mixers alone, on a task that takes state tracking and recall.
version: 1
languages: [pointer_swaps]
models:
  - shortcut
  - transformer
  - {name: gated_deltanet, negative_eigenvalues: true}
  - {name: hybrid, mixers: [{name: gated_deltanet, negative_eigenvalues: true}, transformer]}
seeds: [0, 1, 2, 3, 4]
parameters: 25000
protocol: {search: 0}
train: {name: guided, tokens: 6000000}
metrics: [reach, solved, per_answer_accuracy, answer_by_feature]
