description: Train on up to 40 symbols; test on p itself, on 0-40 and on 41-200.
version: 1
seed: 0
train_length: 40
validation_strings: 1000
threshold: auto
splits:
  natural: {lengths: null, strings: 1000, source: null}
  short: {lengths: [0, 40], strings: 1000, source: null}
  long: {lengths: [41, 200], strings: 1000, source: null}
