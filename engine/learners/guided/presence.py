"""Whether a row is about a class at all.

Scores only rank the pool's rows, so even a class that nobody speaks of has its best ones. Words say
more: whether the row holds one that is close to the class's name, and how many other rows do.
"""

from dataclasses import dataclass

import torch
from torch import Tensor

from labelcurve.engine.learners.guided.sample import Sample, unit
from labelcurve.engine.learners.guided.vocabulary import Bags
from labelcurve.engine.task import spaced

# Some words, such as "place", are close to many others, so their closeness to a name counts less.
NEAR_WORDS, AMONG_COMMONEST, CROWDING_WEIGHT = 10, 1_000, 0.5
CHANCE_WORDS = 64
# A word that is this much closer than chance is a clear mention. Scores count in full for a class
# of which about one row in thirty has one, and not at all without any.
CLEAR, CLEAR_GAIN = 0.3, 1_000.0
# A logistic regression, rounded, on pools of reviews with all, some and foreign aspects.
BASE, MENTION_WEIGHT, PREVALENCE_WEIGHT = -3.9, 4.0, 11.3
SCORE_WEIGHT, SEEDED_SCORE_WEIGHT = 0.75, 1.15
# Praise and blame need no particular word, and most rows have one or the other.
POLAR_BASE, POLAR_SCORE_WEIGHT = -0.8, 1.25


@dataclass(frozen=True, kw_only=True)
class Presence:
    score_weights: Tensor  # [classes]
    mentions: Tensor  # [words, classes]: what a word adds if it is the row's closest to the class
    offsets: Tensor  # [classes]

    @classmethod
    def of(cls, sample: Sample, names: Tensor, *, seeded: Tensor, polar: Tensor) -> "Presence":
        """`names` is [classes, dimensions]. The rest are flags by class."""
        closeness, chance = _closeness(sample, names)
        lead = sample.bags.pooled(closeness, "max") - chance
        attested = ((lead - CLEAR).relu().mean(0) * CLEAR_GAIN).log1p().div(2).clamp_max(1)
        weights = attested * torch.where(seeded, SEEDED_SCORE_WEIGHT, SCORE_WEIGHT)
        return cls(
            score_weights=torch.where(polar, POLAR_SCORE_WEIGHT, weights),
            mentions=MENTION_WEIGHT * closeness * ~polar,
            offsets=torch.where(polar, POLAR_BASE, BASE + PREVALENCE_WEIGHT * lead.mean(0)),
        )

    def log_odds(self, scores: Tensor, bags: Bags) -> Tensor:
        """[rows, classes], from the prior's scores."""
        return scores * self.score_weights + bags.pooled(self.mentions, "max") + self.offsets


def _closeness(sample: Sample, names: Tensor) -> tuple[Tensor, float]:
    """[words, classes], and how close a row's words come to just any word.

    The latter depends on the encoder and on the rows' length.
    """
    if len(sample.word_vectors) < 2:
        return sample.word_vectors @ names.T * 0, 0.0
    centre = sample.word_vectors.mean(0)
    words = unit(sample.word_vectors - centre)
    among = words @ words[:AMONG_COMMONEST].T
    crowding = among.topk(min(NEAR_WORDS + 1, len(words))).values[:, 1:].mean(1, keepdim=True)
    closeness = words @ unit(names - centre).T - CROWDING_WEIGHT * (crowding - crowding.mean())
    some = words[spaced(len(words), CHANCE_WORDS).to(words.device)]
    chance = sample.bags.pooled((words @ some.T).relu_(), "max").median(1).values.mean()
    return closeness.relu_(), float(chance)
