description: >-
  One task from each family: bounded brackets, a table of 5-grams, counting and boolean expressions. As in their papers,
  Gated DeltaNet and Mamba-2 have a short convolution, which helps with n-grams, and Mamba-3 has none.
  The plain transformer has rotary positions and no convolution.
version: 3
languages: [dyck, {name: ngram, n: 5, forbidden: 0}, anbn, boolean_eval]
models:
  - oracle
  - compiled_rnn
  - saturated_lstm
  - ngram
  - shortcut
  - torch.nn:LSTM
  - lstm
  - gru
  - transformer
  - {name: transformer, positions: none, convolution: 4}
  - {name: transformer, positions: stick_breaking, convolution: 4}
  - {name: hybrid, mixers: [{name: gated_deltanet, negative_eigenvalues: true}, {name: transformer, positions: none}]}
  - {name: gated_deltanet, negative_eigenvalues: true}
  - mamba2
  - mamba3
  - rwkv7
seeds: [0, 1, 2, 3, 4]
parameters: 10000
protocol: {validation_ladder: true}
train: {name: guided, tokens: 1000000}
trial_seeds: 2
trials: # a counter needs large weights, and so a high rate
  - {lr: 0.01, model.layers: 2, model.mlp: 0}
  - {lr: 0.03, model.layers: 2, model.mlp: 0}
  - {lr: 0.1, model.layers: 2, model.mlp: 0}
  - {lr: 0.03, model.layers: 1, model.mlp: 0}
  - {lr: 0.1, model.layers: 1, model.mlp: 0}
  - {lr: 0.01, model.layers: 2, model.mlp: 4}
metrics: [reach, solved, kl_per_token, recognition_accuracy, scaled_accuracy, kl_by_length]
columns:
  - {metric: solved, split: short}
  - {metric: solved, split: long}
  - {metric: scaled_accuracy, split: short}
  - {metric: scaled_accuracy, split: long}
  - {metric: kl_per_token, split: short}
  - {metric: kl_per_token, split: long}
theory:
  - tasks: [dyck, ngram n=5 forbidden=0]
    can: [torch.nn:LSTM (control), lstm, gru]
    why: In finite precision, an Elman RNN can follow any finite automaton (Minsky 1954), and each gated cell contains one.
  - tasks: [dyck]
    can: [mamba2, mamba3]
    why: The language is star-free, so enough diagonal layers can follow it in finite precision (Sarrof et al. 2024).
  - tasks: [ngram n=5 forbidden=0]
    can: [mamba2, mamba3]
    why: The probabilities depend on the last four symbols, which enough diagonal layers can hold in finite precision (Sarrof et al. 2024).
  - tasks: [ngram n=5 forbidden=0]
    cannot: [ngram]
    why: This baseline counts trigrams, so at any precision it sees two of the four symbols that matter. With n=5 it sees them all.
  - tasks: [anbn]
    can: [torch.nn:LSTM (control), lstm]
    cannot: [gru]
    why: >-
      With saturated gates and log n bits a number at length n, an LSTM's cell is a counter, and a GRU has finitely many
      states (Weiss et al. 2018, Merrill 2020). In float32 the count ends at 2²⁴.
  - tasks: [boolean_eval]
    cannot: [torch.nn:LSTM (control), lstm, gru, mamba2, mamba3, rwkv7, gated_deltanet negative_eigenvalues=true]
    why: >-
      With the log n bits a number that let an LSTM count, a state of fixed size has polynomially many values. But n
      operators make 2ⁿ prefixes that must be told apart (Merrill 2020, Theorem 6).
