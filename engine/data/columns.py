"""A file's texts alone, for embedding."""

from pathlib import Path
from typing import Any

import pyarrow as pa

from labelcurve.engine.data.dataset import SCHEMA
from labelcurve.engine.data.settings_file import validate
from labelcurve.engine.data.sources import read_records
from labelcurve.engine.data.spec import DatasetSpec


def read_texts(path: Path, **reading: Any) -> pa.Table:
    """The columns `row` and `text`, with one row for each record, even if its text is empty."""
    spec = validate(DatasetSpec, {"name": path, **reading}, "The options")
    texts = read_records(Path(path), spec, "ignored").texts
    schema = pa.schema([SCHEMA.field("row"), SCHEMA.field("text")])
    return pa.table([range(len(texts)), texts], schema=schema)
