"""Centring and scaling frozen vectors, so that one learning rate suits any encoder."""

from dataclasses import dataclass

import torch
from torch import Tensor

from labelcurve.engine.learners.neural.ragged import Ragged

MEASURED_VECTORS = 8_192


@dataclass(frozen=True)
class Scaling:
    centre: Tensor
    spread: float  # one for all dimensions, which keeps the encoder's geometry

    @classmethod
    def of(cls, rows: Ragged, device: torch.device) -> "Scaling":
        """Measured on evenly spaced rows, in an order that the cache's layout cannot change."""
        spacing = 1 + int(rows.lengths.sum()) // MEASURED_VECTORS
        vectors = rows.take(torch.arange(0, len(rows), spacing)).packed(device)
        variances, centre = torch.var_mean(vectors.float(), dim=0, correction=0)
        return cls(centre, float(variances.mean().sqrt()) or 1.0)

    def __call__(self, vectors: Tensor) -> Tensor:
        return vectors.to(torch.float32, copy=True).sub_(self.centre).div_(self.spread)
