"""The newer metrics, against plain loops over strings."""

from collections import Counter, defaultdict
from dataclasses import dataclass

import numpy as np
import pytest

import langbench
from langbench.automata import BoundedStack, Context, Operation
from langbench.loading import options
from langbench.tasks.protocol import Protocol, protocol_settings
from langbench.tasks.splits import draw_test_set
from support import OnMachine, kl, small


def protocol(lengths=(0, 24), strings=120, **more):
    splits = {"natural": None, "long": None, "short": {"lengths": lengths, "strings": strings}}
    return {"splits": splits, "validation_strings": 20, "search": 0, **more}


def strings_of(language, settings):
    return draw_test_set(language, options.build(Protocol, protocol_settings(settings), "protocol"), "short")


@dataclass
class Noisy:
    """The truth, disturbed by noise that depends on the prefix alone."""

    language: object
    noise: float = 0.5

    def row(self, prefix):
        ids = [self.language.alphabet.index(symbol) for symbol in prefix]
        rng, probs = np.random.default_rng([len(ids), *ids]), self.language.prefix_probs([prefix])[-1]
        probs = probs + self.noise * rng.random(len(probs)) ** 8 + 1e-9
        return np.log(probs / probs.sum())

    def next_log_probs(self, strings):
        return np.array([self.row(string[:at]) for string in strings for at in range(len(string) + 1)])


def slices(result, name):
    return {row["slice"]: row["value"] for row in result.metrics if row["name"] == name}


def mean_within(label, values):
    least, _, most = label.partition("=")[2].partition("-")
    return np.mean([value for key, value in values if int(least) <= key <= int(most or least)])


def test_breakdowns_and_bracket_closing_match_a_loop_over_a_stack():
    dyck, settings = langbench.language("dyck"), protocol(strings=40)
    model, seen, closed = Noisy(dyck), defaultdict(list), defaultdict(list)
    for string in strings_of(dyck, settings).members:
        stack = []
        for at, symbol in enumerate([*string, "end"]):
            log_q = model.row(string[:at])
            value = kl(dyck.prefix_probs([string[:at]])[-1], log_q)
            keys = {"length": len(string), "position": at, "depth": len(stack)}
            for name, key in (keys | ({"distance": at - stack[-1]} if stack else {})).items():
                seen[name].append((key, value))
            if stack:
                closer = dyck.alphabet.index(")" + string[stack[-1]][1:])
                closed[at - stack[-1]].append(np.exp(log_q[closer]) / np.exp(log_q[2:4]).sum() > 0.8)
            if symbol[0] == "(":
                stack.append(at)
            elif symbol[0] == ")":
                stack.pop()
    result = langbench.evaluate(dyck, model, protocol=settings)
    found = slices(result, "kl_by_length") | slices(result, "kl_by_position") | slices(result, "kl_by_feature")
    assert {label.partition("=")[0] for label in found} == set(seen)
    assert found == pytest.approx({label: mean_within(label, seen[label.partition("=")[0]]) for label in found})
    expected = np.mean([np.mean(hits) for hits in closed.values()])
    assert 0.5 < expected < 1
    assert result.value("bracket_closing", "short") == pytest.approx(expected)


def test_bracket_closing_takes_its_closers_from_the_stack():
    operations = [Operation.PUSH, Operation.PUSH, Operation.POP, Operation.POP]
    rows = {(): [0.4, 0.4, 0, 0, 0.2], ("(",): [0, 0, 1, 0, 0], ("[",): [0, 0, 0, 1, 0]}
    contexts = [Context(top, len(top)) for top in rows]
    language = OnMachine(BoundedStack(tuple("([)]"), operations, 1, contexts, np.array(list(rows.values()))))
    for model, expected in ("uniform", 0), ("oracle", 1):
        result = langbench.evaluate(language, model, protocol=protocol(strings=20), metrics=["bracket_closing"])
        assert result.value("bracket_closing", "short") == expected


