"""Looking for the language's state inside a stored run's network."""

import math
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from statistics import median_low, mode

import numpy as np

from langbench.automata.process import Bools, Floats, Ints
from langbench.core.capabilities import offers
from langbench.core.errors import InputError, message_of
from langbench.core.language import all_are_members
from langbench.core.predictor import Predicts
from langbench.core.strings import Strings, Window, encoded, joined
from langbench.measuring.mistakes import Mistake, first_mistakes
from langbench.measuring.probes import fit_probe
from langbench.measuring.true_states import ANSWER, LEGAL, MOST_STATES, STATE, TrueStates
from langbench.networks.blocks import LOGITS, Outputs
from langbench.results.explanation import Explanation, Layer, Mistakes, Probed, Shares, StringSet
from langbench.results.result import Result
from langbench.runs.spec import RunSpec
from langbench.runs.stored_networks import StoredNetwork
from langbench.tasks.protocol import stream

FITTED, SCORED = 20_000, 30_000  # about how many prefixes a probe is fitted on, and has in each set of strings
BINS = 20
NO_SHARES: Shares = {"short": None, "long": None}
TOO_FEW = "the language has so few short strings that the probe was fitted on test strings too"


def explain(result: Result, allow_code: bool = False) -> Explanation:
    """Probe each block of the run's network, and list its first mistakes."""
    network = StoredNetwork(result, allow_code)
    with network.spec.applied():
        return _Explainer(network, network.spec, result).explanation()


