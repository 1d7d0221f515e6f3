"""The command line: options in, `labelcurve.api` called, results printed."""

import atexit
import gc
import io
import json
import signal
import sys
from pathlib import Path
from typing import Annotated, Any

import typer

from labelcurve import api, terminal
from labelcurve import labelling_commands as labelling
from labelcurve.annotate_command import annotate
from labelcurve.arguments import Address, AsJson, Encoder, File, Workers, reads_a_file
from labelcurve.benchmarks.report import EXPORTS
from labelcurve.display import showing_progress
from labelcurve.engine.errors import InputError, RunError
from labelcurve.label_command import label

SOME_RUNS_FAILED, BAD_INPUT, INTERRUPTED = 1, 2, 130
GARBAGE_THRESHOLD = 100_000

MetricName = Annotated[
    str | None, typer.Option(help="micro_f1, macro_f1, accuracy, mcc, or f1:CLASS for one class.")
]

app = typer.Typer(
    help="Find out which way of choosing labels reaches your F1 with the fewest of them.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)


@app.command()
@reads_a_file
def run(
    sweep: Annotated[
        str, typer.Argument(help="A YAML file, a shipped sweep's name or a data file.")
    ],
    out: Annotated[
        str | None, typer.Option(help="The results folder or URI; runs/<sweep> by default.")
    ] = None,
    address: Address = None,
    workers: Workers = None,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Only show what it would take.")
    ] = False,
    seeds: Annotated[int | None, typer.Option(help="The number of random seeds.")] = None,
    budget: Annotated[int | None, typer.Option(help="The number of labels to go up to.")] = None,
    encoder: Encoder = None,
    metric: MetricName = None,
    test: Annotated[
        Path | None, typer.Option(help="A test file; by default the data is split.")
    ] = None,
    **reading: Any,
) -> None:
    """Simulate a sweep. Only what the results folder lacks is computed."""
    from labelcurve.benchmarks.shipped import sweep_for_argument

    given = sweep_for_argument(sweep, reading | _given(test=test))
    out = out or f"runs/{Path(sweep).stem}"
    options = _given(workers=workers, seeds=seeds, budget=budget, encoders=encoder, metric=metric)
    if dry_run:
        terminal.print_plan(api.dry_run(given, out, **options))
        return
    with showing_progress() as progress:
        outcome = api.run(given, out, address=address, progress=progress, **options)
    terminal.print_outcome(outcome, progress.notes)
    raise typer.Exit(SOME_RUNS_FAILED if outcome.failures else 0)


@app.command()
@reads_a_file
def tune(
    sweep: Annotated[Path, typer.Argument(help="A sweep file with ranges for some settings.")],
    out: Annotated[str, typer.Option(help="The folder for the study and the tuned sweep.")],
    trials: Annotated[int | None, typer.Option(help="The number of candidates in all.")] = None,
    metric: MetricName = None,
    address: Address = None,
    workers: Workers = None,
    **reading: Any,
) -> None:
    """Search for the best settings on validation data. The same command resumes the study."""
    from labelcurve.benchmarks.shipped import with_data_options

    given = with_data_options(sweep, reading)
    with showing_progress("validation score") as progress:
        tuned = api.tune(
            given,
            out,
            address=address,
            workers=workers,
            progress=progress,
            **_given(trials=trials, metric=metric),
        )
    terminal.print_tuned(tuned)
    raise typer.Exit(SOME_RUNS_FAILED if tuned.failures else 0)


@app.command()
def report(
    folder: Annotated[str, typer.Argument(help="The results folder of a sweep, finished or not.")],
    metric: MetricName = None,
    target: Annotated[float | None, typer.Option(help="The score that you need.")] = None,
    export: Annotated[
        list[str] | None, typer.Option(help=f"{', '.join(EXPORTS)}; may repeat.")
    ] = None,
) -> None:
    """Write the tables, the figure and the report again from stored runs."""
    terminal.print_outcome(api.report(folder, metric=metric, target=target, exports=export or ()))


