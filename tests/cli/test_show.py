from pathlib import Path

import pytest

LAYERS = '''from torch import nn

class Plain(nn.Module):
    def __init__(self, d_model):
        super().__init__()
    def forward(self, x):
        return x

class Described(Plain):
    """Passes its input on."""

class Needy(Plain):
    """Has chunks."""
    def __init__(self, d_model, chunk):
        super().__init__(d_model)
'''


def shown(cli, *words):
    done = cli("show", *words)
    assert done.code == 0
    return " ".join(done.out.split())


def test_a_users_layer_is_described_by_its_own_docstring_alone(cli):
    Path("layer.py").write_text(LAYERS)
    assert "version 1 Passes its input on. options model." in shown(cli, "model=./layer.py:Described")
    assert "version 1 options model." in shown(cli, "model=./layer.py:Plain")
    assert all(text in shown(cli, "model=./layer.py:Needy") for text in ("Has chunks.", "model.chunk"))


def test_what_needs_options_is_shown_without_them(cli):
    assert all(text in shown(cli, "model=hf") for text in ("A Hugging Face causal LM", "model.examples=8", "needs"))


@pytest.mark.parametrize(
    "words", [["model=hf", "model.examples=-1"], ["model=hff"], ["model=./none.py:Net"], ["language=bad.att"]]
)
def test_bad_input_is_still_refused(cli, words):
    Path("bad.att").write_text("0 1 a b c d e f\n")
    assert cli("show", *words).code == 2


def test_the_verdict_on_c_rasp_comes_with_its_scope(cli):
    assert "C-RASP in C-RASP, so a Transformer with no positional encoding" in shown(cli, "language=tomita2")
    assert all(text in shown(cli, "language=parity") for text in ("not in C-RASP", "does not cover rotary"))
    assert "C-RASP" not in shown(cli, "language=random_automaton")  # no string can be wrong
