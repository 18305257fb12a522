"""A fitted model: what it must have, and each further thing that it may offer."""

from abc import ABC, abstractmethod
from collections.abc import Hashable, Iterable, Mapping
from pathlib import Path
from typing import Any, Protocol, TypeAlias

from langbench.automata.process import Bools, Floats
from langbench.core.strings import Strings


class Predicts(Protocol):
    def next_log_probs(self, strings: Strings) -> Floats:
        """[Σ(length + 1), symbols + 1], EOS last: log q after each prefix, of non-members too."""


class Classifies(Protocol):
    def accepts(self, strings: Strings) -> Bools:
        """[strings]: whether the model takes each for a member."""


Fitted: TypeAlias = Predicts | Classifies  # one that does both is scored by its probabilities


class HasStates(Predicts, Protocol):
    """Prefixes that lead to equal states get equal predictions, so scores can be exact sums."""

    def start(self) -> Hashable: ...

    def step(self, state: Any, symbol: str, /) -> Hashable: ...


class StepsInBatches(Protocol):
    def step_each(self, states: list[Any], ids: list[int], /) -> Iterable[Hashable]:
        """Each state after its own symbol."""


class HasInfo(Protocol):
    @property
    def info(self) -> Mapping[str, Any]:
        """Notes for the result. `hidden_size` and `parameters` become the model's sizes."""


class Saves(Protocol):
    def save(self, folder: Path, /) -> None:
        """Write the weights, or anything else, in the run's folder."""


class LimitsSearch(Protocol):
    @property
    def search_budget(self) -> int:
        """A cap on `protocol.search`, for a predictor that is slow."""


class HasTwins(Protocol):
    @property
    def twins(self) -> Mapping[str, Predicts]:
        """Variants by name, such as the saturated form. Each is scored too, with its name before each metric's."""


class HasCells(Protocol):
    def cells(self, strings: Strings, /) -> Floats:
        """[Σ(length + 1), cells]: the recurrent state after each prefix."""


class HasStockForm(HasInfo, Saves, Protocol):
    """A compiled network whose saved weights a stock torch module can load."""

    @property
    def stock(self) -> str:
        """That module: `relu` or `tanh` for torch.nn.RNN, or `lstm`. torch has no `lstm_identity`."""


class Predictor(ABC):
    """A fitted model. Any object with `next_log_probs` will do, or a classifier with `accepts(strings)`.

    It is refused if a prediction changes with later symbols, with the rest of the batch, or between calls. A classifier
    may guess at random, but its decisions must not depend on the batch. These are optional:

    - `start()` and `step(state, symbol)`, over hashable states, make the metrics exact. The run fails if prefixes with
      equal states differ by over 0.1% in a probability.
    - `step_each(states, ids)` is `step` for many states at once.
    - `save(folder)` and `info` give files and a dict of notes to store with the result.
    - `search_budget` caps `protocol.search`, for a slow predictor.
    - `twins` is a dict of other predictors to score beside this one.
    - `cells(strings)` gives the hidden state after each prefix, for `langbench cells`.
    """

    @abstractmethod
    def next_log_probs(self, strings: Strings) -> Floats:
        """[Σ(length + 1), symbols + 1], EOS last: log q after each prefix, of non-members too."""
