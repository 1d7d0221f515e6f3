"""The features that labels are fitted on. They come from the unlabelled pool alone."""

from dataclasses import dataclass, replace

import torch
from torch import Tensor
from torch.nn.functional import embedding_bag

from labelcurve.engine.geometry import blocks
from labelcurve.engine.learners.guided.context import Passage
from labelcurve.engine.learners.guided.sample import Sample, centred, unit
from labelcurve.engine.learners.guided.vocabulary import Bags
from labelcurve.engine.products import inner_products
from labelcurve.engine.task import spaced

CONTEXT = (0.5, 0.2)  # the weight of a neighbour in the row's sentence, and outside it
SIMILAR_ROWS = 10
WORDS_WEIGHT = 0.7
ROWS_FOR_SCALE = 500


@dataclass(frozen=True, kw_only=True)
class FeatureSpace:
    """A row's vector, blended with similar rows and with its neighbours, beside its words' vector.

    Similar rows carry a label to the rows around it. Words keep what a long text's vector blurs.
    """

    mean: Tensor  # [dimensions] of the pool's unit vectors
    landmarks: Tensor  # [landmarks, dimensions]: the pool rows among which similar ones are sought
    landmark_reviews: Tensor  # [landmarks]
    word_vectors: Tensor  # [words, dimensions]
    scale: Tensor  # makes the mean length 1

    @classmethod
    def of(cls, sample: Sample, landmarks: int) -> FeatureSpace:
        task = sample.task
        chosen = spaced(len(sample.vectors), landmarks).to(task.device)
        words = sample.word_vectors
        counts = words.new_tensor(list(sample.word_counts.values()))
        unscaled = cls(
            mean=sample.mean,
            landmarks=unit(sample.centred[chosen]),
            landmark_reviews=sample.passage.reviews[chosen],
            word_vectors=words - counts @ words / counts.sum().clamp_min(1),
            scale=words.new_ones(()),
        )
        some = spaced(len(task.pool), ROWS_FOR_SCALE).to(task.device)
        passage = sample.order.passage(task.pool, some)
        length = unscaled.features(passage, sample.vocabulary.bags(passage.rows)).norm(dim=1).mean()
        return replace(unscaled, scale=1 / length.clamp_min(1))

    def features(self, passage: Passage, bags: Bags) -> Tensor:
        """[rows, 2 × dimensions]"""
        own = self._centred(passage.rows.vectors)
        sentence = unit(own + self._similar(own, passage.reviews))
        sentence += passage.around(self._centred, *CONTEXT)[0]
        words = unit(bags.pooled(self.word_vectors, "sum"))
        return torch.cat([sentence, WORDS_WEIGHT * words], 1).mul_(self.scale)

    def _centred(self, vectors: Tensor) -> Tensor:
        return centred(vectors, self.mean)

    def _similar(self, own: Tensor, reviews: Tensor) -> Tensor:
        """The mean of the nearest landmarks from other reviews, which is all that new rows have."""
        nearest = []
        for part in blocks(len(own), len(self.landmarks)):
            likeness = inner_products(own[part], self.landmarks)
            likeness.masked_fill_(reviews[part, None] == self.landmark_reviews, -2)
            nearest.append(likeness.topk(min(SIMILAR_ROWS, len(self.landmarks))).indices)
        return embedding_bag(torch.cat(nearest), self.landmarks, mode="mean")
