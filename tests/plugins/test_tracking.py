import math
import re
from collections import Counter
from functools import cache
from itertools import accumulate, groupby, product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import langbench
from langbench import EOS
from langbench.core.strings import Strings
from langbench.loading.fingerprint import fingerprint
from langbench_tracking.groups import named_group
from support import all_strings, fits, in_window, members, small

TOMITA = {
    "tomita1": lambda w: "0" not in w,
    "tomita2": lambda w: re.fullmatch("(10)*", w),
    "tomita3": lambda w: not re.search("1.*0", "".join(bit for bit, run in groupby(w) if len(list(run)) % 2)),
    "tomita4": lambda w: "000" not in w,
    "tomita5": lambda w: w.count("0") % 2 == w.count("1") % 2 == 0,
    "tomita6": lambda w: (w.count("0") - w.count("1")) % 3 == 0,
    "tomita7": lambda w: re.fullmatch("0*1*0*1*", w),
}
NAMES = ["modular_arithmetic", "modular_arithmetic_brackets", "word_problem", "flip_flop", *TOMITA]


def choices(name, text, **options):
    language = langbench.language(name, **options)
    states = accumulate(text.split(), language.step, initial=language.start())
    return [tuple(language.answer_choices(state)) for state in states]


def equation(expression, modulus):
    return (*expression, "=", str(eval("".join(expression)) % modulus))


def multiply(word, degree):
    """Follows each point through the permutations."""
    points = "123456789"[:degree]
    for permutation in word:
        points = "".join(permutation[int(point) - 1] for point in points)
    return points


@pytest.mark.parametrize("name", TOMITA)
def test_tomita_members_of_one_length_are_equally_likely(name):
    language, every = langbench.language(name), all_strings("01", 10)
    log_probs = language.log_probs(every)
    legal = log_probs > -np.inf
    assert list(legal) == [bool(TOMITA[name]("".join(string))) for string in every]
    lengths = np.array([len(string) for string in every])
    assert all(np.ptp(log_probs[legal & (lengths == n)]) < 1e-9 for n in set(lengths[legal]))
    assert choices(name, "1")[1] == (() if name in ("tomita1", "tomita4", "tomita7") else (EOS,))


def test_arithmetic_agrees_with_python():
    expected = {
        equation(symbols, 3): 0.2 * (0.8 / 3) ** n / 3 ** (n + 1)
        for n in range(4)
        for symbols in product("012", *["+-*", "012"] * n)
    }
    assert members(langbench.language("modular_arithmetic", modulus=3, stop=0.2), 9) == pytest.approx(expected)


@cache
def derivations(length, branch):
    """Expressions over 0 and 1 with their probabilities, from the grammar. An operand branches with chance 0.3."""
    if length < 5:
        return {["", "d", "-d", "(d)", "(-d)"][length].replace("d", d): (1 - branch) / 8 for d in "01"}
    return {
        f"({a}{operator}{b})": branch / 3 * p * q
        for left in range(1, length - 3)
        for a, p in derivations(left, 0.3).items()
        for b, q in derivations(length - 3 - left, 0.3).items()
        for operator in "+-*"
    }


def test_brackets_agree_with_their_grammar():
    language = langbench.language("modular_arithmetic_brackets", modulus=2, stop=0.2, branch=0.3)
    expected = {equation(text, 2): p for n in range(1, 10) for text, p in derivations(n, 0.8).items()}
    assert members(language, 11) == pytest.approx(expected)
    assert fits(language.sample(4000, lengths=(0, 11)), in_window(expected, 0, 11)) > 1e-3


def test_brackets_share_a_length_between_operands_as_p_does():
    language = langbench.language("modular_arithmetic_brackets", modulus=2, branch=0.3)

    def shape(text):
        return re.sub("[01]", "d", re.sub("(?<=[01)])[-+*]", "o", text))

    shapes = Counter()
    for text, p in derivations(12, 1).items():
        shapes[shape(text)] += p
    drawn = [shape("".join(string[:-2])) for string in language.sample(3000, lengths=(14, 14))]
    assert fits(drawn, {text: p / shapes.total() for text, p in shapes.items()}) > 1e-3


