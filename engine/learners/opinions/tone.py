"""The sentiment of an aspect, given that a text is about it.

A clause has a tone, and an aspect takes the tones of the clauses that speak of it. Before any
label, a tone is a place on the line from blaming to praising examples, which star ratings adjust.
Labels correct that by logistic regression, with a bias for each aspect.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import torch
from torch import Tensor
from torch.nn.functional import normalize, one_hot, pad

from labelcurve.engine.learners.guided.wording import POLARITIES
from labelcurve.engine.learners.kernel import Kernel
from labelcurve.engine.learners.logistic import solve
from labelcurve.engine.learners.opinions.clauses import ClauseReader, Clauses

TONES = ("positive", "negative", "neutral")
POSITIVE, NEGATIVE = 0, 1
SAMPLE_TEXTS = 2_000
BLOCK_TEXTS = 100_000
SHARPNESS = 3.0  # of an aspect's attention, in standard deviations of the texts' scores
WHOLE_TEXT_SHARE = 0.2  # of that attention, which is spread evenly
TOPIC_RIDGE, RATING_RIDGE = 0.002, 0.02
RATINGS_FOR_HALF_WEIGHT = 500
PRIOR_WEIGHT, NEUTRAL_BIAS = 2.0, -1.0
C, ASPECT_WEIGHT, BLANKS = 2.0, 0.4, 3
TINY = 1e-6


@dataclass(frozen=True)
class Tone:
    directions: Tensor  # [topic dimensions, aspects], along which a clause is about each
    weights: Tensor  # [tone dimensions, TONES]
    biases: Tensor  # [aspects, TONES]

    def chances(self, reader: ClauseReader, texts: Sequence[str]) -> Tensor:
        """[texts, aspects, TONES]"""
        found = self.biases.repeat(len(texts), 1, 1)
        for start in range(0, len(texts), BLOCK_TEXTS):
            clauses = reader.clauses(texts[start : start + BLOCK_TEXTS])
            logits = self.attention(clauses)[:, :, None] * (clauses.tones @ self.weights)[:, None]
            found[start:].index_add_(0, clauses.owners, logits)
        return found.softmax(2)

    def attention(self, clauses: Clauses) -> Tensor:
        """[clauses, aspects], which sum to 1 over the clauses of a text."""
        attention = torch.ones(len(clauses.owners), self.directions.shape[1])
        if count := len(clauses.topics):
            owners = clauses.owners[-count:].unique_consecutive(return_inverse=True)[1]
            odds = (SHARPNESS * clauses.topics @ self.directions).double().exp()
            shares = (odds / torch.zeros_like(odds).index_add_(0, owners, odds)[owners]).float()
            attention[-count:] = shares.lerp(1 / owners.bincount()[owners, None], WHOLE_TEXT_SHARE)
        return attention


@dataclass(frozen=True)
class TonePrior:
    """What the unlabelled texts show."""

    tone: Tone
    mean: Tensor  # [tone dimensions]
    spread: Tensor

    @classmethod
    def of(
        cls,
        reader: ClauseReader,
        texts: Sequence[str],
        aspects: Tensor,
        subject: str,
        ratings: Tensor | None = None,
    ) -> TonePrior:
        """[texts, aspects] probabilities, and [texts] ratings: higher is better, NaN is none."""
        topics, clauses = reader.topics(texts), reader.clauses(texts)
        praise, blame = (
            reader.tones(POLARITIES[name].format(subject=subject).split("|")).mean(0)
            for name in TONES[:2]
        )
        # With the examples, so that a pool of one text has a spread too.
        tones = torch.cat([clauses.tones, praise[None], blame[None]])
        mean = tones.mean(0)
        spread = (tones - mean).norm(dim=1).mean()
        axis = _standardised(praise - blame, tones)
        if ratings is not None and (rated := ~ratings[clauses.owners].isnan()).sum() > 1:
            values = ratings[clauses.owners][rated, None]
            learned = _ridge(clauses.tones[rated] / spread, values, RATING_RIDGE)[:, 0]
            weight = len(values) / (len(values) + RATINGS_FOR_HALF_WEIGHT)
            axis = _standardised(axis + weight * _standardised(learned, tones), tones)
        weights = PRIOR_WEIGHT * torch.stack([axis, -axis, torch.zeros_like(axis)], 1)
        bias = torch.tensor([0, 0, NEUTRAL_BIAS]) - (praise + blame) / 2 @ weights
        directions = _standardised(_ridge(topics, aspects, TOPIC_RIDGE), topics)
        return cls(Tone(directions, weights, bias.repeat(aspects.shape[1], 1)), mean, spread)

    def corrected(self, clauses: Clauses, said: Tensor) -> Tone:
        """`said` is [texts, aspects, TONES]: all false where nobody gave the sentiment."""
        prior, (texts, aspects) = self.tone, said.any(2).nonzero().T
        # People who only mark complaints would teach it that everything is one.
        if said.flatten(0, 1).any(0).sum() < 2:
            return prior
        attention, tones = prior.attention(clauses), torch.empty(len(texts), len(self.mean))
        for aspect in aspects.unique():
            weighted, own = clauses.tones * attention[:, aspect, None], aspects == aspect
            by_text = torch.zeros(clauses.texts, len(self.mean))
            tones[own] = by_text.index_add_(0, clauses.owners, weighted)[texts[own]]
        which = ASPECT_WEIGHT * one_hot(aspects, len(prior.biases))
        features = torch.cat([(tones - self.mean) / self.spread, which], 1)
        targets, below = normalize(said[texts, aspects].float(), p=1), (0, 0, 0, BLANKS)
        kernel = Kernel(pad(features, below)[None], len(TONES))
        fit = solve(
            kernel,
            pad(targets, below, value=1 / len(TONES)).T.contiguous()[None],
            multilabel=False,
            penalty=1 / C,
            tolerance=1e-3,
            offsets_lcn=pad(tones @ prior.weights + prior.biases[aspects], below).T[None],
        )
        found = kernel.weights(fit.coefficients_lcn)[0].T
        weights, by_aspect = found[: len(self.mean)] / self.spread, found[len(self.mean) :]
        biases = ASPECT_WEIGHT * by_aspect + fit.bias_lc1[0, :, 0] - self.mean @ weights
        return replace(prior, weights=prior.weights + weights, biases=prior.biases + biases)


def _ridge(points: Tensor, targets: Tensor, penalty: float) -> Tensor:
    centred = points - points.mean(0)
    covariance = centred.T @ centred + penalty * len(points) * torch.eye(points.shape[1])
    found: Tensor = torch.linalg.solve(covariance, centred.T @ (targets - targets.mean(0)))
    return found.contiguous()


def _standardised(directions: Tensor, points: Tensor) -> Tensor:
    """Scaled so that the points' scores have a standard deviation of 1, if they vary at all."""
    spread = (points @ directions).std(0, correction=0)
    return torch.where(spread > TINY, directions / spread, 0)
