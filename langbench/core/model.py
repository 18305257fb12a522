"""A model, and the data that it is fitted to."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, ClassVar, Literal, Protocol, TypeAlias

from langbench.automata.process import Bools, Floats, Ints
from langbench.core.capabilities import offers
from langbench.core.language import Language
from langbench.core.predictor import Fitted, Predicts
from langbench.core.strings import Labelled, Strings
from langbench.core.train import Train

CurriculumState: TypeAlias = tuple[int, float, bool]  # a curriculum's stage, when that began, and `can_fail`
Family: TypeAlias = Literal[
    "bounded_state",  # a recurrence whose state stays within fixed bounds, such as a GRU
    "nonnegative_diagonal",  # a diagonal linear recurrence with gates in [0, 1]
    "real_diagonal",  # the same with gates in [−1, 1]
    "nonnegative_eigenvalues",  # a linear recurrence whose matrices have no other eigenvalues
    "transformer",
    "transformer_without_positions",  # and without a convolution
]
"""What a model's `family()` returns. Its runs then say when theory rules that architecture out for the language."""


class Curriculum(Protocol):
    """Gives the shared trainer its strings, and judges its progress. It never involves a test string.

    Without `train.curriculum` it has one stage, which has all the training lengths.
    """

    def batches(self) -> Iterator[Strings]:
        """The training strings, whose lengths follow what `review` has found."""

    def review(self, model: Predicts) -> bool:
        """Whether the model solves the training lengths. If it has mastered this stage, the next begins."""

    def choices(self, members: Strings) -> tuple[Ints, Bools]:
        """The prefixes after which the language names an answer's choices, and [those, symbols + 1] the choices."""

    @property
    def can_fail(self) -> bool:
        """False if a review has met no illegal symbol, so that solving shows nothing."""

    @property
    def length(self) -> int | None:
        """The stage's longest length, or None without `train.curriculum`."""

    @property
    def state(self) -> CurriculumState:
        """All that reviews have changed."""

    def restore(self, state: CurriculumState) -> None:
        """Take up a state, in place of the review that led to it."""


@dataclass(frozen=True, kw_only=True)
class RunContext:
    """Where the shared trainer reports its progress and keeps its files."""

    label: str | None = None  # asks for a line of progress now and then, which starts with this
    log: Callable[[int, Mapping[str, float]], None] | None = None  # is given the step and each point of the curve
    checkpoints: Iterator[Path] | None = None  # a file for each network that the model trains, in turn
    trained: Path | None = None  # weights to take in place of training


@dataclass(frozen=True, kw_only=True)
class Data:
    """What `Model.fit` may use. It can gain fields.

    Training strings may be cut short: see `Strings.complete` and `Strings.targets`. `distributions` is given with
    `train.targets=distribution`. A labelled batch has `strings` and `labels`.
    """

    alphabet: tuple[str, ...]
    seed: int  # for initialisation; the training strings have a stream of their own
    batches: Callable[[], Iterator[Strings]]  # until the budget is spent; the same at each call
    validation: Strings
    strings: Strings | None = None  # the whole training set, if it is fixed; `batches` goes round and round it
    distributions: Callable[[Strings], Floats] | None = None  # p after each prefix, if those are the targets
    # With train.objective=classify. `batches` and `strings` then hold the members among these.
    labelled_batches: Callable[[], Iterator[Labelled]] | None = None
    labelled_validation: Labelled | None = None
    train: Train = field(default_factory=lambda: Train(targets="strings", objective="predict"))
    longest: int = 40  # the longest string that the protocol names, in training or in a window
    device: str = "cpu"
    progress: bool = False  # whether to show a progress bar
    curriculum: Callable[[], Curriculum] | None = field(default=None, repr=False)  # for the shared trainer alone
    context: RunContext = field(default_factory=RunContext, repr=False)  # and so is this
    _language: Language | None = field(default=None, repr=False)

    @property
    def language(self) -> Language:
        """The language itself, which only a reference is given."""
        if self._language is None:
            raise AttributeError("a learner never sees the language; a model that needs it sets `reference = True`")
        return self._language


class Model(ABC):
    """A learner, or with `reference = True` a model that is built from the language itself.

    Subclassing is optional: any class with `fit` will do. It may also define:

    - `reference = True`. Only then does it get `data.language`.
    - `has_rate = False`, if it has no learning rate. A suite then runs it once, and not once for each rate. A reference
      need not set this.
    - `resolve()`, a dict of what its options point to now, such as a commit on a hub. Runs pool only where that agrees.
    - `family()`, which returns a `Family`.
    """

    version: ClassVar[int] = 1
    has_rate: ClassVar[bool] = True  # False if it is fitted without an optimiser, as by counting

    if TYPE_CHECKING:

        @property
        def reference(self) -> bool: ...

    else:
        reference = False

    @abstractmethod
    def fit(self, data: Data) -> Fitted:
        """The fitted predictor. Raises `Unsupported` with the reason if there can be none for this language."""


class Fits(Protocol):
    """What a model must have, whether or not it subclasses `Model`."""

    def fit(self, data: Data) -> Fitted: ...


class Resolves(Protocol):
    def resolve(self) -> Mapping[str, str]:
        """What the options point to outside this machine now, such as a commit on a hub. It is part of a run's id."""


class HasParts(Protocol):
    @property
    def parts(self) -> Sequence[object]:
        """The models that it made from names in its options. Their code is part of a run's id."""


class HasFamily(Protocol):
    def family(self) -> Family | None:
        """The kind of architecture, if theory knows its limits. A run then says when the language is beyond them."""


class MayBeReference(Protocol):
    @property
    def reference(self) -> bool: ...


def is_reference(model: object) -> bool:
    """Whether the model is built from the language, not learned."""
    return offers(model, MayBeReference) and bool(model.reference)


def uses_learning_rate(model: object) -> bool:
    """Whether the optimiser's settings, such as the learning rate, can change a model or a model of this class."""
    return bool(getattr(model, "has_rate", True)) and getattr(model, "reference", False) is not True
