"""The syntactic monoid of a regular language, and the groups inside it."""

from collections import defaultdict
from dataclasses import asdict
from functools import cached_property

import numpy as np

from langbench.automata.c_rasp import in_c_rasp
from langbench.automata.errors import InputError, TooLarge
from langbench.automata.finite.automaton import FiniteAutomaton
from langbench.automata.finite.equivalence import refine
from langbench.automata.limits import check_limit, current_limits, limits
from langbench.automata.process import Ints


class Classification:
    """What algebra says of a set of strings. Their probabilities play no part.

    Each fact is worked out when it is first read, under the limits that held when the object was made.
    """

    def __init__(self, automaton: FiniteAutomaton) -> None:
        self._transitions, self._limits = _minimal(automaton), asdict(current_limits())

    @cached_property
    def c_rasp(self) -> bool:
        """Whether the language is in C-RASP, where Transformers with no positional encoding generalise in length."""
        with limits(**self._limits):
            return in_c_rasp(self._transitions)

    @property
    def monoid_size(self) -> int:
        """With the identity, and the zero if some string begins no member."""
        return len(self._monoid)

    @cached_property
    def group_orders(self) -> tuple[int, ...]:
        """Of the monoid's maximal subgroups, without repeats and without 1."""
        return tuple(sorted({len(group) for group in self._groups}))

    @cached_property
    def solvable(self) -> bool:
        """Whether all of the monoid's groups are."""
        with limits(**self._limits):
            return all(map(_is_solvable, self._groups))

    @property
    def star_free(self) -> bool:
        """Whether the monoid has no group but the trivial one, which by Schützenberger's theorem is the same."""
        return not self.group_orders

    @property
    def counts_a_symbol(self) -> bool:
        """Whether the repeats of some one symbol are counted modulo a number above 1."""
        maps = settled = self._maps
        for _ in range(maps.shape[1].bit_length()):
            settled = np.take_along_axis(settled, settled, axis=1)
        return bool((np.take_along_axis(maps, settled, axis=1) != settled).any())

    @property
    def _maps(self) -> Ints:
        """[symbols, states + 1], with the dead state last."""
        maps = np.pad(self._transitions, ((0, 1), (0, 0)), constant_values=-1).T
        return maps % (len(self._transitions) + 1)

    @cached_property
    def _monoid(self) -> Ints:
        with limits(**self._limits):
            return generated(self._maps)

    @cached_property
    def _groups(self) -> list[Ints]:
        return _maximal_subgroups(self._monoid)


def classify(automaton: FiniteAutomaton) -> Classification:
    """What algebra says of a regular language. Only its members matter, not their probabilities.

    The result has:

    - `star_free`, `solvable` and `c_rasp`: whether the language is of that kind.
    - `monoid_size`: the size of the syntactic monoid, with the identity, and a zero if some prefix has no completion.
    - `group_orders`: the sizes of the monoid's maximal groups, other than 1.

    `limits.states` bounds the monoid's elements and, for C-RASP, the pairs of states that can reach each other. A fact
    that is past it raises `Unsupported` when it is read. If all are, so does this function.

    Args:
        automaton: A regular language, as `language.as_automaton()` gives it. It need not be minimal.
    """
    if not isinstance(automaton, FiniteAutomaton):
        raise InputError(f"classify takes a FiniteAutomaton, as `language.as_automaton()` gives, not {automaton!r:.60}")
    found = Classification(automaton)
    try:
        _ = found.c_rasp
    except TooLarge:
        _ = found.monoid_size
    return found


def generated(generators: Ints) -> Ints:
    """[elements, points]: every product of these maps of the points to themselves. The identity is first."""
    points = generators.shape[1]
    generators = np.unique(generators, axis=0).astype(np.min_scalar_type(points))
    elements = [np.arange(points, dtype=generators.dtype).tobytes()]
    seen = set(elements)
    for element in elements:
        for product in generators[:, np.frombuffer(element, generators.dtype)]:
            if (key := product.tobytes()) not in seen:
                seen.add(key)
                elements.append(key)
        check_limit("states", len(elements), "the size of the syntactic monoid")
        check_limit("table_entries", len(elements) * (points + len(generators)), "the table of the syntactic monoid")
    return np.frombuffer(b"".join(elements), generators.dtype).reshape(-1, points)


def _minimal(automaton: FiniteAutomaton) -> Ints:
    """[states, symbols]: the minimal automaton of the members, with −1 for its dead state."""
    legal = automaton.table > 0
    transitions = np.where(legal[:, :-1], automaton.transitions, -1)
    blocks = refine(transitions, np.unique(legal, axis=0, return_inverse=True)[1])
    return np.append(blocks, -1)[transitions[np.unique(blocks, return_index=True)[1]]]


def _maximal_subgroups(monoid: Ints) -> list[Ints]:
    """Each but the trivial ones, as permutations. An element is in a group just when it permutes its own image."""
    by_image: dict[bytes, list[Ints]] = defaultdict(list)
    for element in monoid:
        image = np.flatnonzero(np.bincount(element))
        if (np.sort(moved := element[image]) == image).all():
            by_image[image.tobytes()].append(np.searchsorted(image, moved))
    groups = (np.unique(permutations, axis=0) for permutations in by_image.values() if len(permutations) > 1)
    return list({(group.shape, group.tobytes()): group for group in groups if len(group) > 1}.values())


def _is_solvable(group: Ints) -> bool:
    """Whether taking the subgroup of commutators, again and again, ends at the identity."""
    generators, group = _spanned(group)
    while len(group) > 1:
        # The commutators of every element with each generator already generate them all.
        inverses = np.argsort(group, axis=1)
        commutators = [np.take_along_axis(h[group], np.argsort(h)[inverses], axis=1) for h in generators]
        generators, derived = _spanned(np.concatenate(commutators))
        if len(derived) == len(group):
            return False
        group = derived
    return True


def _spanned(permutations: Ints) -> tuple[Ints, Ints]:
    """A few of the permutations that generate as much as all of them, and the group that they generate."""
    permutations = permutations.astype(np.min_scalar_type(permutations.shape[1]))
    generators = permutations[:0]
    group = generated(generators)
    members = {group[0].tobytes()}
    for permutation in permutations:
        if permutation.tobytes() not in members:
            generators = np.vstack([generators, permutation])
            group = generated(generators)
            members = {element.tobytes() for element in group}
    return generators, group
