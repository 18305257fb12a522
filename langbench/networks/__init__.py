"""Recurrent networks in torch, and the compilers that write their weights."""

from langbench.networks.counter_lstm import compile_counter_machine
from langbench.networks.minsky import compile_minsky, minsky_width
from langbench.networks.recurrent import to_sigmoid
from langbench.networks.stack_lstm import compile_stack_lstm
from langbench.networks.stack_rnn import compile_stack
from langbench.networks.stored import load_network

__all__ = [
    "compile_counter_machine",
    "compile_minsky",
    "compile_stack",
    "compile_stack_lstm",
    "load_network",
    "minsky_width",
    "to_sigmoid",
]
