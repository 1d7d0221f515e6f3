"""The one data set type, for single-label and multi-label tasks."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass, field, fields, replace
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from labelcurve.engine.data.votes import Votes
from labelcurve.engine.files import content_key

SCHEMA = pa.schema(
    [
        ("row", pa.int64()),  # counted from 0 among the records of the source
        ("text", pa.large_string()),
        ("labels", pa.list_(pa.int32())),  # ascending class indices; null in unlabelled text
        ("group", pa.large_string()),  # the review's id, or null
        ("position", pa.int32()),  # the row's place in its review, or null
    ]
)

# Fields that are part of the fingerprint only where a data set has them.
RECORDED = ("weak", "test_weak", "votes")

SeedWords = Mapping[str, Mapping[str, float]]
"""Class name → seed word or phrase → weight."""


@dataclass(frozen=True, kw_only=True, eq=False)
class Dataset:
    """A pool to choose from and a test set to score on. Every table follows `SCHEMA`.

    A single-label row may list several gold classes; the lowest index is its answer.
    """

    name: str
    classes: tuple[str, ...]
    multilabel: bool
    pool: pa.Table
    test: pa.Table
    validation: pa.Table | None = None
    unlabelled: pa.Table | None = None
    # Text that is never embedded: columns text, group, domain (null for the data set's own).
    background: pa.Table | None = None
    task: str = "aspects"
    language: str = "english"  # for stemming
    subject: str | None = None
    general: str | None = None
    descriptions: Mapping[str, str] = field(default_factory=dict)
    seed_words: SeedWords = field(default_factory=dict)
    labels_for_seeds: int = 0  # labels that were spent on computing the seed words
    shots: int | str | None = None  # see `DatasetSpec`; a run's key holds the rows themselves
    # Ready embeddings by part ("pool", "test", ...), in row order. They replace the encoder.
    vectors: Mapping[str, NDArray[np.float32]] = field(default_factory=dict)
    # [pool, classes]: a teacher's answers as probabilities, and a row of NaN where it gave none.
    weak: NDArray[np.float32] | None = None
    test_weak: NDArray[np.float32] | None = None  # only for the teacher's own score
    votes: Votes | None = None  # on the pool's rows. A sweep asks them instead of the gold labels.
    # What the user should know about how the data was read; shown with the results.
    notes: tuple[str, ...] = ()

    def gold(self, part: pa.Table) -> NDArray[np.bool_]:
        """[rows, classes]: every class that each row lists."""
        labels = part["labels"].combine_chunks()
        marks = np.zeros((len(part), len(self.classes)), dtype=bool)
        marks[pc.list_parent_indices(labels).to_numpy(), labels.flatten().to_numpy()] = True
        return marks

    def targets(self, part: pa.Table) -> NDArray[np.bool_]:
        """[rows, classes]: the right answers, exactly one a row in a single-label task."""
        marks = self.gold(part)
        if self.multilabel:
            return marks
        answers: NDArray[np.bool_] = marks.argmax(1)[:, None] == np.arange(len(self.classes))
        return answers

    @cached_property
    def fingerprint(self) -> str:
        """Changes whenever anything changes that a result could depend on."""
        names = [f.name for f in fields(self) if f.name not in ("name", "notes", "shots")]
        names = [name for name in names if name not in RECORDED or getattr(self, name) is not None]
        return content_key({name: _summarise(getattr(self, name)) for name in names})

    def with_pool_rows(self, keep: NDArray[np.bool_]) -> Dataset:
        """With only these rows in the pool, and all that belongs to them."""
        return replace(
            self,
            pool=self.pool.filter(keep),
            vectors={part: v[keep] if part == "pool" else v for part, v in self.vectors.items()},
            weak=None if self.weak is None else self.weak[keep],
            votes=None if self.votes is None else self.votes[keep],
        )


def _summarise(value: object) -> object:
    if isinstance(value, pa.Table):
        return [
            content_key(value.slice(start, 65_536).to_pydict())
            for start in range(0, len(value), 65_536)
        ]
    if isinstance(value, np.ndarray):
        return [value.shape, hashlib.sha256(np.ascontiguousarray(value).data).hexdigest()]
    if isinstance(value, Votes):
        return _summarise(vars(value))
    if isinstance(value, Mapping):
        return {key: _summarise(item) for key, item in value.items()}
    return value
