"""The command that has a language model label an export."""

import sys
from pathlib import Path
from typing import Annotated, Any

import typer

from labelcurve import terminal
from labelcurve.arguments import File
from labelcurve.display import showing_progress
from labelcurve.engine.errors import InputError
from labelcurve.labelling_commands import given_arguments, option, works_on_a_project


@works_on_a_project
def annotate(
    context: typer.Context,
    file: File,
    endpoint: Annotated[
        str, option("An OpenAI-compatible server, as in http://localhost:8000/v1.")
    ],
    model: Annotated[str, option("The model's name on that server.")],
    out: Annotated[Path | None, option("A file for the export with the model's answers.")] = None,
    k: Annotated[
        int | None, option("Only so many texts, which teach most.", "-k", "--rows")
    ] = None,
    test: Annotated[Path | None, option("Ask about this test file's rows instead.")] = None,
    examples: Annotated[int | None, option("Labelled rows in the prompt; 8 by default.")] = None,
    new_examples: Annotated[bool, option("Choose the examples anew.", "--new-examples")] = False,
    input_price: Annotated[float | None, option("The price of a million tokens read.")] = None,
    output_price: Annotated[float | None, option("The price of a million tokens written.")] = None,
    max_cost: Annotated[float | None, option("The most that this command may spend.")] = None,
    max_tokens: Annotated[
        int | None, option("The longest reply, for a model that reasons.")
    ] = None,
    concurrency: Annotated[int, typer.Option(help="Requests in flight at once.")] = 8,
    timeout: Annotated[float, typer.Option(help="Seconds to wait for a reply.")] = 120,
    key_variable: Annotated[
        str | None, option("Holds the key; LABELCURVE_API_KEY if unset.")
    ] = None,
    dry_run: Annotated[bool, option("Only show the tokens and the cost.", "--dry-run")] = False,
    yes: Annotated[bool, option("Send the texts without asking.", "--yes")] = False,
    **options: Any,
) -> None:
    """Have a language model label the rows, as a teacher that people's labels overrule."""
    from labelcurve.labelling.llm import annotation

    arguments = given_arguments(context.params | options)
    del arguments["yes"]
    if test and not (out or dry_run):
        raise InputError("--test needs --out, since a test file's answers are not logged.")
    with showing_progress() as progress:

        def confirm(_: object) -> bool:
            if not (sys.stdin and sys.stdin.isatty()):
                raise InputError("Nothing was sent. Without a terminal, agree with --yes.")
            if progress.live:
                progress.live.stop()
            typer.confirm("Send them?", abort=True, err=True)
            if progress.live:
                progress.live.start()
            return True

        found = annotation.annotate(
            progress=progress, confirm=None if yes else confirm, **arguments
        )
    if dry_run:
        return
    causes = ", ".join(f"{count:,} {cause}" for cause, count in found.unanswered.items())
    terminal.say(
        f"Answered: {found.answered:,}. No answer: {causes or 0}. Not asked yet: {found.left:,}.",
        "bold",
    )
    cost = "" if found.cost is None else f" Cost: {found.cost:,.4f}."
    terminal.say(
        f"This call read {found.input_tokens:,} tokens, and wrote {found.output_tokens:,}.{cost}"
    )
    if "cut off" in found.unanswered:
        terminal.say("With a higher --max-tokens, the rows that were cut off are asked again.")
    if found.answered and not test:
        terminal.say("From now on, suggest and predict learn from these answers.")
