"""Answers from the cells that people changed in `predict`'s output, and from no others."""

from collections.abc import Iterator
from functools import cache

import numpy as np

from labelcurve.engine.data.formulas import unguarded
from labelcurve.engine.data.frame import Cell, Frame, as_text
from labelcurve.engine.data.opinions import opinion
from labelcurve.engine.data.records import tidy
from labelcurve.engine.errors import InputError
from labelcurve.labelling.answer_reading import AnswerReader
from labelcurve.labelling.corpus import Corpus, places
from labelcurve.labelling.corrections import (
    GUESSES,
    LABELS,
    OPINIONS,
    SENTIMENT,
    STAMP_COLUMN,
    Stamp,
    checksum,
    our_columns,
    parse_stamp,
)
from labelcurve.labelling.facts import Answer, AnswerSource
from labelcurve.labelling.ids import as_numbers, text_key
from labelcurve.labelling.recording import Contents
from labelcurve.labelling.sentiment import read_sentiment


def read_corrections(
    reader: AnswerReader, corpus: Corpus, frames: list[Frame], source: AnswerSource
) -> Contents:
    project, summed = reader.project, cache(checksum)
    earlier = {
        (a.key, bool(a.sentiment), a.overrules): a.id
        for a in project.answers
        if a.reason == "correction" and project.sources[a.source].file == source.file
    }
    answers, as_written = [], set()
    for frame in frames:
        relabelled: dict[int, Answer] = {}
        for row, stamp, cell, name in _cells(reader, frame):
            if summed(cell) == stamp.checksums[name]:
                as_written.add((stamp.key, name == SENTIMENT, stamp.answers))
                continue
            with reader.problems_at(frame.origin, frame.numbers[row]):
                answer = Answer(
                    key=stamp.key,
                    text=_text(corpus, frame, row, stamp.key),
                    row=frame.numbers[row],
                    reason="correction",
                    overrules=stamp.answers,
                )
                if not _fill(answer, reader, stamp, cell, name):
                    continue
                if name == OPINIONS and row in relabelled:  # that cell tells the aspects
                    relabelled[row].opinions = answer.opinions
                    continue
                answers.append(answer)
                if name == LABELS:
                    relabelled[row] = answer
    # A text may have several rows, of which only one was corrected.
    as_written -= {(a.key, bool(a.sentiment), a.overrules) for a in answers}
    return Contents(source, answers, [earlier[place] for place in earlier.keys() & as_written])


def _cells(reader: AnswerReader, frame: Frame) -> Iterator[tuple[int, Stamp, Cell, str]]:
    stamps = list(map(parse_stamp, frame.cells(our_columns(frame, STAMP_COLUMN)[-1])))
    for name in GUESSES:
        for column in our_columns(frame, name)[-1:]:
            cells = frame.cells(column)
            reader.refuse_lost_names(frame.origin, cells)
            for row, (stamp, cell) in enumerate(zip(stamps, cells, strict=True)):
                if stamp and cell and name in stamp.checksums:
                    yield row, stamp, cell, name


def _fill(answer: Answer, reader: AnswerReader, stamp: Stamp, cell: Cell, name: str) -> bool:
    """False if the cell only says the same in other words, such as an aspect's new name."""
    if name == SENTIMENT:
        answer.sentiment = read_sentiment(cell)
        return answer.sentiment is not None and checksum(answer.sentiment) != stamp.checksums[name]
    project = reader.project
    naming = min(stamp.naming, project.naming())
    labels, then = reader.labels(naming).read(cell), project.namings[naming]
    if not isinstance(labels, tuple):
        return labels is not None
    answer.labels, answer.asked = labels, tuple(then.current_ids)
    answer.opinions = reader.labels(naming).opinions(cell)
    names = {aspect.id: aspect.name for aspect in then.all}
    names |= {i: opinion(names.get(i, "?"), felt) for i, felt in (answer.opinions or {}).items()}
    return checksum(tuple(names.get(i, "?") for i in labels) or "(none)") != stamp.checksums[name]


def _text(corpus: Corpus, frame: Frame, row: int, key: str) -> str:
    """From the row or, where saving has garbled it, from the export."""
    cells = (unguarded(tidy(as_text(column[row]))) for column in frame.columns.values())
    texts = {text_key(cell): cell for cell in cells if cell}
    if key in texts:
        return texts[key]
    own, *others = places(as_numbers([key, *texts]), corpus.keys)
    if own < 0 or np.max(others) >= 0:
        raise InputError("its stamp belongs to another text, as if only some columns were sorted.")
    return str(corpus.texts[own])
