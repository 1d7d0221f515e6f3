"""The commands that work on a labelling project. The work is imported only when one runs."""

import inspect
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Annotated, Any

import typer

from labelcurve import terminal
from labelcurve.arguments import Encoder, File, reads_a_file
from labelcurve.display import showing_progress
from labelcurve.engine.errors import InputError


def option(text: str, *names: str, **more: Any) -> Any:
    return typer.Option(*names, help=text, show_default=False, **more)


SHARED_OPTIONS: dict[str, Any] = {
    "aspects": Annotated[list[str] | None, option('Aspects to have, such as "price,battery".')],
    "describe": Annotated[list[str] | None, option("ASPECT=what it covers; may repeat.")],
    "seed_words": Annotated[Path | None, option("A file with lines like 'price: cheap, cost'.")],
    "subject": Annotated[str | None, option("What is reviewed, such as 'headphones'.")],
    "rename": Annotated[list[str] | None, option("OLD=NEW; merges if NEW exists; may repeat.")],
    "unmerge": Annotated[list[str] | None, option("A merged aspect to take apart; may repeat.")],
    "drop": Annotated[list[str] | None, option("An aspect to stop using; may repeat.")],
    "multilabel": Annotated[
        bool | None,
        option("Whether a text can have several aspects.", "--multi-label/--single-label"),
    ],
    "sheets": Annotated[
        list[Path] | None, option("A further file or folder with labels; may repeat.")
    ],
    "rechecked": Annotated[
        list[Path] | None, option("A file whose rows were checked for new aspects.")
    ],
    "project": Annotated[Path | None, option("The project's folder; FILE.labelcurve by default.")],
    "sentences": Annotated[
        bool | None, option("Split reviews into sentences.", "--sentences/--reviews")
    ],
    "no_labels": Annotated[bool | None, option("No column of FILE holds labels.", "--no-labels")],
    "language": Annotated[str | None, option("The texts' language; detected by default.")],
    "opinions": Annotated[
        bool | None, option("Give each aspect a sentiment.", "--opinions/--no-opinions")
    ],
    "stars": Annotated[str | None, option("A column of ratings, to learn sentiment from.")],
    "random_labels": Annotated[
        bool | None,
        option("Your own labels are a random sample.", "--random-labels/--chosen-labels"),
    ],
    "weak_labels": Annotated[str | None, option("A column of guesses, such as an LLM's.")],
    "weak_confidence": Annotated[str | None, option("A column of their probabilities.")],
    "teacher": Annotated[
        bool | None, option("Learn from guesses, also annotate's.", "--teacher/--no-teacher")
    ],
    "encoder": Encoder,
    "sentiment_encoder": Annotated[str | None, option("The model that reads sentiment.")],
    "learner": Annotated[str | None, option("A name, plug-in or tuned.yaml; guided by default.")],
}


def works_on_a_project(command: Callable[..., None]) -> Callable[..., None]:
    """Give a command the `SHARED_OPTIONS` and those for reading. They arrive in its `**options`."""
    *own, rest = inspect.signature(command).parameters.values()
    shared = [
        inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=kind)
        for name, kind in SHARED_OPTIONS.items()
    ]
    command.__signature__ = inspect.Signature([*own, *shared, rest])  # type: ignore[attr-defined]
    return reads_a_file(command)


@works_on_a_project
def suggest(
    context: typer.Context,
    file: File,
    out: Annotated[Path, option("The sheet to write: .xlsx, .csv, or .json for Label Studio.")],
    k: Annotated[int, typer.Option("-k", "--rows", help="How many rows to label.")] = 50,
    release: Annotated[
        bool, option("Free the rows that nobody has answered.", "--release")
    ] = False,
    audit: Annotated[float, typer.Option(help="The share of rows drawn at random.")] = 0.4,
    more: Annotated[str | None, option("Ask for likely examples of this aspect.")] = None,
    complaints: Annotated[bool, option("Ask for likely complaints.", "--complaints")] = False,
    strategy: Annotated[
        str | None, option("As --learner, to choose rows; auto by default.")
    ] = None,
    candidates: Annotated[int | None, option("Texts to choose among; 20,000 by default.")] = None,
    seed: Annotated[int | None, option("The random seed; 0 by default.")] = None,
    **options: Any,
) -> None:
    """Read the sheets that have been filled in, and write the next rows to label."""
    from labelcurve.labelling import suggestion

    with showing_progress() as progress:
        found = suggestion.suggest(progress=progress, **given_arguments(context.params | options))
    if found.labelled:
        terminal.print_rows(found.counts.to_pylist())
    terminal.say(
        f"Labelled: {found.labelled:,}. Skipped: {found.skipped:,}. Disputed: {found.disputed:,}. "
        f"Still out: {found.waiting:,}."
    )
    for sentence in found.estimate.sentences() if found.labelled else ():
        terminal.say(sentence)
    terminal.say(f"Wrote {len(found.rows):,} rows to {out}.", "bold")
    names = ", ".join(found.counts["aspect"].to_pylist())
    terminal.say(f"Under 'labels' write any of {names} with ; between them, or (none), or skip.")
    terminal.say("To count complaints too, give each its sentiment, as in ASPECT:negative.")
    terminal.say(f"Then run this again with another --out. The project is in {found.project}.")


