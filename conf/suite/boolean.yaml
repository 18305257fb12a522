description: Syntax against semantics on boolean evaluation, with the hard split.
version: 1
languages: [boolean_eval]
models: [oracle, syntax_counter, lstm, gru]
protocol: hard
metrics: [syntax_accuracy, answer_accuracy]
