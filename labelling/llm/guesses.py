"""A project's teacher: the logged answers of language models, and a column of the export."""

import math
from collections.abc import Iterator, Sequence
from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from labelcurve.engine.data.column_choice import find_column
from labelcurve.engine.data.formulas import unguarded
from labelcurve.engine.data.labels import NO_ASPECT
from labelcurve.engine.data.recorded import strength
from labelcurve.engine.errors import InputError
from labelcurve.engine.progress import Progress
from labelcurve.labelling.aspects import Aspects, LabelReader
from labelcurve.labelling.corpus import Corpus
from labelcurve.labelling.facts import Guesses
from labelcurve.labelling.ids import Keys, as_key
from labelcurve.labelling.project import Project
from labelcurve.labelling.settings import Settings

Weak = NDArray[np.float32]


class Guess(NamedTuple):
    labels: tuple[int, ...]
    asked: tuple[int, ...]
    confidence: float


def latest_guesses(project: Project) -> dict[str, Guesses]:
    """By key: the fact with its last valid answer or, if it never had one, the first without."""
    latest: dict[str, Guesses] = {}
    for fact in project.guesses:
        for key, labels in fact.labels.items():
            if labels is not None or key not in latest:
                latest[key] = fact
    return latest


def guesses_of(project: Project, corpus: Corpus, progress: Progress) -> dict[str, Guess]:
    """By key. The column that the user named outranks the log."""
    settings = project.settings
    check_teacher_column(corpus, settings)
    if not settings.teacher:
        return {}
    logged = {
        key: Guess(labels, tuple(fact.asked), fact.confidences.get(key, 1))
        for key, fact in latest_guesses(project).items()
        if (labels := fact.labels[key]) is not None
    }
    return logged | (dict(_in_export(project, corpus, progress)) if settings.weak_labels else {})


def check_teacher_column(corpus: Corpus, settings: Settings) -> None:
    if settings.weak_confidence and not settings.weak_labels:
        raise InputError("--weak-confidence needs --weak-labels.")
    if settings.weak_labels and corpus.frame:
        try:
            column = find_column(corpus.frame, settings.weak_labels)
        except InputError as error:
            raise InputError(f'{error} To do without it, add --weak-labels "".') from None
        if column in corpus.records.label_columns and any(corpus.records.labels):
            raise InputError(
                f"{corpus.records.origin}: {column!r} would also be read as people's labels. "
                "Name theirs with --labels, or add --no-labels."
            )


def as_probabilities(
    guesses: dict[str, Guess],
    keys: Keys,
    aspects: Aspects,
    classes: Sequence[str],
    multilabel: bool,
) -> Weak:
    """[keys, classes], with NaN where there is no answer or the aspect came after it."""

    @cache
    def marks(labels: tuple[int, ...], asked: tuple[int, ...]) -> Weak:
        named = {aspects.whole(part).id for part in labels}
        # A no to a merged aspect remains a no to each of its parts.
        settled = set(asked).union(*(aspects.former_parts(n) for n in asked if n not in labels))
        said = [
            1 if aspect.id in named else 0 if aspects.is_among(aspect, settled) else math.nan
            for aspect in aspects.current
        ]
        if multilabel:
            return np.array(said, np.float32)
        if NO_ASPECT in classes:
            said.append(not any(aspects.whole(p).split_into for p in labels) and 1 not in said)
        total = np.nansum(said)
        return np.array(said, np.float32) / np.float32(total or math.nan)

    weak = np.full((len(keys), len(classes)), np.nan, np.float32)
    for row, guess in enumerate(map(guesses.get, map(as_key, keys.tolist()))):
        if guess:
            weak[row] = strength(guess.confidence, multilabel) * marks(guess.labels, guess.asked)
    return weak


def completed(weak: Weak, prior: Weak, multilabel: bool) -> Weak:
    """The `prior` stands in for later aspects. With one label a row, their share comes first."""
    unknown = np.isnan(weak)
    left = 1 if multilabel else (1 - (prior * unknown).sum(1, keepdims=True)).clip(0)
    return np.where(unknown & ~unknown.all(1, keepdims=True), prior, left * weak)


def _in_export(project: Project, corpus: Corpus, progress: Progress) -> Iterator[tuple[str, Guess]]:
    settings, aspects = project.settings, project.aspects
    assert settings.weak_labels
    reader, cells = LabelReader(aspects.ids, aspects.names), corpus.cells(settings.weak_labels)

    def read(cell: str) -> tuple[int, ...] | str | None:
        try:
            return reader.read(unguarded(cell))
        except InputError:
            return cell

    meanings = [read(cell) for cell in cells.dictionary.to_pylist()]
    # As in a person's file, an aspect that never occurs may be unknown to its author.
    asked = tuple({part for own in meanings if isinstance(own, tuple) for part in own})
    if not asked:
        raise InputError(f"{corpus.records.origin}: {settings.weak_labels!r} names no aspect.")
    confidences = [1.0] * len(cells)
    if settings.weak_confidence:
        confidences = list(map(_confidence, corpus.cells(settings.weak_confidence).to_pylist()))
    said = [meanings[index] for index in cells.indices.to_pylist()]
    if invalid := sum(isinstance(labels, str) for labels in said):
        progress.note(f"Cells of {settings.weak_labels!r} that are no answer: {invalid:,}.")
    alone = np.bincount(corpus.record_of)[corpus.record_of] == 1
    if not alone.all():
        progress.note(f"{settings.weak_labels!r} is used only for reviews of one sentence.")
    rows = zip(corpus.keys.tolist(), said, confidences, alone, strict=True)
    for key, labels, confidence, is_whole in rows:
        if isinstance(labels, tuple) and is_whole:
            yield as_key(key), Guess(labels, asked, confidence)


def _confidence(cell: str) -> float:
    try:
        value = float(cell.strip().replace(",", ".") or 1)
    except ValueError:
        value = math.inf
    if value < 0 or value > 1:
        raise InputError(f"--weak-confidence holds {cell[:20]!r}, which is not from 0 to 1.")
    return 1 if math.isnan(value) else value
