"""The lines of `langbench show` about a regular language's algebra."""

from collections.abc import Iterator

from langbench.automata import FiniteAutomaton
from langbench.automata.algebra import Classification
from langbench.automata.errors import TooLarge
from langbench.measuring.theory import ENTRIES, c_rasp_verdict, implications, quickly_classified

TOO_LARGE = "too large to work out here; langbench.automata.classify goes further"


def algebra_facts(automaton: FiniteAutomaton) -> Iterator[tuple[str, str]]:
    """Each line's name and text."""
    try:
        found = quickly_classified(automaton)
        yield "monoid", f"{found.monoid_size:,} element{'s' if found.monoid_size > 1 else ''}; {_groups(found)}"
        heading = "whether some weights accept just its members at every length, trained or not:"
        yield "in theory", "\n".join([heading, *map(": ".join, implications(found).items())])
    except TooLarge:
        yield "monoid", TOO_LARGE
    if automaton.table.size <= ENTRIES and not automaton.table.all():  # or else no string can be wrong
        try:
            yield "C-RASP", c_rasp_verdict(Classification(automaton).c_rasp)
        except TooLarge as error:
            yield "C-RASP", f"not known: {error}"


def _groups(found: Classification) -> str:
    if found.star_free:
        return "star-free, as it has no groups"
    orders = ", ".join(f"{order:,}" for order in found.group_orders)
    kind = "all solvable" if found.solvable else "not all solvable, so it is NC1-complete"
    return f"not star-free; its groups (of order {orders}) are {kind}"