def test_bracket_closing_is_undefined_with_one_kind_of_bracket():
    language = langbench.language("dyck", k=1)
    result = langbench.evaluate(language, "uniform", protocol=protocol(strings=20), metrics=["bracket_closing"])
    assert result.row("bracket_closing", "short")["reason"] == "there is no wrong closer to choose"


@dataclass
class Accepts:
    rule: object

    def accepts(self, strings):
        return np.array([self.rule(string) for string in strings])


@pytest.mark.parametrize("name", ["marked_copy", "cycle_navigation", "word_problem", "boolean_eval", "anbn"])
def test_hard_negatives_are_matched_in_length_and_one_edit_away(name):
    language = langbench.language(name)
    test = strings_of(language, protocol())
    assert ("wrong_answer" in test.hard) == (name != "anbn")
    members = set(test.members)
    shortened = {member[:at] + member[at + 1 :] for member in members for at in range(len(member))}
    for kind, negatives in test.without("near_miss").hard.items():
        assert len(negatives) > 80
        assert (language.log_probs(negatives) == -np.inf).all()
        for negative, member in zip(negatives, test.members[test.matches[kind]], strict=True):
            assert len(negative) == len(member)
            is_replaced = sum(a != b for a, b in zip(negative, member, strict=True)) == 1
            is_inserted = any(negative[:at] + negative[at + 1 :] in members for at in range(len(negative)))
            assert is_replaced or (kind == "one_edit" and (is_inserted or negative in shortened))


def has_the_shape_of_a_copy(string):
    return string.count("#") == 1 and 2 * string.index("#") + 1 == len(string)


def test_a_checker_of_shapes_passes_easy_negatives_and_is_at_chance_on_wrong_answers():
    copy, settings = langbench.language("marked_copy"), protocol()
    result = langbench.evaluate(copy, Accepts(has_the_shape_of_a_copy), protocol=settings)
    assert result.value("recognition_accuracy", "short") > 0.9
    assert result.value("wrong_answer_accuracy", "short") == 0.5
    test, by_kind = strings_of(copy, settings), slices(result, "rejection_by_kind")
    assert by_kind["kind=wrong_answer"] == 0
    for kind, strings in ("one_edit", test.hard["one_edit"]), ("random", test.nonmembers[1::2]):
        assert by_kind[f"kind={kind}"] == pytest.approx(1 - np.mean(list(map(has_the_shape_of_a_copy, strings))))
    places = {label for label in slices(result, "rejection_by_place") if label.startswith("wrong")}
    assert places == {"wrong_answer=third", "wrong_answer=last"}
    assert result.value("first_failing_length", "short") == 3


def test_hard_negatives_leave_the_other_metrics_alone():
    copy, model = langbench.language("marked_copy"), Accepts(has_the_shape_of_a_copy)
    alone = langbench.evaluate(copy, model, protocol=protocol(), metrics=["nonmember_rejection"])
    together = langbench.evaluate(copy, model, protocol=protocol())
    assert together.row("nonmember_rejection", "short") == alone.metrics[0]
    assert alone.metrics[0]["n"] == 120


def test_recognition_by_length_is_balanced_in_each_bin():
    anbn = langbench.language("anbn")
    result = langbench.evaluate(anbn, Accepts(lambda s: len(s) <= 10 and anbn.accepts(s)), protocol=protocol())
    assert list(slices(result, "recognition_by_length").values()) == [1, 1, 0.5, 0.5, 0.5]
    assert result.value("first_failing_length", "short") == 12


def test_answers_are_scored_among_their_choices_and_within_the_window():
    s3, settings = langbench.language("word_problem", group="S3"), protocol((6, 9), 60)
    model, hits = Noisy(s3, 0.05), defaultdict(list)
    for string in strings_of(s3, settings).members:
        for at in range(len(string)):
            [product] = [symbol for symbol in s3.next_probs(string[:at]) if symbol.startswith("=")]
            guesses = {y: q for y, q in zip(s3.alphabet, model.row(string[:at]), strict=False) if y.startswith("=")}
            hits[at >= 5].append(max(guesses, key=guesses.get) == product)
    result, expected = langbench.evaluate(s3, model, protocol=settings), np.mean(hits[True])
    assert 0.5 < expected < 1
    assert result.value("per_answer_accuracy", "short") == pytest.approx(expected)
    assert result.value("scaled_accuracy", "short") == pytest.approx((expected - 1 / 6) / (5 / 6))


