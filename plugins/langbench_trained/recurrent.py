"""torch's own recurrent layers, as language models."""

from torch import Tensor, nn


class RecurrentModule(nn.Module):
    def __init__(self, mode: str, vocab_size: int, hidden_size: int, layers: int, **options: str) -> None:
        super().__init__()
        self.embedding = nn.Embedding(vocab_size, hidden_size)
        self.rnn = getattr(nn, mode)(hidden_size, hidden_size, layers, batch_first=True, **options)
        self.readout = nn.Linear(hidden_size, vocab_size)

    def forward(self, tokens: Tensor) -> Tensor:
        hidden, _ = self.rnn(self.embedding(tokens))
        logits: Tensor = self.readout(hidden)
        return logits
