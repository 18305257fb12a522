from itertools import permutations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sympy import QQ
from sympy.combinatorics import Permutation, PermutationGroup
from sympy.polys.matrices import DomainMatrix

import langbench
from langbench.automata import FiniteAutomaton, classify
from langbench.automata.c_rasp import in_c_rasp
from support import all_strings


def classified(name, **options):
    return classify(langbench.language(name, **options).as_automaton())


def accepting(transitions, finals):
    """A complete automaton's members. The last symbol leads to a final state, so that every string can end."""
    transitions = np.column_stack([transitions, np.full(len(transitions), np.argmax(finals))])
    table = np.column_stack([np.ones(transitions.shape), finals])
    return FiniteAutomaton(tuple("abc"), transitions, table / table.sum(axis=1, keepdims=True))


@pytest.mark.parametrize(
    ("name", "options", "size", "orders"),
    [
        ("parity", {}, 2, (2,)),
        ("tomita1", {}, 2, ()),
        ("tomita2", {}, 6, ()),  # Brandt's monoid
        ("tomita5", {}, 4, (4,)),
        ("tomita6", {}, 3, (3,)),
        ("dyck", {"k": 1, "m": 2}, 15, ()),  # 1 + 4 + 9, and the zero
    ],
)
def test_known_monoids(name, options, size, orders):
    found = classified(name, **options)
    assert (found.monoid_size, found.group_orders, found.star_free, found.solvable) == (size, orders, not orders, True)


@pytest.mark.parametrize(("group", "order", "solvable"), [("S4", 24, True), ("A4xZ5", 60, True), ("A5", 60, False)])
def test_a_word_problem_has_its_group(group, order, solvable):
    found = classified("word_problem", group=group)
    assert (found.group_orders, found.star_free, found.solvable) == ((order,), False, solvable)
    assert found.monoid_size == 2 * order + 2  # each element, each answer, the empty word and the zero


@given(st.lists(st.sampled_from(list(permutations(range(6)))), min_size=2, max_size=2))
def test_solvability_agrees_with_sympy(generators):
    orbit = sorted(PermutationGroup([Permutation(list(each)) for each in generators]).orbit(0))
    moves = np.searchsorted(orbit, np.array(generators)[:, orbit])
    group = PermutationGroup([Permutation(move.tolist()) for move in moves])
    found = classify(accepting(moves.T, np.arange(len(orbit)) == 0))
    assert (found.solvable, max(found.group_orders, default=1)) == (group.is_solvable, group.order())


@given(st.integers(0, 10**6))
def test_the_monoid_agrees_with_its_definition(seed):
    """Two words are one element if no context tells them apart. Three states need contexts of up to two symbols."""
    rng = np.random.default_rng(seed)
    automaton = accepting(rng.integers(3, size=(3, 2)), rng.permutation([1, 0, rng.integers(2)]))
    contexts = all_strings(range(3), 2)

    def after(word, state=0):
        for symbol in word:
            state = automaton.transitions.item(state, symbol)
        return state

    def element(word):
        middles = [after(word, state) for state in {after(left) for left in contexts}]
        return tuple(automaton.table[after(right, state), -1] > 0 for state in middles for right in contexts)

    words, seen = [()], {element(())}
    for word in words:
        for longer in ((*word, symbol) for symbol in range(3)):
            if element(longer) not in seen:
                seen.add(element(longer))
                words.append(longer)
    found = classify(automaton)
    assert found.monoid_size == len(words)
    assert found.counts_a_symbol == any(element((y,) * 3) != element((y,) * 4) for y in range(3))
    assert found.star_free == all(element(word * 3) == element(word * 4) for word in words)


def test_mlregtests_classes(corpora):
    files = sorted((corpora / "mlregtest").glob("*.att"))
    assert files
    for file in files:
        assert classified(file).star_free == (file.name.split(".")[2] not in ("Zp", "Reg")), file.name


def test_a_monoid_past_the_limit_is_refused():
    automaton = langbench.language("word_problem", group="S4").as_automaton()
    with langbench.limits(states=30), pytest.raises(langbench.Unsupported, match="syntactic monoid"):
        classify(automaton)
    with pytest.raises(langbench.InputError, match="as_automaton"):
        classify(langbench.language("parity"))


@pytest.mark.parametrize(
    ("is_in", "patterns", "names"),
    [
        (True, ["(ab)*", "(ab|bbaa)*", "(ab|ba)*", "((ab)+b+){3}"], ["first", "d_n", "tomita1", "tomita2", "tomita7"]),
        (
            False,
            ["(ab|aabb)*", "(a|b)*b", "(ab|bba)*", "((ab)+b+)+"],
            ["parity", "even_pairs", "flip_flop", "tomita3", "tomita4", "tomita5", "tomita6"],
        ),
    ],
)
def test_the_published_verdicts_on_c_rasp(is_in, patterns, names):
    found = [*(classified("regex", pattern=pattern) for pattern in patterns), *map(classified, names)]
    assert [each.c_rasp for each in found] == [is_in] * len(found)


def by_null_spaces(transitions):
    """The definition, for a strongly connected automaton, with the weights as unknowns beside the potentials."""
    arcs = [(state, symbol, target) for (state, symbol), target in np.ndenumerate(transitions) if target >= 0]
    count, blocks = len(transitions), [0] * len(transitions)
    for _ in range(count):
        equations = np.zeros((len(arcs), 4 * count), dtype=int)
        for row, (source, symbol, target) in zip(equations, arcs, strict=True):
            np.add.at(row, [target, source, count + 3 * blocks[source] + symbol], [1, -1, -1])
        solutions = DomainMatrix.from_list(equations.tolist(), QQ).nullspace().to_list()
        potentials = list(zip(*solutions, strict=True))[:count]
        blocks = [potentials.index(potential) for potential in potentials]
    return len(set(blocks)) == count


def test_c_rasp_agrees_with_sympys_null_spaces():
    rng, verdicts = np.random.default_rng(0), []
    for count in rng.integers(2, 9, 150):
        transitions = np.where(rng.random((count, 3)) < 0.15, rng.integers(count, size=(count, 3)), -1)
        transitions[range(count), rng.integers(3, size=count)] = np.roll(range(count), -1)
        verdicts.append(in_c_rasp(transitions))
        assert verdicts[-1] == by_null_spaces(transitions)
    assert 30 < sum(verdicts) < 120


def test_c_rasp_needs_no_monoid():
    found = classified("dyck", k=1, m=199)  # whose monoid has millions of elements
    assert found.c_rasp
    with langbench.limits(states=1000):
        small, large = classified("dyck", k=1, m=20), classified("word_problem", group="Z40")
    assert (small.c_rasp, large.monoid_size) == (True, 82)
    with pytest.raises(langbench.Unsupported, match="syntactic monoid"):
        _ = small.star_free
    with pytest.raises(langbench.Unsupported, match=r"pairs of 40 connected states .* limits\.states"):
        _ = large.c_rasp
