description: >-
  Parity, arithmetic, two groups and flip-flop, each of which a finite automaton can track.
  The plain transformer has rotary positions and no convolution.
version: 3
languages:
  - parity
  - modular_arithmetic_simple
  - {name: word_problem, group: S3}
  - {name: word_problem, group: A5, generators: 2}
  - flip_flop
models:
  - oracle
  - compiled_rnn
  - compiled_linear_rnn
  - shortcut
  - torch.nn:LSTM
  - gru
  - transformer
  - {name: transformer, positions: none, convolution: 4}
  - {name: transformer, positions: stick_breaking, convolution: 4}
  - {name: hybrid, mixers: [{name: gated_deltanet, negative_eigenvalues: true}, {name: transformer, positions: none}]}
  - gated_deltanet
  - {name: gated_deltanet, negative_eigenvalues: true}
  - mamba3
  - rwkv7
seeds: [0, 1, 2, 3, 4]
parameters: 20000
protocol: {validation_ladder: true}
train: {name: guided, tokens: 3000000}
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
  - {metric: solved, split: long}
  - {metric: scaled_accuracy, split: long}
  - {metric: kl_per_token, split: long}
theory:
  - tasks: [parity, modular_arithmetic_simple, word_problem group=S3, word_problem group=A5 generators=2, flip_flop]
    can: [torch.nn:LSTM (control), gru]
    why: In finite precision, an Elman RNN can follow any finite automaton (Minsky 1954), and each gated cell contains one.
  - tasks: [parity, word_problem group=S3, word_problem group=A5 generators=2]
    cannot: [gated_deltanet]
    why: Without a negative eigenvalue, a linear recurrence in finite precision cannot count the repeats of one symbol modulo any number above 1 (Grazzi et al. 2025).
  - tasks: [parity]
    can: [gated_deltanet negative_eigenvalues=true, hybrid gated_deltanet+transformer]
    why: An eigenvalue of −1 flips a sign at each 1, which finite precision does exactly (Grazzi et al. 2025).
  - tasks: [word_problem group=S3]
    can: [gated_deltanet negative_eigenvalues=true]
    why: In exact arithmetic, two layers of single reflections can follow a dihedral group (Siems et al. 2025).
  - tasks: [word_problem group=A5 generators=2]
    cannot: [transformer, transformer convolution=4 positions=none, transformer convolution=4 positions=stick_breaking]
    why: The group is not solvable, so it is beyond a Transformer of fixed depth and logarithmic precision unless TC⁰ = NC¹ (Merrill and Sabharwal 2023).
  - tasks: [word_problem group=A5 generators=2]
    cannot: [mamba3]
    why: The group is not solvable, so it is beyond diagonal recurrences of fixed depth and logarithmic precision unless TC⁰ = NC¹ (Merrill et al. 2024).
  - tasks: [flip_flop]
    can: [gated_deltanet, gated_deltanet negative_eigenvalues=true, hybrid gated_deltanet+transformer, rwkv7]
    why: The delta rule replaces the stored bit at each write (Schlag et al. 2021). In finite precision, saturated gates do that exactly.
  - tasks: [flip_flop]
    can: [mamba3]
    why: The language is star-free, so enough diagonal layers can follow it in finite precision (Sarrof et al. 2024).
