import numpy as np
import pytest

from langbench import EOS, InputError
from langbench.automata import BoundedStack, Context, CounterMachine, FiniteAutomaton, Move, Operation


@pytest.mark.parametrize(
    ("transitions", "table", "message"),
    [
        ([[0]], [[0.5, 0.4]], "sum to 0.9"),
        ([[0]], [[1.5, -0.5]], "negative"),
        ([[0]], [[np.nan, 0.5]], "sum to nan"),
        ([[7]], [[0.5, 0.5]], "arc to 7"),
        ([[1], [1]], [[0.5, 0.5], [1, 0]], "reaches state 1"),
        ([[0, 0]], [[0.5, 0.5]], "needs"),
    ],
)
def test_bad_automata(transitions, table, message):
    with pytest.raises(InputError, match=message):
        FiniteAutomaton(("a",), np.array(transitions), np.array(table))


def test_unreachable_states_are_dropped_even_if_they_never_end():
    automaton = FiniteAutomaton(("a",), np.array([[2], [1], [0]]), np.array([[0.5, 0.5], [1, 0], [1, 0]]))
    assert list(automaton.names) == [0, 2]
    assert automaton.transitions.tolist() == [[1], [0]]


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ({Context(): [0, 0.5, 0.5]}, r"'\)' cannot act on a stack of depth 0"),
        ({Context(depth=0): [0.5, 0, 0.5], Context(): [0.5, 0.5, 0]}, r"'\(' cannot act on a stack of depth 2"),
        ({Context(depth=0): [0.5, 0, 0.5]}, "no context fits"),
        ({Context((")",)): [0, 0, 1]}, "no stack fits"),
    ],
)
def test_bad_stacks(rows, message):
    with pytest.raises(InputError, match=message):
        BoundedStack(("(", ")"), [Operation.PUSH, Operation.POP], 2, list(rows), np.array(list(rows.values())))


@pytest.mark.parametrize(
    ("rule", "message"),
    [
        (lambda state, nonzero: {} if nonzero[0] else {"a": Move(0, (1,), 1)}, "counter 1 is not zero sum to 0"),
        (lambda state, nonzero: {"b": Move(0, (1,), 1)}, "'b' must be a symbol"),
        (lambda state, nonzero: {"a": Move(0, (1,), 0.5), EOS: 0.6}, "sum to 1.1"),
        (lambda state, nonzero: {"a": Move(0, (1,), None if nonzero[0] else 1)}, "or none has"),
    ],
)
def test_bad_counter_machines(rule, message):
    with pytest.raises(InputError, match=message):
        CounterMachine(("a",), 1, 0, rule)
