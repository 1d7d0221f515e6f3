"""Frozen vectors with entries of about unit size, so that one learning rate suits any encoder."""

from dataclasses import dataclass, replace

import torch
from torch import Tensor

from labelcurve.engine.geometry import MAX_SPREAD_ROWS, Spread
from labelcurve.engine.learners.neural.ragged import Ragged


@dataclass(frozen=True)
class Scaling:
    spread: Spread  # one scale for all dimensions, which keeps the encoder's geometry

    @classmethod
    def of(cls, rows: Ragged, device: torch.device) -> Scaling:
        """Measured on evenly spaced rows, in an order that the cache's layout cannot change."""
        spacing = 1 + int(rows.lengths.sum()) // MAX_SPREAD_ROWS
        found = Spread.of(rows.take(torch.arange(0, len(rows), spacing)).packed(device).float())
        return cls(replace(found, scale=found.scale * len(found.centre) ** 0.5))

    @property
    def dimensions(self) -> int:
        return len(self.spread.centre)

    def __call__(self, vectors: Tensor) -> Tensor:
        return self.spread.standardise_(vectors.to(torch.float32, copy=True))
