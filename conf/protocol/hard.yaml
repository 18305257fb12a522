description: The default, and a split from the language's `hard` sampler, which boolean_eval has.
version: 1
splits:
  natural: {lengths: null, strings: 1000, source: null}
  short: {lengths: [0, 40], strings: 1000, source: null}
  long: {lengths: [41, 200], strings: 1000, source: null}
  hard: {lengths: [11, 40], strings: 1000, source: hard}
