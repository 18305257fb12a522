"""Training strings for people with their own loop."""

from typing import TYPE_CHECKING, get_args

from langbench.core.errors import InputError
from langbench.core.language import Language, check_window
from langbench.core.strings import Window
from langbench.core.train import Targets

if TYPE_CHECKING:
    from langbench.tasks.torch_dataset import LanguageDataset


def dataset(
    language: Language,
    seed: int = 0,
    length: int | None = None,
    *,
    lengths: Window | None = None,
    targets: Targets = "strings",
) -> "LanguageDataset":
    """An endless torch `IterableDataset` of `(tokens, targets)`, each with `length` positions. Tokens start with BOS.

    Iterating it again replays its strings. Strings of a window of `lengths` do not follow p, so their own symbols are
    biased targets: use "distribution" with them.

    Args:
        language: What the strings are drawn from.
        seed: Picks the strings. Each worker of each process has a stream of its own, apart from the test strings.
        length: The number of positions. A longer string is cut, and a shorter one is padded. By default it is 40, or
            just enough for `lengths`.
        lengths: The shortest and the longest. If given, each string's length is drawn uniformly, and not from p.
        targets: With "strings", the id of each next token, and -100 for padding, which `cross_entropy` ignores. With
            "distribution", [length, symbols + 1] true probabilities, and zeros for padding.
    """
    from langbench.tasks.torch_dataset import LanguageDataset

    if targets not in get_args(Targets):
        raise InputError(f"targets must be strings or distribution, not {targets!r}")
    if lengths is not None:
        check_window(lengths, "lengths")
        language.sample(1, seed=0, lengths=lengths)  # a window with no members is refused now, not in a worker
    if length is None:
        length = 40 if lengths is None else lengths[1] + 1
    if seed < 0 or length < 1:
        raise InputError(f"the seed must be at least 0 and the length at least 1, not {seed} and {length}")
    if lengths is not None and length <= lengths[1]:
        raise InputError(f"strings of up to {lengths[1]} symbols need a length of {lengths[1] + 1}, not {length}")
    return LanguageDataset(language, seed, length, lengths, targets)
