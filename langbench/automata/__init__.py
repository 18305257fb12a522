"""The machines that languages are built on, and their maths. No torch here."""

from langbench.automata.bottleneck import logit_rank
from langbench.automata.counters.closure import combine, shortest_difference
from langbench.automata.counters.conversions import to_general, to_incremental, to_stateless, to_threshold
from langbench.automata.counters.distribution import CounterDistribution, counter_distribution
from langbench.automata.counters.machine import CounterMachine, Move, Moves
from langbench.automata.counters.parikh import LinearSet, parikh_image, parikh_vector, semilinear_set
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
    "CounterDistribution",
    "CounterMachine",
    "FiniteAutomaton",
    "LinearSet",
    "Move",
    "Moves",
    "Operation",
    "StackEncoding",
    "WeightedAutomaton",
    "combine",
    "counter_distribution",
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
    "parikh_image",
    "parikh_vector",
    "semilinear_set",
    "shortest_difference",
    "to_general",
    "to_incremental",
    "to_stateless",
    "to_threshold",
]
