"""What a student sees of a text, and how that is multiplied by its weights."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol

import torch
from scipy.sparse import csr_array
from torch import Tensor
from torch.nn.functional import embedding_bag

from labelcurve.engine.data.words import Ids
from labelcurve.engine.geometry import Spread

Dropout = Callable[[Tensor], Tensor]


class Inputs(Protocol):
    @property
    def width(self) -> int: ...

    def times(self, weights: Tensor, rows: Ids, dropout: Dropout) -> Tensor:
        """[rows, classes] from [width, classes] weights."""


@dataclass(frozen=True)
class Dense:
    """Vectors, centred and scaled so that one L2 strength suits every encoder."""

    vectors: Tensor
    spread: Spread

    @classmethod
    def of(cls, vectors: Tensor) -> Dense:
        return cls(vectors, Spread.of(vectors))

    @property
    def width(self) -> int:
        return self.vectors.shape[1]

    def times(self, weights: Tensor, rows: Ids, dropout: Dropout) -> Tensor:
        batch = self.vectors.index_select(0, torch.from_numpy(rows).to(weights.device))
        return dropout(batch.sub_(self.spread.centre)) @ weights * self.spread.scale


@dataclass(frozen=True)
class Bags:
    counts: csr_array

    @property
    def width(self) -> int:
        return int(self.counts.shape[1])

    def times(self, weights: Tensor, rows: Ids, dropout: Dropout) -> Tensor:
        batch = self.counts[rows]
        ids, starts, counts = (
            torch.from_numpy(array).to(weights.device)
            for array in (batch.indices, batch.indptr[:-1], batch.data)
        )
        return embedding_bag(ids, weights, starts, mode="sum", per_sample_weights=dropout(counts))
