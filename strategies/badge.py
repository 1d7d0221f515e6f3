"""Ash et al., "Deep Batch Active Learning by Diverse, Uncertain Gradient Lower Bounds" (2020)."""

from dataclasses import dataclass
from functools import cached_property

import torch
from numpy.random import Generator
from torch import Tensor

from labelcurve.engine.decision import Rule
from labelcurve.engine.geometry import Geometry
from labelcurve.engine.strategy import State, Strategy
from labelcurve.strategies.clustering import kmeans_plus_plus


class GradientGeometry(Geometry):
    """Distances between the outer products of residuals and features, which are never formed."""

    def __init__(self, residuals: Tensor, features: Geometry) -> None:
        super().__init__(residuals)
        self.features = features

    @cached_property
    def squared_norms(self) -> Tensor:
        return self.vectors.square().sum(1) * self.features.squared_norms

    def products(self, ids: Tensor, others: Tensor | slice = slice(None)) -> Tensor:
        return self.features.products(ids, others).mul_(super().products(ids, others))


@dataclass(frozen=True, kw_only=True)
class Badge(Strategy):
    """k-means++ seeding on the last layer's gradients for the predicted labels (Ash et al., 2020).

    The gradient has the same form under per-label sigmoids, which gives the multi-label version.
    """

    def select(self, state: State, k: int, rng: Generator) -> list[int]:
        residuals = state.of_probabilities(_residuals, centred=True)
        space = GradientGeometry(residuals, state.feature_geometry)
        first = int(state.top(space.squared_norms, 1))
        return kmeans_plus_plus(space, first, k, rng, state.open_rows)


def _residuals(probabilities: Tensor, *, multilabel: bool) -> Tensor:
    return probabilities - Rule(multilabel).answers(probabilities).view(torch.uint8)