@app.command()
@reads_a_file
def embed(
    file: File,
    out: Annotated[Path, typer.Option(help="The Parquet file to write.")],
    encoder: Encoder = None,
    precision: Annotated[
        str | None,
        typer.Option(help="auto (the default), float32, bfloat16, float16, or int8 for a CPU."),
    ] = None,
    address: Address = None,
    workers: Workers = None,
    **reading: Any,
) -> None:
    """Turn a file's texts into vectors. Texts that were embedded before come from the cache."""
    with showing_progress() as progress:
        table = api.embed(
            file,
            out,
            encoder=encoder,
            precision=precision,
            address=address,
            workers=workers,
            progress=progress,
            **reading,
        )
    truncated = table["truncated"].to_numpy().sum()
    terminal.say(f"Wrote {len(table):,} vectors to {out}. Truncated texts: {truncated:,}.")
    terminal.say(f"They were computed in {table.schema.metadata[b'computed_in'].decode()}.")


@app.command()
@reads_a_file
def inspect(file: File, as_json: AsJson = False, **reading: Any) -> None:
    """Show how a data file is understood."""
    facts = api.inspect(file, **reading)
    if as_json:
        print(json.dumps(facts, indent=2))
    else:
        terminal.print_facts(facts)


@app.command()
@reads_a_file
def advise_seeds(
    dataset: Annotated[str, typer.Argument(help="A catalogue name or a file with labelled rows.")],
    seed_words: Annotated[Path | None, typer.Option(help="The seed words to check.")] = None,
    subject: Annotated[str | None, typer.Option(help="What is reviewed.")] = None,
    count: Annotated[int, typer.Option(min=0, help="New words for each aspect.")] = 10,
    **reading: Any,
) -> None:
    """Propose new seed words, and flag those that point to another aspect."""
    from labelcurve import seed_advice

    given = _given(seed_words=seed_words, subject=subject) | reading
    terminal.print_seed_advice(
        seed_advice.advise_seeds({"name": dataset, **given}, count=count).to_pylist()
    )


for command in (label, *labelling.COMMANDS, annotate):
    app.command()(command)


@app.command("list")
def list_names(
    kind: Annotated[str, typer.Argument(help=", ".join(api.LISTS))], as_json: AsJson = False
) -> None:
    """List the names that a sweep can use."""
    rows = api.listing(kind).to_pylist()
    if as_json:
        print(json.dumps(rows, indent=2))
    else:
        terminal.print_rows([{key: row[key] for key in ("name", "description")} for row in rows])


def _given(**options: object) -> dict[str, Any]:
    return {name: value for name, value in options.items() if value is not None}


def main() -> None:
    # A scheduler's SIGTERM gets the same orderly shutdown as Ctrl-C.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    # Collecting among the objects that torch and Ray import takes a third of a short command.
    gc.set_threshold(GARBAGE_THRESHOLD)
    atexit.register(_skip_last_collection)
    if isinstance(sys.stdout, io.TextIOWrapper):  # a class's name may not fit its encoding
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        app()
    except InputError as error:
        _stop(f"Error: {error}", BAD_INPUT)
    except (RunError, OSError) as error:
        _stop(
            f"Error: {error}\nFinished work is kept, and the same command resumes it.",
            SOME_RUNS_FAILED,
        )
    except SystemExit as stop:
        if stop.code == INTERRUPTED:
            _stop(
                "Interrupted. Finished work is kept, and the same command resumes it.", INTERRUPTED
            )
        raise


def _skip_last_collection() -> None:
    # Triton, which loading an encoder may import, prints every uncollected object as a leak.
    if "triton" not in sys.modules:
        gc.freeze()


def _stop(message: str, status: int) -> None:
    terminal.errors.print(terminal.plain(message, "red"), soft_wrap=True)
    sys.exit(status)
