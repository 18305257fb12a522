"""A language: a set of strings, and an exact distribution over it."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Hashable, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from itertools import islice
from numbers import Integral
from typing import TYPE_CHECKING, Any, ClassVar, Protocol, TypeAlias, TypeVar

import numpy as np

from langbench.automata import (
    BoundedStack,
    CounterMachine,
    FiniteAutomaton,
    GrammarProcess,
    WeightedAutomaton,
    to_general,
)
from langbench.automata.counters.process import CounterProcess
from langbench.automata.engine import ByLength, Engine, HasFeatures, HasLengthRange, HasMinProb, Runnable
from langbench.automata.finite.automaton import to_automaton
from langbench.automata.interpreter import Interpreter
from langbench.automata.limits import check_limit, remember
from langbench.automata.machine import Machine
from langbench.automata.process import EOS, End, Floats, Ints, Probs
from langbench.core.capabilities import defines, fallback, offers
from langbench.core.errors import InputError, TooLarge, Unsupported
from langbench.core.language_capabilities import (
    DrawsByLength,
    DrawsMembers,
    DrawsNonmembers,
    HasLengthState,
    NamesChoices,
    NamesFeatures,
    Seed,
)
from langbench.core.lengths import lengths_in_words, range_in_words
from langbench.core.negatives import find_negatives, in_turn
from langbench.core.strings import Strings, Text, Window, encoded

LOOKED_AHEAD = 100  # symbols past a window without members, to say where there are some
_CACHED = frozenset({"_langbench_cache", "_engine", "_interpreter", "_machine", "_built"})
Sampler: TypeAlias = Callable[[int, np.random.Generator, Window | None], Iterable[Text]]


T = TypeVar("T")


class Determinizable(Protocol):
    def to_automaton(self) -> FiniteAutomaton:
        """A deterministic automaton with the same distribution. Raises `Unsupported` if none is found."""


class _Overridable(cached_property[float | None]):
    """A property that is computed at each use, unless an instance has an attribute of its name."""

    def __get__(self, instance: Any, owner: Any = None) -> Any:
        return self if instance is None else self.func(instance)


class Language(ABC):
    """A set of strings and a distribution over it. A subclass gives `alphabet`, `start`, `step` and `probs`.

    A state is any hashable value. Every other method is derived from those four, and may be overridden with faster code
    or with more knowledge. With `only_answers_judged = True`, `solved` and `reach` judge only the answers. Raise
    `version` whenever the language's numbers change.
    """

    version: ClassVar[int] = 1
    every_string_is_a_member = False  # if so, no non-members are searched for, and `solved` and `reach` are null

    if TYPE_CHECKING:

        @property
        def alphabet(self) -> tuple[str, ...]: ...

    @abstractmethod
    def start(self) -> Hashable:
        """The state before any symbol."""

    @abstractmethod
    def step(self, state: Any, symbol: str, /) -> Hashable:
        """The state after a legal symbol."""

    @abstractmethod
    def probs(self, state: Any, /) -> Probs:
        """The probability of each legal symbol, and of `EOS` if the string may end here."""

    # What a language may also offer.

    def as_stack(self) -> BoundedStack:
        """The language as a stack machine. Raises `Unsupported` if it is none."""
        raise Unsupported("the language does not describe itself as a stack")

    def as_counter_machine(self) -> CounterMachine:
        """The language as a counter machine with probabilities. Raises `Unsupported` if it is none."""
        raise Unsupported("the language does not describe itself as a counter machine")

    def counter_machine_as_written(self) -> CounterMachine:
        """The machine that defines the set, where `as_counter_machine` has converted it to carry probabilities."""
        return self.as_counter_machine()

    def as_grammar(self) -> GrammarProcess:
        """The language as a probabilistic grammar, with its `mean_length()`. Raises `Unsupported` if it is none."""
        raise Unsupported("the language does not describe itself as a grammar")

    def as_automaton(self) -> FiniteAutomaton:
        """The table of all states, found by search. Raises `Unsupported` if there are too many."""
        return remember(self, "automaton", self._search)

    def as_weighted_automaton(self) -> WeightedAutomaton:
        """As `as_automaton`, but it may be non-deterministic."""
        return WeightedAutomaton.of(self.as_automaton())

    @fallback
    def length_state(self, state: Any, /) -> Hashable:
        """A key that states may share if they have the same chance of EOS, and the same of stepping to each key."""
        return state  # type: ignore[no-any-return]

    @fallback
    def sample_length(self, length: int, rng: np.random.Generator, /) -> Text | None:
        """A string from p given its length, or None if no member has that length."""
        strings = self._by_search(length)
        return Strings(self._symbols, *strings.sample(np.array([length]), rng))[0] if strings.possible[length] else None

    @fallback
    def is_answer(self, state: Any, /) -> bool:
        """Whether an answer comes next: where there are `answer_choices` or, without those, one legal symbol."""
        if defines(self, NamesChoices):
            return bool(self.answer_choices(state))
        return sum(prob > 0 for prob in self.probs(state).values()) == 1

    @fallback
    def answer_choices(self, state: Any, /) -> Collection[str | End]:
        """The answers, right and wrong, that a well-formed string could give here; none where nothing is asked.

        EOS alone asks yes or no: may the string end here?
        """
        return ()

    @fallback
    def state_features(self, state: Any, /) -> Mapping[str, int]:
        """Whole numbers from 0 up, such as a depth, by which results are broken down."""
        return {}

    def prefix_features(self, members: Strings, /) -> Mapping[str, Ints]:
        """The features after each prefix, [Σ(length + 1)], with −1 where one does not apply.

        Without `state_features`, brackets have a `depth` and a `distance`, and counter machines a `counter`.
        """
        if not defines(self, NamesFeatures):
            engine: object = self._engine
            return engine.prefix_features(members.ids, members.offsets) if offers(engine, HasFeatures) else {}
        states, numbers = self._walk(members)
        found = [self._interpreter.call(self.state_features, state) for state in states]
        names = dict.fromkeys(name for features in found for name in features)
        return {name: np.array([features.get(name, -1) for features in found])[numbers] for name in names}

    def language_class(self) -> str | None:
        """The simplest class that holds it: regular, counter, context-free or context-sensitive. None if not known."""
        with suppress(Unsupported):
            return self.as_grammar().language_class()
        with suppress(Unsupported):
            self.as_weighted_automaton()
            return "regular"
        with suppress(Unsupported):
            return "context-free" if self.as_stack().capacity is None else "regular"
        return None

    def sources(self) -> Mapping[str, Sampler]:
        """Other samplers of members, by name, for a split's `source`. Each takes `(n, rng, lengths)`."""
        return {}

    def caveats(self) -> Sequence[str]:
        """What could not be established about the language. Every result repeats it."""
        return ()

    @_Overridable
    def min_prob(self) -> float | None:
        """The smallest conditional probability above zero, or None if that is not known.

        It sets the threshold α, and is computed if the states are finite. Without it, α is fitted.
        """
        with suppress(Unsupported):
            return self.as_automaton().min_prob
        return self._engine.min_prob if offers(self._engine, HasMinProb) else None

    # What is derived from those.

    def accepts(self, string: Text) -> bool:
        """Whether the string is a member.

        Args:
            string: The symbols, as a sequence or as a line of text.
        """
        return self.log_prob(string) > -np.inf

    def log_prob(self, string: Text) -> float:
        """The natural log of the string's probability, EOS included; −inf for a non-member.

        Args:
            string: The symbols, as a sequence or as a line of text.
        """
        return float(self.log_probs([string])[0])

    def log_probs(self, strings: Iterable[Text]) -> Floats:
        """[strings]: `log_prob` of each.

        Args:
            strings: Each is a sequence of symbols or a line of text.
        """
        batch = encoded(self._symbols, strings)
        return self._engine.log_probs(batch.ids, batch.offsets)

    def next_probs(self, prefix: Text) -> dict[str | End, float]:
        """The legal continuations and their probabilities. There are none if the prefix is illegal.

        Args:
            prefix: The symbols, as a sequence or as a line of text.
        """
        ids = encoded(self._symbols, [prefix]).ids.tolist()
        for seen, (_, row) in enumerate(self._interpreter.walk(ids)):
            if seen == len(ids):
                symbols: list[str | End] = [*self._symbols, EOS]
                return {symbols[y]: row.probs.item(y) for y in np.flatnonzero(row.probs).tolist()}
        return {}

    def prefix_probs(self, strings: Iterable[Text]) -> Floats:
        """[Σ(length + 1), symbols + 1], EOS last: p after each prefix, and zeros after an illegal symbol.

        Args:
            strings: Each is a sequence of symbols or a line of text.
        """
        batch = encoded(self._symbols, strings)
        return self._engine.prefix_probs(batch.ids, batch.offsets)

    @fallback
    def sample(self, n: int, seed: Seed = 0, lengths: Window | None = None) -> Strings:
        """Members from p.

        Args:
            n: How many.
            seed: A number, or a generator to draw from.
            lengths: The shortest and the longest. If given, each length is drawn uniformly from those that have
                members.
        """
        rng = _checked_draw(n, seed, lengths)
        if lengths is None:
            return Strings(self._symbols, *self._engine.sample(n, None, rng))
        shortest, longest = lengths
        check_limit(
            "table_entries", n * (shortest + longest) / 2, f"a sample of {n:,} strings of up to {longest:,} symbols"
        )
        if defines(self, DrawsByLength):
            return self._sample_each(n, lengths, rng)
        strings = self._by_search(longest)
        possible = shortest + np.flatnonzero(strings.possible[shortest:])
        if len(possible) == 0:
            raise self._no_members(lengths)
        return Strings(self._symbols, *strings.sample(possible[rng.integers(len(possible), size=n)], rng))

    @fallback
    def negatives(self, n: int, seed: Seed = 0, lengths: Window | None = None) -> Strings:
        """Checked non-members: half random, half edited members.

        Args:
            n: How many. Fewer come back if they are rare.
            seed: A number, or a generator to draw from.
            lengths: The shortest and the longest.
        """
        rng = _checked_draw(n, seed, lengths)

        def members(count: int) -> Strings:
            try:
                return self.sample(count, rng, lengths)
            except TooLarge:
                raise
            except Unsupported:  # no member to edit, and any string of these lengths will do
                return Strings.of(self._symbols, [self._symbols[:1] * (lengths or (0, 0))[0]] * count)

        return negatives_of(self, n, members, lengths, rng)

    def _sample_each(self, n: int, window: Window, rng: np.random.Generator) -> Strings:
        lengths = list(range(window[0], window[1] + 1))
        drawn: list[tuple[int, Text]] = []
        while len(drawn) < n:
            if not lengths:
                raise self._no_members(window)
            choice = int(rng.integers(len(lengths)))
            string = self._interpreter.call(self.sample_length, lengths[choice], rng)
            if string is None:
                lengths[choice] = lengths[-1]
                lengths.pop()
            else:
                drawn.append((lengths[choice], string))
        strings = encoded(self._symbols, [string for _, string in drawn])
        wrong = (strings.lengths != [length for length, _ in drawn]) | (self.log_probs(strings) == -np.inf)
        if wrong.any():
            length, _ = drawn[wrong.argmax()]
            raise InputError(f"sample_length({length}) gave a non-member, or a string of another length")
        return strings

    def _by_search(self, horizon: int) -> ByLength:
        def prepare() -> ByLength:
            if not defines(self, HasLengthState):
                return self._engine.by_length(horizon)
            with suppress(TooLarge):
                if isinstance(self._engine, FiniteAutomaton):
                    return self._engine.by_length(horizon)
            return self._interpreter.by_length(horizon)

        return remember(self, "lengths", prepare, horizon)

    def _no_members(self, window: Window) -> Unsupported:
        """The refusal of a window, which says what lengths there are."""
        refusal, horizon = f"no member has a length from {window[0]} to {window[1]}", 2 * window[1] + LOOKED_AHEAD
        for source in self, self._engine:
            if offers(source, HasLengthRange):
                shortest, longest = source.length_range()
                if window[1] < shortest or longest < window[0]:
                    return Unsupported(f"{refusal}; {range_in_words(shortest, longest)}")
        if isinstance(self._engine, FiniteAutomaton):  # a shortest member meets no state twice
            horizon = max(horizon, min(len(self._engine), 10 * LOOKED_AHEAD))
        with suppress(TooLarge):
            lengths = self._lengths_near(window, horizon)
            refusal += f"; {lengths}"
        return Unsupported(refusal)

    def _lengths_near(self, window: Window, horizon: int) -> str:
        if not defines(self, DrawsByLength):
            return lengths_in_words(np.flatnonzero(self._by_search(horizon).possible).tolist(), window[0], horizon)
        rng = np.random.default_rng(0)
        sides = range(window[0] - 1, -1, -1), range(window[1] + 1, horizon + 1)
        found = ((n for n in side if self._interpreter.call(self.sample_length, n, rng) is not None) for side in sides)
        nearest = [str(length) for side in found for length in islice(side, 1)]
        return f"the nearest with members: {' and '.join(nearest)}" if nearest else lengths_in_words([], 0, horizon)

    def _walk(self, members: Strings) -> tuple[Sequence[Hashable], Ints]:
        """The distinct states that the members pass through, and the index of the one after each prefix."""
        return remember(self, "walk", lambda: self._interpreter.visited(members.ids, members.offsets), members.digest())

    def _answer_walk(self, members: Strings) -> tuple[Sequence[Hashable], Ints]:
        """As `_walk`, but a state may be replaced by any other that has its answer choices."""
        return self._walk(members)

    def _search(self) -> FiniteAutomaton:
        if offers(machine := self._declared(), Determinizable):
            return machine.to_automaton()
        try:
            if isinstance(machine, Machine):
                return to_automaton(machine)
            search = self._interpreter.search()
        except TooLarge as error:
            raise TooLarge(f"the language's states are too many, or not finite: {error}") from None
        return FiniteAutomaton(self._symbols, search.chain.transitions, search.chain.table, search.states)

    def _declared(self) -> Runnable | None:
        """The machine that the language says that it is."""
        with suppress(Unsupported):
            return self.as_grammar()
        with suppress(Unsupported):
            return self.as_stack()
        with suppress(Unsupported):
            return CounterProcess(to_general(self.as_counter_machine()))
        return None

    @cached_property
    def _engine(self) -> Engine:
        return self._find_engine()

    def _find_engine(self) -> Engine:
        try:
            machine = self._declared() or self.as_automaton()
        except Unsupported:
            return self._interpreter
        if machine.alphabet != self._symbols:
            raise InputError(f"{type(self).__name__} and its machine have different alphabets")
        return machine

    @cached_property
    def _interpreter(self) -> Interpreter:
        if not hasattr(type(self), "alphabet") and not hasattr(self, "alphabet"):
            raise InputError(f"{type(self).__name__} has no alphabet")
        return Interpreter(self, self.length_state)

    @property
    def _symbols(self) -> tuple[str, ...]:
        return self._interpreter.alphabet

    def __setattr__(self, name: str, value: Any) -> None:
        # Tables that were built from the old value would give its numbers under the new one's name.
        if not name.startswith("_"):
            for cached in _CACHED & set(vars(self)):
                del vars(self)[cached]
        super().__setattr__(name, value)

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name not in _CACHED}


