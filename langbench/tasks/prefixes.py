"""What a language says of each prefix beyond p: whether an answer follows, among which choices, and its features."""

from collections import Counter
from collections.abc import Iterable, Mapping
from contextlib import suppress
from functools import partial
from typing import Protocol

import numpy as np

from langbench.automata import Operation
from langbench.automata.interpreter import Interpreter
from langbench.automata.process import EOS, Bools, End, Floats, Ints
from langbench.core.capabilities import defines, offers
from langbench.core.errors import InputError, Unsupported
from langbench.core.language import Language, by_state
from langbench.core.language_capabilities import MarksAnswers, NamesChoices
from langbench.core.metric import Batch, Prefixes
from langbench.core.predictions import weakest
from langbench.core.strings import Strings, in_batches


class JudgesAnswers(Protocol):
    @property
    def only_answers_judged(self) -> bool:
        """Whether `solved` looks at the answers alone, as it should where the rest of a string is noise."""


def judges_only_answers(language: Language) -> bool:
    return offers(language, JudgesAnswers) and bool(language.only_answers_judged)


def graded_batch(
    language: Language, members: Strings, log_q: Floats, log_threshold: float, excused_below: float
) -> Batch:
    """Members with a model's predictions, and what the language says of each prefix, but for its features."""
    p = language.prefix_probs(members)
    answers = answers_of(language, members, p)
    return Batch(
        strings=members,
        members=True,
        accepted=weakest(log_q, members) > log_threshold,
        log_threshold=log_threshold,
        prefixes=Prefixes(p, log_q),
        answers=answers,
        choices=choices_of(language, members, answers),
        only_answers=judges_only_answers(language),
        excused_below=excused_below,
    )


def share_solved(batches: Iterable[Batch]) -> float:
    """The share of these graded members at all of whose prefixes the model is right."""
    return float(np.concatenate([batch.solved for batch in batches if batch.solved is not None]).mean())


def closers_of(language: Language) -> Bools | None:
    """[symbols + 1]: the symbols that pop, if the language is a stack that only pushes and pops."""
    with suppress(Unsupported):
        operations = language.as_stack().operations
        if set(operations) == {Operation.PUSH, Operation.POP}:
            return np.array([operation == Operation.POP for operation in operations] + [False])
    return None


def answers_of(language: Language, members: Strings, probs: Floats | None = None) -> Bools:
    """[Σ(length + 1)]: which prefixes an answer follows. Giving the members' `prefix_probs` may save work."""
    if not (defines(language, MarksAnswers) or defines(language, NamesChoices)):
        return np.asarray(np.count_nonzero(language.prefix_probs(members) if probs is None else probs, axis=1) == 1)
    found, numbers = by_state(language, members, language.is_answer)
    return np.array(found, dtype=bool)[numbers]


def choices_in(language: Language, state: object) -> tuple[str | End, ...]:
    """The language's `answer_choices` in one state, checked to be a collection."""
    choices: object = language.answer_choices(state)
    if not isinstance(choices, Iterable):
        raise InputError(
            f"answer_choices must return a collection of symbols, or () where nothing is asked, "
            f"but returned {choices!r:.60} in the state {state!r:.60}"
        )
    return tuple(choices)


def choices_of(language: Language, members: Strings, asked: Bools) -> Bools:
    """[answers, symbols + 1]: what each answer is chosen from. Anything, unless the language says."""
    columns = {symbol: column for column, symbol in enumerate((*members.alphabet, EOS))}
    if not defines(language, NamesChoices):
        return np.ones((np.count_nonzero(asked), len(columns)), dtype=bool)
    found, numbers = by_state(language, members, partial(choices_in, language))
    kinds = {symbols: kind for kind, symbols in enumerate(dict.fromkeys(found))}
    table = np.zeros((len(kinds), len(columns)), dtype=bool)
    for symbols, kind in kinds.items():
        if unknown := [symbol for symbol in symbols if symbol not in columns]:
            raise InputError(f"answer_choices has {unknown[0]!r}, which is neither in the alphabet nor langbench.EOS")
        table[kind, [columns[symbol] for symbol in symbols or columns]] = True
    return table[np.array([kinds[symbols] for symbols in found], dtype=np.int64)[numbers[asked]]]


def features_of(language: Language, members: Strings) -> Mapping[str, Ints]:
    """`prefix_features`, checked."""
    found = Interpreter(language).call(language.prefix_features, members)
    checked = {str(name): np.asarray(values) for name, values in found.items()}
    for name, values in checked.items():
        if values.shape != (len(members.ids) + len(members),) or values.dtype.kind not in "iub":
            raise InputError(f"the feature {name!r} must be a whole number for each prefix")
    return {name: values.astype(np.int64) for name, values in checked.items()}


def first_errors(probs: Floats, strings: Strings) -> Ints:
    """[strings]: how many symbols are legal before one, or EOS, is not; given the non-members' `prefix_probs`."""
    is_legal = probs[np.arange(len(probs)), strings.targets] > 0
    return np.add.reduceat(is_legal.astype(np.int64), strings.prefix_offsets[:-1])


def guessed_share(language: Language, members: Strings) -> float:
    """The share of the members that are solved by giving one answer to every question, at best.

    It is 0 if the language names no choices, or if one answer is always right, since then the rest is the task.
    """
    if not defines(language, NamesChoices):
        return 0.0
    constants: Counter[bytes] = Counter()
    for _, batch in in_batches(members):
        p = language.prefix_probs(batch)
        is_asked = answers_of(language, batch, p)
        answers = choices_of(language, batch, is_asked) & (p[is_asked] > 0)
        for own in by_string(answers, is_asked, batch):
            if len(own) and (own == own[0]).all():
                constants[own[0].tobytes()] += 1
    share = max(constants.values(), default=0) / len(members)
    return share if share < 1 else 0.0


def beyond_guessing(solved: float, guessed: float) -> float:
    """How far a share that is solved is on the way from what guessing solves to 1."""
    return max(0, (solved - guessed) / (1 - guessed))


def by_string(rows: np.ndarray, is_asked: Bools, members: Strings) -> list[np.ndarray]:
    """Split a row for each answer among the members."""
    return np.split(rows, np.cumsum(is_asked)[members.prefix_offsets[1:-1] - 1].tolist())
