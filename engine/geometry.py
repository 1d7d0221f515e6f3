"""Euclidean distances within a set of vectors, in blocks of bounded size."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property, partial

import torch
from torch import Tensor
from torch.nn.functional import embedding_bag

from labelcurve.engine.products import Operand, inner_products

BLOCK_ELEMENTS = 1 << 22
# Up to this many rows, all of a pool's inner products are kept (67 MB at most).
MAX_GRAM_ROWS = 4_096
# Reading a kept inner product takes as long as this many multiply-adds in a matrix product.
READING_COST = 12
MAX_SPREAD_ROWS = 8_192
# Half of a symmetric table is computed, in bands of at most this many rows.
BAND_ROWS = 384


def blocks(rows: int, columns: int) -> Iterator[slice]:
    """Slices over `rows` such that a [slice, columns] result stays small."""
    step = max(1, BLOCK_ELEMENTS // max(columns, 1))
    return (slice(start, start + step) for start in range(0, rows, step))


@dataclass(frozen=True)
class Spread:
    """What centres vectors and brings their mean squared length to 1, whatever the encoder."""

    centre: Tensor
    scale: Tensor

    @classmethod
    def of(cls, vectors: Tensor) -> Spread:
        """Measured on evenly spaced rows."""
        sample = vectors[:: -(-len(vectors) // MAX_SPREAD_ROWS)]
        centre = sample.mean(0)
        length = (sample - centre).square_().sum(1).mean().sqrt()
        return cls(centre, torch.where(length > 1e-5 * centre.norm(), 1 / length, 1.0))

    def standardise_(self, vectors: Tensor) -> Tensor:
        return vectors.sub_(self.centre).mul_(self.scale)


class Geometry:
    """All distances are squared. With `keeps_gram`, all inner products are computed just once."""

    def __init__(
        self, vectors: Tensor, *, keeps_gram: bool = False, operand: Operand | None = None
    ) -> None:
        self.vectors, self._keeps_gram = vectors, keeps_gram
        self.operand = operand or Operand(vectors)

    def __len__(self) -> int:
        return len(self.vectors)

    @cached_property
    def squared_norms(self) -> Tensor:
        norms: Tensor = torch.linalg.vector_norm(self.vectors, dim=1)
        return norms.square()

    @cached_property
    def _gram(self) -> Tensor:
        vectors, parts = self.vectors, self._bands()
        return self._mirrored((p, inner_products(vectors[p], vectors[p.start :])) for p in parts)

    def products(self, ids: Tensor, others: Tensor | slice = slice(None)) -> Tensor:
        """[ids, others] inner products, as a new tensor."""
        if not self._keeps_gram:
            few, many = self.vectors.index_select(0, ids), _take(self.vectors, others)
            is_all = isinstance(others, slice) and len(many) == len(self)
            return self.operand.products(few) if is_all else inner_products(few, many)
        if isinstance(others, slice):
            return self._gram[:, others].index_select(0, ids)
        return self._gram.index_select(0, ids).gather(1, others.expand(len(ids), -1))

    def summed_products(self, ids: Tensor, weights: Tensor, starts: Tensor) -> Tensor:
        """[groups, rows]: with a weighted sum of each group of `ids`. Groups begin at `starts`."""
        # Unlike index_add_, this adds in a fixed order on a GPU too.
        sums = partial(embedding_bag, ids, offsets=starts, mode="sum", per_sample_weights=weights)
        if self._keeps_gram and len(ids) * READING_COST < len(starts) * self.vectors.shape[1]:
            return sums(self._gram)
        return self.operand.products(sums(self.vectors))

    def distances(self, ids: Tensor, others: Tensor | slice = slice(None)) -> Tensor:
        """[ids, others]"""
        norms, products = self.squared_norms, self.products(ids, others)
        torch.sub(_take(norms, others), products, alpha=2, out=products)
        return products.add_(norms.index_select(0, ids)[:, None]).relu_()

    def distance_to_nearest(self, ids: Tensor) -> Tensor:
        """[rows]: from each row to the closest of `ids`."""
        own = self.squared_norms.index_select(0, ids)[:, None]
        nearest = []
        for part in blocks(len(self), len(ids)):
            products = self.products(ids, part)
            nearest.append(torch.sub(own, products, alpha=2, out=products).amin(0))
        return torch.cat(nearest).add_(self.squared_norms).relu_()

    def upper_distances(self) -> Iterator[tuple[slice, Tensor]]:
        """Blocks of rows, each with its distances to itself and to all later rows."""
        ids = torch.arange(len(self), device=self.vectors.device)
        for part in self._bands():
            distances = self.distances(ids[part], slice(part.start, None))
            within = distances[:, : len(distances)].fill_diagonal_(0)
            within.copy_(within.minimum(within.T))  # rounding must not depend on the order
            yield part, distances

    def table(self, measure: Callable[[Tensor], Tensor]) -> Tensor:
        """[rows, rows], symmetric. Only for a number of rows that the caller has bounded."""
        return self._mirrored((part, measure(block)) for part, block in self.upper_distances())

    def _bands(self) -> Iterator[slice]:
        return blocks(len(self), max(len(self), BLOCK_ELEMENTS // BAND_ROWS))

    def _mirrored(self, upper: Iterator[tuple[slice, Tensor]]) -> Tensor:
        for part, block in upper:
            if not part.start:
                table = block.new_empty(len(self), len(self))
            table[part, part.start :] = block
            table[part.stop :, part] = block[:, len(block) :].T
        return table


def _take(values: Tensor, which: Tensor | slice) -> Tensor:
    return values[which] if isinstance(which, slice) else values.index_select(0, which)
