"""Uncertainty sampling. See Settles, "Active Learning Literature Survey" (2009), section 3.1."""

from dataclasses import dataclass

import torch
from numpy.random import Generator
from torch import Tensor

from labelcurve.engine.reductions import column_max
from labelcurve.engine.strategy import ScoreStrategy, State

SMALLEST = torch.finfo(torch.float32).tiny


def margin(probabilities: Tensor, *, multilabel: bool) -> Tensor:
    """[..., rows], 0 to 1: the lead of the best class, or of the label that is closest to 0.5."""
    if multilabel:
        return (probabilities - 0.5).abs_().amin(-1).mul_(2)
    best, winners = column_max(probabilities.mT)
    return best - probabilities.mT.scatter(-2, winners.unsqueeze(-2), 0).amax(-2)


def narrowness(probabilities: Tensor, *, multilabel: bool) -> Tensor:
    return 1 - margin(probabilities, multilabel=multilabel)


def lack_of_confidence(probabilities: Tensor, *, multilabel: bool) -> Tensor:
    return 1 - probabilities.amax(-1)


def entropy(probabilities: Tensor, *, multilabel: bool) -> Tensor:
    """[..., rows] in nats. Labels of a multi-label row count as independent, so theirs add up."""
    outcomes = (probabilities, 1 - probabilities) if multilabel else (probabilities,)
    terms = [p.clamp_min(SMALLEST).log_().mul_(p).sum(-1) for p in outcomes]
    return -torch.stack(terms).sum(0)


@dataclass(frozen=True, kw_only=True)
class LeastConfidence(ScoreStrategy):
    """Rows whose most probable class is least probable (Eq. 2 of Cui and Illy, 2019)."""

    needs = frozenset({"model"})

    def scores(self, state: State, rng: Generator) -> Tensor:
        return state.of_probabilities(lack_of_confidence)


@dataclass(frozen=True, kw_only=True)
class Margin(ScoreStrategy):
    """Rows closest to a decision boundary (Scheffer et al., 2001)."""

    needs = frozenset({"model"})

    def scores(self, state: State, rng: Generator) -> Tensor:
        return state.of_probabilities(narrowness, centred=True)


@dataclass(frozen=True, kw_only=True)
class Entropy(ScoreStrategy):
    """Rows whose predicted distribution has the highest entropy."""

    needs = frozenset({"model"})

    def scores(self, state: State, rng: Generator) -> Tensor:
        return state.of_probabilities(entropy, centred=True)
