from torch import nn


class MyCell(nn.Module):
    def __init__(self, vocab_size, hidden_size):
        super().__init__()
        self.embedding = nn.Embedding(vocab_size, hidden_size)
        self.rnn = nn.GRU(hidden_size, hidden_size, batch_first=True)
        self.readout = nn.Linear(hidden_size, vocab_size)

    def forward(self, tokens):  # ids [batch, time] to logits [batch, time, vocab_size]
        return self.readout(self.rnn(self.embedding(tokens))[0])
