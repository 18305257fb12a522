"""What `langbench explain` finds. `--json` prints it as it is."""

from typing import NotRequired

from typing_extensions import TypedDict

Shares = dict[str, float | None]  # by the name of a set of strings; None where no prefix counts


class Probed(TypedDict):
    """How well one label can be read from one layer."""

    accuracy: Shares
    untrained: Shares | None  # the same probe on the network before training, if there was such a one


class Layer(TypedDict):
    name: str
    width: int
    state_accuracy: Shares
    untrained_accuracy: Shares | None
    at_first_mistakes: float | None  # the probe's accuracy on the prefixes where the model first goes wrong
    accuracy_by_position: list[float | None]
    norm_by_position: list[float | None]
    features: NotRequired[dict[str, Probed]]  # the other labels


class Mistakes(TypedDict):
    """The strings on which the model first goes wrong in one state, or after one symbol."""

    name: str
    strings: int
    median_position: int
    commonest_fault: str


class StringSet(TypedDict):
    lengths: list[int]  # the least and the greatest
    strings: int
    solved: float | None  # the share that the model gets right at every prefix; None if it cannot be wrong


class Explanation(TypedDict):
    language: str
    model: str
    probed: str  # what `state_accuracy` is about
    train_length: int
    strings: dict[str, StringSet]  # short and long; and far, if the first rung that the model failed is beyond those
    chance: Shares  # of guessing the commonest label
    positions: list[list[int]]  # the first and the last of each bin
    layers: list[Layer]
    first_mistakes: dict[str, list[Mistakes]]  # by "state" and by "latest symbol", the commonest first
    notes: list[str]
    summary: NotRequired[str]
