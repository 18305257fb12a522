import json
import math

import numpy as np
import pytest

import langbench
from langbench import InputError
from langbench.automata import Nonterminal
from langbench.formats import read_cfg
from support import ROOT, all_strings, small

WEIGHTED = "# brackets\nS -> '(' S ')' S [0.25] | 'é' [0.25]\nS -> [0.5]\n"
ENGLISH = """
%start S
NP-SBJ -> Det N [0.5] | "John's" N [0.5]
S -> NP-SBJ VP/NP [1.0]
VP/NP -> 'saw' [0.7] | \\
    VP/NP Det [.3]
Det -> '#' [0.4] | [0.6]
N -> 'N' [1]
"""


def saved(tmp_path, text, name="a.cfg", encoding="utf-8"):
    (path := tmp_path / name).write_bytes(text.encode(encoding))
    return path


def jflap(*productions):
    body = "".join(f"<production><left>{left}</left><right>{right}</right></production>" for left, right in productions)
    return f'<?xml version="1.0" encoding="UTF-8"?><structure><type>grammar</type>{body}</structure>'


def layered(children=((0, 1), (1, 1, 0), (0, 1)), **changes):
    return json.dumps({"all": [[{"children": children}], [{"id": 1, "children": None}, {"id": 2}]], **changes})


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        (WEIGHTED, "utf-8"),
        (WEIGHTED.replace("\n", "\r\n"), "utf-8-sig"),
        (WEIGHTED.replace("\n", "\r"), "utf-16"),
        ("S→'(' S ')' S [1/4]  # a pair\n\t| \"é\" [ 2.5e-1 ]\n\n  | '' [0.5]", "utf-8"),
        ("S->'('S')'S[0.25]|'é'[0.125]|'é'[0.125]|[0.5]|'('[0]", "utf-8"),
    ],
)
def test_text_as_people_save_it(tmp_path, text, encoding):
    language = langbench.language(saved(tmp_path, text, "a.pcfg", encoding))
    assert language.alphabet == ("(", ")", "é")
    assert np.exp(language.log_probs(["", "(é)", "()(", "()()"])) == pytest.approx([0.5, 1 / 32, 0, 1 / 128])


NOUN_FIRST = "N -> 'x' | 'y'\nS -> N V\nV -> 'z'\n"
SKIPS_A_SYMBOL = [[{"children": [[1, 1]]}], [{"children": [[0]]}, {"children": [[1]]}], [{"id": 1}, {"id": 2}]]


@pytest.mark.parametrize(
    ("name", "text", "message", "member"),
    [
        ("a.cfg", NOUN_FIRST, "a.cfg: the start symbol N never reaches S and V, .*%start", "x"),
        ("a.pcfg", "%start N\nS -> N N [1]\nN -> 'x' [1]", "a.pcfg: .* N never reaches S, .*%start", "x"),
        ("a.cfg", "".join(f"A{i} -> 'x'\n" for i in range(9)), "reaches A1, A2, A3, A4, A5 and 3 others,", "x"),
        ("a.jff", jflap(("N", "x"), ("S", "NN")), "a.jff: .* N never reaches S, .*first production", "x"),
        ("a.json", json.dumps({"all": SKIPS_A_SYMBOL}), r"a.json: .* never reaches all\[1\]\[0\],", "2 2"),
        ("a.cfg", "S -> 'x' | 'y' A\nA -> 'y' A", "a.cfg: no tree from A ever ends", "x"),
    ],
)
def test_rules_that_no_member_uses_get_a_warning(tmp_path, name, text, message, member):
    with pytest.warns(UserWarning, match=message) as caught:
        assert langbench.language(saved(tmp_path, text, name)).accepts(member)
    assert len(caught) == 1


@pytest.mark.filterwarnings("error::UserWarning")
def test_naming_the_start_symbol_settles_the_warning(tmp_path):
    assert langbench.language(saved(tmp_path, "%start S\n" + NOUN_FIRST)).log_prob("x z") == pytest.approx(-math.log(2))


def test_nltk_reads_the_same_rules(tmp_path):
    nltk = pytest.importorskip("nltk")
    ours, theirs = read_cfg(saved(tmp_path, ENGLISH)), nltk.PCFG.fromstring(ENGLISH)

    def symbol(y):
        return y if isinstance(y, str) else Nonterminal(y.symbol())

    assert ours.start == symbol(theirs.start())
    assert list(ours.rules) == [(symbol(r.lhs()), tuple(map(symbol, r.rhs())), r.prob()) for r in theirs.productions()]