@works_on_a_project
def predict(
    context: typer.Context,
    file: File,
    out: Annotated[Path | None, option("The file to write: CSV, XLSX, JSON or Parquet.")] = None,
    save_model: Annotated[Path | None, option("A folder to save the model in.")] = None,
    model: Annotated[Path | None, option("A saved model to use in place of a project.")] = None,
    sentiment: Annotated[str | None, option("The column that holds the sentiment.")] = None,
    by: Annotated[list[str] | None, option("A column whose values to compare; may repeat.")] = None,
    date: Annotated[str | None, option("A column of dates, for trends.")] = None,
    period: Annotated[str | None, option("day, week, month, quarter or year.")] = None,
    date_order: Annotated[
        str | None, option("dmy, mdy or ymd, if the dates leave it open.")
    ] = None,
    margin: Annotated[float, typer.Option(help="The precision wanted of shares, in points.")] = 3,
    shares: Annotated[Path | None, option("A file for the table of all shares.")] = None,
    report: Annotated[
        Path | None, option("An HTML page of the findings. It quotes reviews.")
    ] = None,
    **options: Any,
) -> None:
    """Label every row, keeping your columns and labels, and sum them up by aspect."""
    from labelcurve import labelling_terminal
    from labelcurve.labelling import prediction

    with showing_progress() as progress:
        found = prediction.predict(progress=progress, **given_arguments(context.params | options))
    labelling_terminal.print_prediction(found)
    for path in filter(None, (shares, report)):
        terminal.say(f"Wrote {path}.", "bold")
    if out:
        terminal.say(f"Wrote {len(found.rows):,} rows to {out}.", "bold")
    if save_model:
        terminal.say(f"Saved the model in {save_model}.")


@works_on_a_project
def discover(
    context: typer.Context,
    file: File,
    out: Annotated[Path | None, option("A .txt file for the proposals, for --seed-words.")] = None,
    k: Annotated[int, typer.Option("-k", help="The most aspects to propose.")] = 15,
    everything: Annotated[bool, option("Also look at rows that have an aspect.", "--all")] = False,
    seed: Annotated[int | None, option("The random seed; 0 by default.")] = None,
    **options: Any,
) -> None:
    """Propose aspects for a corpus or, later, for the rows that have none."""
    from labelcurve import labelling_terminal
    from labelcurve.labelling import discovery

    with showing_progress() as progress:
        found = discovery.discover(progress=progress, **given_arguments(context.params | options))
    labelling_terminal.print_proposals(found)
    if out:
        terminal.say(f"Wrote {out}. Edit it, and give it to suggest with --seed-words.", "bold")


@works_on_a_project
def settle(
    context: typer.Context,
    file: File,
    out: Annotated[Path | None, option("A sheet for the labels to look at again.")] = None,
    k: Annotated[int, typer.Option("-k", "--rows", help="The most rows to list.")] = 50,
    **options: Any,
) -> None:
    """Show how well people agree, and list the disputed and unlikely labels."""
    from labelcurve import labelling_terminal
    from labelcurve.labelling import settling

    with showing_progress() as progress:
        found = settling.settle(progress=progress, **given_arguments(context.params | options))
    labelling_terminal.print_settlement(found)
    if out and len(found.rows):
        terminal.say(f"Wrote {len(found.rows):,} rows to {out}.", "bold")
        terminal.say("Write the right labels into it. They overrule all earlier ones.")
    elif out:
        terminal.say(f"There is nothing to settle, so {out} was not written.")


COMMANDS = (discover, suggest, settle, predict)


def given_arguments(options: Mapping[str, Any]) -> dict[str, Any]:
    """The options that were given, as the Python calls take them."""
    from labelcurve.labelling.aspects import listed_names

    given = {name: value for name, value in options.items() if value not in (None, (), [])}
    if "aspects" in given:
        given["aspects"] = [name for listed in given["aspects"] for name in listed_names(listed)]
    for name in given.keys() & {"rename", "describe"}:
        if not all("=" in pair for pair in given[name]):
            raise InputError(f'--{name} takes two parts, as in "price=cost and value".')
        given[name] = dict(pair.split("=", 1) for pair in given[name])
    return given