@dataclass
class _Explainer:
    """Its arrays have a row for each prefix of `strings`: the fitting strings, and then those of each set."""

    network: StoredNetwork
    spec: RunSpec
    result: Result
    notes: list[str] = field(default_factory=list)

    def explanation(self) -> Explanation:
        target, *others = self.labels
        trained, untrained = self.network.outputs(self.strings), self.network.untrained_outputs(self.strings)
        if not all(np.isfinite(output).all() for output in trained.values()):
            self.notes.append("some outputs are infinite or NaN, and are read as 0")
        if LOGITS in trained:
            self.notes.append("the readout's input was not found, so a state that no submodule returns is not seen")
        for name, rows in self._scored(target).items():
            if (share := _mean(rows, self._late(name) & (self.labels[target] >= 0))) is not None and share < 0.95:
                self.notes.append(
                    f"only {share:.0%} of the {name} prefixes count: no probe has met the others' {target}"
                )
        layers = [self._layer(name, target, others, trained, untrained) for name in trained]
        return Explanation(
            language=self.result.language["name"],
            model=self.result.model["name"],
            probed=target,
            train_length=self.result.train_length,
            strings={name: self._described(name) for name in self.sets},
            chance=self._chance(target),
            positions=[[int(self.positions[rows].min()), int(self.positions[rows].max())] for rows in self.bins],
            layers=layers,
            first_mistakes={
                "state": self._mistakes_by(self._state_at),
                "latest symbol": self._mistakes_by(lambda m: m.latest or "(none)"),
            },
            notes=self.notes,
        )

    @cached_property
    def sets(self) -> dict[str, Strings]:
        protocol, trained = self.spec.task.protocol, self.result.train_length
        ends = [split.lengths[1] for split in protocol.splits.values() if split.lengths and not split.source]
        longest = max([end for end in ends if end > trained] or [5 * trained])
        windows = {"long": (trained + 1, longest)}
        rungs = self.result.info["ladder"]["rungs"] if "ladder" in self.result.info else []
        failed = next((rung["length"] for rung in rungs if rung["solved"] < protocol.ladder.solved), 0)
        if failed > longest:
            windows["far"] = failed // 2 + 1, failed
        sets = {"short": self._draw(self.window, SCORED // 3, "short")}
        for name, window in windows.items():
            try:
                strings = self._draw(window, SCORED, name)
                self.network.outputs(strings[strings.lengths.argsort()[-1:]])
                sets[name] = strings
            except Exception as error:  # there are no such members, or the module cannot take them
                self.notes.append(f"lengths {window[0]} to {window[1]} are left out: {message_of(error)}")
        return sets

    @property
    def window(self) -> Window:
        return self.spec.feed.window[0], self.result.train_length

    @cached_property
    def fitting(self) -> Strings:
        drawn = self._draw(self.window, FITTED, "fit")
        tested = joined([self.sets["short"], *(test.members for test in self.spec.task.tests)])
        unseen = drawn[~np.isin(drawn.hashes(), tested.hashes(), kind="sort")]
        if unseen.tokens >= drawn.tokens / 4:
            return unseen
        self.notes.append(TOO_FEW)
        return drawn

    def _draw(self, window: Window, prefixes: int, purpose: str) -> Strings:
        language, rng = self.spec.language, stream(self.spec.task.protocol.seed, f"explain {purpose}")
        return encoded(language.alphabet, language.sample(math.ceil(2 * prefixes / (sum(window) + 2)), rng, window))

    @cached_property
    def strings(self) -> Strings:
        return joined([self.fitting, *self.sets.values()])

    @cached_property
    def positions(self) -> Ints:
        return np.concatenate([np.arange(length + 1) for length in self.strings.lengths])

    @cached_property
    def parts(self) -> dict[str, Bools]:
        """The rows of the fitting strings, and of each set."""
        sets = {"fit": self.fitting, **self.sets}
        names = np.repeat(list(sets), [len(strings.ids) + len(strings) for strings in sets.values()])
        return {name: names == name for name in sets}

    @cached_property
    def bins(self) -> list[Bools]:
        numbers = np.maximum(self.positions - 1, 0) // math.ceil(max(self.positions.max(), 1) / BINS)
        return [rows for number in range(BINS) if (rows := (numbers == number) & ~self.parts["fit"]).any()]

    @cached_property
    def truth(self) -> TrueStates:
        return TrueStates(self.spec.language)

    @cached_property
    def labels(self) -> dict[str, Ints]:
        """Those that vary on the fitting strings."""
        every = self.truth.labels(self.strings)
        varying = {name: own for name, own in every.items() if len(np.unique(own[self.parts["fit"] & (own >= 0)])) > 1}
        if not varying:
            raise InputError("every short prefix of this language has the same state, so there is nothing to look for")
        return varying

    def _counted(self, target: str) -> Bools:
        """The rows whose label a probe could give: any number, or else one that was met in fitting."""
        labels = self.labels[target]
        if _is_number(target):
            return labels >= 0
        values, counts = np.unique(labels[self.parts["fit"] & (labels >= 0)], return_counts=True)
        return np.isin(labels, values[np.argsort(-counts)[:MOST_STATES]])

    def _late(self, name: str) -> Bools:
        """A set's rows. In a longer string, only those past the training length."""
        return self.parts[name] & ((self.positions > self.result.train_length) | (name == "short"))

    def _scored(self, target: str) -> dict[str, Bools]:
        counted = self._counted(target)
        return {name: counted & self._late(name) for name in self.sets}

    def _shares(self, is_right: Bools, target: str) -> Shares:
        return NO_SHARES | {name: _mean(is_right, rows) for name, rows in self._scored(target).items()}

    def _chance(self, target: str) -> Shares:
        labels = {name: self.labels[target][rows] for name, rows in self._scored(target).items() if rows.any()}
        return NO_SHARES | {name: float(np.unique_counts(own).counts.max() / len(own)) for name, own in labels.items()}

    def _read(self, outputs: np.ndarray, target: str) -> Bools:
        """Where a probe for the target is right."""
        labels, rows, outputs = self.labels[target], self._counted(target) & self.parts["fit"], _finite(outputs)
        probe = fit_probe(outputs[rows], labels[rows], _is_number(target))
        return np.asarray(probe(outputs) == labels)

    def _layer(self, name: str, target: str, others: list[str], trained: Outputs, untrained: Outputs) -> Layer:
        def accuracy(outputs: Outputs, label: str) -> Shares | None:
            return self._shares(self._read(outputs[name], label), label) if name in outputs else None

        is_right, counted = self._read(trained[name], target), self._counted(target)
        is_mistake = np.isin(np.arange(len(is_right)), [mistake.row for mistake in self.mistakes or ()])
        norms = np.linalg.norm(_finite(trained[name]).astype(np.float64), axis=1)
        layer = Layer(
            name=name,
            width=trained[name].shape[1],
            state_accuracy=self._shares(is_right, target),
            untrained_accuracy=accuracy(untrained, target),
            at_first_mistakes=_mean(is_right, counted & is_mistake),
            accuracy_by_position=[_mean(is_right, counted & rows) for rows in self.bins],
            norm_by_position=[_mean(norms, rows) for rows in self.bins],
        )
        if others:
            layer["features"] = {
                label: Probed(accuracy=accuracy(trained, label) or {}, untrained=accuracy(untrained, label))
                for label in others
            }
        return layer

    @cached_property
    def mistakes(self) -> list[Mistake] | None:
        """None for a classifier, and where no string can be wrong."""
        predictor, threshold = self.network.predictor, self.result.info.get("threshold")
        if threshold is None or not offers(predictor, Predicts) or all_are_members(self.spec.language):
            return None
        log_threshold, skipped = math.log(threshold) if threshold else -math.inf, int(self.parts["fit"].sum())
        scored = joined(list(self.sets.values()))
        found = first_mistakes(self.spec.language, predictor, scored, log_threshold, self.spec.task.excused_below)
        return [mistake._replace(row=skipped + mistake.row) for mistake in found]

    def _described(self, name: str) -> StringSet:
        lengths, solved = self.sets[name].lengths, None
        if self.mistakes is not None:
            solved = 1 - sum(bool(self.parts[name][mistake.row]) for mistake in self.mistakes) / len(lengths)
        return StringSet(lengths=[int(lengths.min()), int(lengths.max())], strings=len(lengths), solved=solved)

    def _state_at(self, mistake: Mistake) -> str:
        return self.truth.describe({name: int(labels[mistake.row]) for name, labels in self.labels.items()})

    def _mistakes_by(self, name_of: Callable[[Mistake], str]) -> list[Mistakes]:
        groups = defaultdict(list)
        for mistake in self.mistakes or ():
            groups[name_of(mistake)].append(mistake)
        return [
            Mistakes(
                name=name,
                strings=len(group),
                median_position=median_low(mistake.position for mistake in group),
                commonest_fault=mode(mistake.fault for mistake in group),
            )
            for name, group in sorted(groups.items(), key=lambda pair: -len(pair[1]))
        ]


def _is_number(target: str) -> bool:
    return target not in (STATE, ANSWER, LEGAL)


def _mean(values: Bools | Floats, rows: Bools) -> float | None:
    return float(values[rows].mean()) if rows.any() else None


def _finite(outputs: np.ndarray) -> np.ndarray:
    return np.asarray(np.nan_to_num(outputs, nan=0, posinf=0, neginf=0))
