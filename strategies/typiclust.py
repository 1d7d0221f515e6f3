"""Hacohen, Dekel and Weinshall, "Active Learning on a Budget" (2022)."""

from dataclasses import dataclass

import numpy as np
import torch
from numpy.random import Generator
from pydantic import PositiveInt
from torch import Tensor

from labelcurve.engine.geometry import Geometry
from labelcurve.engine.strategy import State, Strategy
from labelcurve.strategies.candidates import WHOLE_POOL_ROWS, RowLimit, draw, select_among
from labelcurve.strategies.clustering import kmeans


@dataclass(frozen=True, kw_only=True)
class TypiClust(Strategy):
    """The most typical row of each of the largest clusters without a label (Hacohen et al., 2022).

    It clusters the labelled rows and at most `max_rows` others. Typicality is quadratic in a
    cluster's size, so a larger cluster is sampled to `cluster_rows`.
    """

    chooses_start = True
    needs = frozenset({"vectors"})

    neighbours: PositiveInt = 20
    max_clusters: PositiveInt = 1_000
    cluster_rows: PositiveInt = 1_000
    max_rows: RowLimit = 20_000

    def select(self, state: State, k: int, rng: Generator) -> Tensor:
        candidates = draw(state.unlabelled, max(self.max_rows, k), rng)
        return select_among(candidates, self._most_typical, state, k, rng)

    def _most_typical(self, state: State, k: int, rng: Generator) -> list[int]:
        count = min(len(state.labels) + k, self.max_clusters)
        space = state.pool_geometry(gram_rows=WHOLE_POOL_ROWS)
        membership = kmeans(space, count, rng).membership
        is_open = state.is_unlabelled.cpu().numpy().copy()
        sizes = np.bincount(membership, minlength=count)
        covered = np.bincount(membership[~is_open], minlength=count)
        picks: list[int] = []
        while len(picks) < k:
            # Fewest labels first, then largest. A cluster is used twice only if too few are left.
            order = np.lexsort((-sizes, covered))
            for cluster in order[(covered < sizes)[order]][: k - len(picks)]:
                members = np.flatnonzero(membership == cluster)
                if len(members) > self.cluster_rows:
                    drawn = rng.permutation(members[is_open[members]])[: self.cluster_rows]
                    members = np.sort(drawn)
                ids = torch.from_numpy(members).to(state.task.device)
                spread = mean_neighbour_distance(space, ids, self.neighbours).cpu().numpy()
                picks.append(int(members[np.where(is_open[members], spread, np.inf).argmin()]))
                is_open[picks[-1]] = False
                covered[cluster] += 1
        return picks


def mean_neighbour_distance(space: Geometry, ids: Tensor, neighbours: int) -> Tensor:
    """The inverse of typicality, with neighbours taken from `ids` only."""
    distances = space.distances(ids, ids).fill_diagonal_(0).sqrt_()
    count = min(neighbours, len(ids) - 1)
    return distances.topk(count + 1, largest=False).values.sum(1) / max(count, 1)
