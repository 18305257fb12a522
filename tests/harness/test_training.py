import numpy as np
import pytest
import torch
from torch import nn

import langbench
from langbench import InputError
from langbench.networks.modules import ModulePredictor
from support import small

DYCK = langbench.language("dyck")


class Cell(nn.Module):
    def __init__(self, vocab_size, hidden_size, bidirectional=False, scale=1.0):
        super().__init__()
        self.embedding, self.scale = nn.Embedding(vocab_size, hidden_size), scale
        self.rnn = nn.GRU(hidden_size, hidden_size, batch_first=True, bidirectional=bidirectional)
        self.readout = nn.Linear(hidden_size * (1 + bidirectional), vocab_size)

    def forward(self, tokens):
        return self.readout(self.rnn(self.embedding(tokens))[0]) * self.scale


@pytest.mark.parametrize("name", ["dyck", "anbn"])
def test_the_lstm_learns_with_its_defaults(name):
    result = langbench.evaluate(langbench.language(name), langbench.model("lstm"))
    assert result.value("kl_per_token", "short") < 0.02


def test_the_same_seed_gives_the_same_numbers_and_leaves_torch_alone():
    state = torch.get_rng_state()
    first, again, other = (
        langbench.evaluate(DYCK, langbench.model("lstm"), seed=seed, protocol=small(), train={"steps": 20}).metrics
        for seed in (0, 0, 1)
    )
    assert first == again != other
    assert torch.equal(state, torch.get_rng_state())


def test_early_stopping_keeps_the_best_weights(tmp_path):
    train = {"lr": 3.0, "validate_every": 2, "patience": 3}
    result = langbench.evaluate(DYCK, langbench.model("lstm"), protocol=small(), train=train, results=tmp_path)
    notes = result.info["model"]
    assert notes["steps"] == notes["best_step"] + 6 < 2000
    [weights] = tmp_path.glob("*/weights.safetensors")
    again = langbench.evaluate(
        DYCK, langbench.model("lstm", weights=str(weights)), protocol=small(), train={"steps": 0}
    )
    assert again.info["model"]["validation_loss"] == notes["validation_loss"]
    assert again.metrics == result.metrics


def test_scores_do_not_depend_on_batch_or_padding():
    predictor, strings = ModulePredictor(Cell(5, 8)), DYCK.sample(30)
    alone = [predictor.next_log_probs(strings[at : at + 1]) for at in range(30)]
    assert predictor.next_log_probs(strings) == pytest.approx(np.concatenate(alone), abs=1e-6)


def test_a_module_class_is_trained_and_an_instance_is_not():
    trained = langbench.evaluate(DYCK, langbench.model(Cell, hidden_size=8), protocol=small(), train={"steps": 100})
    cell = Cell(5, 8)
    before = [weight.clone() for weight in cell.parameters()]
    untrained = langbench.evaluate(DYCK, cell, protocol=small())
    assert trained.value("kl_per_token") < 0.3 < untrained.value("kl_per_token")
    assert trained.model["parameters"] == untrained.model["parameters"] == 517
    assert cell.training
    assert all(map(torch.equal, before, cell.parameters()))


def test_a_module_that_looks_ahead_is_refused():
    with pytest.raises(InputError, match="position 0 sees a later token"):
        langbench.evaluate(DYCK, langbench.model(Cell, bidirectional=True), protocol=small())


def test_nan_and_divergence_are_failed_runs():
    assert "NaN" in langbench.evaluate(DYCK, langbench.model(Cell, scale=float("nan")), protocol=small()).reason
    assert "diverged" in langbench.evaluate(DYCK, langbench.model(Cell, scale=1e30), protocol=small()).reason


def test_a_leak_that_only_training_opens_is_refused():
    class Gated(nn.Module):
        def __init__(self, vocab_size):
            super().__init__()
            self.now, self.ahead = (
                nn.Embedding(vocab_size, vocab_size),
                nn.Parameter(torch.zeros(vocab_size, vocab_size)),
            )

        def forward(self, tokens):
            return self.now(tokens) + self.ahead[tokens.roll(-1, dims=1)]

    assert (
        langbench.evaluate(DYCK, langbench.model(Gated), protocol=small(), train={"steps": 0}).model["hidden_size"]
        is None
    )
    with pytest.raises(InputError, match="not causal"):
        langbench.evaluate(DYCK, langbench.model(Gated), protocol=small(), train={"steps": 5})
