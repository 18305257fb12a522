"""What a board's tables say of one entry on one task."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from statistics import fmean

from langbench.core.plain import measured
from langbench.leaderboard import captions
from langbench.leaderboard.entries import Entry, Run
from langbench.leaderboard.rules import Claim, Column, Rules
from langbench.leaderboard.scales import ROUNDING, KLScale, ReachScale
from langbench.leaderboard.scores import DIGITS, run_score, task_score
from langbench.reporting.tables import Cell, count, words


class Mean(Cell):
    """A metric's mean over the seeds. Any other cell's value is only what a page sorts it by."""


def summary(entry: Entry, task: str, rules: Rules) -> Cell:
    """The task's cell in the headline, over small print: each seed's value or, where that hides it, the score."""
    cell, solved, claimed = seeds(entry, task, rules), tokens(entry, task), theory(entry, task, rules)
    lines = [solved and f"solved at {solved}", proof_counts(entry, task), claimed and f"theory: {claimed}"]
    if rules.is_by_solved and cell.text != "unsupported":
        cell = replace(cell, text=score(entry, task, rules).text)
        lines.insert(-1, hidden_mistake(entry, task, rules))
    return replace(cell, note="\n".join(filter(None, lines)))


def seeds(entry: Entry, task: str, rules: Rules) -> Cell:
    """What each seed is ranked by. Its value, to sort by, is the score, or the mean where there is no score."""
    runs, is_scored = entry.chosen(task), rules.is_scored(task)
    value = task_score(entry, task, rules) if is_scored else mean(entry, task, rules.ranked(task)).value
    if all(run.status == "unsupported" for run in runs):
        return Cell("unsupported", None if entry.model.reference else value)
    texts = [ranked_value(run, rules) for run in runs]
    text = texts[0] if entry.model.reference and len(set(texts)) == 1 else _listed(texts)
    is_full = is_scored and value == 1 and not entry.model.reference
    return Cell(text, value, bold=is_full, warning="stopped early" if stops(entry, task, rules) else "")


def _listed(texts: Sequence[str]) -> str:
    return f"{texts[0]} ×{len(texts)}" if len(set(texts)) == 1 < len(texts) else ", ".join(texts)


def score(entry: Entry, task: str, rules: Rules) -> Cell:
    found = seeds(entry, task, rules).value
    return Cell(rounded(found), found) if rules.is_scored(task) and isinstance(found, float) else Cell()


def seed_score(entry: Entry, run: Run, rules: Rules) -> float | None:
    """None on a task that has no scale, or for a reference that cannot be built."""
    is_absent = entry.model.reference and run.status == "unsupported"
    return run_score(run, rules) if rules.is_scored(run.task) and not is_absent else None


def rounded(score: float) -> str:
    return f"{score:.{DIGITS}f}"


def mean(entry: Entry, task: str, column: Column) -> Cell:
    """Blank unless every seed has a value, since those that have one may be the best."""
    runs = entry.chosen(task)
    values = [value for run in runs if (value := run.value(column)) is not None]
    if len(values) < len(runs):
        return Cell()
    found = sum(values) / len(values)
    return Mean(measured(found).replace("inf", "∞"), found)


def stops(entry: Entry, task: str, rules: Rules) -> list[str]:
    """Where and why a ladder ended before the model had failed for good."""
    if not isinstance(rules.scales[task], ReachScale):
        return []
    return list(dict.fromkeys(run.stopped for run in entry.chosen(task) if run.stopped and run_score(run, rules) < 1))


def tokens(entry: Entry, task: str) -> str:
    """Each seed's tokens to solve, or nothing if no seed solved the training lengths."""
    spent = [run.tokens_to_solve for run in entry.chosen(task)]
    if set(spent) == {None}:
        return ""
    return f"{', '.join('–' if each is None else millions(each) for each in spent)} M"


def millions(count: int) -> str:
    return _two_digits(count / 1e6)


def proof_counts(entry: Entry, task: str) -> str:
    runs = entry.chosen(task)
    counts = Counter(run.proof.verdict for run in runs if run.proof is not None)
    if entry.model.reference and counts["proved"] == len(runs):
        return "proved"
    return ", ".join(f"{counts[verdict]} {verdict}" for verdict in ("proved", "refuted") if counts[verdict])


