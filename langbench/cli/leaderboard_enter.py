"""`langbench leaderboard enter`."""

import math
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from statistics import fmean

from langbench.cli import leaderboard_add, running
from langbench.cli.leaderboard_show import print_entries
from langbench.cli.output import say
from langbench.core.capabilities import offers
from langbench.core.errors import InputError
from langbench.core.files import located
from langbench.leaderboard.entries import Entry, check_size
from langbench.leaderboard.rules import Rules
from langbench.leaderboard.submission import Submission, name_of, submissions
from langbench.loading import recipes
from langbench.results.result import Result
from langbench.runs.suites import load_suite
from langbench.sweeps.composing import compose_first
from langbench.sweeps.jobs import Outcome
from langbench.sweeps.sweep import run_sweep
from langbench.sweeps.words import Command, translate
from langbench.sweeps.workers import how_many
from langbench.training import models
from langbench.training.architecture import Architecture

FREE = "model", "device", "results", "force", "hydra"  # the keys that a board leaves to its user


def enter(
    suite: str, words: Sequence[str], folder: Path | None, name: str | None, replaces: bool, is_preview: bool
) -> int:
    """Run a preview of one model on a suite, and then the whole suite, and add the model. Returns the exit code."""
    command = _command(suite, words)
    say("a preview first: one run of each task, which will show how long the rest take")
    outcomes = _run(replace(command, is_preview=True))
    if not (results := _results(outcomes)):
        return running.exit_code(outcomes)
    if all(result.status == "failed" for result in results.values()):
        say(f"if another trial may work, `langbench run suite={suite}` tries them all, and `add` enters the model")
        return 1
    board = leaderboard_add.board_for(suite, folder, list(results.values()))
    others = leaderboard_add.entries_of(board)
    found, *_ = submissions(results.items(), board.rules)
    name = name or name_of(found, board.rules, leaderboard_add.copied_entries(board).values())
    _print_preview(found, name, others, board.rules)
    if board.rules.parameters is not None:
        _check_sizes(found, board.rules)
    if not replaces and any(entry.name == name for entry in others):
        say(f"warning: the board has an entry named {name!r}; unless this is the same, adding it needs --replace")
    say(_estimate(found, board.rules, command))
    if is_preview:
        say("the same command without --preview does them, and adds the entry")
        return running.exit_code(outcomes)

    outcomes = _run(command)
    if not (results := _results(outcomes)):
        return running.exit_code(outcomes)
    if command.prove:
        running.prove(outcomes)
    leaderboard_add.add(list(results), suite, folder, [], name, replaces)
    return 0


def _command(suite: str, words: Sequence[str]) -> Command:
    """Refuses a setting that `add` would refuse after the runs."""
    searched = {key for trial in load_suite(suite).trials for key in trial}
    command = translate([*words, f"suite={suite}"])
    for key in sorted(word.partition("=")[0].lstrip("+~") for word in words):
        if key in searched or key.replace("/", ".").partition(".")[0] not in FREE:
            raise InputError(f"the suite sets {key} for every entry; `langbench run suite={suite}` can change it")
    if "model" not in command.keys or command.swept:
        raise InputError("give one model, as in model=./layer.py:MyLayer, and one value for each of its options")
    return command


def _run(command: Command) -> list[Outcome]:
    outcomes = run_sweep(command, compose_first(command))
    running.list_failures(outcomes)
    return outcomes


def _results(outcomes: Sequence[Outcome]) -> dict[Path, Result]:
    """None at all if a run left no result, since an entry needs each."""
    stored = [outcome.stored for outcome in outcomes if outcome.stored is not None]
    return {each.path: each.result for each in stored} if len(stored) == len(outcomes) else {}


def _check_sizes(found: Submission, rules: Rules) -> None:
    """Refuse now a trial that `add` would refuse for its size, after all the runs."""
    from langbench.training.sizing import parameters_of

    model, named = found.model, {one.slot[0]: one.result.language for one in found.candidates}
    alphabets = {task: recipes.language(each["name"], **each["options"]).alphabet for task, each in named.items()}
    for task, trial in dict.fromkeys(slot[:2] for slot in model.slots(rules)):
        made = models.model(model.name, **model.options_in(rules.trials[trial]))
        if offers(made, Architecture):
            with located(rules.slot_name(task, trial, rules.seeds[0])):
                check_size(parameters_of(made, len(alphabets[task]) + 1), model, rules)


def _print_preview(found: Submission, name: str, others: Sequence[Entry], whole: Rules) -> None:
    """The model's first trial beside the entries' chosen ones, all on the first seed."""
    rules = whole.model_copy(update={"seeds": whole.seeds[:1], "trials": whole.trials[:1]})
    own = found.entry(f"{name} (preview)", rules)

    def first_seed(entry: Entry) -> Entry:
        runs = [run for task in rules.tasks for run in entry.chosen(task) if run.seed in rules.seeds]
        return entry.model_copy(update={"runs": runs})

    print_entries([own, *map(first_seed, others)], rules)
    tuned = " The row marked (preview) has the first trial, and any others their best." if len(whole.trials) > 1 else ""
    print(f"This preview has seed {rules.seeds[0]} alone.{tuned}\n", flush=True)


def _estimate(found: Submission, rules: Rules, command: Command) -> str:
    done = [candidate.result.environment["seconds"] for candidate in found.candidates]
    left = len(found.model.slots(rules)) - len(done)
    workers = how_many(compose_first(command).hydra.launcher.get("n_jobs", 1), rules.train["threads"])
    minutes = math.ceil(left * fmean(done) / workers / 60)
    return f"the entry has {left} more runs: about {minutes} min with {workers} at a time, less any that are stored"
