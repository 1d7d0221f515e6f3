"""Tables as CSV files."""

import csv
import io

import pyarrow as pa

from labelcurve.engine.data.formulas import guarded


def to_csv(table: pa.Table) -> str:
    """A leading apostrophe keeps a spreadsheet from running a name as a formula."""
    text = io.StringIO()
    csv.writer(text).writerows(
        [guarded(cell) if isinstance(cell, str) else cell for cell in row]
        for row in [table.column_names, *map(dict.values, table.to_pylist())]
    )
    return text.getvalue()
