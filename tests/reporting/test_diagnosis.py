import pytest

import langbench
from langbench.measuring.theory import limit_of
from langbench.reporting.diagnosis import Diagnosis
from langbench.results.result import Result
from reporting.stored import GUIDED, put, row
from support import small


def said(folder, shares, losses=(2, 1, 0.5), stage=None, **changes):
    rungs = [{"length": 10 << n, "solved": x, "strings": 1, "distinct": 1, "digest": ""} for n, x in enumerate(shares)]
    curve = [{"tokens": 100 * n, "validation_loss": loss, "length": stage} for n, loss in enumerate(losses)]
    ladder = {"info__ladder": {"rungs": rungs, "at_least": min(shares) == 1}} if shares else {}
    path = put(folder, **{"info__model__curve": curve, "counterexample": None, **ladder, **changes})
    return " ".join(Diagnosis(Result.load(path)).lines(path.parent))


@pytest.mark.parametrize(
    ("shares", "changes", "parts"),
    [
        ([0.1], {}, ["never learned", "10% of the strings of 6 to 10", "still falling", "train=guided"]),
        ([1, 0.2], {"stage": 12, **GUIDED}, ["stuck at length 12 of 40", "still falling", "a larger budget"]),
        ([1, 0.2], {"losses": (2, 1, 1), **GUIDED}, ["levelled off", "another rate"]),
        ([1, 1, 1, 1, 0.5, 0], {}, ["It learned the training lengths, and fails from about length 81", "explain"]),
        ([1] * 5, {}, ["passed every rung, up to length 160", "No counterexample"]),
        ([1] * 5, {"counterexample": {"string": ["a"] * 21}}, ["shortest known counterexample has 21 symbols"]),
        ([1, 1, 1, 0], {"info__theory": "It cannot."}, ["fails from about length 41", "It cannot."]),
        ([0], {"protocol__train_length": 8}, ["never learned"]),
        ([1, 1, 1, 0.5], {"protocol__train_length": 50}, ["It fails from about length 41"]),
        ([1] * 4, {"info__ladder__stopped": "at 160, it broke"}, ["right up to length 80, but the ladder stopped"]),
        (
            [1] * 3,
            {"protocol__splits__long": {"lengths": [41, 200]}, "rows": [row("solved", 0.1, split="long")]},
            ["fails from about length 41"],
        ),
        ([], {"rows": [row("solved", 0.5)]}, ["never learned", "50% of the strings of 0 to 40"]),
    ],
)
def test_each_outcome(tmp_path, shares, changes, parts):
    text = said(tmp_path, shares, **changes)
    assert [part for part in parts if part not in text] == []
    assert ("train=guided" in text) == ("never learned" in text and "train__curriculum" not in changes)


def test_a_model_that_is_not_trained_gets_no_advice(tmp_path):
    assert said(tmp_path, [0.1], losses=()).endswith("10% of the strings of 6 to 10 symbols.")


@pytest.mark.parametrize(
    ("language", "model", "options", "why"),
    [
        ("parity", "linear_rnn", {}, "not star-free"),
        ("parity", "linear_rnn", {"negative_eigenvalues": True}, None),
        ("tomita6", "linear_rnn", {"negative_eigenvalues": True}, "modulo 3"),
        ("flip_flop", "mamba2", {}, None),
        ("parity", "gated_deltanet", {}, "no negative eigenvalue"),
        ("abab_star", "gated_deltanet", {}, None),
        ("word_problem", "transformer", {}, "not solvable"),
        ("parity", "transformer", {}, None),
        ("parity", "transformer", {"positions": "none"}, "not in C-RASP"),
        ("parity", "transformer", {"positions": "none", "convolution": 4}, None),
        ("anbn", "gru", {}, "cannot count"),
        ("parity", "gru", {}, None),
        ("recall", "linear_rnn", {}, None),
    ],
)
def test_what_theory_rules_out(language, model, options, why):
    found = limit_of(langbench.model(model, **options).family(), langbench.language(language))
    assert found is None if why is None else why in found


def test_a_run_leads_with_what_decides_and_ends_with_how_it_went(cli):
    words = [f"protocol.splits.{split}.strings=5" for split in small()["splits"]]
    words += "protocol.validation_strings=5", "protocol.search=0", "protocol.splits.long.lengths=[41,44]"
    words += "language=parity", "model=linear_rnn", "model.hidden_size=4", "train.steps=3"
    brief, whole = (" ".join(cli("run", *words, *more).out.split()) for more in ([], ["--all-metrics"]))
    assert ("recognition_accuracy" in brief, "recognition_accuracy" in whole) == (False, True)
    assert all(text in brief for text in ("reach", "kl_per_token", "--all-metrics", "never learned", "Theory says"))
    assert "never learned the training lengths" in cli("run", "-m", *words, "hydra/launcher=basic").out


def test_a_split_from_another_source_does_not_judge_the_training_lengths():
    splits = {"natural": None, "long": None, "hard": {"lengths": [11, 30], "strings": 20, "source": "hard"}}
    language, model = langbench.language("boolean_eval"), langbench.model("oracle")
    result = langbench.evaluate(language, model, protocol={"search": 0, "splits": splits}, metrics=["solved"])
    result.row("solved", "hard")["value"] = 0.5
    assert Diagnosis(result).outcome == "passed"
    result.row("solved", "short")["value"] = 0.5
    assert Diagnosis(result).outcome == "not learned"
