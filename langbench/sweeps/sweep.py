"""A sweep: every combination of the values that were given, or those that a sweeper such as Optuna chooses."""

import copy
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from pathlib import Path

from hydra.core.plugins import Plugins
from hydra.core.utils import JobReturn
from hydra.types import HydraContext, RunMode
from omegaconf import DictConfig, OmegaConf

from langbench.core.errors import InputError
from langbench.results import store
from langbench.runs.settings import unnamed
from langbench.sweeps import grammar
from langbench.sweeps.composing import results_of
from langbench.sweeps.groups import BASE
from langbench.sweeps.jobs import Outcome
from langbench.sweeps.launching import Launch, job_configs, job_return, launcher
from langbench.sweeps.progress import Tally, labels
from langbench.sweeps.session import Callbacks, ConfigFiles, as_input_errors, compose
from langbench.sweeps.words import Command
from langbench.sweeps.workers import Lost

BATCH_LAUNCHER = "hydra_plugins.langbench_launcher.BatchLauncher"


@dataclass
class Sweep:
    """Runs batches of jobs, and keeps their outcomes in order."""

    context: HydraContext
    config: DictConfig
    launch: Launch
    tally: Tally
    swept: set[str]  # the keys that the user gave several values
    outcomes: list[Outcome] = field(default_factory=list)

    def run(self, batch: Sequence[Sequence[str]]) -> list[JobReturn]:
        """Run a job for each list of overrides in `batch`. Returns their validation scores, for a sweeper."""
        configs = job_configs(self.context, self.config, batch, len(self.outcomes))
        names, ended = labels(configs, self.swept), {}
        self.tally.expect(len(self.outcomes) + len(batch))
        for index, reply in self.launch(configs):
            outcome = Outcome(error=str(reply)) if isinstance(reply, Lost) else reply
            ended[index] = replace(outcome, label=names[index])
            self.tally.count(ended[index])
        self.outcomes += [ended[index] for index in range(len(batch))]
        return [job_return(overrides, ended[index].score) for index, overrides in enumerate(batch)]


def run_sweep(command: Command, config: DictConfig) -> list[Outcome]:
    """Run every job of `command`, whatever becomes of the others. `config` is that of its first job."""
    hydra = config.hydra
    for group in "language", "model":
        if config.get(group) is None and group not in (hydra.sweeper.get("params") or ()):
            raise unnamed(group)
    with ExitStack() as stack:
        stack.enter_context(as_input_errors())
        results, logs = results_of(config), None
        stack.enter_context(store.tidied(results))
        if not hydra.sweep.dir:  # Hydra makes a folder for each job, which would only be litter
            scratch = stack.enter_context(store.scratch_folder(results))
            _set(config, "hydra.sweep.dir", grammar.literal(str(scratch.absolute())))
            logs = None if "hydra.launcher.submitit_folder" in command.keys else results
        callbacks = Callbacks(config)
        context = HydraContext(command.files.loader(), callbacks)  # type: ignore[arg-type]
        tally = stack.enter_context(Tally(hydra.sweeper.get("n_trials", 0)))
        sweep = Sweep(context, config, stack.enter_context(launcher(context, config, logs)), tally, set(command.swept))
        overrides = [each for each in command.overrides if not each.lstrip("+~").startswith("hydra")]
        callbacks.notify("on_multirun_start", config=config, config_name=hydra.job.config_name)
        if is_search(config):
            _search(sweep, overrides)
        else:
            from_files = [f"{key}={values}" for key, values in (hydra.sweeper.params or {}).items()]
            jobs = grammar.combinations([*from_files, *overrides], context.config_loader)
            _grid(sweep, [job for job in jobs if not command.repeats_itself(job)], command)
        callbacks.notify("on_multirun_end", config=config, config_name=hydra.job.config_name)
    return sweep.outcomes


def run_alone(command: Command, config: DictConfig) -> Outcome:
    """Run the one job of `command`, which has this `config`, as a sweep. `hydra.run.dir` is then its folder."""
    if config.hydra.run.dir:
        _set(config, "hydra.sweep.dir", "${hydra.run.dir}")
        _set(config, "hydra.sweep.subdir", ".")
    [outcome] = run_sweep(command, config)
    return outcome


def is_multirun(command: Command, config: DictConfig) -> bool:
    """Whether `command`, with this first `config`, is a sweep even without `-m`."""
    return "suite" in command.keys or config.hydra.mode == RunMode.MULTIRUN


def is_search(config: DictConfig) -> bool:
    """Whether `config` names a sweeper that chooses the jobs, such as Optuna."""
    return bool(config.hydra.runtime.choices["hydra/sweeper"] != "basic")


def needs_launcher(command: Command, config: DictConfig) -> bool:
    """Whether the single run of `command`, with this `config`, has Hydra options, which only a sweep applies."""
    if is_search(config) or config.hydra.sweeper.params:
        raise InputError("hydra.sweeper asks for several runs; `langbench run -m` does those")
    if command.hydra_keys or not command.has_own_configs:
        return bool(command.hydra_keys)
    usual = compose(ConfigFiles(), [], BASE)
    parts = "hydra.launcher", "hydra.callbacks", "hydra.run", "hydra.output_subdir", "hydra.job.env_set"
    return any(OmegaConf.select(config, part) != OmegaConf.select(usual, part) for part in parts)


def _grid(sweep: Sweep, jobs: Sequence[Sequence[str]], command: Command) -> None:
    """Run the jobs that the command's suite needs, or all if it has none."""
    if (stages := command.stages) is None:
        sweep.run(jobs)
    elif command.is_preview:
        sweep.run(stages.preview(jobs))
    else:
        first = stages.first(jobs)
        sweep.tally.expect(len(first) + len(stages.second(jobs, [None] * len(first))))
        sweep.run(first)
        if second := stages.second(jobs, [outcome.result for outcome in sweep.outcomes]):
            sweep.run(second)


def _search(sweep: Sweep, overrides: list[str]) -> None:
    """Let Hydra's sweeper choose the batches."""
    config = copy.deepcopy(sweep.config)
    config.hydra.launcher = {"_target_": BATCH_LAUNCHER}
    Path(config.hydra.sweep.dir).mkdir(parents=True, exist_ok=True)
    sweeper = Plugins.instance().instantiate_sweeper(
        hydra_context=sweep.context, task_function=sweep.run, config=config
    )
    sweeper.sweep(overrides)


def _set(config: DictConfig, key: str, text: str) -> None:
    """Set one of Hydra's keys for the sweep, and for the jobs that are composed from it."""
    OmegaConf.update(config, key, text)
    config.hydra.overrides.hydra.append(f"{key}={grammar.in_quotes(text)}")
