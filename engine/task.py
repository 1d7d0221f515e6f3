"""What learners and strategies may see of a data set: texts and vectors, never an answer."""

from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, cast

import pyarrow as pa
import torch
from torch import Tensor

from labelcurve.engine.data.dataset import SeedWords
from labelcurve.engine.encoding.model import EncoderModel
from labelcurve.engine.geometry import MAX_GRAM_ROWS
from labelcurve.engine.products import Operand


def spaced(count: int, most: int) -> Tensor:
    """Up to `most` evenly spaced ids out of `count`."""
    taken = min(count, most)
    return torch.arange(taken) * count // taken


@dataclass(frozen=True)
class TokenVectors:
    """A ragged array: text i owns `values[starts[i] : starts[i] + lengths[i]]`."""

    values: Tensor  # [tokens, dimensions], half precision, memory-mapped on the CPU
    starts: Tensor
    lengths: Tensor

    def take(self, ids: Tensor) -> TokenVectors:
        return TokenVectors(self.values, self.starts[ids.cpu()], self.lengths[ids.cpu()])


@dataclass(frozen=True, eq=False)
class Rows:
    """Texts and their vectors. A row's id is its index here."""

    table: pa.Table  # row, text, group, position
    vectors: Tensor  # [rows, dimensions]; no dimensions if nothing in the run reads them
    tokens: TokenVectors | None = None
    # Set by `take`, for learners that read a row's neighbours: the whole part and the ids in it.
    taken_from: tuple[Rows, Tensor] | None = None

    def __len__(self) -> int:
        return len(self.vectors)

    @cached_property
    def texts(self) -> tuple[str, ...]:
        return tuple(self.table["text"].to_pylist())

    @cached_property
    def operand(self) -> Operand:
        """For products with all the vectors."""
        return Operand(self.vectors)

    @property
    def origin(self) -> tuple[Rows, Tensor]:
        """As `taken_from`, where a whole part is taken from itself."""
        return self.taken_from or (self, torch.arange(len(self), device=self.vectors.device))

    def take(self, ids: Tensor) -> Rows:
        whole, within = self.taken_from or (self, None)
        return Rows(
            self.table.take(ids.cpu().numpy()),
            self.vectors.index_select(0, ids.to(self.vectors.device)),
            self.tokens.take(ids) if self.tokens else None,
            (whole, ids if within is None else within[ids]),
        )


@dataclass(frozen=True, kw_only=True, eq=False)
class Task:
    classes: tuple[str, ...]
    multilabel: bool
    pool: Rows
    unlabelled: Rows | None = None  # extra text, which cannot be chosen for labelling
    background: pa.Table | None = None  # see `Dataset.background`
    language: str = "english"
    subject: str | None = None
    general: str | None = None
    descriptions: Mapping[str, str] = field(default_factory=dict)
    seed_words: SeedWords = field(default_factory=dict)
    encoder: EncoderModel | None = None  # None with ready vectors
    phrases: Mapping[str, Tensor] = field(default_factory=dict)  # see `Learner.phrases`
    # [pool, classes]: a teacher's answers as probabilities, and a row of NaN where it gave none.
    # When `dataclasses.replace` takes a part of the pool or fewer classes, they follow.
    weak: Tensor | None = None
    _weak_of: tuple[Tensor, Rows, tuple[str, ...]] | None = field(default=None, repr=False)
    _shared: dict[Hashable, Any] = field(default_factory=dict, init=False, repr=False)

    def __post_init__(self) -> None:
        weak = self.weak
        if self._weak_of and self._weak_of[0] is weak:
            weak = self._followed(*self._weak_of)
        if weak is not None and weak.shape != (len(self.pool), len(self.classes)):
            raise ValueError("`weak` needs a row for each pool row and a column for each class")
        object.__setattr__(self, "weak", weak)
        made_for = None if weak is None else (weak, self.pool, self.classes)
        object.__setattr__(self, "_weak_of", made_for)

    def _followed(self, weak: Tensor, pool: Rows, classes: tuple[str, ...]) -> Tensor | None:
        """What the answers for that pool and those classes say of this task's."""
        if pool is not self.pool:
            (whole, old), (source, new) = pool.origin, self.pool.origin
            if whole.table is not source.table:
                return None
            unknown = weak.new_full((len(whole), len(classes)), torch.nan)
            weak = unknown.index_copy_(0, old.to(weak.device), weak)[new]
        if classes == self.classes:
            return weak
        if not set(self.classes) <= set(classes):
            return None
        kept = weak[:, [classes.index(name) for name in self.classes]]
        # With one label a row, an answer that is no class here says nothing of those that are.
        return (
            kept
            if self.multilabel
            else kept.where((kept.amax(1) >= weak.amax(1))[:, None], torch.nan)
        )

    @property
    def device(self) -> torch.device:
        return self.pool.vectors.device

    def shared[T](self, key: Hashable, compute: Callable[[], T]) -> T:
        """Compute once for all runs on this task. It must not depend on labels or on a seed."""
        if key not in self._shared:
            self._shared[key] = compute()
        return cast(T, self._shared[key])

    def shared_table[T](self, key: Hashable, compute: Callable[[], T]) -> T:
        """The same for something of pool × pool size. Of a large pool, only the latest is kept."""
        if len(self.pool) <= MAX_GRAM_ROWS:
            return self.shared(key, compute)
        latest: dict[Hashable, T] = self.shared("latest table", dict)
        if key not in latest:
            latest.clear()
            latest[key] = compute()
        return latest[key]


@dataclass(frozen=True)
class Labels:
    """The answers revealed so far, in the order in which they were asked for."""

    ids: Tensor  # [labelled] pool rows
    targets: Tensor  # [labelled, classes], 0 or 1 as floats; one 1 a row unless multi-label

    def __len__(self) -> int:
        return len(self.ids)
