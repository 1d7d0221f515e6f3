"""Writing small files for the data tests, and loading them as a sweep would."""

import csv
import io
import os
from collections.abc import Iterable, Sequence
from pathlib import Path

import pyarrow as pa
import pytest

from labelcurve.benchmarks import catalogue
from labelcurve.engine.data.assembly import build_dataset
from labelcurve.engine.data.dataset import Dataset
from labelcurve.engine.data.formats.tables import read_frame
from labelcurve.engine.data.reading import Reading
from labelcurve.engine.data.spec import DatasetSpec

REAL_DATA = Path(os.environ.get("LABELCURVE_DATA", ""))
needs_real_data = pytest.mark.skipif(
    not os.environ.get("LABELCURVE_DATA"), reason="LABELCURVE_DATA is not set"
)

Rows = Iterable[Sequence[object]]

# Model-written and model-labelled.
REVIEWS = [
    ("The toaster was half the usual price.", "price"),
    ("My order sat in a depot for a week.", "delivery"),
    ("Far too dear, given the thin plastic.", "price"),
    ("The driver rang ahead and came on time.", "delivery"),
    ("I have seen it cheaper in every other shop.", "price"),
    ("It was sent to my old address.", "delivery"),
]


def csv_text(rows: Rows, delimiter: str = ",", newline: str = "\n") -> str:
    out = io.StringIO()
    csv.writer(out, delimiter=delimiter, lineterminator=newline).writerows(rows)
    return out.getvalue()


def write(path: Path, content: str | Rows, encoding: str = "utf-8") -> Path:
    path.write_bytes((content if isinstance(content, str) else csv_text(content)).encode(encoding))
    return path


def load_one(base: Path = Path(), **keys: object) -> Dataset:
    (dataset,) = catalogue.load(DatasetSpec.model_validate(keys), base)
    return dataset


def load_unsplit(path: Path, **keys: object) -> Dataset:
    """With the file as its own test set, so that the pool has every labelled row."""
    spec = DatasetSpec.model_validate({"name": "mine", "train": path, "test": path, **keys})
    return build_dataset(spec, Path(), as_published=True)


def read_table(path: Path, **how: object) -> pa.Table:
    frame = read_frame(path, Reading.model_validate(how))
    return pa.table({name: list(map(str, frame.cells(name))) for name in frame.columns})


def column(table: pa.Table | None, name: str) -> list[object]:
    return [] if table is None else list(table[name].to_pylist())


def label_names(dataset: Dataset) -> list[list[str]]:
    return [[dataset.classes[i] for i in row] for row in dataset.pool["labels"].to_pylist()]
