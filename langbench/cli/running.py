"""`langbench run`."""

import math
from collections.abc import Sequence

import yaml

from langbench.cli.output import say, show
from langbench.core.errors import InputError, RunFailed
from langbench.reporting.terminal import result_table, summary_table
from langbench.results import store
from langbench.runs.resuming import Stored, run_into
from langbench.runs.spec import RunSpec
from langbench.sweeps import sweep
from langbench.sweeps.composing import Job, compose_first, config_text, job_of, require_single
from langbench.sweeps.jobs import Outcome
from langbench.sweeps.session import resolved
from langbench.sweeps.words import Command


def run(command: Command, multirun: bool, all_metrics: bool) -> int:
    """Do the run or the sweep of `command`, and print its table. `multirun` is `-m`. Returns the exit code."""
    config = compose_first(command)
    if multirun or sweep.is_multirun(command, config):
        return _print_sweep(sweep.run_sweep(command, config), sweep.is_search(config), command.prove)
    require_single(command)
    if sweep.needs_launcher(command, config):
        return _print_single(_stored(sweep.run_alone(command, config)), all_metrics)
    return _print_single(_run_here(job_of(config)), all_metrics)


def _run_here(job: Job) -> Stored:
    with store.tidied(job.results):
        return run_into(RunSpec.from_settings(job.settings), job.results, progress=True, force=job.force)


def _stored(outcome: Outcome) -> Stored:
    if outcome.stored is None:
        raise (InputError if outcome.bad_input else RunFailed)(outcome.error)
    return outcome.stored


def _print_single(stored: Stored, all_metrics: bool) -> int:
    if stored.result.status == "failed":
        say(f"error: the run failed: {stored.result.reason}")
        return 1
    show(result_table(stored.result, all_metrics, stored.path.parent))
    if stored.skipped:
        say(f"skipped: {stored.path} has this run already; force=true repeats it")
    else:
        say(f"saved {stored.path}")
    return 0


def _print_sweep(outcomes: list[Outcome], is_search: bool, proves: bool) -> int:
    if stored := [outcome.stored for outcome in outcomes if outcome.stored is not None]:
        show(summary_table([each.result for each in stored]))
        best = min(outcomes, key=lambda outcome: outcome.score)
        if is_search and best.score < math.inf:
            print(f"best validation score {best.score:.6g}: {best.label}")
        skipped = sum(each.skipped for each in stored)
        note = f"; skipped {skipped} that it had already (force=true repeats them)" if skipped else ""
        say(f"saved {len(stored) - skipped} results in {stored[0].path.parents[1]}{note}")
    list_failures(outcomes)
    if proves:
        prove(outcomes)
    return exit_code(outcomes)


def prove(outcomes: Sequence[Outcome]) -> None:
    """`langbench prove` on the runs that finished."""
    if paths := [each.stored.path for each in outcomes if each.stored and each.stored.result.status == "ok"]:
        from langbench.cli import proving

        print()
        proving.prove_many(paths, proving.Options(allow_code=True))  # these runs have just loaded that code


def exit_code(outcomes: Sequence[Outcome]) -> int:
    return 2 if any(o.bad_input for o in outcomes) else int(any(o.failure is not None for o in outcomes))


def list_failures(outcomes: Sequence[Outcome]) -> None:
    """Each cause once, above the runs that it stopped."""
    failed = [outcome for outcome in outcomes if outcome.failure is not None]
    causes = dict.fromkeys(outcome.failure for outcome in failed)
    if len(causes) == 1 and all(outcome.bad_input for outcome in outcomes):
        say(f"error: {failed[0].failure}")
        return
    for cause in causes:
        say("\n  ".join([f"error: {cause}", *(outcome.label for outcome in failed if outcome.failure == cause)]))
    if failed:
        say(f"error: {len(failed)} of {len(outcomes)} runs failed; the same command tries them again")


def print_settings(command: Command) -> None:
    """`--config`: the settings of the one run of `command`, with interpolations resolved."""
    require_single(command)
    print(yaml.safe_dump(resolved(compose_first(command)), sort_keys=False, allow_unicode=True), end="")


def print_config(command: Command, part: str, resolve: bool, package: str | None) -> None:
    """The config of `command`, for `--cfg part`, `--resolve` and `--package`."""
    require_single(command)
    print(config_text(command, part, resolve, package), end="")