@pytest.mark.parametrize("name", ["word_problem", "parity", "majority", "flip_flop", "marked_copy"])
def test_scaled_accuracy_is_0_for_a_guess_and_1_for_the_truth(name):
    language, metrics = langbench.language(name), ["scaled_accuracy", "answer_accuracy"]
    guess, truth = (
        langbench.evaluate(language, m, protocol=protocol(), metrics=metrics) for m in ("uniform", "oracle")
    )
    assert guess.value("scaled_accuracy", "short") == pytest.approx(0, abs=1e-12)
    assert guess.value("answer_accuracy", "short") < 0.2
    assert [row["value"] for row in truth.metrics] == pytest.approx([1, 1])


def test_without_named_choices_chance_is_not_known():
    assert (
        langbench.evaluate(langbench.language("anbn"), "oracle", protocol=protocol()).value("scaled_accuracy", "short")
        is None
    )


@pytest.mark.parametrize(("name", "expected"), [("parity", 1), ("repeat_01", 0), ("cycle_navigation", 0)])
def test_syntax_is_tested_where_an_answer_is_only_one_way_on(name, expected):
    result = langbench.evaluate(langbench.language(name), "uniform", protocol=protocol(), metrics=["syntax_accuracy"])
    assert result.value("syntax_accuracy", "short") == expected


@pytest.mark.parametrize("model", ["ngram", "shortcut"])
def test_surface_models_are_at_chance_on_long_words_of_a5(model):
    a5, metrics = langbench.language("word_problem"), ["scaled_accuracy", "answer_accuracy"]
    result = langbench.evaluate(a5, model, protocol=protocol((41, 80), 60), metrics=metrics, train={"steps": 40})
    assert abs(result.value("scaled_accuracy", "short")) < 0.02
    assert result.value("answer_accuracy", "short") == 0


def test_shortcut_learns_what_the_surface_decides():
    result = langbench.evaluate(
        langbench.language("first"), "shortcut", protocol=protocol(), train={"steps": 60, "objective": "classify"}
    )
    assert result.value("recognition_accuracy", "short") > 0.98


def test_blocks_average_to_the_value_and_spread_as_the_standard_error():
    result = langbench.evaluate(langbench.language("anbn"), "ngram", protocol=protocol(strings=800), train={"steps": 9})
    rows = [row for row in result.metrics if row.get("blocks") and row["stderr"]]
    assert Counter(row["name"] for row in rows).keys() >= {"kl_per_token", "perplexity", "recognition_accuracy"}
    for row in rows:
        assert np.mean(row["blocks"]) == pytest.approx(row["value"], rel=1e-5)
        assert 0.4 < np.std(row["blocks"], ddof=1) / np.sqrt(20) / row["stderr"] < 1.8


@pytest.mark.parametrize(("bins", "slices"), [(15, ["0-15", "16-30", "31-40"]), ([3, 4], ["0-3", "4", "5-40"])])
def test_the_user_sets_the_bins(bins, slices):
    result = langbench.evaluate(
        langbench.language("parity"), "oracle", protocol=small(200, bins=bins), metrics=["answer_by_position"]
    )
    assert [row["slice"] for row in result.metrics if row["split"] == "short"] == [f"position={s}" for s in slices]


@pytest.mark.parametrize("bins", [0, [], [5, 5]])
def test_bad_bins(bins):
    with pytest.raises(langbench.InputError, match=r"protocol\.bins must"):
        langbench.evaluate(langbench.language("parity"), "oracle", protocol={"bins": bins})
