import re

import numpy as np
import pytest

import langbench
from langbench import InputError, Unsupported
from langbench.automata import shortest_difference
from langbench.formats import read_yaml, write_yaml
from support import ROOT, OnMachine, all_strings, members, random_counter_machine, small

MANUAL = (ROOT / "docs" / "formats.md").read_text(encoding="utf-8")
ANBN, BALANCED = re.findall(r"```yaml\n(type: counter.*?)```", MANUAL, re.S)
WALK = """type: counter
counters: [n]
arcs:
  - {read: a, do: {n: 1}, prob: 0.6}
  - {read: b, if: {n: nonzero}, do: {n: -1}, prob: 0.4}
final:
  - {if: {n: zero}, prob: 0.4}
"""
# aⁿbᵐ, with the b's free to stop early, and then c's that are legal only if n = 2m: no mask can see that coming.
LOOKAHEAD = """type: counter
counters: [x, y]
start: a
arcs:
  - {from: a, read: a, to: a, do: {x: 1}}
  - {from: a, read: b, to: b, do: {y: 1}}
  - {from: b, read: b, to: b, do: {y: 1}}
  - {from: b, read: c, to: c, do: {x: -1, y: -1}}
  - {from: c, read: c, to: c, do: {x: -1, y: -1}}
final:
  - {state: c, if: {x: zero, y: zero}}
"""


def read(folder, text, **options):
    (folder / "a.yaml").write_text(text)
    return langbench.language(folder / "a.yaml", **options)


def test_the_default_distribution_of_anbn_is_geometric(tmp_path):
    language = read(tmp_path, ANBN, mean_length=18)
    assert members(language, 12) == pytest.approx(members(langbench.language("anbn"), 12), rel=0.05)
    assert read(tmp_path, ANBN).sample(9000, seed=5).lengths.mean() == pytest.approx(20, rel=0.1)
    assert language.caveats() == ()


def test_a_machine_without_probabilities_is_a_benchmark_that_compiles(tmp_path):
    language = read(tmp_path, BALANCED)
    assert set(members(language, 6)) == {s for s in all_strings("ab", 6) if s.count("a") == s.count("b")}
    assert language.sample(20_000).lengths.mean() == pytest.approx(20, rel=0.1)
    result = langbench.evaluate(language, langbench.model("saturated_lstm"), protocol=small())
    assert (result.value("kl_per_token", "long"), result.value("recognition_accuracy", "long")) == pytest.approx(
        (0, 1), abs=1e-9
    )


def test_what_only_a_horizon_can_tell_is_in_the_result(tmp_path):
    language = read(tmp_path, LOOKAHEAD, horizon=45)
    assert set(members(language, 9)) == {tuple("a" * n + "b" * n + "c" * n) for n in (1, 2, 3)}
    result = langbench.evaluate(language, langbench.model("oracle"), protocol=small())
    assert "only to a horizon of 45 symbols" in result.info["caveats"][0]
    assert result.value("recognition_accuracy", "short") == 1
    assert "language.horizon" in result.row("kl_per_token", "long")["reason"]
    with pytest.raises(Unsupported, match="a member is beyond the horizon"):
        language.accepts("a" * 50 + "b" * 50 + "c" * 50)


@pytest.mark.parametrize(
    "arcs",
    [
        "{read: a, do: {x: 3}}, {read: b, if: {x: nonzero}, do: {x: -1}}",
        "{read: a, do: {x: 1}}, {read: b, if: {x: nonzero}, do: {x: -1}}, {read: c, if: {x: '>= 10'}}",
    ],
)
def test_the_default_has_the_mean_length_and_keeps_the_counters_as_written(tmp_path, arcs):
    language = read(tmp_path, f"type: counter\ncounters: [x]\narcs: [{arcs}]\nfinal: [{{if: {{x: zero}}}}]")
    assert language.sample(50_000, seed=5).lengths.mean() == pytest.approx(20, rel=0.15)
    assert language.counter_machine_as_written().trace("aaab")[-1].counters in [(8,), (2,)]


def test_ending_that_is_seen_but_not_proved_is_noted():
    [caveat] = OnMachine(langbench.language("triangular", theta=0.5).as_counter_machine()).caveats()
    assert "only to a horizon of 1000" in caveat


def test_thresholds_and_resets(tmp_path):
    text = """
        type: counter
        counters: [n]
        arcs: [{read: a, if: {n: '< 3'}, do: {n: +1}}, {read: r, do: {n: reset}}]
        final: [{if: {n: ['>= 2', nonzero]}}]
    """
    expected = {s for s in all_strings("ar", 6) if re.fullmatch("(a{0,3}r)*a{2,3}", "".join(s))}
    assert set(members(read(tmp_path, text), 6)) == expected


@pytest.mark.parametrize("weighted", [True, False])
@pytest.mark.parametrize("kind", ["general", "threshold"])
def test_round_trips(tmp_path, kind, weighted):
    machine = random_counter_machine(2, kind, weighted)
    write_yaml(machine, tmp_path / "a.yaml")
    again = read_yaml(tmp_path / "a.yaml")
    assert shortest_difference(machine, again, 8) is None
    if weighted:
        assert np.array_equal(OnMachine(again).sample(99).ids, OnMachine(machine).sample(99).ids)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (WALK, "0.333 of the probability has not ended"),
        (WALK.replace("0.6", "0.5").replace("0.4", "0.5"), "has not ended by the horizon"),
        (WALK.replace("n: -1", "n: 0"), r"no string ends within the horizon .* at \[1\]"),
        (WALK.replace("0.6", "0.3"), "when counter 1 is zero sum to 0.7"),
        (WALK.replace(", prob: 0.6", ""), "line 5: either every arc"),
        (WALK.replace("read: b", "read: a"), "line 5: this and an earlier entry"),
        (WALK.replace("{n: 1}", "{m: 1}"), "line 4: there is no counter 'm'"),
        (WALK.replace("nonzero", "positive"), "line 5: a condition is"),
        (ANBN.replace("to: falling", "to: faling", 1), "did you mean 'falling'"),
        (BALANCED.replace("zero", "[zero, nonzero]"), "accepts no string"),
    ],
)
def test_refusals(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        read(tmp_path, text)
