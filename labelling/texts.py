"""Texts that a program hands over, as a table with a row for each."""

from collections.abc import Mapping
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from labelcurve.engine.data.assembly import as_table
from labelcurve.engine.data.formats.in_memory import Source
from labelcurve.engine.data.settings_file import validate
from labelcurve.engine.data.sources import read_source
from labelcurve.engine.data.spec import DatasetSpec


def read_rows(source: Source, reading: Mapping[str, Any]) -> tuple[pa.Table, pa.Array]:
    """A `Dataset`'s table without labels, and its texts as they were given, before any tidying."""
    spec = validate(DatasetSpec, {"name": "texts", **reading}, "The options")
    records, frame = read_source(source, spec, "ignored")
    given = frame.cells(str(records.details["text_column"])) if frame else records.texts
    as_given = given if all(isinstance(cell, str) for cell in given) else records.texts
    return as_table(records, [None] * len(records)), pa.array(as_given, pa.large_string())


def beside_texts(texts: pa.Array, columns: Mapping[str, Any]) -> pa.Table:
    """A row without a text gets no answer."""
    has_text = pc.not_equal(pc.utf8_trim_whitespace(texts), "")
    answers = {name: pc.if_else(has_text, column, None) for name, column in columns.items()}
    return pa.table({"text": texts, **answers})
