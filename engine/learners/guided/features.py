"""The features that labels are fitted on. They come from the unlabelled pool alone."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import embedding_bag

from labelcurve.engine.data.words import split_words
from labelcurve.engine.geometry import blocks
from labelcurve.engine.learners.guided.context import Passage
from labelcurve.engine.learners.guided.sample import Sample, embedded, spaced, unit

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
    spellings: Tensor  # the vocabulary as UTF-8, a word a line
    word_vectors: Tensor  # [words, dimensions]
    scale: Tensor  # makes the mean length 1

    @classmethod
    def of(cls, sample: Sample, landmarks: int) -> "FeatureSpace":
        task, vocabulary = sample.task, sample.vocabulary
        chosen = spaced(len(sample.vectors), landmarks).to(task.device)
        words = embedded(task, vocabulary)
        counts = words.new_tensor(list(vocabulary.values()))
        unscaled = cls(
            mean=sample.mean,
            landmarks=unit(sample.centred[chosen]),
            landmark_reviews=sample.passage.reviews[chosen],
            spellings=torch.tensor(np.frombuffer("\n".join(vocabulary).encode(), np.uint8)),
            word_vectors=words - counts @ words / counts.sum().clamp_min(1),
            scale=words.new_ones(()),
        )
        some = spaced(len(task.pool), ROWS_FOR_SCALE).to(task.device)
        length = unscaled.features(sample.order.passage(task.pool, some)).norm(dim=1).mean()
        return replace(unscaled, scale=1 / length.clamp_min(1))

    def features(self, passage: Passage) -> Tensor:
        """[rows, 2 × dimensions]"""
        own = self._centred(passage.rows.vectors)
        sentence = unit(own + self._similar(own, passage.reviews))
        sentence += passage.around(self._centred, *CONTEXT)[0]
        return torch.cat([sentence, WORDS_WEIGHT * self._words(passage)], 1).mul_(self.scale)

    def _centred(self, vectors: Tensor) -> Tensor:
        return unit(unit(vectors) - self.mean)

    def _similar(self, own: Tensor, reviews: Tensor) -> Tensor:
        """The mean of the nearest landmarks from other reviews, which is all that new rows have."""
        nearest = []
        for part in blocks(len(own), len(self.landmarks)):
            likeness = own[part] @ self.landmarks.T
            likeness.masked_fill_(reviews[part, None] == self.landmark_reviews, -2)
            nearest.append(likeness.topk(min(SIMILAR_ROWS, len(self.landmarks))).indices)
        return embedding_bag(torch.cat(nearest), self.landmarks, mode="mean")

    @cached_property
    def _word_ids(self) -> dict[str, int]:
        words = self.spellings.cpu().numpy().tobytes().decode().split()
        return {word: number for number, word in enumerate(words)}

    def _words(self, passage: Passage) -> Tensor:
        words = split_words(passage.rows.table["text"])
        known = np.array([self._word_ids.get(word, -1) for word in words.vocabulary], np.int64)
        words = words.only(known[words.ids] >= 0)
        ids, starts = (
            torch.as_tensor(values, device=self.mean.device)
            for values in (known[words.ids], words.starts[:-1])
        )
        return unit(embedding_bag(ids, self.word_vectors, starts, mode="sum"))