def verdicts(entry: Entry, task: str) -> str:
    """Each seed's verdict or, if it is known to be wrong, the length of its shortest mistake."""
    runs = entry.chosen(task)
    if not any(run.proof for run in runs):
        return ""
    lengths = [run.wrong_at for run in runs]
    if None not in lengths:
        return f"wrong at {', '.join(map(str, lengths))}"
    return _listed(list(map(_verdict, runs)))


def hidden_mistake(entry: Entry, task: str, rules: Rules) -> str:
    """The shortest mistake of any seed that passes every rung."""
    scale = rules.scales[task]
    if not isinstance(scale, ReachScale) or scale.only_answers:  # the search also counts the other symbols
        return ""
    flawless = [run for run in entry.chosen(task) if (run.value(rules.ranked(task)) or 0) >= scale.rungs[-1]]
    lengths = [run.wrong_at for run in flawless if run.wrong_at is not None]
    return f"wrong at {min(lengths)}" if lengths else ""


def claim(entry: Entry, task: str, rules: Rules) -> Claim | None:
    """A claim is about an installed model, so it does not pass to another that is given its name."""
    if entry.name.split()[0] != entry.model.name:
        return None
    return next((one for one in rules.theory if task in one.tasks and entry.name in (*one.can, *one.cannot)), None)


def theory(entry: Entry, task: str, rules: Rules) -> str:
    found = claim(entry, task, rules)
    return "" if found is None else "can" if entry.name in found.can else "cannot"


def settings(entry: Entry, task: str, rules: Rules) -> list[Cell]:
    """The model's parameters and width, the trial that validation picked, and how much that mattered."""
    runs, chosen = entry.chosen(task), trial(entry, task, rules)
    sizes = [_largest([run.parameters for run in runs]), _largest([run.hidden_size for run in runs])]
    return [*sizes, Cell(chosen, runs[0].trial) if chosen else Cell(), words(spread_of_trials(entry, task, rules))]


def trial(entry: Entry, task: str, rules: Rules) -> str:
    """The settings that validation picked, if there was a choice."""
    runs = entry.chosen(task)
    scores = {(run.seed, run.validation_score) for run in entry.runs if run.task == task}
    has_choice = len(rules.trials) > 1 and len(scores) > len(runs)
    return rules.trial_name(runs[0].trial, entry.model.searched) if has_choice else ""


def spread_of_trials(entry: Entry, task: str, rules: Rules) -> str:
    """The worst and the best trial's score, and the chosen one's, on the seeds that tried them all."""
    runs = [run for run in entry.runs if run.task == task and run.seed in rules.first_seeds]
    if all(run.would_score is None for run in runs):
        return ""
    by_trial: dict[int, list[float]] = {}
    for run in runs:
        by_trial.setdefault(run.trial, []).append(run_score(run, rules) if run.would_score is None else run.would_score)
    scores = {number: fmean(each) for number, each in by_trial.items()}
    worst, best, chosen = min(scores.values()), max(scores.values()), scores[entry.chosen(task)[0].trial]
    seeds = "" if rules.first_seeds == rules.seeds else f" on {captions.seeds(rules.first_seeds)}"
    return f"{rounded(worst)} to {rounded(best)}{seeds} (chosen: {rounded(chosen)})"


def _largest(sizes: Sequence[int | None]) -> Cell:
    return count(max((size for size in sizes if size is not None), default=None))


def ranked_value(run: Run, rules: Rules) -> str:
    value, scale = run.value(rules.ranked(run.task)), rules.scales[run.task]
    if value is None:
        return "n/a" if run.status == "ok" else run.status
    if isinstance(scale, ReachScale):
        return f"≥{value:.0f}" if value >= scale.rungs[-1] else f"{value:.0f}"
    if isinstance(scale, KLScale):
        return f"<{ROUNDING}" if value < ROUNDING else _two_digits(value)
    return measured(value).replace("inf", "∞")


def _two_digits(value: float) -> str:
    """120, where a format alone would give 1.2e+02."""
    return f"{float(f'{value:.2g}'):g}".replace("inf", "∞")


def _verdict(run: Run) -> str:
    if run.wrong_at is not None:
        return f"wrong at {run.wrong_at}"
    return "–" if run.proof is None else run.proof.verdict
