"""Writing tables as CSV, XLSX, JSON or Parquet, with text that stays text."""

import csv
import json
import math
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from io import BytesIO
from pathlib import Path
from typing import Any

import pyarrow as pa

from labelcurve.engine.data.formulas import guarded
from labelcurve.engine.data.frame import as_text
from labelcurve.engine.errors import InputError

PLAIN_NUMBER = re.compile(r"0|-?[1-9]\d{0,10}(\.\d{0,3}[1-9])?")  # Excel shows these as typed
SIGNED_NUMBER = re.compile(r"[+-][\d.,]+([eE][+-]?\d+)?")
EXCEL_CELL_CHARACTERS, EXCEL_ROWS = 32_767, 1_048_575
ENDINGS = (".csv", ".tsv", ".xlsx", ".parquet", ".json", ".jsonl")


def as_arrow(column: list[Any] | pa.ChunkedArray) -> pa.Array | pa.ChunkedArray:
    """A column of the export. Values that no Arrow type holds unchanged are kept as JSON."""
    if not isinstance(column, list):
        return column
    kinds = set(map(type, column)) - {type(None)}
    if kinds <= {str}:
        return pa.array(column, pa.large_string())
    if kinds == {list}:
        kinds = {type(item) for value in column for item in value or ()}
    if (len(kinds) <= 1 and kinds.isdisjoint([dict, list])) or kinds == {int, float}:
        with suppress(pa.ArrowException, OverflowError):
            return pa.array(column)
    return pa.array([None if value is None else _as_json(value) for value in column], pa.json_())


def write_table(table: pa.Table, path: Path, ending: str, delimiter: str) -> None:
    if ending == ".parquet":
        import pyarrow.parquet as pq

        pq.write_table(table, path)
    elif ending == ".xlsx":
        _write_workbook(table, path)
    elif ending in (".json", ".jsonl"):
        names = table.column_names
        records = (dict(zip(names, row, strict=True)) for row in _rows(table))
        lines = list(map(_as_json, records))
        content = "\n".join(lines) if ending == ".jsonl" else "[\n" + ",\n".join(lines) + "\n]"
        path.write_text(content + "\n", encoding="utf-8")
    else:
        # Without the byte-order mark, Excel reads UTF-8 as Windows-1252.
        with path.open("w", encoding="utf-8-sig", newline="") as file:
            writer = csv.writer(file, delimiter="\t" if ending == ".tsv" else delimiter)
            writer.writerow(map(_csv_cell, table.column_names))
            for batch in table.to_batches(100_000):
                writer.writerows(zip(*map(_csv_cells, batch.columns), strict=True))


def write_text(sheet: Any, row: int, column: int, text: str, style: Any = None) -> None:
    """Into an XlsxWriter worksheet, which takes a string in <r> tags for its own markup."""
    if text.startswith("<r>") and text.endswith("</r>"):
        sheet.write_rich_string(row, column, text[0], text[1], text[2:], *[style] * bool(style))
    else:
        sheet.write_string(row, column, text, style)


@contextmanager
def workbook(path: Path) -> Iterator[Any]:
    """Put together in memory, since XlsxWriter hides a full disk behind errors of its own."""
    import xlsxwriter

    with xlsxwriter.Workbook(content := BytesIO(), {"in_memory": True}) as book:
        yield book
    path.write_bytes(content.getbuffer())


def _write_workbook(table: pa.Table, path: Path) -> None:
    if len(table) > EXCEL_ROWS:
        raise InputError(f"A worksheet holds {EXCEL_ROWS:,} rows. Write .csv or .parquet instead.")
    with workbook(path) as book:
        sheet, bold = book.add_worksheet(), book.add_format({"bold": True})
        sheet.freeze_panes(1, 0)
        for column, name in enumerate(table.column_names):
            write_text(sheet, 0, column, name, bold)
        for number, row in enumerate(_rows(table), 1):
            for column, text in enumerate(map(_flat, row)):
                if len(text) > EXCEL_CELL_CHARACTERS:
                    raise InputError(
                        f"Row {number + 1} has a text over the {EXCEL_CELL_CHARACTERS:,} "
                        "characters that Excel holds. Write .csv or .parquet instead."
                    )
                is_float = isinstance(_finite(row[column]), float)
                if is_float or PLAIN_NUMBER.fullmatch(text):
                    sheet.write_number(number, column, float(text))
                elif text:
                    write_text(sheet, number, column, text)


def _rows(table: pa.Table) -> Iterator[tuple[object, ...]]:
    for batch in table.to_batches(10_000):
        yield from zip(*map(_values, batch.columns), strict=True)


def _values(column: pa.Array) -> list[Any]:
    values: list[Any] = column.to_pylist()
    return (
        [value and json.loads(value) for value in values] if column.type == pa.json_() else values
    )


def _as_json(value: object) -> str:
    return json.dumps(_finite(value), ensure_ascii=False, default=str)


def _finite(value: object) -> object:
    """JSON has no NaN and no infinity."""
    if isinstance(value, dict):
        return {key: _finite(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return list(map(_finite, value))
    return None if isinstance(value, float) and not math.isfinite(value) else value


def _csv_cells(column: pa.Array) -> Iterable[str]:
    """Most columns repeat a few values, which are each worked out once."""
    if not (pa.types.is_primitive(column.type) or column.type in (pa.string(), pa.large_string())):
        return map(_csv_cell, _values(column))
    encoded = column.dictionary_encode(null_encoding="encode")
    cells = list(map(_csv_cell, encoded.dictionary.to_pylist()))
    return map(cells.__getitem__, encoded.indices.to_numpy().tolist())


def _csv_cell(value: object) -> str:
    text = _flat(value)
    return text if SIGNED_NUMBER.fullmatch(text) else guarded(text)


def _flat(value: object) -> str:
    if isinstance(value, str):
        return value
    return "; ".join(map(as_text, value)) if isinstance(value, list) else as_text(value)
