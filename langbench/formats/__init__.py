"""Files to automata."""

from langbench.formats.arpa import read_arpa

__all__ = ["read_arpa"]
