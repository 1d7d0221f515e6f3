"""Sener and Savarese, "Active Learning for Convolutional Neural Networks: A Core-Set Approach"."""

from dataclasses import dataclass

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor

from labelcurve.engine.geometry import Geometry
from labelcurve.engine.reductions import highest
from labelcurve.engine.strategy import State, Strategy

TAKEN = -1.0
CONTENDERS_PER_PICK = 6
MAX_CONTENDERS = 1_024
LARGE_POOL = 20_000


@dataclass(frozen=True, kw_only=True)
class CoreSet(Strategy):
    """Greedy k-centre: each time the row farthest from all chosen (Sener and Savarese, 2018)."""

    needs = frozenset({"vectors"})

    def select(self, state: State, k: int, rng: Generator) -> list[int]:
        if not len(state.labels):
            first = state.unlabelled[int(rng.integers(len(state.unlabelled)))][None]
            nearest = state.geometry.distance_to_nearest(first).index_fill_(0, first, TAKEN)
            return [int(first), *farthest_first(state.geometry, nearest, k - 1)]
        space = state.feature_geometry
        is_fixed = space is state.geometry
        nearest = state.nearest_labelled if is_fixed else space.distance_to_nearest(state.labelled)
        return farthest_first(space, nearest.index_fill(0, state.labelled, TAKEN), k)


def farthest_first(space: Geometry, nearest: Tensor, k: int, floor: float = -np.inf) -> list[int]:
    """Exact, but most picks are settled among the rows that were farthest at the last pass.

    After the first pick, it stops once no row is farther than `floor`.
    """
    picks: list[int] = []
    while len(picks) < k and not (picks and nearest.max() <= floor):
        wanted = k - len(picks)
        is_large = len(space) > LARGE_POOL
        count = min(len(space), CONTENDERS_PER_PICK * wanted + 16, MAX_CONTENDERS)
        contenders = highest(nearest, len(space) // 16 if is_large else count).sort().values
        own = nearest[contenders]
        outsiders_at_most = max(float(own.min()), floor)
        if is_large:
            shortlist = Geometry(space.vectors[contenders])
            new = contenders[farthest_first(shortlist, own, wanted, outsiders_at_most)]
        else:
            between = space.distances(contenders, contenders)
            new = contenders[_settle(between, own, wanted, outsiders_at_most)]
        picks += new.tolist()
        if len(picks) < k:
            nearest = torch.minimum(nearest, space.distance_to_nearest(new))
            nearest[new] = TAKEN
    return picks


def _settle(distances: Tensor, nearest: Tensor, k: int, floor: float) -> list[int]:
    """The same on a table of all distances. NumPy's calls cost less than torch's at this size."""
    between, own = distances.cpu().numpy(), nearest.cpu().numpy()
    settled: list[int] = []
    while len(settled) < k:
        best = int(own.argmax())
        if settled and own[best] <= floor:
            break
        settled.append(best)
        np.minimum(own, between[best], out=own)
        own[best] = TAKEN
    return settled
