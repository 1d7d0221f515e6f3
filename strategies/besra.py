"""Tan, Nguyen, Du and Buntine, "Harnessing the Power of Beta Scoring in Deep Active Learning for
Multi-Label Text Classification" (2024).

Shapes: E ensemble members, N candidates, R reference rows, C labels.
"""

from dataclasses import dataclass
from math import comb
from typing import Annotated

import torch
from numpy.random import Generator
from pydantic import Field, PositiveFloat, PositiveInt
from torch import Tensor
from torch.nn.functional import normalize

from labelcurve.engine.geometry import Geometry
from labelcurve.engine.reductions import highest
from labelcurve.engine.strategy import State
from labelcurve.strategies.candidates import RowLimit, draw
from labelcurve.strategies.clustering import cluster_representatives
from labelcurve.strategies.disagreement import Several, bagged_probabilities
from labelcurve.strategies.multilabel import MultiLabelStrategy

FLOOR = 1e-12


@dataclass(frozen=True, kw_only=True)
class Besra(MultiLabelStrategy):
    """Multi-label: varied rows expected to raise a Beta scoring rule the most (Tan et al., 2024).

    A label reweights the members of an ensemble, and so changes its answers for the reference
    rows. Of the candidates with the best changes, k-means picks ones that change different rows.
    """

    alpha: PositiveFloat = 0.1
    # Whole, which gives the score a closed form; its alternating terms lose precision beyond 10.
    beta: Annotated[int, Field(ge=1, le=10)] = 3
    members: Several = 5
    reference_rows: PositiveInt = 100
    top_share: Annotated[float, Field(gt=0, le=1)] = 0.5
    max_rows: RowLimit = 3_000

    def select(self, state: State, k: int, rng: Generator) -> Tensor:
        ids = draw(state.unlabelled, max(self.max_rows, k), rng)
        opinions = bagged_probabilities(state, state.task.pool.take(ids), self.members, rng)
        reference = draw(torch.arange(len(ids), device=ids.device), self.reference_rows, rng)
        gains = self.expected_gains(opinions, opinions[:, reference])
        count = max(k, round(self.top_share * len(ids))) if k > 1 else 1
        best = highest(gains.sum(1), count)
        return ids[best[cluster_representatives(Geometry(normalize(gains[best])), k, rng)]]

    def expected_gains(self, candidates_enc: Tensor, reference_erc: Tensor) -> Tensor:
        """[N, R]: the expected rise in a reference row's score from labelling a candidate."""
        gains = candidates_enc.new_zeros(candidates_enc.shape[1], reference_erc.shape[1])
        for positive_en, reference_er in zip(
            candidates_enc.unbind(2), reference_erc.unbind(2), strict=True
        ):
            before = self._expected_score(reference_er.mean(0))
            for outcome_en in (positive_en, 1 - positive_en):
                likelihood = outcome_en.clamp_min(FLOOR)
                after = self._expected_score((likelihood / likelihood.sum(0)).T @ reference_er)
                gains.addcmul_(after.sub_(before), likelihood.mean(0)[:, None])
        return gains

    def _expected_score(self, belief: Tensor) -> Tensor:
        """Of an honest forecast q, up to linear terms, which cancel: ∫∫ q^(α−1) (1−q)^(β−1)."""
        belief = belief.clamp_min(FLOOR)
        polynomial = torch.zeros_like(belief)
        for power in reversed(range(self.beta)):
            exponent = self.alpha + power
            term = (-1) ** power * comb(self.beta - 1, power) / (exponent * (exponent + 1))
            polynomial.mul_(belief).add_(term)
        return polynomial.mul_(belief.log_().mul_(self.alpha + 1).exp_())
