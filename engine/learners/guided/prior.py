"""What is believed of a row before any label: its scores, and how they become logits."""

from dataclasses import dataclass

import torch
from torch import Tensor

from labelcurve.engine.learners.guided.context import Passage
from labelcurve.engine.learners.guided.presence import Presence
from labelcurve.engine.learners.guided.sample import unit
from labelcurve.engine.learners.guided.vocabulary import Bags

# Scores are in standard deviations of the pool's scores.
CONTEXT = (0.4, 0.1)  # the weight of a neighbour in the row's sentence, and outside it
MEAN_POSITIVE_PART = 0.4  # of a standard normal score
SUPPORT_GAIN = 1.3  # the positive part varies less than the score
# The weight at which the prior's logits are meant, before labels have a say in it.
USUAL_TRUST = 2.0
OVERSHADOWING = 0.15  # the share of its gap to the row's likeliest class that a class loses again
# With several labels, the general class gives way as the likeliest specific one gains.
GENERAL_BASE, VAGUENESS_WEIGHT, RIVAL_WEIGHT = -1.6, 1.3, 0.5
# With one label, a class beats the general one by its score alone, or together with its odds.
UNATTESTED_ALONE, UNATTESTED_TOGETHER, TOGETHER_SHIFT = 4.0, 0.7, 0.4


def probabilities(logits: Tensor, *, multilabel: bool) -> Tensor:
    return logits.sigmoid() if multilabel else logits.softmax(1)


def small_talk_signs(vectors: Tensor, mean: Tensor, small_talk: Tensor, names: Tensor) -> Tensor:
    """[rows, 2]: the best small talk's centred score, and its lead over the best class name."""
    likeness = vectors @ small_talk.T
    lead = likeness.amax(1) - (vectors @ names.T).amax(1)
    return torch.stack([(likeness - small_talk @ mean).amax(1), lead], 1)


@dataclass(frozen=True, kw_only=True)
class AspectScorer:
    """A specific class scores along its direction; the general class, by likeness to small talk."""

    mean: Tensor  # [dimensions] of the pool's unit vectors
    directions: Tensor  # [classes, dimensions]
    shifts: Tensor  # [classes]
    is_general: Tensor  # [classes], true once at most
    bar: Tensor  # what a specific class must score to beat "no aspect"
    names: Tensor  # [specific classes, dimensions]
    small_talk: Tensor  # [sentences, dimensions]
    sign_mean: Tensor  # [2]
    sign_weights: Tensor  # [2]

    def scores(self, passage: Passage) -> Tensor:
        """[rows, classes], with the neighbours' support."""
        nearby, squares = passage.around(self._support, *CONTEXT)
        # Dividing keeps the spread of a row with neighbours like that of a row without.
        scores = (self._own_scores(passage.rows.vectors) + nearby) / (1 + squares).sqrt()
        return scores + self.shifts + self.is_general * self.bar

    def _own_scores(self, vectors: Tensor) -> Tensor:
        vectors = unit(vectors)
        scores = vectors @ self.directions.T - self.directions @ self.mean
        if not self.is_general.any():
            return scores
        signs = small_talk_signs(vectors, self.mean, self.small_talk, self.names)
        vagueness = (signs - self.sign_mean) @ self.sign_weights
        return torch.where(self.is_general, vagueness[:, None], scores)

    def _support(self, vectors: Tensor) -> Tensor:
        """A neighbour speaks for its own aspects. Being far from another says little."""
        support = self._own_scores(vectors).clamp_min(0) - MEAN_POSITIVE_PART
        return SUPPORT_GAIN * support * ~self.is_general


@dataclass(frozen=True)
class Prior:
    scorer: AspectScorer
    presence: Presence

    def logits(self, passage: Passage, bags: Bags, *, multilabel: bool) -> Tensor:
        scores, is_general = self.scorer.scores(passage), self.scorer.is_general
        if not multilabel and not is_general.any():
            return scores  # the task says that every row has one of the classes
        odds = self.presence.log_odds(scores, bags)
        if not multilabel:
            attested, bar = self.presence.attested, self.scorer.bar
            alone = scores - UNATTESTED_ALONE * (1 - attested)
            together = (attested * scores + odds + bar) / 2 - UNATTESTED_TOGETHER * (1 - attested)
            return torch.where(is_general, scores, torch.maximum(alone, together + TOGETHER_SHIFT))
        rival = odds.masked_fill(is_general, -torch.inf).amax(1, keepdim=True)
        odds -= OVERSHADOWING * (rival - odds)
        vagueness = scores - self.scorer.bar
        general = GENERAL_BASE + VAGUENESS_WEIGHT * vagueness - RIVAL_WEIGHT * rival
        return torch.where(is_general, general, odds) / USUAL_TRUST
