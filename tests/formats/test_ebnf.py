import math
import re

import lark
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import langbench
from langbench import InputError
from support import all_strings

PAIRS = '# nested\r\nroot ::= "(" (\r\n  item # one\r\n  ("," item){0,2} )? ")"\r\nitem ::= [0-1]+ |\r\n root'
ATOMS = st.sampled_from(
    [('"a"', "a"), ('"\\x62"', "b"), ("[ab]", "[ab]"), ("[^a]", "[^a]"), ('"ca"', "ca"), (".", ".")]
)
EXPRESSIONS = st.recursive(  # each in GBNF, and as a pattern
    ATOMS,
    lambda inner: st.builds(
        lambda a, b, is_choice, sign: (
            f"({a[0]} {'|' * is_choice} {b[0]}){sign}",
            f"({a[1]}{'|' * is_choice}{b[1]}){sign}",
        ),
        inner,
        inner,
        st.booleans(),
        st.sampled_from(["", "*", "+", "?", "{2}", "{0,2}", "{1,}"]),
    ),
    max_leaves=3,
)


def saved(folder, text, name, encoding="utf-8"):
    (path := folder / name).write_bytes(text.encode(encoding))
    return path


def accepted(language, strings):
    return (language.log_probs(strings) > -np.inf).tolist()


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_gbnf_as_people_save_it(tmp_path, encoding):
    language = langbench.language(saved(tmp_path, PAIRS, "a.gbnf", encoding))
    assert accepted(language, ["()", "(10,(0),1)", "(1,)", "(0,0,0,0)"]) == [True, True, False, False]
    assert language.as_grammar().mean_length() == pytest.approx(22)


@given(EXPRESSIONS)
def test_members_are_those_of_the_same_pattern(tmp_path_factory, expression):
    folder, strings = tmp_path_factory.getbasetemp(), all_strings("abc", 4)
    expected = [bool(re.fullmatch(expression[1], "".join(string))) for string in strings]
    for name, text in ("a.gbnf", f"root ::= {expression[0]}"), ("a.lark", f"start: /{expression[1]}/"):
        assert accepted(langbench.language(saved(folder, text, name), symbols="abc"), strings) == expected


def test_each_choice_is_even(tmp_path):
    language = langbench.language(saved(tmp_path, 'root ::= [a-c] "d"? | "e"', "a.gbnf"))
    assert np.exp(language.log_probs(["a", "bd", "e"])) == pytest.approx([1 / 12, 1 / 12, 1 / 2])
    language = langbench.language(saved(tmp_path, 'root ::= "a"*', "b.gbnf"), mean_length=3)
    assert language.log_prob("aa") == pytest.approx(math.log(0.75**2 * 0.25))


def test_spaces_are_visible_symbols(tmp_path):
    language = langbench.language(saved(tmp_path, r'root ::= "a b\n" [\t\]]', "a.gbnf"))
    assert set(map("".join, language.sample(20))) == {"a␣b␊␉", "a␣b␊]"}
    language = langbench.language(saved(tmp_path, 'root ::= [^ ]+ "," [^,]', "b.gbnf"), symbols="a␣")
    assert accepted(language, ["a,␣", "␣,a"]) == [True, False]


def test_a_class_that_the_alphabet_leaves_empty_gets_a_warning(tmp_path):
    with pytest.warns(UserWarning, match=r"nothing in the alphabet matches \[一-龯\]"):
        langbench.language(saved(tmp_path, 'root ::= [一-龯]+ | "a"', "a.gbnf"), symbols="ascii")


@pytest.mark.parametrize(
    ("text", "alphabet"),
    [
        ('start: "(" [item ("," item)*] ")"\n?item: BIT+ -> bits // one\n  | start\nBIT.2: "0".."1"', "(),0"),
        ('start: pair{"a"i, WORD}~1..2\npair{x, y}: x y\nWORD: "b" "c"\n%ignore " "', "Abc "),
        ("start: TEXT+\n%import common.ESCAPED_STRING -> TEXT", '"\\a'),
        ('start: "x"+\n%import common (WS, SH_COMMENT)\n%ignore WS\n%ignore SH_COMMENT', "x#\n"),
        ('start: "é"i', "éÉ"),
        ("start: sum\n%import .other.sum\n%import common (WS)\n%ignore WS", "1+ "),
    ],
)
def test_lark_parses_the_same_strings(tmp_path, text, alphabet):
    saved(tmp_path, '!sum: INT ("+" INT)*\n%import common.INT', "other.lark")
    path, strings = saved(tmp_path, text, "a.lark"), list(map("".join, all_strings(alphabet, 4)))
    parser = lark.Lark.open(str(path), lexer="dynamic_complete")

    def parses(string):
        try:
            return bool(parser.parse(string))
        except lark.UnexpectedInput:
            return False

    expected = list(map(parses, strings))
    assert any(expected)
    assert (
        accepted(langbench.language(path, symbols="ascii"), [s.replace(" ", "␣").replace("\n", "␊") for s in strings])
        == expected
    )


@pytest.mark.parametrize(
    ("suffix", "text", "message"),
    [
        ("gbnf", 'root ::= x\nx ::= [^"]*', r"line 2: .* over 1,000 characters.*language\.symbols=ascii"),
        ("gbnf", 'root ::= "a"\n  other', "line 2: other has no rule"),
        ("gbnf", 'root ::= "a"\nroot ::= "b"', "line 2: root is defined twice"),
        ("gbnf", "root ::= <think>", "line 1: <think> names a tokenizer's token"),
        ("gbnf", 'root ::= ("a"', "line 1: the file ends inside a rule"),
        ("gbnf", 'root ::= "a"\nx = "b"', "line 2: .* cannot stand here"),
        ("gbnf", r'root ::= "\d"', r"line 1: \\d is not an escape"),
        ("gbnf", "root ::= [z-a]", "line 1: .*bad character range"),
        ("gbnf", 'root ::= "a"{3,2}', "line 1: the bounds of"),
        ("gbnf", 'root ::= "a"{9999999999}', r"line 1: .*limits\.grammar_size"),
        ("gbnf", 'root ::= "a" root', "no member"),
        ("gbnf", 'main ::= "a"', r"language\.start_rule"),
        ("gbnf", f'root ::= {"(" * 900}"a"{")" * 900}', "nested too deeply"),
        ("lark", "start: A\nA: /a(?!b)/", "line 2: .* no context-free reading"),
        ("lark", r"start: /(a)\1/", "line 1: .* no context-free reading"),
        ("lark", 'start: /".*?"/', "line 1: .* no context-free reading"),
        ("lark", "start: INDENT\n%declare INDENT", "line 1: INDENT has no rule"),
        ("lark", "start: ESCAPED_STRING\n\n%import common.ESCAPED_STRING", "line 3: .* over 1,000 characters"),
        ("lark", "start: A\n%import common.NUMBR -> A", "line 2: common has no NUMBR"),
        ("lark", 'start: "a"\n1: "c"', "line 2: .* cannot stand here"),
        ("lark", "start: A\n%import .missing.A", "line 2: .*no such file"),
        ("lark", 'start: f{"a"}\nf{x}: x | f{(x x)}', r"limits\.grammar_size"),
    ],
    ids=lambda text: text[:30],
)
def test_faults_are_refused_with_their_line(tmp_path, suffix, text, message):
    with langbench.limits(grammar_size=5000), pytest.raises(InputError, match=rf"a\.{suffix}.*{message}"):
        langbench.language(saved(tmp_path, text, f"a.{suffix}"))
