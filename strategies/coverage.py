"""Greedy maximisation of weighted kernel coverage."""

from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor

# From row ids to a new [ids, rows] tensor: how well each of them covers each row. Symmetric.
Kernel = Callable[[Tensor], Tensor]

# On a CPU, a block of the kernel stays in its cache while it is summed.
GAIN_ELEMENTS = {"cpu": 1 << 18, "cuda": 1 << 24}
# Arithmetic on numbers near underflow is slow, and they cover nothing.
MIN_EXPONENT = -50.0


def gaussian(squared_distances: Tensor, radius: float) -> Tensor:
    """exp(−(distance / radius)²), as a new tensor."""
    return (squared_distances * -(radius**-2)).clamp_min_(MIN_EXPONENT).exp_()


class Coverage:
    """Row j's gain is Σᵢ weightsᵢ · max(kernelⱼᵢ − coveredᵢ, 0). Nothing in that is negative.

    A pick raises `covered` to its row of the kernel, which changes only the few terms that it is
    the best cover for. Without weights the kernel holds whole numbers, so gains are exact and do
    not depend on the order of the picks before.
    """

    def __init__(self, kernel: Kernel, covered: Tensor, weights: Tensor | None = None) -> None:
        self._kernel, self._weights, self._device = kernel, weights, covered.device
        # What is kept for each row is in NumPy, whose small steps cost less than torch's.
        self._covered = covered.cpu().numpy()
        self._gains = np.zeros(len(covered))
        self._count(np.arange(len(covered)), None, sign=1)

    def pick(self, candidates: Tensor, k: int, preference: Tensor | None = None) -> list[int]:
        """k of the candidates in turn, by gain × preference. Ties go to the lower id."""
        excluded = np.full(len(self._gains), -np.inf)
        excluded[candidates.cpu().numpy()] = 0
        factors = 1.0 if preference is None else preference.cpu().numpy()
        picks = []
        for _ in range(k):
            best = (self._gains * factors + excluded).argmax(keepdims=True)
            picks.append(int(best[0]))
            excluded[best] = -np.inf
            offered = self._kernel(self._tensor(best)).cpu().numpy()[0]
            self._count((offered > self._covered).nonzero()[0], offered, sign=-1)
            self._covered = np.maximum(self._covered, offered)
        return picks

    def _count(self, rows: np.ndarray, ceiling: np.ndarray | None, sign: int) -> None:
        """Add to all gains the part of these rows' terms that lies under the ceiling."""
        step = max(1, GAIN_ELEMENTS[self._device.type] // len(self._gains))
        for start in range(0, len(rows), step):
            column = rows[start : start + step, None]
            ids, floor = self._tensor(column[:, 0]), self._tensor(self._covered[column])
            block = self._kernel(ids)
            if ceiling is not None:
                block.clamp_max_(self._tensor(ceiling[column]))
            block.clamp_min_(floor).sub_(floor)
            if self._weights is None:
                terms = block.sum(0, dtype=torch.int32)
            else:
                terms = block.mul_(self._weights.index_select(0, ids)[:, None]).sum(0)
            self._gains += sign * terms.cpu().numpy()

    def _tensor(self, values: np.ndarray) -> Tensor:
        return torch.from_numpy(values).to(self._device)
