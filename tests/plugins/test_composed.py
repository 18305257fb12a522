"""The composed tasks, against every string that their papers' generators could write."""

import math
from collections import Counter
from itertools import combinations, permutations, product

import numpy as np
import pytest

import langbench
from langbench import Unsupported
from langbench.automata.interpreter import Interpreter
from support import all_strings, fits, in_window, members, small


def on_arrays(name, **options):
    """The language without the table that it has at small sizes, so that it runs as at large ones."""

    class Unlisted(type(langbench.language(name))):
        def as_automaton(self):
            raise Unsupported("not here")

    return Unlisted(**options)


def programs(bits, pointers, stop, most_swaps):
    swaps, truth = list(combinations("abc"[:pointers], 2)), {}
    for table, places in product(product("01", repeat=bits), product(range(bits), repeat=pointers)):
        for done in (done for count in range(most_swaps + 1) for done in product(swaps, repeat=count)):
            at = dict(zip("abc", places, strict=False))
            for x, y in done:
                at[x], at[y] = at[y], at[x]
            string = (*table, *(f"@{p}" for p in places), *(f"{x}~{y}" for x, y in done), f"={table[at['a']]}")
            truth[string] = 2**-bits * bits**-pointers * ((1 - stop) / len(swaps)) ** len(done) * stop
    return truth


def cycles(names, hops, questions, stop):
    truth = Counter()
    for size in range(2, names + 1):
        count, strings = min(size, questions), []
        asks = list(product(permutations(range(size), count), product(range(min(hops, size // 2)), repeat=count)))
        for cycle, order, (places, ks) in product(permutations(range(names), size), permutations(range(size)), asks):
            name = [f"n{number}" for number in cycle * 2]
            pairs = [symbol for at in order for symbol in (name[at], name[at + 1])]
            asked = [y for at, k in zip(places, ks, strict=True) for y in (f"^{k + 1}", name[at], name[at + k + 1])]
            strings.append((*pairs, *asked))
        for string in strings:
            truth[string] += (1 - stop) ** (size - 2) * (stop if size < names else 1) / len(strings)
    return dict(truth)


@pytest.mark.parametrize(
    ("name", "options", "generate", "longest"),
    [
        ("pointer_swaps", {"bits": 2, "pointers": 3, "stop": 0.4}, lambda **o: programs(**o, most_swaps=3), 9),
        ("hops", {"names": 4, "hops": 2, "questions": 1, "stop": 0.4}, cycles, 11),
        ("hops", {"names": 3, "hops": 1, "questions": 3, "stop": 0.4}, cycles, 15),
    ],
)
def test_the_distribution_is_the_generators(name, options, generate, longest):
    language, truth = on_arrays(name, **options), generate(**options)
    assert members(language, longest) == pytest.approx(truth)
    assert np.exp(language.log_probs(truth)) == pytest.approx(list(truth.values()))
    every = all_strings(language.alphabet, 3)
    assert np.exp(language.log_probs(every)) == pytest.approx([truth.get(string, 0) for string in every])
    assert fits(list(language.sample(8000)), truth) > 1e-3
    assert fits(list(language.sample(8000, lengths=(0, longest))), in_window(truth, 0, longest)) > 1e-3


@pytest.mark.parametrize(
    ("name", "options", "lengths"),
    [
        ("pointer_swaps", {"bits": 128}, (262, 262)),
        ("hops", {"names": 375, "hops": 8, "questions": 10}, (780, 780)),
    ],
)
def test_the_papers_sizes(name, options, lengths):
    language = langbench.language(name, **options)
    strings = language.sample(2, lengths=lengths)
    probs = language.prefix_probs(strings)
    assert probs.sum(axis=1) == pytest.approx(1)
    assert np.allclose(Interpreter(language).prefix_probs(strings.ids, strings.offsets), probs, rtol=1e-12, atol=0)
    if name == "hops":  # the size, a cycle, the order of its pairs, and the questions
        ways = math.lgamma(375) + math.lgamma(376) + math.log(math.perm(375, 10) * 8**10)
        assert language.log_probs(strings) == pytest.approx(373 * math.log(0.85) - ways)


def test_features_are_at_the_answers():
    language = langbench.language("pointer_swaps", bits=3, pointers=2)
    features = language.prefix_features(langbench.Strings.of(language.alphabet, ["0 1 1 @0 @2 a~b =1"]))
    assert features["swaps"].tolist() == [-1] * 5 + [0, 1, -1]
    assert features["distance"].tolist() == [-1] * 5 + [5, 4, -1]
    language = langbench.language("hops", questions=1)
    features = language.prefix_features(langbench.Strings.of(language.alphabet, ["n1 n2 n3 n4 n2 n3 n4 n1 ^2 n4 n2"]))
    assert (features["hops"].tolist(), features["names"][10]) == ([-1] * 10 + [2, -1], 4)


@pytest.mark.parametrize(("name", "feature"), [("pointer_swaps", "swaps=3"), ("hops", "hops=4")])
def test_the_oracle_is_right_and_guessing_is_at_chance(name, feature):
    language, protocol = langbench.language(name), small(60, ladder={"top": 80, "strings": 10})
    metrics = ["kl_per_token", "reach", "scaled_accuracy", "answer_by_feature"]
    oracle, uniform = (
        langbench.evaluate(language, model, protocol=protocol, metrics=metrics) for model in ("oracle", "uniform")
    )
    assert (oracle.value("reach"), uniform.value("reach")) == (80, 0)
    assert oracle.value("kl_per_token", "natural") == pytest.approx(0, abs=1e-12)
    assert uniform.value("scaled_accuracy", "natural") == pytest.approx(0, abs=1e-12)
    assert {row["value"] for row in oracle.metrics if row.get("slice") == feature} == {1}