@given(st.sampled_from(NAMES[:2]), st.integers(2, 13), st.integers(0, 1000))
def test_long_expressions_have_their_true_results(name, modulus, seed):
    strings = langbench.language(name, modulus=modulus).sample(2, seed, (500, 513))
    assert all(string == equation(string[:-2], modulus) for string in strings)


def test_the_papers_split_gives_shallower_members():
    language = langbench.language("modular_arithmetic_brackets")
    theirs = Strings.of(
        language.alphabet, language.sources()["uniform_split"](20, np.random.default_rng(0), (300, 310))
    )
    assert np.isfinite(language.log_probs(theirs)).all()
    assert set(theirs.lengths) <= set(range(300, 311))
    depth, ours = (language.prefix_features(s)["depth"].mean() for s in (theirs, language.sample(20, 0, (300, 310))))
    assert depth < ours


@pytest.mark.parametrize("options", [{}, {"stop": 0.9, "branch": 0.01}, {"stop": 0.001, "branch": 0.49, "modulus": 2}])
def test_the_smallest_probability_in_brackets(options):
    language = langbench.language("modular_arithmetic_brackets", **options)
    probs = language.prefix_probs(language.sample(100, lengths=(0, 60)))
    assert language.min_prob == pytest.approx(probs[probs > 0].min())


