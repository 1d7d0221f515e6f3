"""Tables that a program already holds: lists, pandas and Polars frames, Arrow and `datasets`."""

import os
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any, TypeAlias

import pyarrow as pa

from labelcurve.engine.data.formats.hub import split_frame
from labelcurve.engine.data.frame import Frame, check_size, column_names, frame_from_arrow
from labelcurve.engine.errors import InputError

Source: TypeAlias = str | os.PathLike[str] | Iterable[Any] | pa.Table
"""A path, or a table in memory."""

ORIGIN = "the table"


def read_in_memory(table: Any) -> Frame:
    """A plain list holds texts, or a mapping for each row. A mapping holds columns."""
    if hasattr(table, "features") and hasattr(table, "with_format"):
        return split_frame(ORIGIN, table)
    if isinstance(table, pa.Table | pa.RecordBatch):
        return frame_from_arrow(ORIGIN, pa.table(table), {"format": "table"})
    if hasattr(table, "columns"):
        # Column by column, since Arrow refuses one that mixes types, and pandas allows it.
        pairs = table.items() if hasattr(table, "items") else table.to_dict().items()
        return _of_columns([(name, values_of(column)) for name, column in pairs])
    if isinstance(table, Mapping):
        return _of_columns([(name, values_of(column)) for name, column in table.items()])
    rows = values_of(table)
    if not any(isinstance(row, Mapping) for row in rows):
        for number, row in enumerate(rows):
            if not isinstance(row, str | None):
                raise InputError(f"Text {number} is {row!r}, not a string.")
        return replace(_of_columns([("text", rows)]), details={"format": "list"})
    if not all(isinstance(row, Mapping) for row in rows):
        raise InputError("A list should hold only texts, or only a mapping for each row.")
    names = dict.fromkeys(name for row in rows for name in row)
    return _of_columns([(name, values_of([row.get(name) for row in rows])) for name in names])


def values_of(column: Any) -> list[Any]:
    """A list, array, series or column as plain Python values, with None for a missing one."""
    if isinstance(column, str | bytes | Mapping) or not isinstance(column, Iterable):
        raise InputError(f"Expected a list, a column or a table, not {type(column).__name__}.")
    values: Any = column
    if hasattr(values, "isna"):  # pandas has several values for "missing"
        values = values.astype(object).where(values.notna(), None)
    return list(map(_plain, values.to_pylist() if hasattr(values, "to_pylist") else values))


def _plain(value: Any) -> Any:
    if isinstance(value, tuple | set | frozenset):
        return list(value)
    if hasattr(value, "to_list"):
        return value.to_list()
    value = value.tolist() if hasattr(value, "tolist") else value
    return None if isinstance(value, float) and value != value else value


def _of_columns(columns: list[tuple[object, list[Any]]]) -> Frame:
    lengths = {len(values) for _, values in columns}
    if len(lengths) > 1:
        raise InputError(f"{ORIGIN}: its columns differ in length.")
    rows = max(lengths, default=0)
    check_size(ORIGIN, rows, len(columns))
    names, repeated = column_names([str(name) for name, _ in columns])
    return Frame(
        origin=ORIGIN,
        columns={name: values for name, (_, values) in zip(names, columns, strict=True)},
        numbers=range(1, rows + 1),
        details={"format": "table"},
        repeated=repeated,
    )
