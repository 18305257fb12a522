import math
from collections import Counter
from itertools import pairwise

import numpy as np
import pytest
from scipy.special import gammaln

import langbench
from langbench import InputError, Unsupported
from langbench.automata import DenseProbs
from langbench.automata.interpreter import Interpreter
from langbench.loading.fingerprint import fingerprint
from langbench.testing import check_language
from support import all_strings, fits, in_window, members, small

SMALL = [
    ("recall", {"keys": 2, "values": 2, "filler": 1, "stop": 0.4}, 10),
    ("recall", {"keys": 3, "values": 1, "stop": 0.4}, 12),
    ("recall", {"keys": 2, "values": 2, "stop": 0.4, "overwrite": 0.4}, 11),
    ("recall", {"keys": 2, "values": 1, "filler": 0.5, "stop": 0.4, "overwrite": 0.4}, 12),
    ("selective_copy", {"symbols": 2, "filler": 0.5, "stop": 0.4}, 8),
    ("selective_copy", {"symbols": 2, "filler": 0}, 9),
    ("in_context_ngram", {"n": 3, "symbols": 2, "stop": 0.2}, 6),
    ("in_context_ngram", {"n": 1, "symbols": 3, "stop": 0.3}, 4),
]


@pytest.mark.parametrize(("name", "options", "longest"), SMALL)
def test_arrays_and_samplers_agree_with_enumeration(name, options, longest):
    language = langbench.language(name, **options)
    truth, every = members(language, longest), all_strings(language.alphabet, min(longest, 5))
    assert np.exp(language.log_probs(truth)) == pytest.approx(list(truth.values()))
    assert np.exp(language.log_probs(every)) == pytest.approx([truth.get(s, 0) for s in every])
    assert fits(list(language.sample(5000)), truth) > 1e-3
    assert fits(list(language.sample(5000, lengths=(0, longest))), in_window(truth, 0, longest)) > 1e-3
    strings = language.sample(20)
    assert np.allclose(language.prefix_probs(strings), Interpreter(language).prefix_probs(strings.ids, strings.offsets))


def test_recall_asks_each_key_once():
    language = langbench.language("recall", filler=1)
    strings = language.sample(50, lengths=(4, 200))
    features = language.prefix_features(strings)
    for string, begin in zip(strings, strings.prefix_offsets, strict=False):
        places = [at for at, symbol in enumerate(string) if symbol.startswith("v")]
        given, asked = ({string[at - 1]: at for at in half} for half in np.split(np.array(places), 2))
        assert len(given) == len(places) / 2
        assert {key: string[at] for key, at in given.items()} == {key: string[at] for key, at in asked.items()}
        for key, at in asked.items():
            assert (features["pairs"][begin + at], features["distance"][begin + at]) == (len(given), at - given[key])


def test_recall_in_closed_form():
    language = langbench.language("recall", keys=5, values=3, filler=1, stop=0.2)
    storing, asking = (1 / 5 / 3) * 0.8 * (1 / 4 / 3) * 0.2, 0.5 * (0.5 / 2) * 0.5
    assert language.log_prob("k0 v1 k3 v1 _ k3 v1 k0 v1") == pytest.approx(math.log(storing * asking))
    assert language.min_prob == pytest.approx(0.2 * 0.5 / 4)
    for wrong in "k0 v1 k0 v2", "k0 v1 k0 v1 _", "k0 v1 k1 v1 k0 v1 k0 v1", "k0 v1 _ k1 v1 k0 v1 k1 v1", "":
        assert not language.accepts(wrong)


def test_the_latest_value_counts():
    language = langbench.language("recall", overwrite=0.4, filler=0.5)
    check_language(language)
    strings = language.sample(50, lengths=(5, 200))
    features = language.prefix_features(strings)
    for string, begin in zip(strings, strings.prefix_offsets, strict=False):
        mark = string.index("#")
        latest = {string[at - 1]: at for at in range(1, mark, 2)}
        asked = {string[at - 1]: at for at in range(mark, len(string)) if string[at].startswith("v")}
        assert {key: string[at] for key, at in latest.items()} == {key: string[at] for key, at in asked.items()}
        for key, at in asked.items():
            assert features["distance"][begin + at] == at - latest[key]
            assert features["overwrites"][begin + at] == string[:mark].count(key) - 1
    assert features["overwrites"].max() > 2
    probs = language.prefix_probs(strings)
    assert probs[probs > 0].min() >= language.min_prob


def test_overwriting_in_closed_form():
    language = langbench.language("recall", keys=5, values=3, stop=0.2, overwrite=0.25)
    storing = (1 / 5 / 3) * (0.8 * 0.75 / 4 / 3) * (0.8 * 0.25 / 2 / 3) * 0.2
    assert language.log_prob("k0 v1 k3 v1 k0 v2 # k3 v1 k0 v2") == pytest.approx(math.log(storing / 2))
    for wrong in "k0 v1 k0 v2 # k0 v1", "k0 v1 k0 v1", "k0 v1 # # k0 v1", "# k0 v1":
        assert not language.accepts(wrong)


def test_selective_copy_drops_the_filler():
    language = langbench.language("selective_copy")
    for string in language.sample(50, lengths=(3, 100)):
        given, copied = "".join(string).split("#")
        assert given.replace("_", "") == copied
    features = language.prefix_features(langbench.Strings.of(language.alphabet, ["_a_b#ab"]))
    assert features["distance"].tolist() == [-1] * 5 + [4, 3, -1]


