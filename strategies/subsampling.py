"""Running another strategy on a small part of the pool.

Lesci and Vlachos, "AnchorAL: Computationally Efficient Active Learning for Large and Imbalanced
Datasets" (2024).
"""

from dataclasses import dataclass

import torch
from numpy.random import Generator
from pydantic import PositiveInt
from torch import Tensor
from torch.nn.functional import normalize

from labelcurve.engine.geometry import Geometry
from labelcurve.engine.reductions import highest
from labelcurve.engine.strategy import State
from labelcurve.strategies.candidates import draw, select_among
from labelcurve.strategies.clustering import kmeans_plus_plus
from labelcurve.strategies.wrapper import Wrapper

ANCHORS_PER_PASS = 128


@dataclass(frozen=True, kw_only=True)
class Subsample(Wrapper):
    """Another strategy, on candidates that are drawn at random each round."""

    candidates: PositiveInt = 1_000

    def select(self, state: State, k: int, rng: Generator) -> Tensor:
        return select_among(self.shortlist(state, k, rng), self.strategy.select, state, k, rng)

    def shortlist(self, state: State, k: int, rng: Generator) -> Tensor:
        """At least k unlabelled ids."""
        return draw(state.unlabelled, max(self.candidates, k), rng)


@dataclass(frozen=True, kw_only=True)
class AnchorAL(Subsample):
    """Another strategy, on rows near labelled anchors of each class (Lesci and Vlachos, 2024)."""

    anchors: PositiveInt = 10
    neighbours: PositiveInt = 50

    @property
    def needs(self) -> frozenset[str]:  # type: ignore[override]
        return self.strategy.needs | {"vectors"}

    def shortlist(self, state: State, k: int, rng: Generator) -> Tensor:
        if not len(state.labels):
            return super().shortlist(state, k, rng)
        count = min(max(self.neighbours, k), len(state.unlabelled))
        lengths = state.geometry.squared_norms.sqrt().clamp_min_(1e-12)
        totals, hits = torch.zeros_like(lengths), torch.zeros_like(lengths)
        for anchors in self.choose_anchors(state, rng).split(ANCHORS_PER_PASS):
            cosines = (normalize(state.vectors[anchors]) @ state.vectors.T).div_(lengths)
            for own in cosines.index_fill_(1, state.labelled, -torch.inf):
                nearest = highest(own, count)
                totals[nearest] += own[nearest]
                hits[nearest] += 1
        found = hits.nonzero()[:, 0]
        kept = min(max(self.candidates, k), len(found))
        return found[highest(totals[found] / hits[found], kept)]

    def choose_anchors(self, state: State, rng: Generator) -> Tensor:
        """k-means++ among each class's labelled rows. Rows with no label count as a class."""
        marks = state.labels.targets.bool()
        chosen = []
        for members in (*marks.T, ~marks.any(1)):
            ids = state.labelled[members]
            if len(ids) > self.anchors:
                space, first = Geometry(normalize(state.vectors[ids])), int(rng.integers(len(ids)))
                ids = ids[kmeans_plus_plus(space, first, self.anchors, rng)]
            chosen.append(ids)
        distinct: Tensor = torch.cat(chosen).unique()
        return distinct
