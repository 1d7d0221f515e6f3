"""Finding a teacher's and annotators' answers in a table, before it is known what they mean."""

import json
import math
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

from labelcurve.engine.data.column_choice import find_column
from labelcurve.engine.data.frame import Frame, as_cell, header_key
from labelcurve.engine.data.label_cells import label_cells, plain
from labelcurve.engine.data.long_forms import VotesFile
from labelcurve.engine.data.missing_labels import without_missing
from labelcurve.engine.data.records import LabelCell, OtherAnswers, fold
from labelcurve.engine.data.spec import DatasetSpec
from labelcurve.engine.errors import InputError


def without_answers(frame: Frame, spec: DatasetSpec) -> Frame:
    """For guessing the text and the gold labels, which none of these columns holds."""
    names = filter(None, [spec.weak_labels, spec.weak_confidence, *_voters(spec)])
    taken = {column for name in names for column in _family(frame, name)}
    return replace(frame, columns={k: v for k, v in frame.columns.items() if k not in taken})


def other_answers(frame: Frame, spec: DatasetSpec, *, required: bool) -> list[OtherAnswers] | None:
    """For each row. Only the training rows are `required` to have the columns."""
    if not (spec.weak_labels or spec.annotators):
        return None

    def has(name: str) -> bool:
        return required or bool(_family(frame, name))

    count = len(frame.numbers)
    weak: Sequence[LabelCell] = [None] * count
    confidence, ids = [1.0] * count, [""] * count
    if spec.weak_labels and has(spec.weak_labels):
        weak = answers_in(frame, find_column(frame, spec.weak_labels), spec)
        if spec.weak_confidence and has(spec.weak_confidence):
            confidence = _confidences(frame, find_column(frame, spec.weak_confidence))
    if isinstance(file := spec.annotators, VotesFile) and file.id and has(file.id):
        ids = ids_in(frame, file.id)
    votes: list[list[LabelCell]] = [[] for _ in range(count)]
    for name in filter(has, _voters(spec)):
        for column in _family(frame, name) or [find_column(frame, name)]:
            for own, cell in zip(votes, answers_in(frame, column, spec), strict=True):
                own += _by_worker(cell)
    return list(map(OtherAnswers, weak, confidence, votes, ids, strict=True))


def answers_in(frame: Frame, column: str, spec: DatasetSpec) -> list[LabelCell]:
    return without_missing(label_cells(frame, column, spec), spec)


def ids_in(frame: Frame, name: str) -> list[str]:
    return [str(plain(cell) or "").strip() for cell in frame.cells(find_column(frame, name))]


def _voters(spec: DatasetSpec) -> Sequence[str]:
    if isinstance(spec.annotators, str):
        return [spec.annotators]
    return spec.annotators if isinstance(spec.annotators, tuple) else ()


def _family(frame: Frame, name: str) -> list[str]:
    """The column, or those into which the JSON reader has spread its mapping."""
    own = [column for column in frame.columns if header_key(column) == header_key(name)]
    return own or [column for column in frame.columns if fold(column).startswith(f"{fold(name)}.")]


def _by_worker(cell: LabelCell) -> list[LabelCell]:
    """One vote, or those of a mapping from workers to their answers."""
    cells = [cell]
    if isinstance(cell, str) and cell.lstrip().startswith("{"):
        with suppress(ValueError, RecursionError):
            cells = [plain(as_cell(answer)) for answer in json.loads(cell).values()]
    return [own for own in cells if own is not None]


def _confidences(frame: Frame, column: str) -> list[float]:
    found = []
    for number, cell in zip(frame.numbers, frame.cells(column), strict=True):
        try:
            found.append(float(str(cell).strip().replace(",", ".") or 1))
        except ValueError:
            found.append(math.nan)
        if not 0 <= found[-1] <= 1:
            raise InputError(
                f"{frame.origin}, row {number}: the column {column!r} holds {cell[:60]!r}. "
                "A confidence is a number from 0 to 1, or blank."
            )
    return found
