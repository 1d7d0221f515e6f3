"""What is believed of a row before any label: its scores, and how they become logits."""

from dataclasses import dataclass

import torch
from torch import Tensor

from labelcurve.engine.learners.guided.context import Passage
from labelcurve.engine.learners.guided.sample import unit

# Scores are in standard deviations of the pool's scores.
CONTEXT = (0.4, 0.1)  # the weight of a neighbour in the row's sentence, and outside it
MEAN_POSITIVE_PART = 0.4  # of a standard normal score
SUPPORT_GAIN = 1.3  # the positive part varies less than the score
SLACK = 0.6  # a further label needs this much less than the bar,
REACH = 1.0  # and must be this close to the row's best class


def probabilities(logits: Tensor, *, multilabel: bool) -> Tensor:
    return logits.sigmoid() if multilabel else logits.softmax(1)


def small_talk_signs(vectors: Tensor, mean: Tensor, small_talk: Tensor, names: Tensor) -> Tensor:
    """[rows, 2]: the best small talk's centred score, and its lead over the best class name."""
    likeness = vectors @ small_talk.T
    lead = likeness.amax(1) - (vectors @ names.T).amax(1)
    return torch.stack([(likeness - small_talk @ mean).amax(1), lead], 1)


@dataclass(frozen=True, kw_only=True)
class Prior:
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

    def logits(self, passage: Passage, *, multilabel: bool) -> Tensor:
        nearby, squares = passage.around(self._support, *CONTEXT)
        # Dividing keeps the spread of a row with neighbours like that of a row without.
        scores = (self._scores(passage.rows.vectors) + nearby) / (1 + squares).sqrt() + self.shifts
        scores += self.is_general * self.bar
        return self._label_by_label(scores) if multilabel else scores

    def _scores(self, vectors: Tensor) -> Tensor:
        vectors = unit(vectors)
        scores = vectors @ self.directions.T - self.directions @ self.mean
        if not self.is_general.any():
            return scores
        signs = small_talk_signs(vectors, self.mean, self.small_talk, self.names)
        vagueness = (signs - self.sign_mean) @ self.sign_weights
        return torch.where(self.is_general, vagueness[:, None], scores)

    def _support(self, vectors: Tensor) -> Tensor:
        """A neighbour speaks for its own aspects. Being far from another says little."""
        support = self._scores(vectors).clamp_min(0) - MEAN_POSITIVE_PART
        return SUPPORT_GAIN * support * ~self.is_general

    def _label_by_label(self, scores: Tensor) -> Tensor:
        """Positive for the row's best class, and for any that is near both it and the bar."""
        if scores.shape[1] == 1:
            return scores - self.bar + SLACK
        rivals = scores - self.is_general * SLACK / 2
        best, second = rivals.topk(2).values.split(1, dim=1)
        near = torch.minimum(rivals - self.bar + SLACK, rivals - best + REACH)
        specific = torch.maximum(near, rivals - second)
        best_specific = scores.masked_fill(self.is_general, -torch.inf).amax(1, keepdim=True)
        return torch.where(self.is_general, scores - best_specific, specific)
