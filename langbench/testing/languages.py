"""Whatever a language offers beyond `start`, `step` and `probs` must agree with those."""

import math
from collections import Counter
from collections.abc import Hashable
from contextlib import suppress

import numpy as np

from langbench.automata import to_general
from langbench.automata.counters.process import CounterProcess
from langbench.automata.interpreter import Interpreter
from langbench.automata.process import Floats
from langbench.core.capabilities import defines, offers
from langbench.core.errors import InputError, Unsupported
from langbench.core.language import Language, by_state
from langbench.core.language_capabilities import HasStandIns, MarksAnswers, NamesChoices, NamesFeatures
from langbench.core.strings import Strings
from langbench.tasks.prefixes import choices_in

SAMPLES, WALKED, WINDOW = 4000, 100, (0, 12)
IMPLAUSIBLE = 1e-6  # a p-value


def require(condition: object, fault: str) -> None:
    if not condition:
        raise AssertionError(fault)


def check_language(language: Language) -> None:
    """Checks that `probs` is a distribution, and that the language's other methods agree with it.

    Those are its samplers, scoring, negatives and `min_prob`, and any machine that it offers.
    """
    require(isinstance(language, Language), f"{language!r} is not a langbench.Language")
    try:
        _check(language)
    except InputError as error:
        raise AssertionError(str(error)) from error


def _check(language: Language) -> None:
    truth, sample = Interpreter(language), language.sample(SAMPLES, seed=1)
    require(list(language.sample(50, seed=2)) == list(language.sample(50, seed=2)), "one seed gives two samples")
    strings = Strings.of(language.alphabet, list(sample)[:WALKED])
    require(np.isfinite(truth.log_probs(strings.ids, strings.offsets)).all(), "`sample` gives a non-member")
    rows = truth.prefix_probs(strings.ids, strings.offsets)  # `DenseProbs` are checked nowhere else
    require(rows.min() >= 0 and _close(rows.sum(axis=1), np.ones(len(rows))), "`probs` is not a distribution")
    _check_frequencies(language, truth, sample)
    with suppress(Unsupported):
        window = Strings.of(language.alphabet, language.sample(WALKED, lengths=WINDOW))
        require(window.lengths.max() <= WINDOW[1], "`sample` leaves its window of lengths")
        require(
            np.isfinite(truth.log_probs(window.ids, window.offsets)).all(), "`sample` gives a non-member in a window"
        )
        strings += window
    with suppress(Unsupported):
        negatives = Strings.of(language.alphabet, language.negatives(WALKED))
        require(np.isinf(truth.log_probs(negatives.ids, negatives.offsets)).all(), "`negatives` gives a member")
        strings += negatives

    probs = truth.prefix_probs(strings.ids, strings.offsets)
    for name, describe in (
        ("as_stack", language.as_stack),
        ("as_counter_machine", lambda: CounterProcess(to_general(language.as_counter_machine()))),
        ("as_grammar", language.as_grammar),
        ("as_automaton", language.as_automaton),
    ):
        with suppress(Unsupported):
            machine = describe()
            require(machine.alphabet == truth.alphabet, f"`{name}` has another alphabet")
            require(
                _close(machine.prefix_probs(strings.ids, strings.offsets), probs), f"`{name}` disagrees with `probs`"
            )
    require(
        _close(language.log_probs(strings), truth.log_probs(strings.ids, strings.offsets)),
        "`log_probs` disagrees with `probs`",
    )
    require(_close(language.prefix_probs(strings), probs), "`prefix_probs` disagrees with `probs`")
    _check_states(language, truth, strings[truth.log_probs(strings.ids, strings.offsets) > -np.inf])
    smallest = probs[probs > 0].min()
    require((language.min_prob or 0) <= smallest * (1 + 1e-6), f"`min_prob` is above {smallest:.6g}, which occurs")


def _check_states(language: Language, truth: Interpreter, members: Strings) -> None:
    """What the language says of many prefixes at once, it must say of each one's state."""
    has_stand_ins = offers(language, HasStandIns) and defines(language, HasStandIns)
    if not (has_stand_ins or defines(language, NamesFeatures)):
        return
    states, numbers = truth.visited(members.ids, members.offsets)

    def question(state: Hashable) -> tuple[bool, set[object]]:
        return language.is_answer(state), set(choices_in(language, state))

    if has_stand_ins and (defines(language, NamesChoices) or defines(language, MarksAnswers)):
        questions, stand_ins = by_state(language, members, question)
        pairs = set(zip(numbers.tolist(), stand_ins.tolist(), strict=True))
        require(all(question(states[a]) == questions[b] for a, b in pairs), "`stand_ins` changes the answer choices")
    if defines(language, NamesFeatures):
        features, found = [language.state_features(state) for state in states], language.prefix_features(members)
        for name in {*found, *(name for own in features for name in own)}:
            expected = np.array([own.get(name, -1) for own in features])[numbers]
            require(np.all(found.get(name, -1) == expected), "`prefix_features` disagrees with `state_features`")


def _check_frequencies(language: Language, truth: Interpreter, sample: Strings) -> None:
    """Each of the commonest strings must be drawn about as often as its probability says."""
    from scipy.stats import binomtest

    common = Counter(sample).most_common(20)
    strings = Strings.of(language.alphabet, [string for string, _ in common])
    for (string, count), log_prob in zip(common, truth.log_probs(strings.ids, strings.offsets), strict=True):
        prob = min(math.exp(log_prob), 1)
        # Among very many rare strings, some do come once or twice.
        plausible = count < 5 or binomtest(count, len(sample), prob).pvalue > IMPLAUSIBLE * min(1, prob * len(sample))
        require(
            plausible,
            f"`sample` gives {' '.join(string)!r} {count} times in {len(sample)}, but its probability is {prob:.3g}",
        )


def _close(ours: Floats, theirs: Floats) -> bool:
    return bool(np.allclose(ours, theirs, rtol=1e-6, atol=1e-15))
