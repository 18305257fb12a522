"""The lines of `langbench show` about a regular language's algebra."""

from collections.abc import Iterator

from langbench.automata import FiniteAutomaton
from langbench.automata.algebra import Classification
from langbench.automata.errors import TooLarge
from langbench.automata.limits import limits
from langbench.reporting.theory import c_rasp_verdict, implications

ELEMENTS, ENTRIES = 20_000, 10**6  # so that `show` stays quick
TOO_LARGE = "too large to work out here; langbench.automata.classify goes further"


def algebra_facts(automaton: FiniteAutomaton) -> Iterator[tuple[str, str]]:
    """Each line's name and text."""
    if automaton.table.size > ENTRIES // 10:
        yield "monoid", TOO_LARGE
        return
    with limits(states=ELEMENTS, table_entries=ENTRIES):
        found = Classification(automaton)
    try:
        yield "monoid", f"{found.monoid_size:,} element{'s' if found.monoid_size > 1 else ''}; {_groups(found)}"
        heading = "whether some weights accept just its members at every length, trained or not:"
        yield "in theory", "\n".join([heading, *map(": ".join, implications(found).items())])
    except TooLarge:
        yield "monoid", TOO_LARGE
    if not automaton.table.all():  # or else no string can be wrong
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
