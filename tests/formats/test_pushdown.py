import numpy as np
import pytest

import langbench
from langbench import InputError
from support import all_strings

ANBN = [(0, "a", "", "A", 0), (0, "b", "A", "", 1), (1, "b", "A", "", 1), (1, "", "Z", "Z", 2)]


def saved(tmp_path, moves, final=(2,)):
    states = "".join(f'<state id="{n}">{"<initial/>" * (n == 0)}{"<final/>" * (n in final)}</state>' for n in range(3))
    arc = "<transition><from>{}</from><read>{}</read><pop>{}</pop><push>{}</push><to>{}</to></transition>"
    arcs = "".join(arc.format(*move) for move in moves)
    (path := tmp_path / "a.jff").write_text(
        f"<structure><type>pda</type><automaton>{states}{arcs}</automaton></structure>", "utf-8"
    )
    return path


def ends(moves, rest, state=0, stack="Z"):
    """The last state and stack of each run. A move that reads nothing must lead to a later state."""
    if not rest:
        yield state, stack
    for source, reads, pops, pushes, target in moves:
        if source == state and rest.startswith(reads) and stack.startswith(pops):
            yield from ends(moves, rest[len(reads) :], target, pushes + stack[len(pops) :])


def test_the_usual_automaton_is_anbn(tmp_path):
    language, strings = langbench.language(saved(tmp_path, ANBN)), all_strings("ab", 6)
    assert ["".join(s) for s in strings if language.accepts(s)] == ["ab", "aabb", "aaabbb"]


@pytest.mark.parametrize("accept", ["final_state", "empty_stack"])
def test_members_are_those_of_a_simulation(tmp_path, accept):
    rng, strings, sizes = np.random.default_rng(0), list(map("".join, all_strings("ab", 5))), []
    parts = range(3), ["", "a", "b", "ab"], ["", "", "Z", "A", "AZ"], ["", "", "A", "AZ", "ZA"], range(3)
    for _ in range(25):
        moves = [tuple(rng.choice(part).item() for part in parts) for _ in range(12)]
        moves = [move for move in moves if move[1] or move[0] < move[4]]
        expected = [
            any(state == 2 if accept == "final_state" else not stack for state, stack in ends(moves, s))
            for s in strings
        ]
        if any(expected[1:]):
            language = langbench.language(saved(tmp_path, moves), accept=accept, symbols="ab")
            assert (language.log_probs(strings) > -np.inf).tolist() == expected
            sizes.append(sum(expected))
    assert len(set(sizes)) > 5


def test_with_no_final_state_it_accepts_by_empty_stack(tmp_path):
    assert langbench.language(saved(tmp_path, [*ANBN[:3], (1, "", "Z", "", 2)], final=())).accepts("aabb")


@pytest.mark.parametrize(
    ("moves", "options", "message"),
    [
        (ANBN, {"accept": "empty_stack"}, "no string is accepted by empty stack"),
        ([*ANBN, (0, "a", "λ", "", 1)], {}, "transition 5 empty"),
        ([(0, "a,b", "", "", 2)], {}, "'a,b' in transition 1 is one word"),
        ([(0, "[0-9]", "", "", 2)], {}, "transition 1 is one word"),
        ([(0, "a", "", "", 7)], {}, "transition 1 names state 7"),
    ],
)
def test_faults(tmp_path, moves, options, message):
    with pytest.raises(InputError, match=rf"a\.jff: .*{message}"):
        langbench.language(saved(tmp_path, moves), **options)
