"""Whether a row is about a class at all.

Scores only rank the pool's rows, so even a class that nobody speaks of has its best ones. Words say
more: whether the row holds one that is close to the class's name, and how many other rows do.
"""

import math
from dataclasses import dataclass

import torch
from torch import Tensor

from labelcurve.engine.learners.guided.sample import Sample, unit
from labelcurve.engine.learners.guided.vocabulary import Bags
from labelcurve.engine.task import spaced

# Some words, such as "place", are close to many others, so their closeness to a name counts less.
NEAR_WORDS, AMONG_COMMONEST, CROWDING_WEIGHT = 10, 1_000, 0.5
CHANCE_WORDS = 64
# A class is attested by words that are this much closer to its name than chance
# (in full if about one row in thirty has one),
CLEAR, CLEAR_GAIN = 0.3, 1_000.0
# or by this share of rows being so many standard deviations closer to it than to other words.
BEST_SHARE, STANDING_OUT = 0.03, (3.8, 4.6)
LEAST_PREVALENCE = 0.06  # of an attested class, whose name may be unlike the words that people use
# A logistic regression, rounded, on pools of reviews with all, some and foreign aspects.
BASE, MENTION_WEIGHT, PREVALENCE_WEIGHT, ATTESTED_WEIGHT = -5.1, 3.9, 10.5, 1.25
SCORE_WEIGHT, SEEDED_SCORE_WEIGHT = 0.72, 1.15
SEEDED_SHIFT = -0.6  # seeds bring a name closer to all of the pool's words
# A smaller pool may lack a class by chance and knows few words, so the scores count for more.
ENOUGH_ROWS = 500
DOUBT_ATTESTS, DOUBT_SCORE_WEIGHT = 1.5, 2.5
# Praise and blame need no particular word, and most rows have one or the other.
POLAR_BASE, POLAR_SCORE_WEIGHT = -0.8, 1.25


@dataclass(frozen=True, kw_only=True)
class Presence:
    attested: Tensor  # [classes], from 0 to 1: how far the pool shows that it speaks of them
    score_weights: Tensor  # [classes]
    mentions: Tensor  # [words, classes]: what a word adds if it is the row's closest to the class
    offsets: Tensor  # [classes]

    @classmethod
    def of(
        cls, sample: Sample, names: Tensor, sentences: Tensor, *, seeded: Tensor, polar: Tensor
    ) -> Presence:
        """[classes, dimensions] vectors of the names, bare and in sentences, and flags by class."""
        closeness, chance, standing_out = _evidence(sample, names, sentences)
        lead = sample.bags.pooled(closeness, "max") - chance
        by_words = ((lead - CLEAR).relu().mean(0) * CLEAR_GAIN).log1p() / 2
        by_rows = (standing_out - STANDING_OUT[0]) / (STANDING_OUT[1] - STANDING_OUT[0])
        doubt = max(1 - math.log(len(sample.vectors)) / math.log(ENOUGH_ROWS), 0)
        attested = torch.maximum(by_words, by_rows).clamp(min(DOUBT_ATTESTS * doubt, 1), 1)
        prevalence = torch.maximum(lead.mean(0), LEAST_PREVALENCE * attested)
        weights = torch.where(seeded, SEEDED_SCORE_WEIGHT, SCORE_WEIGHT)
        weights = attested * (weights + DOUBT_SCORE_WEIGHT * doubt)
        offsets = BASE + PREVALENCE_WEIGHT * prevalence + ATTESTED_WEIGHT * attested
        offsets += SEEDED_SHIFT * seeded
        return cls(
            attested=torch.where(polar, 1, attested),
            score_weights=torch.where(polar, POLAR_SCORE_WEIGHT, weights),
            mentions=MENTION_WEIGHT * closeness * ~polar,
            offsets=torch.where(polar, POLAR_BASE, offsets),
        )

    def log_odds(self, scores: Tensor, bags: Bags) -> Tensor:
        """[rows, classes], from the prior's scores."""
        return scores * self.score_weights + bags.pooled(self.mentions, "max") + self.offsets


def _evidence(sample: Sample, names: Tensor, sentences: Tensor) -> tuple[Tensor, float, Tensor]:
    """[words, classes] closeness, how close a row's words come to just any word, and by class how
    far its best rows stand out. Setting both against other words makes them fit any encoder."""
    if len(sample.word_vectors) < 2:
        return sample.word_vectors @ names.T * 0, 0.0, names.new_zeros(len(names))
    centre = sample.word_vectors.mean(0)
    words = unit(sample.word_vectors - centre)
    among = words @ words[:AMONG_COMMONEST].T
    crowding = among.topk(min(NEAR_WORDS + 1, len(words))).values[:, 1:].mean(1, keepdim=True)
    closeness = words @ unit(names - centre).T - CROWDING_WEIGHT * (crowding - crowding.mean())
    some = spaced(len(words), CHANCE_WORDS).to(words.device)
    chance = sample.bags.pooled((words @ words[some].T).relu_(), "max").median(1).values.mean()

    rows = sample.vectors
    spread = (rows @ (sample.word_vectors[some] - centre).T).std().clamp_min(1e-6)
    best = (rows @ (unit(sentences) - centre).T).topk(max(int(BEST_SHARE * len(rows)), 1), dim=0)
    return closeness.relu_(), float(chance), best.values.mean(0) / spread
