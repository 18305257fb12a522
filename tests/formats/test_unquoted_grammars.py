import math

import pytest

import langbench
from langbench import InputError
from langbench.automata import Nonterminal
from langbench.formats import read_cfg

RULES = [("S", "NP VP", 1), ("VP", "naps", 0.4), ("VP", "meets NP", 0.6), ("NP", "Bo", 0.2), ("NP", "a dog", 0.8)]
TREEBANK = (
    "(S (NP-SBJ (PRP$ its) (# #) (-NONE- *) (NN dog)) (, ,) (`` ``) (VP|X (VB naps) ('' '') (-LRB- -LRB-)) (. .))"
)
pytestmark = pytest.mark.filterwarnings("error::UserWarning")


def saved(tmp_path, text, name="a.pcfg", encoding="utf-8"):
    (path := tmp_path / name).write_bytes(text.encode(encoding))
    return path


@pytest.mark.parametrize(
    ("line", "heading"),
    [
        ("{2}\t{0}\t{1}\r\n", "\ufeff# weight, left, right\r\n"),
        ("{2} {0} {1}  # a comment\n", ""),
        ("{2} {0} --> {1}\n", ""),
        ("{0} -> {1} {2}\n", ""),
        ("{0}→{1} [{2}]  # a comment\n", ""),
        ("{0} -> {1} ({2})\n", ""),
        ("{0} -> {1}[{2:.1f}]\n", ""),
        ("{0} -> {1} [ {2:.1f} ]\n", ""),
        ("{0} -> {1}; {2:.1f}\n", ""),
        ("{0} -> {1} # {2}\n", "S\n"),
        ("{0} -> {1} ; {2}\n", "S ; 1.0\n"),
        ("{0}\t{1}\t{2}\n", ""),
    ],
)
def test_weights_first_or_last(tmp_path, line, heading):
    language = langbench.language(saved(tmp_path, heading + "".join(line.format(*rule) for rule in RULES)))
    assert language.alphabet == ("Bo", "a", "dog", "meets", "naps")
    assert language.log_prob("Bo meets a dog") == pytest.approx(math.log(0.2 * 0.6 * 0.8))


def test_a_gr_file_has_odds_and_starts_at_its_root(tmp_path):
    text = "3\tX\tit 's\n1\tX\t\"\n5\tROOT\tX .\n2\t.\t.\n"
    assert langbench.language(saved(tmp_path, text, "a.gr")).log_prob("it 's .") == pytest.approx(math.log(0.75))


def test_a_fourth_column_is_no_terminal(tmp_path):
    with pytest.warns(UserWarning, match="fourth column"):
        assert langbench.language(saved(tmp_path, "1\tS\ta b\t2\n1\tS\tc\n", "a.gr")).alphabet == ("a", "b", "c")


def test_no_weights_and_no_quotes(tmp_path):
    language = langbench.language(saved(tmp_path, "S -> ( S ) S\n | 0 |"))
    assert [language.accepts(string) for string in ("", "(0)()", "(")] == [True, True, False]


def test_a_capital_with_no_rule_gets_a_warning(tmp_path):
    with pytest.warns(UserWarning, match="with no rule, PP can only be"):
        langbench.language(saved(tmp_path, "S -> go PP"))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("S -> 0 S 1 | 0 1", "line 1: 1 could be a weight or a terminal"),
        ("S -> a 0.5\nS -> b", "line 2: give every alternative a weight"),
        ("S -> aSb | ab", "line 1: aSb could be one terminal or several"),
        ("E -> E + E | x\nE -> (E)", r"line 2: \(E\) could be one terminal or several"),
        ("S -> A b\nA -> aA | a", "line 2: aA could be one terminal or several"),
        ("<n> ::= 0 | <n><n> x", "<n><n> could be one terminal or several"),
        ("S -> 0.3 a S b | 0.7 c", "line 1: a weight must start its line"),
        ("S => a 0.3\nS => c 0.7", "line 1: a rule is one nonterminal"),
        ("1 S -> a | b", "line 1: give each alternative its own line"),
        ("1 S -> 'a'", "'a' is quoted"),
        ("1 S a\n1 S --> # b", "line 2: # starts a comment"),
        ("S -> a S b | ''", "could be a terminal or the empty string"),
        ("S -> a S|b", "could be one terminal or several"),
        ("S -> a S a # b", "line 1: # could be a terminal or start a comment"),
        ("S -> a S | ε", "could be a symbol or the empty string"),
        ("1 S a\nS b", "line 2: a rule is a weight, a left side and a right side"),
        ("1 S a\n-1 S b", "line 2: a probability cannot be -1"),
        ("S -> a\nS b", "line 2: a rule is one nonterminal"),
    ],
)
def test_what_is_ambiguous_or_faulty_is_refused(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        langbench.language(saved(tmp_path, text))


@pytest.mark.parametrize("has_heading", [True, False])
def test_a_grammar_that_nltk_induces_and_prints(tmp_path, has_heading):
    nltk = pytest.importorskip("nltk")
    tree = nltk.Tree.fromstring(TREEBANK)
    tree.chomsky_normal_form(horzMarkov=2, vertMarkov=1)
    theirs = nltk.induce_pcfg(nltk.Nonterminal("S"), tree.productions()[:: -1 if has_heading else 1])
    ours = read_cfg(saved(tmp_path, str(theirs) if has_heading else "\n".join(map(str, theirs.productions()))))

    def symbol(y):
        return y if isinstance(y, str) else Nonterminal(y.symbol())

    assert ours.start == Nonterminal("S")
    assert list(ours.rules) == [(symbol(r.lhs()), tuple(map(symbol, r.rhs())), r.prob()) for r in theirs.productions()]
