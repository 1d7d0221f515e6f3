"""Citovsky et al., "Batch Active Learning at Scale" (2021)."""

from dataclasses import dataclass
from typing import Annotated

import numpy as np
import torch
from numpy.random import Generator
from pydantic import Field
from scipy.cluster.hierarchy import fcluster, linkage
from scipy.spatial.distance import squareform
from torch import Tensor
from torch.nn.functional import embedding_bag

from labelcurve.engine.geometry import Geometry
from labelcurve.engine.strategy import State, Strategy
from labelcurve.engine.task import spaced
from labelcurve.strategies.candidates import QUADRATIC_ROWS, RowLimit
from labelcurve.strategies.uncertainty import Margin

AtLeastOne = Annotated[float, Field(ge=1, allow_inf_nan=False)]
NOT_CLUSTERED = -1


@dataclass(frozen=True, kw_only=True)
class ClusterMargin(Strategy):
    """Rows with low margins, taken in turn from the pool's clusters (Citovsky et al., 2021).

    The pool is clustered once. Beyond `max_rows` evenly spaced rows, each joins the nearest mean.
    """

    # Larger values suit huge batches. With small ones, the first turn holds only outliers.
    shortlist_factor: AtLeastOne = 1.25
    cluster_size: AtLeastOne = 1.25
    max_rows: RowLimit = QUADRATIC_ROWS

    def select(self, state: State, k: int, rng: Generator) -> Tensor:
        count = min(round(self.shortlist_factor * k), len(state.unlabelled))
        shortlist = Margin().select(state, count, rng)
        key = ("average linkage", self.cluster_size, self.max_rows)
        membership, means = state.task.shared(key, lambda: self._cluster(state.vectors))
        clusters = membership[shortlist]
        outside = clusters == NOT_CLUSTERED
        if outside.any():
            clusters[outside] = torch.cdist(state.vectors[shortlist[outside]], means).argmin(1)
        return shortlist[round_robin(clusters.cpu().numpy(), rng)[:k].tolist()]

    def _cluster(self, vectors: Tensor) -> tuple[Tensor, Tensor]:
        rows, device = min(len(vectors), self.max_rows), vectors.device
        ids = spaced(len(vectors), rows).to(device)
        sample = vectors[ids]
        pairs = squareform(Geometry(sample).table(torch.sqrt).cpu().numpy(), checks=False)
        found = fcluster(linkage(pairs, "average"), max(1, rows // self.cluster_size), "maxclust")
        own = torch.from_numpy(found - 1).to(device, torch.long)
        membership = torch.full((len(vectors),), NOT_CLUSTERED, device=device)
        sizes = own.bincount()
        means = embedding_bag(
            own.argsort(stable=True), sample, sizes.cumsum(0) - sizes, mode="mean"
        )
        return membership.index_copy_(0, ids, own), means


def round_robin(clusters: np.ndarray, rng: Generator) -> np.ndarray:
    """All positions: a random one from each cluster, smallest cluster first, then again."""
    _, first_seen, cluster, sizes = np.unique(
        clusters, return_index=True, return_inverse=True, return_counts=True
    )
    grouped = np.lexsort((rng.random(len(cluster)), cluster))
    turn = np.empty_like(cluster)
    turn[grouped] = np.arange(len(cluster)) - (sizes.cumsum() - sizes)[cluster[grouped]]
    return np.lexsort((first_seen[cluster], sizes[cluster], turn))