def test_words_as_terminals(tmp_path):
    language = langbench.language(saved(tmp_path, ENGLISH))
    # The verb takes any number of empty determiners.
    assert language.log_prob("John's N saw") == pytest.approx(math.log(0.5 * 0.7 / (1 - 0.3 * 0.6)))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("S -> 'a'\nS -> b S", "line 2: b has no rule; put a terminal in quotes"),
        ("S -> 'a' S | ε", "line 1: ε has no rule.*nothing for the empty string"),
        ("S -> 'a' S | 'ε'", "could be a symbol or the empty string"),
        ("S -> 'a' [0.5] | 'b'", "line 1: give every alternative a weight"),
        ("S -> 'a' [half] | 'b' [half]", "line 1: 'half' is not a number"),
        ("S -> 'a' [-1]", "line 1: a probability cannot be -1"),
        ("S -> [1] 'a'", "line 1: 'a' follows a weight"),
        ("\nS -> 'a", "line 2: a ' is never closed"),
        ("S -> ‘a’", "curly quote"),
        ("S -> ( S ) | 'a'", r"'\(' cannot stand here"),
        ("S -> 'a' | # S", "could be a terminal or start a comment"),
        ("S -> 'New York'", "cannot hold a space"),
        ("S A -> 'a'", "line 1: a rule is one nonterminal"),
        ("%start T\nS -> 'a'", "start symbol T has no rule"),
        ("%begin S", "line 1: the only directive"),
        ("# nothing", "there is no rule"),
        ("S -> S S [0.9] | 'a' [0.1]", r"a\.cfg: the grammar loses 0\.889 .*normalize=true"),
    ],
)
def test_faulty_text(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        langbench.language(saved(tmp_path, text))


def test_a_grammar_past_the_limit_is_refused_at_its_line(tmp_path):
    with langbench.limits(grammar_size=20), pytest.raises(InputError, match=r"line 11: .*limits\.grammar_size"):
        langbench.language(saved(tmp_path, "S -> 'a'\n" * 100))


def test_a_jflap_grammar(tmp_path):
    path = saved(tmp_path, jflap(("T", "aTb"), ("T", "S"), ("S", "")), "a.jff")
    language, anbn, every = langbench.language(path, mean_length=18), langbench.language("anbn"), all_strings("ab", 6)
    assert language.log_probs(every) == pytest.approx(anbn.log_probs(every))
    with pytest.warns(UserWarning, match="spaces in production 1"):
        assert langbench.language(saved(tmp_path, jflap(("S", "a b")), "b.jff")).accepts("ab")
    named = jflap(("T", "a"), ("S", "Tb")).replace("</type>", "</type><start>S</start>")
    assert langbench.language(saved(tmp_path, named, "c.jff")).accepts("ab")
    newer = jflap(("S", "a")).replace("left>", "lhs>").replace("right>", "rhs>")
    with pytest.raises(InputError, match="grammars of JFLAP 8 are not read"):
        langbench.language(saved(tmp_path, newer, "d.jff"))


@pytest.mark.parametrize(
    ("production", "message"),
    [
        (("aS", "b"), "production 1 is not context-free"),
        (("S", "a|b"), "give each alternative its own production"),
        (("S", "λ"), "could be a symbol or the empty string"),
        (("S", "aA"), "uses A, which has no rule"),
    ],
)
def test_faulty_jflap_grammars(tmp_path, production, message):
    with pytest.raises(InputError, match=rf"a\.jff: .*{message}"):
        langbench.language(saved(tmp_path, jflap(production), "a.jff"))


def test_a_layered_grammar_in_json(tmp_path):
    language = langbench.language(saved(tmp_path, layered(), "a.json", "utf-8-sig"))
    assert np.exp(language.log_probs(["12", "221", "21"])) == pytest.approx([2 / 3, 1 / 3, 0])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[1", "not JSON"),
        ('{"format": 1}', 'whose key "all"'),
        (layered([[0, 2]]), r"a child of all\[0\]\[0\] is 2, not a position from 0 to 1"),
        (layered([[-1]]), "is -1, not a position"),
        (layered([]), "one or more rules"),
        (layered(multi_vocab="NU1"), "'multi_vocab' is not read"),
    ],
)
def test_faulty_json(tmp_path, text, message):
    with pytest.raises(InputError, match=rf"a\.json: .*{message}"):
        langbench.language(saved(tmp_path, text, "a.json"))


def test_the_published_next_symbol_tables(corpora):
    tables = sorted(corpora.glob("cfg3/*.next.jsonl"))
    assert tables
    for table in tables:
        language = langbench.language(table.with_name(table.name.replace(".next.jsonl", ".json")))
        for line in map(json.loads, table.read_text().splitlines()):
            assert language.prefix_probs([line["string"]]) == pytest.approx(np.roll(line["next"], -1, axis=1), abs=1e-9)


def test_arithmetic_gives_a_full_result():
    language = langbench.language(ROOT / "examples" / "arithmetic.pcfg")
    protocol = small(10, ladder={"top": 80, "strings": 10})
    oracle, uniform = (
        langbench.evaluate(language, langbench.model(m), protocol=protocol) for m in ("oracle", "uniform")
    )
    assert (oracle.value("kl_per_token", "long"), oracle.value("reach")) == (pytest.approx(0, abs=1e-12), 80)
    assert uniform.value("reach") == 0
    assert any(row.get("slice") == "depth=2" for row in uniform.metrics)


def test_members_that_are_all_too_long_still_give_a_result():
    language = langbench.language("layered_grammar", depth=6)
    result = langbench.evaluate(language, "oracle", protocol=small(5), metrics=["kl_per_token"])
    shortest, longest = language.as_grammar().length_range()
    assert 64 <= shortest <= language.sample(100).lengths.min() <= longest <= 729
    assert result.row("kl_per_token", "short")["reason"].endswith(f"members have {shortest} to {longest:.0f} symbols")
    assert result.value("kl_per_token") == pytest.approx(0, abs=1e-12)
