"""How a file or table is understood, for `labelcurve inspect`."""

from collections import Counter
from os import PathLike
from typing import Any

from labelcurve.engine.data.formats.in_memory import Source
from labelcurve.engine.data.labels import interpret_labels
from labelcurve.engine.data.repeats import find_repeats
from labelcurve.engine.data.settings_file import validate
from labelcurve.engine.data.sources import read_records
from labelcurve.engine.data.spec import DatasetSpec

MAX_CONFLICTS_SHOWN = 10
NO_LABELS = "No labels were found. If there are some, name their column with --labels."


def inspect_file(source: Source, **reading: Any) -> dict[str, Any]:
    """Facts that JSON can hold. `rows` is the sum of `labelled`, `unlabelled` and `empty`."""
    file = str(source) if isinstance(source, str | PathLike) else None
    spec = validate(DatasetSpec, {"name": file or "table", **reading}, "The options")
    records = read_records(source, spec, "optional")
    labelling = interpret_labels([records], spec)
    found = [labelling.indices[cell] for cell in records.labels]
    with_text = [row for row, content in zip(found, records.texts, strict=True) if content]
    labelled = [row for row in with_text if row is not None]
    counts = Counter(index for row in labelled for index in row)
    repeats = find_repeats(records.texts, found)
    return {
        "file": file,
        **dict.fromkeys(["format", "encoding", "delimiter", "sheet", "header_row", "text_column"]),
        "columns": [],
        "label_columns": list(records.label_columns),
        **records.details,
        "rows": len(records),
        "labelled": len(labelled),
        "unlabelled": len(with_text) - len(labelled),
        "empty": len(records) - len(with_text),
        "multilabel": labelling.multilabel,
        "classes": {name: counts[index] for index, name in enumerate(labelling.classes)},
        "no_aspect": labelled.count(()),
        "duplicates": repeats.duplicates,
        "conflicts": len(repeats.conflicts),
        "conflict_rows": [
            [records.numbers[row] for row in rows]
            for rows in repeats.conflicts[:MAX_CONFLICTS_SHOWN]
        ],
        "notes": [
            *records.guesses,
            *labelling.notes,
            *([] if labelled or spec.labels else [NO_LABELS]),
        ],
    }