def test_in_context_is_the_mixture_of_all_tables():
    """The integral over a Dirichlet's tables is a ratio of beta functions for each context."""
    language, alpha = langbench.language("in_context_ngram", symbols=3, concentration=0.3, stop=0.1), 0.3
    for string in language.sample(20, lengths=(0, 60)):
        pairs, contexts = Counter(pairwise(("", *string))), Counter(("", *string)[:-1])
        expected = sum(gammaln(count + alpha) - gammaln(alpha) for count in pairs.values())
        expected -= sum(gammaln(count + 3 * alpha) - gammaln(3 * alpha) for count in contexts.values())
        assert language.log_prob(string) == pytest.approx(expected + len(string) * math.log(0.9) + math.log(0.1))


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("recall", {"keys": 4095, "values": 4096, "filler": 1}),
        ("selective_copy", {"symbols": 8190}),
        ("in_context_ngram", {"symbols": 8192}),
    ],
)
def test_a_large_alphabet(name, options):
    language = langbench.language(name, **options)
    strings = language.sample(2, lengths=(60, 64))
    probs = language.prefix_probs(strings)
    assert probs.shape[1] == 8193
    assert probs.sum(axis=1) == pytest.approx(1)
    assert np.log(probs[np.arange(len(probs)), strings.targets]).sum() == pytest.approx(
        language.log_probs(strings).sum()
    )
    assert np.allclose(Interpreter(language).prefix_probs(strings.ids, strings.offsets), probs, rtol=1e-12, atol=0)


def test_a_large_alphabet_is_fingerprinted_from_few_rows():
    asked = []

    class Counting(type(langbench.language("selective_copy"))):
        def probs(self, state):
            asked.append(state)
            return super().probs(state)

    assert fingerprint(Counting(symbols=8192)) != fingerprint(Counting(symbols=8192, stop=0.3))
    assert len(asked) < 400


def test_conformance_checks_dense_rows():
    class Heavy(langbench.Language):
        alphabet = ("a",)

        def start(self):
            return 0

        def step(self, state, symbol):
            return 0

        def probs(self, state):
            return DenseProbs({"a": 0}, np.array([0.6, 0.6]))

        def as_automaton(self):
            raise Unsupported("it has none")

    with pytest.raises(AssertionError, match="not a distribution"):
        check_language(Heavy())


@pytest.mark.parametrize("name", ["recall", "selective_copy", "in_context_ngram", "layered_grammar", "ends_02"])
def test_the_oracle_scores_zero(name):
    protocol = small(10, ladder={"top": 20, "strings": 10})
    result = langbench.evaluate(
        langbench.language(name), "oracle", protocol=protocol, metrics=["kl_per_token", "solved", "reach"]
    )
    assert [result.value("kl_per_token", split) for split in ("natural", "short")] == pytest.approx([0, 0], abs=1e-12)
    expected = (None, None) if name == "in_context_ngram" else (1, 20)  # there, guessing would pass
    assert (result.value("solved", "short"), result.value("reach")) == expected
    assert result.info.get("only_answers_judged", False) == (name in ("recall", "selective_copy"))


def test_zoologys_splits_have_their_pairs_and_lengths():
    language = langbench.language("recall", keys=32, filler=1)
    splits = {f"pairs_{count}": {"strings": 3} for count in (4, 8, 16, 32, 64)}
    protocol = {"name": "zoology", "splits": splits, "validation_strings": 3}
    result = langbench.evaluate(language, langbench.model("oracle"), protocol=protocol, metrics=["answer_by_feature"])
    rows = {(row["split"], row.get("slice")) for row in result.metrics}
    assert {(f"pairs_{count}", f"pairs={count}") for count in (4, 8, 16, 32)} <= rows
    assert "64 pairs need as many keys" in result.row("answer_by_feature", "pairs_64")["reason"]
    assert set(language.sources()["pairs_4"](5, np.random.default_rng(0), (64, 64)).lengths) == {64}
    with pytest.raises(Unsupported, match=r"language\.filler"):
        langbench.language("recall").sources()["pairs_4"](5, np.random.default_rng(0), (64, 64))


@pytest.mark.parametrize(
    ("name", "option", "value"),
    [
        ("recall", "keys", 0),
        ("recall", "filler", -1),
        ("recall", "overwrite", 1),
        ("pointer_swaps", "pointers", 1),
        ("hops", "names", 7),
        ("selective_copy", "stop", 1),
        ("in_context_ngram", "n", 0),
        ("in_context_ngram", "concentration", 0),
        ("layered_grammar", "rules", 13),
        ("d_n", "n", 0),
    ],
)
def test_bad_options(name, option, value):
    with pytest.raises(InputError, match=rf"language\.{option} must"):
        langbench.language(name, **{option: value})


def test_the_bayesian_predictor_has_no_counterexample():
    """After sixty a's it gives b less than any validation string had, which once passed for a wrong rejection."""
    protocol = small(10, search=200_000, ladder=None)
    result = langbench.evaluate(langbench.language("in_context_ngram"), "oracle", protocol=protocol, metrics=["solved"])
    assert result.counterexample is None
    assert "every string is a member" in result.info["search"]["verdict"]
