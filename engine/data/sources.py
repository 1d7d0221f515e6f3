"""Choosing the reader for each source."""

import os
from collections.abc import Callable
from pathlib import Path

from labelcurve.engine.data.formats.files import File, open_file
from labelcurve.engine.data.formats.folder import read_folder
from labelcurve.engine.data.formats.hub import choose_splits, read_splits
from labelcurve.engine.data.formats.in_memory import Source, read_in_memory
from labelcurve.engine.data.formats.label_first import read_label_first
from labelcurve.engine.data.formats.oats import read_oats
from labelcurve.engine.data.formats.oposum import read_oposum, read_oposum_text
from labelcurve.engine.data.formats.parallel_lines import read_parallel_lines
from labelcurve.engine.data.formats.semeval import read_semeval
from labelcurve.engine.data.formats.tables import frame_from_file
from labelcurve.engine.data.frame import Frame
from labelcurve.engine.data.held_table import HeldTable, has_splits
from labelcurve.engine.data.missing_labels import without_missing
from labelcurve.engine.data.reading import Format
from labelcurve.engine.data.records import Records
from labelcurve.engine.data.spec import DatasetSpec, Part, resolve_path
from labelcurve.engine.data.table_records import LabelUse, table_records

READERS: dict[Format, Callable[[File, DatasetSpec], Records]] = {
    "label-first": read_label_first,
    "oats": read_oats,
    "oposum": read_oposum,
    "oposum-text": read_oposum_text,
    "semeval": read_semeval,
    "seq-in": read_parallel_lines,
}
FORMAT_BY_ENDING: dict[str, Format] = {
    ".asp": "oposum",
    ".trn": "oposum-text",
    ".xml": "semeval",
    ".xml.gold": "semeval",
    "seq.in": "seq-in",
}


def read_parts(spec: DatasetSpec, base: Path) -> dict[Part, Records]:
    """The records of each file, table or split that `spec` names, the training ones first."""
    parts = {
        part: table_records(frame, spec, _label_use(part))
        for part, frame in _splits(spec, base).items()
    }
    # `format` describes the labelled files. Extra text usually comes from somewhere else.
    extra = spec.model_copy(update={"format": None})
    for part, source in {} if spec.hub else spec.sources.items():
        how, use = extra if part == "unlabelled" else spec, _label_use(part)
        if isinstance(source, str):
            parts[part] = read_records(resolve_path(base, source), how, use)
        elif part != "train" or part not in parts:
            parts[part] = table_records(read_in_memory(source.table, f"the {part} table"), how, use)
    # Many data sets publish a test split with its labels withheld.
    return {
        part: records
        for part, records in parts.items()
        if part in ("train", *spec.sources) or any(c is not None for c in records.labels)
    }


def _splits(spec: DatasetSpec, base: Path) -> dict[Part, Frame]:
    if isinstance(spec.train, HeldTable) and has_splits(splits := spec.train.table):
        names = choose_splits("the DatasetDict", splits, {})
        return {part: read_in_memory(splits[n], f"the {n} split") for part, n in names.items()}
    return read_splits(spec, base) if spec.hub else {}


def read_records(source: Source, spec: DatasetSpec, use: LabelUse) -> Records:
    return read_source(source, spec, use)[0]


def read_source(source: Source, spec: DatasetSpec, use: LabelUse) -> tuple[Records, Frame | None]:
    """The records and, if the source is a table, all its columns."""
    found: Records | Frame
    if not isinstance(source, str | os.PathLike):
        found = read_in_memory(source)
    elif Path(source).is_dir():
        found = read_folder(Path(source), spec.encoding)
    else:
        found = _read_file(Path(source), spec, use)
    return (table_records(found, spec, use), found) if isinstance(found, Frame) else (found, None)


def _read_file(path: Path, spec: DatasetSpec, use: LabelUse) -> Records | Frame:
    file = open_file(path, spec)
    by_ending = (kind for ending, kind in FORMAT_BY_ENDING.items() if file.name.endswith(ending))
    kind = spec.format or next(by_ending, "table")
    if kind in READERS:
        records = READERS[kind](file, spec)
        records.labels, records.details = without_missing(records.labels, spec), {"format": kind}
        return records
    labels = [spec.labels] if isinstance(spec.labels, str) else spec.labels or ()
    wanted = [name for name in (spec.text, *(labels if use != "ignored" else ())) if name]
    return frame_from_file(file, spec, wanted)


def _label_use(part: Part) -> LabelUse:
    if part == "train":
        return "training"
    return "ignored" if part == "unlabelled" else "required"
