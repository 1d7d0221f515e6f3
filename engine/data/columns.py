"""A source's texts alone, for embedding."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from labelcurve.engine.data.dataset import SCHEMA
from labelcurve.engine.data.formats.in_memory import Source
from labelcurve.engine.data.settings_file import validate
from labelcurve.engine.data.sources import read_records
from labelcurve.engine.data.spec import DatasetSpec
from labelcurve.engine.errors import InputError


def read_texts(source: Source, **reading: Any) -> pa.Table:
    """The columns `row` and `text`, with one row for each record, even if its text is empty."""
    spec = validate(DatasetSpec, {"name": "texts", **reading}, "The options")
    texts = read_records(source, spec, "ignored").texts
    schema = pa.schema([SCHEMA.field("row"), SCHEMA.field("text")])
    return pa.table([range(len(texts)), texts], schema=schema)


def numbered(texts: Sequence[str]) -> pa.Table:
    for row, text in enumerate(texts):
        if not isinstance(text, str):
            raise InputError(f"Text {row} is {text!r}, not a string.")
    return pa.table({"row": np.arange(len(texts)), "text": pa.array(texts, pa.large_string())})
