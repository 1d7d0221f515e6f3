"""Sentiment as people type it."""

import re

from labelcurve.engine.data.column_choice import find_column, named
from labelcurve.engine.data.formats.label_studio import chosen
from labelcurve.engine.data.frame import SENTIMENT_NAMES, Cell
from labelcurve.engine.data.records import fold
from labelcurve.engine.errors import InputError, unknown
from labelcurve.engine.progress import Progress
from labelcurve.labelling.corpus import Corpus
from labelcurve.labelling.corrections import guess_columns
from labelcurve.labelling.ids import text_key

SENTIMENTS = ("positive", "negative", "neutral", "mixed")
SPELLINGS = {
    **{spelling: name for name in SENTIMENTS for spelling in (name, name[:3])},
    **{"+": "positive", "-": "negative", "conflict": "mixed"},
}


def read_sentiment(cell: Cell) -> str | None:
    cell = chosen(cell)
    typed = re.split(r"[;,|]", cell) if isinstance(cell, str) else cell
    words = sorted({fold(word).rstrip(".") for word in typed} - {""})
    if strange := [word for word in words if word not in SPELLINGS]:
        raise unknown("sentiment", strange[0][:60], SENTIMENTS)
    found = {SPELLINGS[word] for word in words}
    return "mixed" if len(found) > 1 else next(iter(found), None)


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
