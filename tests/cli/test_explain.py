"""`explain` on networks whose answer is known."""

import json
from pathlib import Path

import numpy as np
import pytest
import torch
from torch import nn

import langbench
from langbench.networks.blocks import block_outputs
from langbench.reporting import explanation
from langbench.runs import explaining
from support import small

WRITTEN = '''
import torch
from torch import nn


class Sign(nn.Module):
    def __init__(self, lasts):
        super().__init__()
        self.lasts = lasts

    def forward(self, tokens):
        sign = 2 * ((tokens == 1).cumsum(1) % 2) - 1.0
        return (sign * (torch.arange(tokens.shape[1]) <= self.lasts))[:, :, None]


class Net(nn.Module):
    """Parity, with a state that lasts so long, and a readout that heeds it so long."""

    def __init__(self, vocab_size, hidden_size, lasts: int = 999, heeds: int = 999):
        super().__init__()
        self.state, self.heeds, self.unused = Sign(lasts), heeds, nn.Parameter(torch.zeros(1))

    def forward(self, tokens):
        sign = self.state(tokens) * (torch.arange(tokens.shape[1]) <= self.heeds)[:, None]
        return torch.cat([0 * sign, 0 * sign, 5 * sign - 5], dim=2)
'''


@pytest.fixture
def explained(cli, monkeypatch):
    monkeypatch.setattr(explaining, "FITTED", 2000)
    monkeypatch.setattr(explaining, "SCORED", 3000)
    monkeypatch.setattr(explanation, "draw", lambda chart: {"png": b""})

    def explain(language, model, *words, train=None, **options):
        protocol = small(5, validation_strings=20)
        protocol["splits"]["long"]["lengths"] = [41, 80]
        made = langbench.language(language), langbench.model(model, **options)
        result = langbench.evaluate(
            *made, train=train or {"steps": 0}, protocol=protocol, metrics=[], results="results"
        )
        done = cli("explain", str(result.folder), *words)
        return json.loads(done.out) if "--json" in words and done.code == 0 else done

    return explain


@pytest.mark.parametrize(
    ("language", "model", "probed"),
    [
        ("dyck", "compiled_rnn", "state"),
        ("tomita6", "compiled_linear_rnn", "state"),
        ("anbn", "saturated_lstm", "counter"),
    ],
)
def test_a_compiled_network_holds_the_state_at_every_length(explained, language, model, probed):
    found = explained(language, model, "--json")
    [layer] = found["layers"]
    assert (found["probed"], layer["state_accuracy"]) == (probed, {"short": 1, "long": 1})
    assert (found["first_mistakes"]["state"], layer["untrained_accuracy"]) == ([], None)
    assert max(found["chance"].values()) < 0.5
    assert bool(found["notes"]) == (language == "anbn")  # which has only 21 short strings


@pytest.mark.parametrize(
    ("options", "verdict", "first_wrong"),
    [
        ({"lasts": 0}, "never computed", 2),
        ({"lasts": 50}, "lost with length", 51),
        ({"heeds": 50}, "there but unread", 51),
    ],
)
def test_the_three_ways_to_fail_are_told_apart(explained, options, verdict, first_wrong):
    Path("net.py").write_text(WRITTEN)
    found = explained("parity", "./net.py:Net", "--json", "--allow-code", **options)
    assert f"The state is {verdict}" in found["summary"]
    assert found["first_mistakes"]["state"][0]["commonest_fault"] == "rules out EOS"
    assert found["first_mistakes"]["state"][0]["name"] == "as after 1"
    assert found["first_mistakes"]["state"][0]["median_position"] == pytest.approx(first_wrong, abs=2)
    norms = dict(zip(map(tuple, found["positions"]), found["layers"][0]["norm_by_position"], strict=True))
    assert norms[57, 60] == ("heeds" in options)


def test_training_puts_the_state_there(explained):
    found = explained("parity", "rnn", "--json", train={"name": "guided", "tokens": 60_000}, hidden_size=8)
    [layer] = found["layers"]
    assert layer["state_accuracy"] == {"short": 1, "long": 1}
    assert layer["untrained_accuracy"]["long"] < 0.65


def test_the_page_and_the_table(explained):
    done = explained("recall", "transformer", hidden_size=8, layers=1, loops=2)
    [page] = Path("results").glob("*/explain.html")
    for text in " ".join(done.out.split()), page.read_text():
        assert all(part in text for part in ("The answer is never computed", "block 1, loop 2", "first mistakes, by"))


def test_what_cannot_be_explained_is_refused(explained, cli):
    Path("net.py").write_text(WRITTEN)
    refusals = explained("parity", "ngram"), explained("parity", "./net.py:Net"), cli("explain", "results")
    for done, message in zip(refusals, ("no hidden layers", "--allow-code", "has 2 runs"), strict=True):
        assert (done.code, message in done.err) == (2, True)


class Mixed(nn.Module):
    """A cell that is called at each step, a layer that takes time first, and a readout that is no module."""

    def __init__(self):
        super().__init__()
        self.embedding, self.cell = nn.Embedding(3, 4), nn.GRUCell(4, 4)
        self.layers, self.out = nn.ModuleList([nn.LSTM(4, 5)]), nn.Parameter(torch.randn(5, 3))

    def states(self, tokens):
        steps = [None]
        for inputs in self.embedding(tokens).unbind(1):
            steps.append(self.cell(inputs, steps[-1]))
        first = torch.stack(steps[1:])
        second = self.layers[0](first)[0].transpose(0, 1)
        return first.transpose(0, 1), second, second.sin()

    def forward(self, tokens):
        return self.states(tokens)[-1] @ self.out


def test_each_part_of_a_module_is_read_after_each_prefix():
    module, strings = Mixed(), langbench.Strings.of("01", ["01", "", "1"])  # three strings of up to three positions
    found = block_outputs(module, strings)
    assert list(found) == ["cell", "layers.0", "the readout's input"]
    with torch.no_grad():
        alone = [module.states(torch.tensor([[2, *map(int, string)]])) for string in strings]
    for outputs, expected in zip(found.values(), zip(*alone, strict=True), strict=True):
        assert np.allclose(outputs, torch.cat(expected, dim=1)[0], atol=1e-6)
