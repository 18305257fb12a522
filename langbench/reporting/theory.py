"""What a regular language's algebra implies for each family of architectures, in words."""

from langbench.automata.algebra import Classification

BEYOND_TC0 = "cannot, at a fixed depth and logarithmic precision, unless TC0 = NC1"
C_RASP_SCOPE = (
    "That is a prediction about training (Yang et al. 2026), not a proof about weights. It does not cover rotary or "
    "other encodings, or convolutions."
)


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
