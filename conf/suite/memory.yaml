description: >-
  Recall, recall of keys that are overwritten, copying, and n-grams that are learned in context. As in their papers,
  Gated DeltaNet has a short convolution and RWKV-7 a token shift, which help with n-grams and recall. Mamba-3 has neither.
  The plain transformer has rotary positions and no convolution.
version: 3
languages:
  - recall
  - {name: recall, overwrite: 0.3}
  - selective_copy
  - {name: in_context_ngram, symbols: 8, concentration: 0.2} # the default has so few counts that any state holds them
models:
  - oracle
  - ngram
  - shortcut
  - torch.nn:LSTM
  - transformer
  - {name: transformer, positions: none, convolution: 4}
  - {name: transformer, positions: stick_breaking, convolution: 4}
  - {name: hybrid, mixers: [{name: gated_deltanet, negative_eigenvalues: true}, {name: transformer, positions: none}]}
  - {name: gated_deltanet, negative_eigenvalues: true}
  - mamba3
  - rwkv7
seeds: [0, 1, 2, 3, 4]
parameters: 25000
protocol: {validation_ladder: true}
train: {name: guided, tokens: 2500000}
trial_seeds: 1
trials:
  - {lr: 0.01, model.layers: 2, model.mlp: 0}
  - {lr: 0.003, model.layers: 2, model.mlp: 0}
  - {lr: 0.03, model.layers: 2, model.mlp: 0}
  - {lr: 0.01, model.layers: 1, model.mlp: 0}
  - {lr: 0.01, model.layers: 2, model.mlp: 4}
metrics: [reach, solved, kl_per_token, recognition_accuracy, scaled_accuracy, kl_by_length]
columns:
  - {metric: solved, split: short}
  - {metric: scaled_accuracy, split: short}
  - {metric: scaled_accuracy, split: long}
  - {metric: kl_per_token, split: short}
  - {metric: kl_per_token, split: long}
theory:
  - tasks: [recall]
    can:
      - transformer
      - transformer convolution=4 positions=none
      - transformer convolution=4 positions=stick_breaking
      - hybrid gated_deltanet+transformer
    why: Attention looks a key up among the pairs (Arora et al. 2023). There are at most 64, so finite precision is enough.
  - tasks: [recall, recall overwrite=0.3]
    can: [torch.nn:LSTM (control)]
    why: >-
      There are 64 keys, so a finite automaton holds their values, and in finite precision an LSTM can follow any (Minsky 1954).
      Its state must grow with the keys, as any recurrence's must (Arora et al. 2024).
  - tasks: [recall, recall overwrite=0.3]
    can: [gated_deltanet negative_eigenvalues=true, rwkv7]
    why: >-
      Given a dimension for each key, the delta rule replaces one key's value and leaves the others (Schlag et al. 2021).
      Finite precision does that exactly.
  - tasks: [recall overwrite=0.3]
    can: [hybrid gated_deltanet+transformer]
    why: Its layer of Gated DeltaNet can, in finite precision.
  - tasks: [recall, recall overwrite=0.3]
    can: [mamba3]
    why: With 64 keys the language is star-free, so enough diagonal layers can follow it in finite precision (Sarrof et al. 2024).
  - tasks: [selective_copy]
    cannot: [torch.nn:LSTM (control), gated_deltanet negative_eigenvalues=true, mamba3, rwkv7]
    why: >-
      A state of fixed size and finite precision cannot hold ever more letters (Jelassi et al. 2024).
      Their Transformer copies exponentially longer strings for its size, but not those of every length.
