"""k-means++ seeding and k-means, shared by several strategies."""

from dataclasses import dataclass

import numpy as np
import torch
from numpy.random import Generator
from numpy.typing import NDArray
from torch import Tensor

from labelcurve.engine.geometry import Geometry
from labelcurve.engine.reductions import column_max

Ids = NDArray[np.int64]

MAX_PROPOSALS = 160
# Below this rate of accepted proposals, a pass over the pool costs less than going on.
MIN_ACCEPTANCE = 0.2
LLOYD_ITERATIONS = 10
NO_CLUSTER = -1
# Finite, so that it still ranks above a row that is not to be picked.
EMPTY_HANDICAP = 1e30


def kmeans_plus_plus(
    space: Geometry, first: int, k: int, rng: Generator, among: Ids | None = None
) -> list[int]:
    """`first`, then rows drawn in proportion to their squared distance from those before them.

    Rejection sampling gives exactly that distribution without a pass over the pool for each pick:
    propose by an outdated distance, and accept by the share of it that is left.
    """
    among = np.arange(len(space)) if among is None else among
    bound = np.zeros(len(space), np.float32)
    bound[among] = np.inf
    picks, applied, refresh = [first], 0, True
    while len(picks) < k:
        if refresh:
            nearest = space.distance_to_nearest(_on(space, picks[applied:]))
            np.minimum(bound, nearest.cpu().numpy(), out=bound)
            bound[picks], applied = 0, len(picks)
            totals = bound.cumsum(dtype=np.float64)
            if not totals[-1] > 0:  # only copies of chosen rows are left
                return [*picks, *np.setdiff1d(among, picks)[: k - len(picks)].tolist()]

        count = min(2 * (k - len(picks)) + 8, MAX_PROPOSALS)
        proposals = totals.searchsorted((1 - rng.random(count)) * totals[-1])
        others = np.concatenate([proposals, np.array(picks[applied:], np.int64)])
        distances = space.distances(_on(space, proposals), _on(space, others)).cpu().numpy()
        distances[proposals[:, None] == others] = 0
        too_near = distances <= (rng.random(count) * bound[proposals])[:, None]
        # A proposal is refused if an earlier pick, or an accepted proposal before it, is too near.
        accepted = ~too_near[:, count:].any(1)
        too_near = np.tril(too_near[:, :count], -1)
        for index in np.flatnonzero(accepted & too_near.any(1)):
            accepted[index] = not too_near[index] @ accepted
        picks += proposals[accepted][: k - len(picks)].tolist()
        refresh = accepted.mean() < MIN_ACCEPTANCE
    return picks


@dataclass(frozen=True)
class Clusters:
    # [clusters, rows of the space]: x·c − |c|²/2, which is highest for a row's nearest centre c.
    closeness: Tensor
    membership: Ids  # of the rows that were clustered; a cluster can be empty if rows repeat


def kmeans(space: Geometry, k: int, rng: Generator, among: Ids | None = None) -> Clusters:
    """Lloyd's algorithm from k-means++ seeds, on the ascending rows `among` or on all."""
    ids = np.arange(len(space)) if among is None else among
    seeds = np.array(kmeans_plus_plus(space, int(ids[rng.integers(len(ids))]), k, rng, ids))
    # Every row's product with the sum of each cluster's members, which at first is its seed.
    # Only the rows that change their cluster need computing again.
    sums = space.products(_on(space, seeds))
    closeness = torch.empty_like(sums)
    places, membership = ids.searchsorted(seeds), np.full(len(ids), NO_CLUSTER)
    membership[places] = np.arange(k)
    for step in range(LLOYD_ITERATIONS + 1):
        members = places if not step else slice(None)
        clusters = membership[members]
        own = sums.take(_on(space, clusters * len(space) + ids[members])).cpu().numpy()
        sizes = np.bincount(clusters, minlength=k)
        shares = 1 / np.maximum(sizes, 1)
        # A centre's squared length is the mean of its products with its members.
        halves = np.where(sizes, np.bincount(clusters, own, k) * shares**2 / 2, EMPTY_HANDICAP)
        torch.addcmul(
            _floats(space, -halves[:, None]), sums, _floats(space, shares[:, None]), out=closeness
        )
        before, membership = membership, column_max(closeness)[1].cpu().numpy()[ids]
        joined = np.flatnonzero(before != membership)
        if step == LLOYD_ITERATIONS or not len(joined):
            break
        left = joined[before[joined] != NO_CLUSTER]
        changed = np.concatenate([membership[joined], before[left]])
        order = changed.astype(np.min_scalar_type(k)).argsort(kind="stable")  # narrow sorts fast
        counts = np.bincount(changed)
        movers = counts.nonzero()[0]
        change = space.summed_products(
            _on(space, ids[np.concatenate([joined, left])[order]]),
            _floats(space, np.where(order < len(joined), 1, -1)),
            _on(space, (counts.cumsum() - counts)[movers]),
        )
        sums.index_add_(0, _on(space, movers), change)
    return Clusters(closeness, membership)


def cluster_representatives(
    space: Geometry, k: int, rng: Generator, among: Ids | None = None
) -> list[int]:
    """For each of k k-means centres in turn, the nearest row that no earlier centre took."""
    ids = np.arange(len(space)) if among is None else among
    if len(ids) == k:
        return list(ids.tolist())
    closeness = kmeans(space, k, rng, ids).closeness.cpu().numpy()
    handicap = np.full(len(space), np.inf, np.float32)
    handicap[ids] = space.squared_norms.cpu().numpy()[ids] / 2
    picks = []
    for own in closeness:
        picks.append(int((own - handicap).argmax()))
        handicap[picks[-1]] = np.inf
    return picks


def _on(space: Geometry, ids: Ids | list[int]) -> Tensor:
    return torch.from_numpy(np.asarray(ids, np.int64)).to(space.vectors.device)


def _floats(space: Geometry, values: NDArray[np.number]) -> Tensor:
    return torch.from_numpy(values.astype(np.float32)).to(space.vectors.device)