@pytest.mark.parametrize(
    ("name", "orders"),
    [
        ("s3", {1: 1, 2: 3, 3: 2}),
        ("S4", {1: 1, 2: 9, 3: 8, 4: 6}),
        ("A5", {1: 1, 2: 15, 3: 20, 5: 24}),
        ("S5", {1: 1, 2: 25, 3: 20, 4: 30, 5: 24, 6: 20}),
        ("Z60", Counter(60 // math.gcd(60, n) for n in range(60))),
        ("a4xz5", {1: 1, 2: 3, 3: 8, 5: 4, 10: 12, 15: 32}),
        ("Z2 × Z2 × A1", {1: 1, 2: 3}),
    ],
)
def test_groups_are_associative_and_their_elements_have_the_known_orders(name, orders):
    table = named_group(name).products
    assert (table[table] == table[:, table]).all()
    powers = [list(accumulate([g] * len(table), table.item)) for g in range(len(table))]
    assert Counter(row.index(0) + 1 for row in powers) == orders


def test_the_leftmost_permutation_acts_first():
    language = langbench.language("word_problem", group="S3", stop=0.1)
    words = all_strings(language.alphabet[:6], 3)
    assert members(language, 4) == pytest.approx({(*w, "=" + multiply(w, 3)): 0.1 * 0.15 ** len(w) for w in words})
    assert language.accepts("213 132 =312")


def test_long_words_have_their_true_products():
    for *word, answer in langbench.language("word_problem", group="S5").sample(5, lengths=(513, 513)):
        assert answer == "=" + multiply(word, 5)
    for *word, answer in langbench.language("word_problem", group="A4xZ5").sample(5, lengths=(513, 513)):
        permutations, residues = zip(*(element.split("_") for element in word), strict=True)
        assert answer == f"={multiply(permutations, 4)}_{sum(map(int, residues)) % 5}"


def test_flip_flop_of_a_given_length_is_the_papers():
    expected, chances = {}, {"w": 0.15, "r": 0.15, "i": 0.7}
    for n in range(4):
        for middle, bits in product(product("wri", repeat=n), product("01", repeat=n + 2)):
            text = "".join(map("".join, zip(("w", *middle, "r"), bits, strict=True)))
            if not re.search("w0[^w]*r1|w1[^w]*r0", text):
                free = 1 + n - middle.count("r")
                expected[tuple(text)] = 0.2 * 0.8**n * math.prod(chances[y] for y in middle) / 2**free
    assert members(langbench.language("flip_flop", ignore=0.7, stop=0.2), 10) == pytest.approx(expected)


@pytest.mark.parametrize(("source", "ignore"), [("sparse", 0.98), ("dense", 0.1)])
def test_flip_flop_sources(source, ignore):
    language = langbench.language("flip_flop")
    strings = language.sources()[source](100, np.random.default_rng(0), (512, 512))
    assert set(strings.lengths) == {512}
    assert np.isfinite(language.log_probs(strings)).all()
    assert np.mean([string.count("i") / 254 for string in strings]) == pytest.approx(ignore, abs=0.006)


def test_answer_choices():
    assert choices("flip_flop", "w 0 i 1 r 0") == [(), (), (), (), (), ("0", "1"), ()]
    assert choices("word_problem", "1 1 =0", group="Z2") == [("=0", "=1")] * 3 + [()]
    for name in NAMES[:2]:
        assert choices(name, "2 = 2", modulus=3) == [(), (), ("0", "1", "2"), ()]


@pytest.mark.parametrize(
    ("name", "text", "feature", "values"),
    [
        ("flip_flop", "w0r0w1i0r1", "distance", [-1, -1, -1, 2, -1, -1, -1, -1, -1, 4, -1]),
        ("modular_arithmetic_brackets", "((1)+2)=3", "depth", [0, 1, 2, 2, 1, 1, 1, 0, 2, 2]),
    ],
)
def test_features(name, text, feature, values):
    language = langbench.language(name)
    assert list(language.prefix_features(Strings.of(language.alphabet, [text] * 2))[feature]) == values * 2


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("word_problem", {"group": "D4"}, "must be Sn, An, Zn or a product"),
        ("word_problem", {"group": "S3x"}, "must be Sn, An, Zn or a product"),
        ("word_problem", {"group": "Z0"}, "must be Sn, An, Zn or a product"),
        ("word_problem", {"group": "S8"}, "limits.table_entries"),
        ("word_problem", {"group": "S999999999"}, "at most 9"),
        ("word_problem", {"stop": 0}, "language.stop"),
        ("flip_flop", {"ignore": 1}, "language.ignore"),
        ("modular_arithmetic", {"modulus": 1}, "language.modulus"),
        ("modular_arithmetic_brackets", {"branch": 0.5}, "language.branch"),
    ],
)
def test_bad_options(name, options, message):
    with pytest.raises(langbench.InputError, match=message):
        langbench.language(name, **options)


@pytest.mark.parametrize("name", NAMES)
def test_the_references_are_exact(name):
    language = langbench.language(name, **({"group": "S3"} if name == "word_problem" else {}))
    for model in ["oracle"] + ["compiled_rnn"] * (language.language_class() == "regular"):
        result = langbench.evaluate(language, langbench.model(model), protocol=small(10), metrics=["kl_per_token"])
        assert result.value("kl_per_token", split="long") == pytest.approx(0, abs=1e-6)


def test_show_gives_the_class(cli):
    assert re.search("class +regular", cli("show", "language=tomita3").out)


