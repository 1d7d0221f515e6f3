"""Parquet, with the class names that Hugging Face's `datasets` stores in it."""

import json
from dataclasses import replace

import pyarrow as pa

from labelcurve.engine.data.decoding import parsing
from labelcurve.engine.data.formats.files import File
from labelcurve.engine.data.formats.hub import class_names
from labelcurve.engine.data.frame import Frame, check_size, frame_from_arrow
from labelcurve.engine.data.limits import MAX_FILE_BYTES, check_limit

PARQUET = b"PAR1"
METADATA_ERRORS = (AttributeError, LookupError, RecursionError, TypeError, ValueError)


def read_parquet(file: File) -> Frame:
    from pyarrow.parquet import ParquetFile

    with parsing(file.origin, "Parquet", pa.ArrowException, ValueError):
        parquet = ParquetFile(pa.BufferReader(file.data))
        about = parquet.metadata
        check_size(file.origin, about.num_rows, about.num_columns)
        size = sum(about.row_group(i).total_byte_size for i in range(about.num_row_groups))
        check_limit(file.origin, size, MAX_FILE_BYTES, "bytes, unpacked")
        table = parquet.read().flatten()
        table.validate(full=True)
    with parsing(file.origin, "a Hugging Face table", *METADATA_ERRORS):
        stored = json.loads((about.metadata or {}).get(b"huggingface", "{}"))
        classes = class_names(stored.get("info", {}).get("features") or {})
    return replace(frame_from_arrow(file.origin, table, {"format": "parquet"}), classes=classes)
