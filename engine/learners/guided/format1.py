"""The prior of models that were saved in format 1, which must answer as they did then."""

from dataclasses import dataclass

import torch
from torch import Tensor

from labelcurve.engine.learners.guided.context import Passage
from labelcurve.engine.learners.guided.prior import AspectScorer
from labelcurve.engine.learners.guided.vocabulary import Bags

SLACK = 0.6  # a further label needs this much less than the bar,
REACH = 1.0  # and must be this close to the row's best class


@dataclass(frozen=True)
class Format1Prior:
    scorer: AspectScorer

    def logits(self, passage: Passage, bags: Bags, *, multilabel: bool) -> Tensor:
        """With several labels: positive for the best class, and any near both it and the bar."""
        scores, bar, is_general = (
            self.scorer.scores(passage),
            self.scorer.bar,
            self.scorer.is_general,
        )
        if not multilabel:
            return scores
        if scores.shape[1] == 1:
            return scores - bar + SLACK
        rivals = scores - is_general * SLACK / 2
        best, second = rivals.topk(2).values.split(1, dim=1)
        near = torch.minimum(rivals - bar + SLACK, rivals - best + REACH)
        best_specific = scores.masked_fill(is_general, -torch.inf).amax(1, keepdim=True)
        return torch.where(is_general, scores - best_specific, torch.maximum(near, rivals - second))
