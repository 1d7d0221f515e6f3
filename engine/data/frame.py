"""A source's cells under their column names."""

import json
import math
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import pyarrow as pa

from labelcurve.engine.data.limits import MAX_CELLS, MAX_COLUMNS, MAX_ROWS, check_limit
from labelcurve.engine.data.records import fold

Cell = str | tuple[str, ...]  # blank is ""

SAMPLE_ROWS = 1_000  # enough to tell what a column holds
TEXT_NAMES = frozenset({
    "body", "comment", "comments", "content", "feedback", "message", "review", "review body",
    "review text", "reviews", "sentence", "text",
})  # fmt: skip
LABEL_NAMES = frozenset({
    "aspect", "aspects", "categories", "category", "class", "classes", "intent", "label",
    "labels", "tag", "tags", "topic", "topics",
})  # fmt: skip
SENTIMENT_NAMES = frozenset({"polarity", "sentiment"})


@dataclass(frozen=True, kw_only=True)
class Frame:
    origin: str
    columns: Mapping[str, list[Any] | pa.ChunkedArray]  # values keep the type that the file gave
    numbers: Sequence[int]
    details: Mapping[str, object] = field(default_factory=dict)
    repeated: Collection[str] = ()  # names that the header has more than once
    sure_of_header: bool = True
    annotated: Sequence[str] = ()  # the columns in which the format keeps people's answers
    classes: Mapping[str, Sequence[str]] = field(default_factory=dict)  # for columns of indices
    guesses: Sequence[str] = ()

    def cells(self, name: str, limit: int | None = None) -> list[Cell]:
        column = self.columns[name][:limit]
        values = column if isinstance(column, list) else column.to_pylist()
        return [value if isinstance(value, str) else as_cell(value) for value in values]


def as_cell(value: object) -> Cell:
    if isinstance(value, list):
        return tuple(as_text(item) for item in value)
    return as_text(value)


def as_text(value: object) -> str:
    """A typed value as it would be shown: a spreadsheet stores the label 3 as 3.0."""
    if value is None or (isinstance(value, float) and math.isnan(value)):
        return ""
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    if isinstance(value, dict | list):
        return json.dumps(value, ensure_ascii=False, default=str)
    return value.decode(errors="replace") if isinstance(value, bytes) else str(value)


def header_key(name: str) -> str:
    return fold(name.replace("_", " "))


def check_size(origin: object, rows: int, columns: int) -> None:
    check_limit(origin, rows, MAX_ROWS, "rows")
    check_limit(origin, columns, MAX_COLUMNS, "columns")
    check_limit(origin, rows * columns, MAX_CELLS, "cells")


def frame_from_arrow(origin: str, table: pa.Table, details: Mapping[str, object]) -> Frame:
    check_size(origin, table.num_rows, table.num_columns)
    names, repeated = column_names(table.column_names)
    return Frame(
        origin=origin,
        columns=dict(zip(names, table.columns, strict=True)),
        numbers=range(1, len(table) + 1),
        details=details,
        repeated=repeated,
    )


def column_names(header: Sequence[str]) -> tuple[list[str], set[str]]:
    """A distinct name for each column, and those that had to be numbered to make it so."""
    names: list[str] = []
    first: dict[str, str] = {}
    repeated = set()
    for number, cell in enumerate(header, 1):
        name = " ".join(cell.split()) or f"column {number}"
        while fold(name) in first:
            repeated.add(first[fold(name)])
            name = f"{name} (column {number})"
        first[fold(name)] = name
        names.append(name)
    return names, repeated
