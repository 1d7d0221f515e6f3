"""From a table's columns to records of text, labels and review id."""

from collections.abc import Iterator, Sequence
from typing import Literal

from labelcurve.engine.data.answer_cells import other_answers, without_answers
from labelcurve.engine.data.column_choice import find_column, label_columns, named, text_column
from labelcurve.engine.data.frame import LABEL_NAMES, TEXT_NAMES, Frame, header_key
from labelcurve.engine.data.label_cells import flagged_classes, label_cells, opinion_cells, plain
from labelcurve.engine.data.missing_labels import without_missing
from labelcurve.engine.data.records import LabelCell, Records, fold
from labelcurve.engine.data.spec import DatasetSpec
from labelcurve.engine.errors import InputError

LabelUse = Literal["training", "required", "optional", "ignored"]


def table_records(frame: Frame, spec: DatasetSpec, use: LabelUse) -> Records:
    if not frame.numbers or not frame.columns:
        raise InputError(f"{frame.origin}: it has no rows of data.")
    rest = without_answers(frame, spec)
    text = text_column(frame if spec.text or not rest.columns else rest, spec)
    labels, others = None, None
    if use != "ignored":
        required = use != "optional" and not spec.annotators
        labels = label_columns(frame if spec.labels else rest, spec, required=required)
        others = other_answers(frame, spec, required=use == "training")
    group = None
    if spec.group and (use != "ignored" or named(frame, {header_key(spec.group)})):
        group = find_column(frame, spec.group)
    if text == labels:
        raise InputError(f"{frame.origin}: {text!r} cannot hold both the text and the labels.")
    records = Records(origin=frame.origin)
    cells: Sequence[LabelCell] = [None] * len(frame.numbers)
    if isinstance(labels, list) and spec.task == "opinions":
        cells, records.multilabel = opinion_cells(frame, labels, spec), True
    elif isinstance(labels, list):
        cells = flagged_classes(frame, labels)
        records.classes, records.multilabel = sorted(labels, key=fold), True
    elif labels:
        cells = without_missing(label_cells(frame, labels, spec), spec)
        records.classes = frame.classes.get(labels, ())
    groups = [fold(str(plain(c) or "")) for c in frame.cells(group)] if group else [""] * len(cells)
    for row, (number, texts, cell, review) in enumerate(
        zip(frame.numbers, frame.cells(text), cells, groups, strict=True)
    ):
        # A list of texts, such as a product's reviews, gives one record for each.
        for item in texts if isinstance(texts, tuple) else (texts,):
            records.add(number, item, cell, review or None)
            if others:
                records.others.append(others[row]._replace(votes=[*others[row].votes]))
    records.label_columns = [labels] if isinstance(labels, str) else labels or []
    records.details = {**frame.details, "columns": list(frame.columns), "text_column": text}
    records.guesses = [*frame.guesses, *_guesses(frame, spec, records, text, labels)]
    return records


def _guesses(
    frame: Frame, spec: DatasetSpec, records: Records, text: str, labels: str | list[str] | None
) -> Iterator[str]:
    encoding = str(frame.details.get("encoding", "utf"))
    if not spec.encoding and not encoding.startswith("utf"):
        rows = (n for n, t in zip(records.numbers, records.texts, strict=True) if not t.isascii())
        if row := next(rows, None):
            yield f"read as {encoding}. If row {row} comes out wrong, name the encoding."
    if not spec.text and header_key(text) not in TEXT_NAMES:
        # A longer name may be someone's text, if the file has no header after all.
        shown = repr(text) if text.isidentifier() else list(frame.columns).index(text) + 1
        yield f"the text was taken from column {shown}."
    if labels and not spec.labels and header_key(str(labels)) not in LABEL_NAMES:
        yield f"the labels were taken from {labels!r}."