def sample_cut(language: Language, n: int, cut: int, rng: np.random.Generator) -> Strings:
    """Strings from p, stopped at `cut` symbols.

    One that gets that far has no EOS even if EOS were next. Showing the next symbol only when it is
    EOS would teach a model that strings always end there.
    """
    if defines(language, DrawsMembers):
        return replace(encoded(language._symbols, [string[:cut] for string in language.sample(n, rng)]), cut_at=cut)
    return Strings(language._symbols, *language._engine.sample(n, cut, rng), cut_at=cut)


def by_state(language: Language, members: Strings, describe: Callable[[Any], T]) -> tuple[list[T], Ints]:
    """`describe`, which asks about answers, of the members' states, and the index of the one after each prefix."""
    states, numbers = language._answer_walk(members)
    return [language._interpreter.call(describe, state) for state in states], numbers


def all_are_members(language: Language) -> bool:
    """Whether the language says so, or its machine allows every symbol in every state."""
    if language.every_string_is_a_member:
        return True
    engine = language._engine
    return isinstance(engine, Machine) and remember(language, "all are members", lambda: bool((engine.table > 0).all()))


def own_negatives(language: Language, n: int, lengths: Window | None, rng: np.random.Generator) -> Strings | None:
    """The non-members of a language that draws its own, checked like any others."""
    if not defines(language, DrawsNonmembers):
        return None
    strings = encoded(language._symbols, language._interpreter.call(language.negatives, n, rng, lengths))
    if (is_member := language.log_probs(strings) > -np.inf).any():
        raise InputError(f"negatives gave {' '.join(strings[is_member.argmax()])[:80]!r}, which is a member")
    return strings


