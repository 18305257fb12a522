"""Files to automata, and back."""

from langbench.formats.arpa import read_arpa, write_arpa
from langbench.formats.att import read_att, write_att
from langbench.formats.dot import read_dot, write_dot
from langbench.formats.grammars.cfg3 import read_cfg3
from langbench.formats.grammars.gbnf import read_gbnf
from langbench.formats.grammars.lark import read_lark
from langbench.formats.grammars.text import read_cfg
from langbench.formats.jflap import read_jflap
from langbench.formats.pautomac import read_pautomac
from langbench.formats.regex import read_regex
from langbench.formats.yaml_read import read_yaml
from langbench.formats.yaml_write import write_yaml

__all__ = [
    "read_arpa",
    "read_att",
    "read_cfg",
    "read_cfg3",
    "read_dot",
    "read_gbnf",
    "read_jflap",
    "read_lark",
    "read_pautomac",
    "read_regex",
    "read_yaml",
    "write_arpa",
    "write_att",
    "write_dot",
    "write_yaml",
]