PINNED = {
    "modular_arithmetic": (1, "a62fcb56fbeafbe1", "a94b272eb60dc5e5", "c22ce1037bd40ba4", "31b715d3763e5b4e"),
    "modular_arithmetic_brackets": (1, "78afc63f663a7be6", "4c1003995e1221a8", "1b1132268674bd5e", "f418345b01dff770"),
    "word_problem": (1, "8e75d1fa2f7162bc", "f777e4d65af1dc95", "271d88990eba996a", "9f6b7c15a134f85b"),
    "flip_flop": (1, "89b91559244c3c5c", "946e744f2ab24b1c", "6d0e17d8927e1cbc", "85ac80abc2d54b99"),
    "tomita1": (1, "5d3a335feef4539d", "d3d6d413177c71c4", "234c84ce00d948c4", "8dff6f249a1e9d32"),
    "tomita2": (1, "4e70cf51940fc500", "f11f49927e9be83d", "040d009d43c9d0a1", "e36ae67919c3c250"),
    "tomita3": (1, "f544969c78accb91", "046aa84eb408999c", "a70f88857c59c345", "0d0a60614549a105"),
    "tomita4": (1, "8cb1336ac6102a44", "42065e2902c229ef", "0f765a82142f8773", "bb6906aa8660c8df"),
    "tomita5": (1, "ff60c10c08fa9024", "b0f9afb0087d5676", "872cb6e3d31134ca", "c56817212665593c"),
    "tomita6": (1, "174de20501bb6afe", "597a81630558a84c", "b842aec7785efdbb", "a44dda99a8f15c36"),
    "tomita7": (1, "6981865e3f2cd9de", "0f4ef43e17dfd7ca", "e03ca11771c51089", "820389c1c9711888"),
}


@pytest.mark.parametrize("name", NAMES)
def test_published_test_sets_stay_as_they_are(name):
    """If this fails, the language's or the protocol's version must rise."""
    language = langbench.language(name)
    splits = langbench.evaluate(language, langbench.model("uniform"), protocol=small(), metrics=[]).info["splits"]
    assert (language.version, fingerprint(language), *(split["digest"] for split in splits.values())) == PINNED[name]


@pytest.mark.parametrize(("group", "generators", "order"), [("A5", 2, 60), ("S3", 2, 6), ("A5", 6, 60), ("Z7", 1, 7)])
def test_generators_are_seeded_and_generate_the_group(group, generators, order):
    languages = [langbench.language("word_problem", group=group, generators=generators, seed=s) for s in (0, 0, 1, 2)]
    assert languages[0].alphabet == languages[1].alphabet
    assert len({language.alphabet for language in languages}) > 1
    for language in languages:
        letters, reached = language.alphabet[:generators], [language.start()]
        for state in reached:
            reached += {language.step(state, letter) for letter in letters} - set(reached)
        assert (len(language.alphabet), len(reached)) == (generators + order, order)


def test_too_few_generators_are_refused():
    with pytest.raises(langbench.InputError, match="generators"):
        langbench.language("word_problem", group="A5", generators=1).sample(1)


@pytest.mark.parametrize(("modulus", "window"), [(5, (3, 160)), (3, (0, 9)), (7, (40, 41))])
def test_a_large_sample_of_brackets_has_the_strings_that_are_drawn_one_by_one(modulus, window):
    language = langbench.language("modular_arithmetic_brackets", modulus=modulus)
    by_kernel = language.sample(1024, np.random.default_rng(1), window)
    assert list(by_kernel) == list(langbench.Language.sample(language, 1024, np.random.default_rng(1), window))


@pytest.mark.parametrize(("pattern", "is_in"), [("(ab|bbaa)*", True), ("(ab|aabb)*", False), ("ab?", True)])
def test_two_prefixes_get_one_state_just_when_the_same_endings_match(pattern, is_in):
    language, endings = langbench.language("state_prediction", pattern=pattern), all_strings("ab", 4)
    answers = {"".join(string[1:-1:2]): string[-1] for string in members(language, 14)}
    matching = {
        "".join(prefix): tuple(bool(re.fullmatch(pattern, "".join(prefix + ending))) for ending in endings)
        for prefix in all_strings("ab", 6)
    }
    assert answers.keys() == {prefix for prefix, matches in matching.items() if any(matches)}
    pairs = {(answer, matching[prefix]) for prefix, answer in answers.items()}
    assert len(pairs) == len(set(answers.values())) == len({matching[prefix] for prefix in answers})
    assert langbench.automata.classify(language.as_automaton()).c_rasp == is_in
