"""The subcommands' arguments."""

import copy
import warnings
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from langbench.cli import leaderboard_commands
from langbench.core.errors import InputError
from langbench.loading.registry import registry

app = typer.Typer(
    help="Score sequence models against the exact distributions of formal languages.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)
app.add_typer(leaderboard_commands.app, name="leaderboard")
Words = Annotated[list[str] | None, typer.Argument(metavar="KEY=VALUE...", show_default=False)]
AllMetrics = Annotated[
    bool, typer.Option("--all-metrics", help="Print all of one run's metrics, not just the main ones.")
]


class ConfigPart(StrEnum):
    job = "job"
    hydra = "hydra"
    all = "all"


@app.command()
def run(
    words: Words = None,
    multirun: Annotated[bool, typer.Option("--multirun", "-m", help="Sweep over values given as a,b,c.")] = False,
    all_metrics: AllMetrics = False,
    config: Annotated[bool, typer.Option("--config", help="Print one run's settings instead of running it.")] = False,
    cfg: Annotated[
        ConfigPart | None, typer.Option("--cfg", "-c", help="Print that part of Hydra's config instead of running.")
    ] = None,
    resolve: Annotated[bool, typer.Option("--resolve", help="With --cfg, resolve interpolations.")] = False,
    package: Annotated[
        str | None, typer.Option("--package", "-p", metavar="KEY", help="With --cfg, only this.")
    ] = None,
    config_dir: Annotated[
        Path | None, typer.Option("--config-dir", "-cd", metavar="DIR", help="A folder of your own Hydra configs.")
    ] = None,
    config_name: Annotated[
        str | None, typer.Option("--config-name", "-cn", metavar="NAME", help="A config there to start from.")
    ] = None,
) -> None:
    """Score a model on a language, or run a sweep or a suite.

    \b
    langbench run language=dyck language.k=8 model=lstm seed=0
    langbench run -m language=dyck,anbn model=lstm seed=0,1,2
    langbench run suite=quick
    langbench run --config-dir conf +experiment=mine

    Keys: language, model, protocol, suite, seed, device, results, metrics, force, and options under language.,
    model., protocol., train. and limits.
    """
    from langbench.cli import running
    from langbench.sweeps.session import ConfigFiles
    from langbench.sweeps.words import translate

    if cfg is None and (resolve or package):
        raise InputError("--resolve and --package go with --cfg")
    command = translate(words or [], ConfigFiles(config_dir, config_name and config_name.removesuffix(".yaml")))
    if cfg is not None:
        running.print_config(command, cfg.value, resolve, package)
    elif config:
        running.print_settings(command)
    else:
        raise typer.Exit(running.run(command, multirun, all_metrics))


@app.command("list")
def list_() -> None:
    """List what the installed plugins offer."""
    from langbench.cli import listing

    listing.list_plugins()


@app.command()
def show(words: Words = None) -> None:
    """Describe a language, or a model's options.

    \b
    langbench show language=dyck language.k=8
    langbench show model=lstm
    """
    from langbench.cli import describing

    describing.show(words or [])


@app.command()
def sample(
    words: Words = None,
    n: Annotated[int, typer.Option("-n", "--number", min=0, help="How many strings.")] = 10,
    lengths: Annotated[str | None, typer.Option(metavar="A:B", help="Lengths from A to B, both included.")] = None,
    negatives: Annotated[bool, typer.Option("--negatives", help="Non-members instead of members.")] = False,
) -> None:
    """Print strings of a language, one a line. seed=N picks others.

    \b
    langbench sample language=dyck -n 5 --lengths 10:20
    """
    from langbench.cli import strings

    strings.sample(words or [], n, lengths, negatives)


@app.command()
def score(
    words: Annotated[list[str], typer.Argument(metavar="KEY=VALUE... FILE|DIR")],
    predictions: Annotated[
        Path | None, typer.Option(metavar="FILE", help="A model's predictions for the exported dataset DIR.")
    ] = None,
    all_metrics: AllMetrics = False,
) -> None:
    """Score the strings in a file, or a model's predictions for an exported dataset.

    FILE has a string a line, or is a table, a dataset or a competition's file; - is standard input.
    Each string gets its membership and log-probability. With
    model=..., the model is fitted, and its decision and log-probability follow. Columns are separated by
    tabs, and the string comes last.

    With --predictions, it stores and prints a result as `run` does, and model=... is any name. The dataset's
    README.md describes the file.

    \b
    langbench score language=dyck strings.txt
    langbench score dyck_data --predictions mine.jsonl model=mine
    """
    if predictions is not None:
        from langbench.cli import exporting

        raise typer.Exit(exporting.score_predictions(words, predictions, all_metrics))
    from langbench.cli import strings

    strings.score(words)


MaxLength = Annotated[int, typer.Option(min=0, help="The longest prefix, unless all states can be walked.")]
Tolerance = Annotated[float, typer.Option(min=0, help="The largest KL, in nats, allowed at any prefix.")]
MaxPrefixes = Annotated[int, typer.Option(min=1, help="Stop after this many prefixes, and say so.")]


@app.command()
def check(
    words: Words = None,
    max_length: MaxLength = 12,
    tolerance: Tolerance = 1e-6,
    max_prefixes: MaxPrefixes = 10**6,
    as_json: Annotated[bool, typer.Option("--json", help="Print the certificate as JSON.")] = False,
) -> None:
    """Find a certificate or a counterexample for any model.

    Exits with 1 if there is a counterexample.

    \b
    langbench check language=dyck model=compiled_rnn
    langbench check language=dyck model=lstm model.weights=FILE --max-length 10 --tolerance 0.05
    """
    from langbench.cli import certifying
    from langbench.proving.certificate import Scope

    raise typer.Exit(certifying.check(words or [], Scope(max_length, tolerance, max_prefixes), as_json))


@app.command()
def prove(
    runs: Annotated[list[Path], typer.Argument(metavar="RUN...", help="A run's folder, or a folder of runs.")],
    seconds: Annotated[float, typer.Option(help="The processor time to spend on each run.")] = 45,
    as_json: Annotated[bool, typer.Option("--json", help="Print the verdict as JSON.")] = False,
    output: Annotated[
        Path | None, typer.Option("-o", "--output", metavar="DIR", help="The folder to write, in place of RUN/proof.")
    ] = None,
    plot: Annotated[Path | None, typer.Option(metavar="FILE", help="Draw the proof, as .png, .pdf or .svg.")] = None,
    allow_code: Annotated[bool, typer.Option("--allow-code", help="Load the files that the run names.")] = False,
) -> None:
    """Prove a trained rnn, gru or lstm right at every length.

    Exits with 1 if it finds a string on which the network is wrong. Several runs get a table of verdicts.

    \b
    langbench prove results/parity-gru-ID --plot proof.png
    langbench prove results
    """
    from langbench.cli import proving

    raise typer.Exit(proving.prove_runs(runs, proving.Options(seconds, allow_code, as_json, output, plot)))


@app.command()
def explain(
    run: Annotated[Path, typer.Argument(metavar="RUN", help="A run's folder.")],
    output: Annotated[
        Path | None, typer.Option("-o", "--output", metavar="FILE", help="The page, in place of RUN/explain.html.")
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print the findings as JSON.")] = False,
    allow_code: Annotated[bool, typer.Option("--allow-code", help="Load the files that the run names.")] = False,
) -> None:
    """Say whether a network holds the language's state, and where it first goes wrong.

    \b
    langbench explain results/parity-transformer-ID
    """
    from langbench.cli import explaining

    explaining.explain(run, output, as_json, allow_code)


@app.command("compile")
def compile_(
    output: Annotated[Path, typer.Option("-o", "--output", metavar="DIR", help="The folder to write.")],
    words: Words = None,
    max_length: MaxLength = 12,
    tolerance: Tolerance = 1e-6,
    max_prefixes: MaxPrefixes = 10**6,
) -> None:
    """Write a compiled network for stock torch, with its certificate.

    \b
    langbench compile language=dyck model=compiled_rnn -o dyck_rnn
    """
    from langbench.cli import certifying
    from langbench.proving.certificate import Scope

    raise typer.Exit(certifying.compile_network(words or [], Scope(max_length, tolerance, max_prefixes), output))


@app.command()
def export(
    output: Annotated[
        str, typer.Option("-o", "--output", metavar="DIR|FILE", help="A folder, or a file whose suffix picks a format.")
    ],
    words: Words = None,
) -> None:
    """Write a language's splits as a dataset, or the language as .att, .arpa, .yaml or .dot.

    \b
    langbench export language=dyck -o dyck_data train.strings=5000
    langbench export language=dyck -o dyck.att
    """
    from langbench.cli import exporting

    exporting.export(words or [], output)


@app.command()
def report(
    folders: Annotated[list[Path], typer.Argument(metavar="RESULTS...", help="Folders of results.")],
    output: Annotated[Path, typer.Option("-o", "--output", metavar="DIR", help="The folder to write.")] = Path(
        "report"
    ),
    select: Annotated[
        list[str] | None, typer.Option(metavar="KEY", help="Keep each model's best value of this, on validation.")
    ] = None,
    metric: Annotated[list[str] | None, typer.Option(metavar="NAME", help="A metric for the tables.")] = None,
    only: Annotated[
        list[str] | None, typer.Option(metavar="KEY=VALUES", help="Keep only these runs, as in model=lstm,gru.")
    ] = None,
    exclude: Annotated[list[str] | None, typer.Option(metavar="KEY=VALUES", help="Leave out these runs.")] = None,
    name: Annotated[
        list[str] | None, typer.Option(metavar="LABEL=NAME", help="Show a model or a language under this name.")
    ] = None,
    x: Annotated[
        list[str] | None, typer.Option("--x", metavar="KEY", help="Draw each metric against this swept setting.")
    ] = None,
) -> None:
    """Write a page, figures and tables from results.

    \b
    langbench report results/ -o report --select train.lr
    langbench report results/ --only model=lstm,gru --name lstm=LSTM --name gru=GRU
    langbench report results/ --x model.layers
    """
    from langbench.cli import reporting

    reporting.report(
        folders,
        output,
        select=select or [],
        metrics=metric or [],
        only=only or [],
        exclude=exclude or [],
        names=name or [],
        x=x or [],
    )


@app.command()
def rerun(
    path: Annotated[Path, typer.Argument(metavar="RESULT", help="A result.json, or its folder.")],
    allow_code: Annotated[bool, typer.Option("--allow-code", help="Load the files that the result names.")] = False,
    tolerance: Annotated[float | None, typer.Option(min=0, help="How far a number may move; 1e-8 by default.")] = None,
) -> None:
    """Repeat a result, and say whether it matches.

    Exits with 1 if it does not.

    \b
    langbench rerun results/dyck-lstm-ID/result.json
    """
    from langbench.cli import rerunning

    raise typer.Exit(rerunning.rerun(path, allow_code, tolerance))


@app.command()
def rescore(
    words: Annotated[list[str], typer.Argument(metavar="RUN... KEY=VALUE...")],
    allow_code: Annotated[bool, typer.Option("--allow-code", help="Load the files that the results name.")] = False,
    all_metrics: AllMetrics = False,
) -> None:
    """Score stored runs on other test strings, with no training.

    Each RUN is a run's folder, or a folder of them. The new results go beside the old, and keep the model's
    options and seed, so they pool. Keys: protocol.splits, protocol.threshold, protocol.search, protocol.ladder,
    protocol.bins, model.loops, metrics, device, results and force.

    \b
    langbench rescore results/ 'protocol.splits.far={lengths:[500,600]}'
    """
    from langbench.cli import rescoring

    raise typer.Exit(rescoring.rescore(words, allow_code, all_metrics))


@app.command("new-plugin")
def new_plugin(name: Annotated[str, typer.Argument(help="Such as my_cell. The folder gets this name too.")]) -> None:
    """Write a plugin package with a language, a model, a metric and tests."""
    from langbench.cli import scaffolding

    scaffolding.new_plugin(name)


def with_plugins() -> typer.Typer:
    """The application, with the commands that plugins add."""
    whole = copy.copy(app)
    whole.registered_commands = list(app.registered_commands)
    taken = {
        "leaderboard",
        *(command.name or command.callback.__name__ for command in app.registered_commands if command.callback),
    }
    for plugin, name, function in registry().commands():
        if name in taken:
            warnings.warn(f"the command {name!r} of {plugin} was skipped: there is one of that name", stacklevel=1)
        else:
            whole.command(name)(function)
            taken.add(name)
    return whole