def negatives_of(
    language: Language, n: int, members: Callable[[int], Strings], lengths: Window | None, rng: np.random.Generator
) -> Strings:
    """`negatives_by_kind`, as one batch."""
    return in_turn(negatives_by_kind(language, n, members, lengths, rng))[0]


def negatives_by_kind(
    language: Language, n: int, members: Callable[[int], Strings], lengths: Window | None, rng: np.random.Generator
) -> dict[str, Strings]:
    """Non-members, with the edited ones made from `members`. Raises `Unsupported` if none turn up."""
    if all_are_members(language):
        raise Unsupported("every string is a member")
    found = find_negatives(n, members, lambda strings: language.log_probs(strings) > -np.inf, lengths, rng)
    if n and not any(map(len, found.values())):
        raise Unsupported("no non-member turned up among random strings and edited members")
    return found


def check_window(lengths: Sequence[int], option: str) -> None:
    """Refuse anything but a least and a greatest length, naming the option."""
    if not (
        isinstance(lengths, Sequence)
        and len(lengths) == 2
        and all(isinstance(end, Integral) for end in lengths)
        and 0 <= lengths[0] <= lengths[1]
    ):
        raise InputError(f"{option} must be two whole numbers with 0 <= shortest <= longest, not {lengths}")
    check_limit("string_length", lengths[1], f"{option}: a length of {lengths[1]:,}")


def _checked_draw(n: int, seed: Seed, lengths: Window | None) -> np.random.Generator:
    if not isinstance(n, Integral) or n < 0:
        raise InputError(f"the number of strings must be a whole number from 0 up, not {n!r}")
    check_limit("table_entries", n, f"a sample of {n:,} strings")
    if isinstance(seed, int) and seed < 0:
        raise InputError(f"the seed must be at least 0, not {seed}")
    if lengths is not None:
        check_window(lengths, "lengths")
    return np.random.default_rng(seed)
