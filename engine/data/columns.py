"""A source's texts alone, for embedding."""

from typing import Any

import pyarrow as pa

from labelcurve.engine.data.dataset import SCHEMA
from labelcurve.engine.data.formats.in_memory import Source
from labelcurve.engine.data.settings_file import validate
from labelcurve.engine.data.sources import read_records
from labelcurve.engine.data.spec import DatasetSpec


def read_texts(source: Source, **reading: Any) -> pa.Table:
    """The columns `row` and `text`, with one row for each record, even if its text is empty."""
    spec = validate(DatasetSpec, {"name": "texts", **reading}, "The options")
    texts = read_records(source, spec, "ignored").texts
    schema = pa.schema([SCHEMA.field("row"), SCHEMA.field("text")])
    return pa.table([range(len(texts)), texts], schema=schema)
