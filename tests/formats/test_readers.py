"""PAutomaC, JFLAP, YAML and regular expressions."""

import math
import re

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import langbench
from langbench import InputError
from langbench.automata import find_difference
from langbench.formats.string_sets import read_string_set
from support import ROOT, all_strings, members


def read(folder, name, text, **options):
    (folder / name).write_bytes(text.encode())
    return langbench.language(folder / name, **options)


MODEL = (
    "I: (state)\n\t(0) 1.0\nF: (state)\n\t(1) 0.5\nS: (state,symbol) \n\t(0,0) 1\n\t(1,1) 1\n"
    "T: (state,symbol,state) \n\t(0,0,0) 0.25\n\t(0,0,1) 0.75\n\t(1,1,0) 1\n"
)


def test_pautomac(tmp_path):
    language = read(tmp_path, "1.pautomac_model.txt", MODEL.replace("\n", "\r\n"))
    (tmp_path / "1.pautomac.test").write_text("3 2\n2 0 0\n0\n3 0 1 0\n")
    probs = np.exp(language.log_probs(read_string_set(tmp_path / "1.pautomac.test", language.alphabet).strings))
    assert probs == pytest.approx([0.25 * 0.75 * 0.5, 0, 0.75**2 * 0.5**2])
    for text, message in (
        (MODEL[:-11], "state 1 sum to 0.5"),
        (MODEL[:30], "line 3|no section"),
        (MODEL + "(1,1) 1", "line 12"),
    ):
        with pytest.raises(InputError, match=message):
            read(tmp_path, "1.pautomac_model.txt", text)


def test_pautomac_solutions(corpora):
    paths = sorted((corpora / "pautomac").glob("*_model.txt"))
    assert paths
    for path in paths:
        language, stem = langbench.language(path), str(path).removesuffix("_model.txt")
        probs = np.exp(language.log_probs(read_string_set(f"{stem}.test", language.alphabet).strings))
        assert probs / probs.sum() == pytest.approx(np.loadtxt(f"{stem}_solution.txt")[1:], rel=1e-8, abs=0)


def jflap(*transitions, kind="fa"):
    arcs = "".join(
        f"<transition><from>{a}</from><to>{b}</to><read>{label}</read></transition>" for a, label, b in transitions
    )
    states = '<state id="3"><initial/></state><state id="5"><final/></state>'
    return f'<?xml version="1.0" encoding="UTF-8"?><structure>&#13;\n<type>{kind}</type>{states}{arcs}</structure>'


