"""The machines that languages are built on, and their maths. No torch here."""

from langbench.automata.bottleneck import logit_rank
from langbench.automata.counter import CounterMachine, Move, Moves
from langbench.automata.distributions import determinize, entropy, kl_divergence, log_prefix_prob, log_prob
from langbench.automata.encoding import StackEncoding, narrowest_exact
from langbench.automata.equivalence import find_difference, minimize
from langbench.automata.finite import FiniteAutomaton
from langbench.automata.operations import Operation
from langbench.automata.stack import BoundedStack, Context
from langbench.automata.unweighted import default_distribution
from langbench.automata.weighted import WeightedAutomaton

__all__ = [
    "BoundedStack",
    "Context",
    "CounterMachine",
    "FiniteAutomaton",
    "Move",
    "Moves",
    "Operation",
    "StackEncoding",
    "WeightedAutomaton",
    "default_distribution",
    "determinize",
    "entropy",
    "find_difference",
    "kl_divergence",
    "log_prefix_prob",
    "log_prob",
    "logit_rank",
    "minimize",
    "narrowest_exact",
]
