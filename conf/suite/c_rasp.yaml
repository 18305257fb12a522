description: Yang et al. (2026); a Transformer with no positional encoding, on five languages in C-RASP and five outside it.
version: 1
languages:
  - {name: state_prediction, pattern: "b(a|b)*"}
  - {name: state_prediction, pattern: "(ab)*"}
  - {name: state_prediction, pattern: "(ab|ba)*"}
  - {name: state_prediction, pattern: "(a(ab)*b)*"}
  - {name: state_prediction, pattern: "(ab|bbaa)*"}
  # not in C-RASP
  - {name: state_prediction, pattern: "(ab|aabb)*"}
  - {name: state_prediction, pattern: "(ab|bba)*"}
  - {name: state_prediction, pattern: "(a|b)*b"}
  - {name: state_prediction, pattern: "(a+b+)+"}
  - {name: state_prediction, pattern: "a*(ba*ba*)*"}
models:
  - {name: transformer, positions: none, mlp: 4, hidden_size: 32}
seeds: [0, 1, 2, 3, 4]
protocol:
  search: 0
  splits:
    natural: null
    short: {lengths: [0, 40], strings: 500}
    double: {lengths: [41, 80], strings: 500}
    long: {lengths: [81, 160], strings: 500}
train: {name: guided, tokens: 2000000, lr: 0.003}
metrics: [reach, solved]
