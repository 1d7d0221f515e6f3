"""Unlabelled pools: reviews cut into segments, sampled, and kept apart from the test set."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from labelcurve.engine.data.dataset import SCHEMA, Dataset
from labelcurve.engine.data.limits import MAX_ROWS, check_limit
from labelcurve.engine.data.long_forms import NO_EXTRA_TEXT, POOL_NOTE, PoolSpec
from labelcurve.engine.data.records import Records, wording
from labelcurve.engine.data.segments import cut
from labelcurve.engine.data.sources import read_records
from labelcurve.engine.data.spec import DatasetSpec, resolve_path
from labelcurve.engine.data.words import words_in
from labelcurve.engine.errors import InputError

QUOTE_WORDS = 8  # so many words in a row do not recur by chance
MAX_RELATED_ROWS = 5_000
BACKGROUND = pa.schema([SCHEMA.field("text"), SCHEMA.field("group"), ("domain", pa.string())])


class HeldOutText:
    """Recognises a data set's test text in another spelling of its case, spaces or punctuation."""

    def __init__(self, dataset: Dataset) -> None:
        texts = dataset.test["text"].to_pylist()
        self._whole = set(map(wording, texts))
        self._openings = {tuple(words_in(text)[:QUOTE_WORDS]) for text in texts}
        self.reviews = set(dataset.test["group"].drop_null().to_pylist())

    def equals(self, text: str) -> bool:
        return wording(text) in self._whole

    def is_quoted_in(self, text: str) -> bool:
        words = words_in(text)
        runs = zip(*(words[start:] for start in range(QUOTE_WORDS)), strict=False)
        return self.equals(text) or not self._openings.isdisjoint(runs)


def with_pool(dataset: Dataset, spec: PoolSpec, base: Path) -> Dataset:
    """The data set with the text of `spec.file` added to its extra text."""
    if spec.file is None:
        note = f"{POOL_NOTE}{NO_EXTRA_TEXT}; the catalogue has none on disk or to download."
        return replace(dataset, notes=(*dataset.notes, note))
    path = resolve_path(base, spec.file)
    how = DatasetSpec(name=dataset.name, **spec.reading_options())
    segments = _segments(read_records(path, how, "ignored"), spec, HeldOutText(dataset))
    rows = list(islice(segments, spec.limit or MAX_ROWS + 1))
    check_limit(path, len(rows), MAX_ROWS, "segments")
    if not rows:
        raise InputError(f"{path}: it has no text that is not in the test set.")
    table = pa.table(list(zip(*rows, strict=True)), schema=SCHEMA)
    # Ready vectors cannot exist for segments that are cut here.
    embedded = 0 if dataset.vectors else len(table) if spec.embed is None else spec.embed
    extra = [own for own in (dataset.unlabelled, table.slice(0, embedded)) if own]
    share = f", of which encoders see {embedded:,}" if embedded < len(table) else ""
    note = f"{POOL_NOTE}{spec.name or path.name}; {len(table):,} segments{share}."
    dataset = replace(
        dataset,
        unlabelled=pa.concat_tables(extra) if extra else None,
        notes=(*dataset.notes, note),
    )
    return _with_background(dataset, [_as_background(table.slice(embedded), None)])


def with_related(dataset: Dataset, related: Sequence[Dataset]) -> Dataset:
    """The data set with some text of each of `related`, under that one's name."""
    texts = []
    for other in related:
        parts = [part for part in (other.pool, other.unlabelled, other.background) if part]
        table = pa.concat_tables(_as_background(part, other.name) for part in parts)
        texts.append(table.slice(0, MAX_RELATED_ROWS))
    return without_test_text(_with_background(dataset, texts))


def without_test_text(dataset: Dataset) -> Dataset:
    """For background text that was gathered before this test set was known, as in a fold."""
    if dataset.background is None:
        return dataset
    in_test = list(map(HeldOutText(dataset).equals, dataset.background["text"].to_pylist()))
    return replace(dataset, background=dataset.background.filter(pc.invert(in_test)))


def _segments(records: Records, spec: PoolSpec, test: HeldOutText) -> Iterator[tuple[object, ...]]:
    """Rows of `SCHEMA`, whole reviews in a fixed random order, so any head is a fair sample."""
    by_review: dict[str, list[int]] = {}
    for row, group in enumerate(records.groups):
        by_review.setdefault(group or f"extra text {row}", []).append(row)
    reviews = [review for review in by_review if review not in test.reviews]
    for index in np.random.default_rng(0).permutation(len(reviews)):
        review = reviews[index]
        pieces = [
            (row, piece)
            for row in by_review[review]
            for piece in cut(records.texts[row], spec.split or "sentences", spec.max_words)
        ]
        if not test.is_quoted_in(" ".join(piece for _, piece in pieces)):
            kept = (found for found in pieces if not test.equals(found[1]))
            yield from ((row, text, None, review, at) for at, (row, text) in enumerate(kept))


def _as_background(table: pa.Table, domain: str | None) -> pa.Table:
    domains = pa.repeat(pa.scalar(domain, pa.string()), len(table))
    return pa.table([table["text"], table["group"], domains], schema=BACKGROUND)


def _with_background(dataset: Dataset, more: Sequence[pa.Table]) -> Dataset:
    tables = [table for table in (dataset.background, *more) if table]
    return replace(dataset, background=pa.concat_tables(tables) if tables else None)
