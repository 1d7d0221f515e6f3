"""Sentiment as people type it."""

import re
from collections.abc import Mapping

import numpy as np
from numpy.typing import NDArray

from labelcurve.engine.data.column_choice import find_column, named
from labelcurve.engine.data.formats.label_studio import chosen
from labelcurve.engine.data.frame import SENTIMENT_NAMES, Cell
from labelcurve.engine.data.opinions import SENTIMENTS, SPELLINGS
from labelcurve.engine.data.records import fold
from labelcurve.engine.errors import InputError, unknown
from labelcurve.engine.progress import Progress
from labelcurve.labelling.corpus import Corpus, places
from labelcurve.labelling.corrections import guess_columns
from labelcurve.labelling.ids import as_numbers, text_key

AS_RATING = {"positive": 1.0, "negative": -1.0}


def read_sentiment(cell: Cell) -> str | None:
    cell = chosen(cell)
    typed = re.split(r"[;,|]", cell) if isinstance(cell, str) else cell
    words = sorted({fold(word).rstrip(".") for word in typed} - {""})
    if strange := [word for word in words if word not in SPELLINGS]:
        raise unknown("sentiment", strange[0][:60], SENTIMENTS)
    found = {SPELLINGS[word] for word in words}
    return "mixed" if len(found) > 1 else next(iter(found), None)


def ratings_in_export(
    corpus: Corpus, column: str | None, sentiments: Mapping[str, tuple[str, str]]
) -> NDArray[np.float32] | None:
    """[texts]: the stars in `column` or, without one, whole rows' sentiments. NaN is no rating."""
    if column is None:
        if not sentiments:
            return None
        values = [*(AS_RATING.get(felt, 0.0) for _, felt in sentiments.values()), np.nan]
        keys = as_numbers(map(text_key, corpus.records.texts))
        found = places(keys, as_numbers(sentiments))[corpus.record_of]
        return np.asarray(np.array(values, np.float32)[found])
    cells = corpus.cells(column)
    ratings = np.array(list(map(_stars, cells.dictionary.to_pylist())), np.float32)
    if len(np.unique(ratings[~np.isnan(ratings)])) < 2 or np.isnan(ratings).mean() > 0.5:
        raise InputError(f"{corpus.records.origin}: {column!r} holds no ratings, such as 1 to 5.")
    return np.asarray(ratings.take(cells.indices))


def _stars(cell: str) -> float:
    """As in 4, "4,5", "4.0 out of 5 stars" or "★★★★☆"."""
    if number := re.search(r"-?\d{1,3}(?:[.,]\d+)?", cell):
        return float(number[0].replace(",", "."))
    return sum(map(cell.count, "★⭐*")) or np.nan


def sentiments_in_export(
    corpus: Corpus, column: str | None, progress: Progress
) -> dict[str, tuple[str, str]]:
    """By key: text and sentiment. A column that the user did not name may be something else."""
    if (frame := corpus.frame) is None:
        return {}
    columns = [find_column(frame, column)] if column else named(frame, SENTIMENT_NAMES)
    if len(columns) != 1 or columns[0] in guess_columns(frame):
        return {}
    cells = dict(zip(frame.numbers, frame.cells(columns[0]), strict=True))
    found = {}
    for number, text in zip(corpus.records.numbers, corpus.records.texts, strict=True):
        try:
            if text and cells[number] and (sentiment := read_sentiment(cells[number])):
                found[text_key(text)] = (text, sentiment)
        except InputError as error:
            if column:
                raise InputError(f"{frame.origin}, row {number}: {error}") from None
            if columns[0] not in corpus.records.label_columns:
                progress.note(f"The column {columns[0]!r} is not used. Row {number}: {error}")
            return {}
    return found
