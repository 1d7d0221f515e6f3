"""The text that word-level learners train on, and its vocabulary."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from labelcurve.engine.data.words import Texts, Words, content_words
from labelcurve.engine.task import Task


@dataclass(frozen=True)
class TrainingText:
    """The pool's rows first, so that their ids hold here too; then all the task's extra text."""

    table: pa.Table  # text, group
    words: Words  # stems of content words

    @classmethod
    def of(cls, task: Task) -> TrainingText:
        def gather() -> TrainingText:
            tables = [rows.table for rows in (task.pool, task.unlabelled) if rows is not None]
            if task.background is not None:
                tables.append(task.background.filter(pc.is_null(task.background["domain"])))
            table = pa.concat_tables(own.select(["text", "group"]) for own in tables)
            return cls(table, content_stems(table["text"], task.language))

        return task.shared("corpus", gather)

    def frequent_stems(self, min_count: int) -> list[str]:
        counts = np.bincount(self.words.ids, minlength=len(self.words.vocabulary))
        return [self.words.vocabulary[i] for i in np.flatnonzero(counts >= min_count).tolist()]


def content_stems(texts: Texts, language: str) -> Words:
    return content_words(texts, language).stemmed(language)


def numbered(stems: Sequence[str]) -> dict[str, int]:
    return {stem: number for number, stem in enumerate(stems)}


def within(words: Words, index: Mapping[str, int]) -> Words:
    """Renumbered by `index`, less the words that it lacks."""
    ids = np.array([index.get(word, -1) for word in words.vocabulary], np.int64)[words.ids]
    return Words(list(index), ids, words.starts).only(ids >= 0)