def test_jflap_words_ranges_and_epsilon(tmp_path):
    language = read(tmp_path, "a.jff", "\ufeff" + jflap((3, "xy", 5), (5, "", 3), (5, "[0-1]", 5)))
    assert (
        find_difference(language.as_automaton(), langbench.language("regex", pattern="(xy[01]*)+").as_automaton())
        is None
    )


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (jflap((3, "x", 8)), "state 8, which does not exist"),
        (jflap((3, "x,y", 5)), "one word to JFLAP"),
        (jflap((3, "[x-zX-Z]", 5)), r"the label '\[x-zX-Z\]' of transition 1 is not one rising range"),
        (jflap((3, "x[0-9]", 5)), "not one rising range"),
        (jflap((3, "[9-0]", 5)), "not one rising range"),
        ("<structure><type>re</type><expression>x|y</expression></structure>", r"'\|' in the expression is a symbol"),
        (jflap((3, "x", 5), kind="turing"), "a JFLAP 'turing'"),
        (jflap((3, "x", 5)).replace("<initial/>", ""), "one initial state"),
        (jflap((3, "x", 5))[:-5], "not well-formed XML.*line 2"),
        ('<!DOCTYPE s [<!ENTITY a "aa">]><structure>&a;</structure>', "entities"),
    ],
)
def test_jflap_refusals(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        read(tmp_path, "a.jff", text)


def same(language, pattern, **options):
    other = langbench.language("regex", pattern=pattern, **options)
    return language.alphabet == other.alphabet and not find_difference(language.as_automaton(), other.as_automaton())


@pytest.mark.parametrize(
    ("label", "warning", "pattern"),
    [("y ", "without its space", "y"), ("x+y", "one word, as in JFLAP", r"x\+y"), ("eps", "one word", "[e]ps")],
)
def test_a_doubtful_jflap_label_gets_a_warning(tmp_path, label, warning, pattern):
    with pytest.warns(UserWarning, match=f"transition 1 is read.*{warning}"):
        assert same(read(tmp_path, "a.jff", jflap((3, label, 5))), pattern)


def jflap_8(kind, symbols, body):
    alphabet = "".join(f"<symbol>{symbol}</symbol>" for symbol in symbols)
    return f'<structure type="{kind}"><structure type="input_alph">{alphabet}</structure>{body}</structure>'


def fsa(symbols, *transitions):
    def states(part, *ids):
        return f'<structure type="{part}">{"".join(f"<state><id>{i}</id></state>" for i in ids)}</structure>'

    arcs = "".join(
        f"<fsa_trans><input>{label}</input><from><id>{a}</id></from><to><id>{b}</id></to></fsa_trans>"
        for a, label, b in transitions
    )
    machine = jflap_8(
        "fsa", symbols, states("state_set", 4, 7) + states("start_state", 7) + states("final_states", 4) + arcs
    )
    return f'<structure type="editor_panel"><structure type="transition_graph">{machine}</structure></structure>'


def test_jflap_8(tmp_path):
    assert same(read(tmp_path, "a.jflap", fsa("xyz", (7, "xy", 4), (4, "", 7))), "(xy)+", symbols="z")
    words = read(tmp_path, "a.jff", fsa(["if", "x"], (7, "if", 4), (4, "xif", 4)))
    assert set(members(words, 3)) == {("if",), ("if", "x", "if")}
    for text, message in (fsa(["a", "aa"], (7, "aaa", 4)), "more than one way"), (fsa("a", (7, "a", 9)), "state 9"):
        with pytest.raises(InputError, match=message):
            read(tmp_path, "a.jflap", text)


@pytest.mark.parametrize(
    "text",
    [
        "<structure><type>re</type><expression>(x+y)*y(!+#)</expression></structure>",
        jflap_8("regex", "xy#", '<structure type="exp"><exp>(x+y)*y(λ+#)</exp></structure>'),
    ],
)
def test_jflap_expressions(tmp_path, text):
    assert same(read(tmp_path, "a.jff", text), "[xy]*y#?")


def test_yaml_symbols_stay_text(tmp_path):
    symbols = "on", "no", "0011", "1e3", "null"
    arcs = "".join(f"  - [0, {symbol}, 0, 1/6]\n" for symbol in symbols)
    language = read(
        tmp_path,
        "a.yaml",
        f"type: finite\nalphabet: [{', '.join(symbols)}]\nstart: 0\nfinal: {{0: 1/6}}\narcs:\n{arcs}",
    )
    assert (language.alphabet, language.log_prob("0011 null")) == (symbols, pytest.approx(-3 * math.log(6)))


def test_the_manuals_yaml_examples_are_what_it_says(tmp_path):
    page = (ROOT / "docs" / "formats.md").read_text(encoding="utf-8")
    blocks = re.findall(r"```yaml\n(?!type: counter)(.*?)```", page, re.S)  # test_counter_files.py has the others
    weighted, unweighted, stack = (read(tmp_path, "a.yaml", block) for block in blocks)
    assert weighted.log_prob("abb") == pytest.approx(math.log(1 / 32))
    assert set(members(unweighted, 3)) == {("a",), ("a", "b"), ("a", "b", "b")}
    assert (stack.accepts("( [ swap ) ]"), stack.accepts("( [ ) ]")) == (True, False)


FINITE = "type: finite\nstart: s\nfinal: [t]\narcs:\n  - [s, a, t]\n"
STACK = (
    "type: stack\ncapacity: null\noperations: {a: push, b: pop}\ncontexts:\n"
    "  - {depth: 0, probs: {a: 0.5}, stop: 0.5}\n  - {probs: {a: 0.4, b: 0.6}}\n"
)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (FINITE.replace("arcs", "arks"), "line 4: .*did you mean 'arcs'"),
        (FINITE.replace("[t]", "[tt]"), "line 3: no arc touches the state 'tt'"),
        (FINITE.replace("a, t]", "a, t, 0.5]"), "line 5: an arc must be"),
        (FINITE + "alphabet: [b]", "line 5: 'a' is not in the alphabet"),
        (FINITE.replace("a, t]", "a\xa0, t]"), "without spaces"),
        (FINITE.replace("finite", "finit"), "did you mean 'finite'"),
        ("format: 2\n" + FINITE, "newer langbench"),
        ("[" * 60 + "]" * 60, "nested too deeply"),
        ("", "must be a mapping"),
        (STACK.replace("0.6", "0.7"), "line 6: the probabilities sum to 1.1"),
        (STACK.replace("a: 0.4, b: 0.6", "a: 0.5, b: 0.5"), "does not tend to shrink"),
        (STACK.replace("{a: 0.5}, stop: 0.5", "{a: 1}"), "no string can end"),
        (STACK.replace("null", "3"), "'a' cannot act on a stack of depth 3"),
        (STACK.replace("pop", "pip"), "line 3: .*did you mean 'pop'"),
    ],
)
def test_yaml_refusals(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        read(tmp_path, "a.yaml", text)


patterns = st.recursive(
    st.sampled_from(["a", "b", "c", ".", "[ab]", "[^a]", "()"]),
    lambda inner: (
        st.builds("({}|{})".format, inner, inner)
        | st.builds("{}{}".format, inner, inner)
        | st.builds("({}){}".format, inner, st.sampled_from(["*", "+", "?", "{2}", "{1,3}", "{2,}", "*?"]))
    ),
    max_leaves=7,
)


@given(st.lists(patterns, min_size=4, max_size=4))
def test_a_pattern_means_what_it_means_to_python(some):
    for pattern in some:
        probs = members(langbench.language("regex", pattern=f"^{pattern}$", symbols="abc"), 5)
        assert set(probs) == {string for string in all_strings("abc", 5) if re.fullmatch(pattern, "".join(string))}
        by_length = {len(string): prob for string, prob in probs.items()}
        assert probs == pytest.approx({string: by_length[len(string)] for string in probs})


twins = st.recursive(
    st.sampled_from([("a", "a"), ("b", "b"), ("Σ", "."), ("ε", "()"), ("λ", "()"), ("(a+∅)", "a"), ("{a,c}", "[ac]")]),
    lambda inner: (
        st.builds(lambda a, y, b: (f"({a[0]}{y}{b[0]})", f"({a[1]}|{b[1]})"), inner, st.sampled_from("+∪|"), inner)
        | st.builds(lambda a, y, b: (a[0] + y + b[0], a[1] + b[1]), inner, st.sampled_from(["", " ", "·", "∘"]), inner)
        | st.builds(
            lambda a, y: (f"({a[0]}){y[0]}", f"({a[1]}){y[1]}"),
            inner,
            st.sampled_from([("*", "*"), ("^*", "*"), ("**", "*"), ("⁺", "+"), ("^+", "+"), ("²", "{2}")]),
        )
    ),
    max_leaves=6,
)


@given(twins, twins)
def test_a_textbook_pattern_means_what_its_twin_means_to_python(first, second):
    language = langbench.language("regex", pattern=f"{first[0]}+{second[0]}", symbols="abc", syntax="textbook")
    expected = {string for string in all_strings("abc", 4) if re.fullmatch(f"{first[1]}|{second[1]}", "".join(string))}
    assert set(members(language, 4)) == expected


def test_patterns_that_may_not_mean_what_was_meant_get_a_warning():
    with pytest.warns(UserWarning, match="language.syntax=textbook if it is a union"):
        assert not langbench.language("regex", pattern="(0 + 1)*1").accepts("11")
    for pattern, warning in ("(0 U 1)*", "U is read as plain"), ("{a,b}*", "braces"), ("(0+10*1)*", "one or more"):
        with pytest.warns(UserWarning, match=warning):
            langbench.language("regex", pattern=pattern)
    assert same(langbench.language("regex", pattern=r"(a \cup \epsilon) \cdot b^{*}", syntax="textbook"), "a?b*")
    with pytest.warns(UserWarning, match="Σ is read as {1}"):
        assert langbench.language("regex", pattern="Σ*1", syntax="textbook").alphabet == ("1",)
    assert same(langbench.language("regex", pattern="(0∪1)*·1", syntax="textbook"), "[01]*1")


def test_classes_and_escaped_brackets():
    word = langbench.language("regex", pattern=r"\w*é[^\w]?", symbols="-")
    assert [word.accepts(string) for string in ("éé", "a_é-", "-é")] == [True, True, False]
    pairs = langbench.language("regex", pattern=r"(\[ \] | \( \))*")
    assert (pairs.accepts("[]()"), pairs.accepts("[)")) == (True, False)


@pytest.mark.parametrize(
    ("pattern", "asked", "mean"),
    [
        ("(a|b)*abb", None, 23),
        ("a*b*", 0.1, 0.1),
        ("(a*b*c*|c*a*b*)(b*|a*)c*", None, 20),
        ("(ab)*", 500, 500),
        ("[ab]{1,2}", None, 10 / 6),
        ("a{0,9}", 8.5, 8.5),
        ("[ab]{1500}c*", None, 1520),
    ],
)
def test_the_mean_length(pattern, asked, mean):
    assert langbench.language(
        "regex", pattern=pattern, mean_length=asked
    ).as_automaton().mean_length() == pytest.approx(mean)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"pattern": "(a"}, "missing \\)"),
        ({"pattern": r"(a)\1"}, "back-references"),
        ({"pattern": "[ -~]"}, "a space"),
        ({"pattern": "(a|ε)b"}, "or the empty string"),
        ({"pattern": "(0∪1)*·1"}, "'∪' is a sign in textbooks.*language.syntax=textbook"),
        ({"pattern": "0*+1*"}, "language.syntax=textbook"),
        ({"pattern": "a^10", "syntax": "textbook"}, "a power is"),
        ({"pattern": r"a\cap b", "syntax": "textbook"}, "not a sign"),
        ({"pattern": "Σ*a"}, "language.syntax=textbook"),
        ({"pattern": "[[:digit:]]"}, "no classes such as"),
        ({"pattern": "(ab)+", "syntax": "textbook"}, "ends too soon; . is union"),
        ({"pattern": "a.b", "syntax": "textbook"}, "'.' is not a sign of the textbook syntax"),
        ({"pattern": "a∅", "syntax": "textbook"}, "accepts no string"),
        ({"pattern": "Σ*", "syntax": "textbook"}, "language.symbols says what Σ holds"),
        ({"pattern": "a^b"}, "inner anchors"),
        ({"pattern": "a{0,3}", "mean_length": 3}, "above 0 and below 3"),
        ({"pattern": "(a|b)*a(a|b){30}"}, r"made deterministic.*limits\.states"),
        ({"pattern": "(a{9999}){9999}"}, r"limits\.states"),
    ],
)
def test_pattern_refusals(options, message):
    with langbench.limits(states=2000), pytest.raises(InputError, match=message):
        langbench.language("regex", **options)
