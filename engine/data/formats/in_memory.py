"""Tables that a program already holds: lists, pandas and Polars frames, Arrow and `datasets`."""

import os
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

import pyarrow as pa

from labelcurve.engine.data.formats.hub import split_frame
from labelcurve.engine.data.frame import Frame, check_size, column_names, frame_from_arrow
from labelcurve.engine.data.held_table import has_splits
from labelcurve.engine.errors import InputError

type Source = str | os.PathLike[str] | Iterable[Any] | pa.Table
"""A path, or a table in memory."""


def read_in_memory(table: Any, origin: str = "the table") -> Frame:
    """A plain list holds texts, or a mapping for each row. A mapping holds columns."""
    if has_splits(table):
        raise InputError(f"{origin} has several splits. Give one of them: {', '.join(table)}.")
    if type(table).__name__ == "LazyFrame":
        table = table.collect()
    if hasattr(table, "with_format") and hasattr(table, "num_rows"):
        return split_frame(origin, table)
    if isinstance(table, pa.Table | pa.RecordBatch):
        return frame_from_arrow(origin, pa.table(table), {"format": "table"})
    if isinstance(table, Mapping) or hasattr(table, "columns"):
        # Column by column, since Arrow refuses one that mixes types, and pandas allows it.
        columns = table if hasattr(table, "items") else table.to_dict()
        return _of_columns(origin, [(name, values_of(column)) for name, column in columns.items()])
    rows = values_of(table)
    if rows and all(isinstance(row, Mapping) for row in rows):
        names = dict.fromkeys(name for row in rows for name in row)
        return _of_columns(origin, [(n, values_of([row.get(n) for row in rows])) for n in names])
    for number, row in enumerate(rows):
        if not isinstance(row, str | None):
            raise InputError(
                f"{origin}: item {number} is {row!r:.80}, not a string. A list should hold only "
                "texts, or only a mapping for each row, such as {'text': ..., 'label': ...}."
            )
    return replace(_of_columns(origin, [("text", rows)]), details={"format": "list"})


def values_of(column: Any) -> list[Any]:
    """A list, array, series or column as plain Python values, with None for a missing one."""
    is_whole = isinstance(column, str | bytes | Mapping) or hasattr(column, "columns")
    if is_whole or not isinstance(column, Iterable):
        raise InputError(f"Expected a list or a column, not {type(column).__name__}.")
    return list(map(_plain, column.to_pylist() if hasattr(column, "to_pylist") else column))


def _plain(value: Any) -> Any:
    if isinstance(value, str):  # as in a JSON file, half an emoji becomes U+FFFD
        return value.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    if hasattr(value, "to_list"):
        value = value.to_list()
    elif hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, set | frozenset):
        value = sorted(value, key=str)
    if isinstance(value, list | tuple):
        return list(map(_plain, value))
    is_nan = isinstance(value, float) and value != value
    return None if is_nan or type(value).__name__ in ("NAType", "NaTType") else value


def _of_columns(origin: str, columns: list[tuple[object, list[Any]]]) -> Frame:
    lengths = {len(values) for _, values in columns}
    if len(lengths) > 1:
        raise InputError(f"{origin}: its columns differ in length.")
    rows = max(lengths, default=0)
    check_size(origin, rows, len(columns))
    names, repeated = column_names([str(name) for name, _ in columns])
    return Frame(
        origin=origin,
        columns={name: values for name, (_, values) in zip(names, columns, strict=True)},
        numbers=range(1, rows + 1),
        details={"format": "table"},
        repeated=repeated,
    )
