"""The machines that languages are built on. No torch here."""

from langbench.automata.counter import CounterMachine, Move, Moves
from langbench.automata.finite import FiniteAutomaton
from langbench.automata.stack import BoundedStack, Context, Operation

__all__ = ["BoundedStack", "Context", "CounterMachine", "FiniteAutomaton", "Move", "Moves", "Operation"]
