"""Arguments and options that several commands take."""

import inspect
from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import Annotated, Any, get_args, get_type_hints

import typer

from labelcurve.engine.data.reading_options import OneOrMore, ReadingOptions

File = Annotated[
    Path, typer.Argument(help="CSV, XLSX, JSON, JSONL, Parquet, plain text, .gz, .zip or a folder.")
]
Address = Annotated[
    str | None, typer.Option(help="Join this Ray cluster; by default Ray stays local.")
]
Workers = Annotated[
    int | None, typer.Option(min=1, help="Workers at a time; by default all that fit.")
]
Encoder = Annotated[str | None, typer.Option(help="A Hugging Face model id or folder.")]
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON.")]


def reads_a_file(command: Callable[..., None]) -> Callable[..., None]:
    """Give a command the `ReadingOptions`. Those that are used arrive in its `**reading`."""
    options = [
        _option(name, *get_args(hint))
        for name, hint in get_type_hints(ReadingOptions, include_extras=True).items()
    ]

    @wraps(command)
    def with_options(**arguments: Any) -> None:
        for option in options:
            value = arguments.pop(option.name)
            if value not in (None, []):
                is_one = isinstance(value, list) and len(value) == 1
                arguments[option.name] = value[0] if is_one else value
        command(**arguments)

    *own, _ = inspect.signature(command).parameters.values()
    with_options.__signature__ = inspect.Signature([*own, *options])  # type: ignore[attr-defined]
    with_options.__annotations__ = {one.name: one.annotation for one in (*own, *options)}
    return with_options


def _option(name: str, kind: Any, text: str) -> inspect.Parameter:
    typed = list[str] if kind == OneOrMore else kind
    annotation = Annotated[typed | None, typer.Option(help=text)]  # type: ignore[valid-type]
    return inspect.Parameter(
        name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=annotation
    )
