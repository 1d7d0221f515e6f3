"""The user's export as the texts that are labelled: whole rows, or their sentences."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from labelcurve.engine.data.column_choice import find_column
from labelcurve.engine.data.dataset import SCHEMA
from labelcurve.engine.data.formats.in_memory import Source
from labelcurve.engine.data.frame import Frame
from labelcurve.engine.data.labels import split_cell
from labelcurve.engine.data.records import Records
from labelcurve.engine.data.segments import cut
from labelcurve.engine.data.sources import read_source
from labelcurve.engine.data.spec import DatasetSpec
from labelcurve.engine.errors import InputError
from labelcurve.labelling.ids import Keys, as_key, as_numbers, text_key
from labelcurve.labelling.settings import Settings

Indices = NDArray[np.int64]
ROWS_SCHEMA = SCHEMA.remove(SCHEMA.get_field_index("labels"))
NO_TEXT = as_numbers([text_key("")])[0]
MUCH_REPEATED_SHARE = 0.001
CONTEXT_TEXTS = 6  # on each side


@dataclass(frozen=True)
class Corpus:
    path: Path | None  # None for a table in memory
    records: Records
    frame: Frame | None
    texts: Sequence[str]
    record_of: Indices  # [texts]
    in_sentences: bool
    review_starts: Indices | None  # [texts]: the first text of each one's review, if known

    @classmethod
    def read(cls, export: Source, settings: Settings, encoding: str | None) -> Corpus:
        path = path_of(export)
        given = settings.reading_options() | {"name": path or "table", "encoding": encoding}
        spec = DatasetSpec.model_validate(given)
        records, frame = read_source(export, spec, "ignored" if settings.no_labels else "optional")
        if settings.no_labels:
            records.labels, records.classes = [None] * len(records), ()
        if spec.label_separator:
            split = {cell: split_cell(cell, spec, set()) for cell in set(records.labels) if cell}
            records.labels = [split[cell] if cell else cell for cell in records.labels]
        if not any(records.texts):
            raise InputError(f"{records.origin}: no row has a text.")
        texts, record_of, reviews = records.texts, np.arange(len(records)), records.groups
        if settings.sentences:
            pieces = [cut(text, "sentences") or [text] for text in texts]
            texts = [sentence for sentences in pieces for sentence in sentences]
            record_of = record_of.repeat([len(sentences) for sentences in pieces])
        if not settings.sentences and not any(reviews):
            return cls(path, records, frame, texts, record_of, False, None)
        first: dict[object, int] = {}
        starts = [first.setdefault(reviews[r] or r, i) for i, r in enumerate(record_of.tolist())]
        return cls(path, records, frame, texts, record_of, settings.sentences, np.array(starts))

    @property
    def delimiter(self) -> str:
        """For the CSV that we write. Where Excel saves with semicolons, it also expects them."""
        return ";" if self.records.details.get("delimiter") == ";" else ","

    @cached_property
    def keys(self) -> Keys:
        return as_numbers(map(text_key, self.texts))

    @cached_property
    def distinct(self) -> Indices:
        """Each text once, in an order that is random but the same however the export is sorted.

        A review's texts stay together.
        """
        keys, first = np.unique(self.keys, return_index=True)
        indices: Indices = first[keys != NO_TEXT]
        if self.review_starts is None:
            return indices
        return indices.take(np.lexsort((indices, self.keys[self.review_starts[indices]])))

    @cached_property
    def counted(self) -> Indices:
        """Not the blank texts, nor those that repeat a labelling tool's task for another person."""
        repeats, records = np.zeros(len(self.records), bool), self.records
        if self.frame and self.frame.annotated:
            first: dict[tuple[int, str], int] = {}
            tasks = enumerate(zip(records.numbers, records.texts, strict=True))
            repeats[:] = [first.setdefault(task, record) != record for record, task in tasks]
        return np.flatnonzero(~repeats.take(self.record_of) & (self.keys != NO_TEXT))

    def copies(self, keys: Keys) -> Indices:
        """How often each of these texts occurs."""
        return np.append(self._copies[1], 0)[places(keys, self._copies[0])]

    @cached_property
    def _copies(self) -> tuple[Keys, Indices]:
        return np.unique(self.keys[self.counted], return_counts=True)

    @cached_property
    def much_repeated(self) -> Keys:
        keys, counts = self._copies
        return keys[counts > max(1, MUCH_REPEATED_SHARE * len(self.counted))]

    def cells(self, column: str) -> pa.DictionaryArray:
        """[texts]: what a column of the export says of each."""
        if (frame := self.frame) is None:
            raise InputError(f"{self.records.origin} is no table, so it has no column {column!r}.")
        cells = frame.cells(find_column(frame, column))
        values = pa.array(
            [c if isinstance(c, str) else "; ".join(c) for c in cells], pa.large_string()
        )
        return values.dictionary_encode().take(self.frame_rows[self.record_of])

    @cached_property
    def frame_rows(self) -> Indices:
        """[records]. A cell may hold a list of texts, each of which is a record."""
        if self.frame is None or len(self.frame.numbers) == len(self.records):
            return np.arange(len(self.records))
        return np.searchsorted(self.frame.numbers, self.records.numbers)

    def where(self, index: int) -> str:
        return self.records.where(int(self.record_of[index]))

    def around(self, index: int) -> tuple[str, str]:
        """What a text's review says before it and after it."""
        if self.review_starts is None:
            return "", ""
        order, starts = self._by_review
        own = order[slice(*starts.searchsorted(self.review_starts[index] + np.arange(2)))]
        before, after = own[own < index][-CONTEXT_TEXTS:], own[own > index][:CONTEXT_TEXTS]
        return " ".join(self.texts[i] for i in before), " ".join(self.texts[i] for i in after)

    @cached_property
    def _by_review(self) -> tuple[Indices, Indices]:
        assert self.review_starts is not None
        order = self.review_starts.argsort(kind="stable")
        return order, self.review_starts[order]

    def table(self, indices: Indices, extra: Sequence[str] = ()) -> pa.Table:
        """These texts and then the extra ones, as a learner sees rows."""
        texts = [*(self.texts[index] for index in indices.tolist()), *extra]
        groups: list[str | None] = [None] * len(texts)
        positions: list[int | None] = [None] * len(texts)
        if self.review_starts is not None:
            starts = self.review_starts[indices]
            groups[: len(indices)] = map(as_key, self.keys[starts].tolist())
            positions[: len(indices)] = (indices - starts).tolist()
        return pa.table([np.arange(len(texts)), texts, groups, positions], schema=ROWS_SCHEMA)

    def pool(self, size: int, needed: Mapping[str, str]) -> tuple[pa.Table, Keys]:
        """The first `size` distinct texts, the much repeated and the `needed` ones (by key)."""
        wanted, keys = as_numbers(needed), self.keys[self.distinct]
        is_wanted = np.isin(keys, np.concatenate([wanted, self.much_repeated]))
        indices = self.distinct[(np.arange(len(keys)) < size) | is_wanted]
        absent = np.sort(wanted[~np.isin(wanted, keys)])
        table = self.table(indices, [needed[as_key(key)] for key in absent])
        return table, np.concatenate([self.keys[indices], absent])


def path_of(export: Source) -> Path | None:
    return Path(export) if isinstance(export, str | os.PathLike) else None


def places(wanted: Keys, among: Keys) -> Indices:
    """Where each wanted key is among the others, or -1."""
    return np.array(pc.index_in(wanted, pa.array(among)).fill_null(-1), np.int64)
