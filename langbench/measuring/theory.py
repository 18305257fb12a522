"""What theory says of a language for each family of architectures, in words."""

from contextlib import suppress

from langbench.automata import FiniteAutomaton
from langbench.automata.algebra import Classification
from langbench.automata.limits import check_limit, limits
from langbench.core.errors import Unsupported
from langbench.core.language import Language
from langbench.core.model import Family

ELEMENTS, ENTRIES = 20_000, 10**6  # of a monoid, so that `show` and a run stay quick
BEYOND_TC0 = "cannot, at a fixed depth and logarithmic precision, unless TC0 = NC1"
C_RASP_SCOPE = (
    "That is a prediction about training (Yang et al. 2026), not a proof about weights. It does not cover rotary or "
    "other encodings, or convolutions."
)


def quickly_classified(automaton: FiniteAutomaton) -> Classification:
    """Raises `TooLarge` where it would take long, or when a fact that would is read."""
    with limits(states=ELEMENTS, table_entries=ENTRIES):
        check_limit("table_entries", 10 * automaton.table.size, "the automaton")
        return Classification(automaton)


def limit_of(family: Family, language: Language) -> str | None:
    """Why an architecture of this family cannot be right at every length, if that is known."""
    cannot = "Theory says that this architecture cannot be right at every length"
    if family == "bounded_state":
        why = "a bounded state cannot count without limit, in finite precision (Weiss et al. 2018)"
        return f"{cannot}: {why}." if language.language_class() == "counter" else None
    with suppress(Unsupported):
        found = quickly_classified(language.as_automaton())
        if reason := _beyond(family, found):
            return f"{cannot}: {reason}."
        if family == "transformer_without_positions" and not found.c_rasp:
            return f"The language is {c_rasp_verdict(False)}"
    return None


def _beyond(family: Family, found: Classification) -> str | None:
    match family:
        case "nonnegative_diagonal" if not found.star_free:
            return (
                "the language is not star-free, so diagonal gates in [0, 1] cannot follow it in finite precision "
                "(Sarrof et al. 2024)"
            )
        case "real_diagonal" if modulus := _odd_modulus(found):
            return f"real diagonal gates cannot count modulo {modulus} in finite precision (Grazzi et al. 2025)"
        case "nonnegative_eigenvalues" if found.counts_a_symbol:
            return (
                "with no negative eigenvalue, it cannot count a symbol's repeats modulo any number in finite precision "
                "(Grazzi et al. 2025)"
            )
        case "transformer" | "transformer_without_positions" if not found.solvable:
            return (
                "the language has a group that is not solvable, which is beyond a fixed depth and logarithmic "
                "precision unless TC0 = NC1 (Merrill and Sabharwal 2023)"
            )
    return None


def c_rasp_verdict(is_in: bool) -> str:
    """What follows "the language is"."""
    subject = "a Transformer with no positional encoding that learns short strings"
    if is_in:
        return f"in C-RASP, so {subject} is expected to stay right on longer ones. {C_RASP_SCOPE}"
    return (
        f"not in C-RASP, so {subject} is expected to fail on longer ones, unless the latest symbol tells it what "
        f"counting cannot. {C_RASP_SCOPE}"
    )


def implications(found: Classification) -> dict[str, str]:
    """For each family, whether some weights accept just the members at every length."""
    if found.star_free:
        nonnegative = signed = "can, in finite precision and with enough layers (Sarrof et al. 2024)"
    else:
        nonnegative = "cannot, in finite precision (Sarrof et al. 2024)"
        if modulus := _odd_modulus(found):
            signed = f"cannot, in finite precision, as it counts modulo {modulus} (Grazzi et al. 2025, Theorem 2)"
        else:
            signed = "not ruled out; a negative gate gives parity (Grazzi et al. 2025)"
    householder = "can, in finite precision and with enough layers and factors (Grazzi et al. 2025)"
    within_tc0 = "not ruled out, as it is in TC0, which bounds them at logarithmic precision"
    return {
        "Elman RNNs and LSTMs": "can, in finite precision (Minsky 1954)",
        "diagonal linear RNNs, gates in [0, 1]": nonnegative,
        "real diagonal linear RNNs, gates in [-1, 1]": signed,
        "Householder products, eigenvalues in [-1, 1]": householder,
        "Transformers": f"{within_tc0 if found.solvable else BEYOND_TC0} (Merrill and Sabharwal 2023)",
    }


def _odd_modulus(found: Classification) -> int | None:
    """The least odd prime modulo which the language counts the repeats of some string.

    By Cauchy's theorem there is one unless every group's order is a power of 2, and such groups are solvable.
    """
    return min(
        (odd for order in found.group_orders for odd in range(3, order + 1, 2) if order % odd == 0), default=None
    )
