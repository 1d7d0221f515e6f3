"""Giving a data set the answers that a teacher and annotators gave for its rows."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from labelcurve.engine.data.answer_cells import answers_in, ids_in
from labelcurve.engine.data.column_choice import label_columns, text_column
from labelcurve.engine.data.dataset import Dataset
from labelcurve.engine.data.formats.tables import read_frame
from labelcurve.engine.data.labels import Labelling, label_key, named_classes, split_cell
from labelcurve.engine.data.limits import check_limit
from labelcurve.engine.data.long_forms import VotesFile
from labelcurve.engine.data.records import LabelCell, OtherAnswers, Records, fold, tidy
from labelcurve.engine.data.spec import DatasetSpec, Part, resolve_path
from labelcurve.engine.data.votes import NO_VOTE, Votes
from labelcurve.engine.errors import InputError

MAX_VOTES = 200
LEAST_CONFIDENCE = 1e-3  # so that the answer can still be read off its row

Read = Callable[[LabelCell], tuple[int, ...] | None]


def strength(confidence: float, multilabel: bool) -> float:
    """The probability of a label that the teacher gave.

    With several labels its confidence is that of the whole answer, and a doubtful yes is no no.
    """
    return (1 + confidence) / 2 if multilabel else max(confidence, LEAST_CONFIDENCE)


def gather_votes(parts: Mapping[Part, Records], spec: DatasetSpec, base: Path) -> None:
    """Hand out a long-form file's votes. Where there is no gold label, the majority's stands in."""
    labelled = [records for part, records in parts.items() if part != "unlabelled"]
    if len(parts["train"].others) != len(parts["train"]):
        raise InputError(f"{parts['train'].origin}: `weak_labels` and `annotators` need a table.")
    is_train = False
    if isinstance(file := spec.annotators, VotesFile):
        path = resolve_path(base, file.file)
        is_train = isinstance(spec.train, str) and resolve_path(base, spec.train) == path
        by_key = _read_votes(path, file, spec)
        for records in labelled:
            seen = set()
            for row, (text, own) in enumerate(zip(records.texts, records.others, strict=False)):
                key = own.id if file.id else fold(text)
                own.votes.extend(by_key.get(key, ()))
                if key in seen and is_train and records is parts["train"]:
                    records.further_votes.add(row)
                seen.add(key)
    for records in labelled if spec.annotators else ():
        is_a_vote = is_train and not spec.labels and records is parts["train"]
        if records.others and (is_a_vote or not records.label_columns):
            records.labels = [_majority(own.votes, spec) for own in records.others]
            records.guesses = [
                *(guess for guess in records.guesses if not guess.startswith("the labels")),
                "the gold label is the answer that most annotators gave, and a tie is no label.",
            ]


def with_answers(
    dataset: Dataset, parts: Mapping[Part, Records], labelling: Labelling, spec: DatasetSpec
) -> Dataset:
    def of(part: Part, table: pa.Table) -> list[OtherAnswers]:
        others = parts[part].others if part in parts else []
        return [others[row] for row in table["row"].to_pylist()] if others else []

    read, pool, origin = cache(labelling.read), of("train", dataset.pool), parts["train"].origin
    if spec.weak_labels:
        notes = _check(origin, "weak_labels", (own.weak for own in pool), read, dataset)
        test = _weak(of("test", dataset.test), read, dataset)
        dataset = replace(
            dataset,
            weak=_weak(pool, read, dataset),
            test_weak=None if np.isnan(test).all() else test,
            notes=(*dataset.notes, *notes),
        )
    if spec.annotators:
        notes = _check(origin, "annotators", (v for own in pool for v in own.votes), read, dataset)
        votes = _votes(origin, pool, read, dataset)
        dataset = replace(dataset, votes=votes, notes=(*dataset.notes, *notes))
    return dataset


def without_unvoted(dataset: Dataset) -> Dataset:
    """The annotators cannot be asked about a row that none of them answered."""
    if dataset.votes is None or (keep := dataset.votes.choices[:, 0] != NO_VOTE).all():
        return dataset
    if not keep.any():
        raise InputError(f"{dataset.name}: no row of the pool has an annotator's answer.")
    note = f"Pool rows dropped for having no annotator's answer: {sum(~keep):,}."
    return replace(dataset.with_pool_rows(keep), notes=(*dataset.notes, note))


def _read_votes(path: Path, file: VotesFile, spec: DatasetSpec) -> dict[str, list[LabelCell]]:
    own = spec.model_copy(update={"text": file.text or spec.text, "labels": file.labels})
    frame = read_frame(path, file, [name for name in (file.id, file.text, file.labels) if name])
    if not frame.numbers:
        raise InputError(f"{frame.origin}: it has no rows of data.")
    if not isinstance(column := label_columns(frame, own, required=True), str):
        raise InputError(f"{frame.origin}: name the column of votes in `labels`.")
    if file.id:
        keys = ids_in(frame, file.id)
    else:
        keys = [fold(tidy(str(cell))) for cell in frame.cells(text_column(frame, own))]
    by_key: dict[str, list[LabelCell]] = {}
    for key, cell in zip(keys, answers_in(frame, column, own), strict=True):
        if key and cell is not None:
            by_key.setdefault(key, []).append(cell)
    return by_key


def _majority(votes: Sequence[LabelCell], spec: DatasetSpec) -> LabelCell:
    whole = named_classes(spec)
    meanings = {
        vote: frozenset(map(label_key, labels))
        for vote in votes
        if vote is not None and (labels := split_cell(vote, spec, whole)) is not None
    }
    ranked = Counter(meanings[vote] for vote in votes if vote in meanings).most_common(2)
    if not ranked or (len(ranked) == 2 and ranked[0][1] == ranked[1][1]):
        return None
    return next(vote for vote, meaning in meanings.items() if meaning == ranked[0][0])


def _check(
    origin: str, key: str, cells: Iterable[LabelCell], read: Read, dataset: Dataset
) -> list[str]:
    """A note on invalid answers, which quotes none since notes are stored."""
    given = [cell for cell in cells if cell is not None]
    invalid = [cell for cell in given if read(cell) is None]
    if len(invalid) == len(given):
        found = f"It has {invalid[0]!r:.60}" if given else "It has nothing for the labelled rows"
        raise InputError(
            f"{origin}: `{key}` holds no valid answer. {found}, and the classes are like "
            f"{dataset.classes[0]!r}. `rename` can translate them."
        )
    note = f"Answers in `{key}` that are no valid label, and count as none: {len(invalid):,}."
    return [note] if invalid else []


def _weak(rows: Sequence[OtherAnswers], read: Read, dataset: Dataset) -> NDArray[np.float32]:
    weak = np.full((len(rows), len(dataset.classes)), np.nan, np.float32)
    for row, own in zip(weak, rows, strict=True):
        if (answer := read(own.weak)) is not None:
            row[:] = 0
            row[list(answer)] = strength(own.confidence, dataset.multilabel)
    return weak


def _votes(origin: str, rows: Sequence[OtherAnswers], read: Read, dataset: Dataset) -> Votes:
    # Sorted, so that the order of columns or of a file's rows changes no result.
    valid = [sorted(a for a in map(read, own.votes) if a is not None) for own in rows]
    check_limit(origin, most := max(map(len, valid)), MAX_VOTES, "votes on one row")
    index = {answer: i for i, answer in enumerate(sorted({a for own in valid for a in own}))}
    choices = np.full((len(rows), most), NO_VOTE, np.int32)
    for row, own in zip(choices, valid, strict=True):
        row[: len(own)] = [index[answer] for answer in own]
    answers = np.zeros((len(index), len(dataset.classes)), bool)
    for answer, i in index.items():
        answers[i, list(answer)] = True
    return Votes(choices, answers)
