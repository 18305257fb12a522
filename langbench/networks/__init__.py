"""Recurrent networks in torch, and the compilers that write their weights."""

from langbench.networks.counter_lstm import compile_counter_machine
from langbench.networks.minsky import compile_minsky, minsky_width
from langbench.networks.stack_rnn import compile_stack

__all__ = ["compile_counter_machine", "compile_minsky", "compile_stack", "minsky_width"]
