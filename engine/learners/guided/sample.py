"""The evenly spaced part of a pool from which all its statistics are taken."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import torch
from scipy.sparse import csr_array
from torch import Tensor
from torch.nn.functional import normalize

from labelcurve.engine.data.words import Words, content_words, stem
from labelcurve.engine.learners.guided.context import Passage, ReadingOrder
from labelcurve.engine.learners.guided.vocabulary import Bags, Vocabulary
from labelcurve.engine.task import Task, spaced

SAMPLE_ROWS = 10_000
VOCABULARY = 5_000


def unit(vectors: Tensor) -> Tensor:
    return normalize(vectors, dim=-1)


def centred(vectors: Tensor, mean: Tensor) -> Tensor:
    """Directions as seen from the `mean` of unit vectors."""
    return unit(unit(vectors) - mean)


def embedded(task: Task, phrases: Iterable[str]) -> Tensor:
    """[phrases, dimensions] unit vectors."""
    vectors = [task.phrases[phrase] for phrase in phrases]
    return unit(torch.stack(vectors)) if vectors else task.pool.vectors[:0]


def sampled_words(task: Task) -> Words:
    def split() -> Words:
        texts = task.pool.table["text"].take(spaced(len(task.pool), SAMPLE_ROWS).numpy())
        return content_words(texts, task.language)

    return task.shared("guided words", split)


def common_words(task: Task) -> dict[str, int]:
    """The sample's commonest content words and their counts, commonest first."""
    words = sampled_words(task)
    counts = np.bincount(words.ids, minlength=len(words.vocabulary))
    order = np.argsort(-counts, kind="stable").tolist()
    ranked = ((words.vocabulary[i], int(counts[i])) for i in order)
    wanted = [(word, count) for word, count in ranked if count and word.isalpha()]
    return dict(wanted[:VOCABULARY])


@dataclass(frozen=True)
class Sample:
    task: Task
    order: ReadingOrder

    @cached_property
    def passage(self) -> Passage:
        ids = spaced(len(self.task.pool), SAMPLE_ROWS).to(self.task.device)
        return self.order.passage(self.task.pool, ids)

    @cached_property
    def vectors(self) -> Tensor:
        return unit(self.passage.rows.vectors)

    @cached_property
    def mean(self) -> Tensor:
        return self.vectors.mean(0)

    @cached_property
    def centred(self) -> Tensor:
        return self.vectors - self.mean

    @cached_property
    def word_counts(self) -> dict[str, int]:
        # A strategy may refit on a part of the pool, whose rarer words were not embedded.
        counts = common_words(self.task)
        return {word: count for word, count in counts.items() if word in self.task.phrases}

    @cached_property
    def word_vectors(self) -> Tensor:
        return embedded(self.task, self.word_counts)

    @cached_property
    def vocabulary(self) -> Vocabulary:
        return Vocabulary.of(self.word_counts)

    @cached_property
    def bags(self) -> Bags:
        return self.vocabulary.bags(self.passage.rows)

    @cached_property
    def stems(self) -> tuple[list[str], csr_array]:
        """Each stem's commonest spelling, and [rows, stems]: whether the row holds it."""
        language, common = self.task.language, list(self.word_counts)
        spelling = dict(zip(stem(common, language)[::-1], common[::-1], strict=True))
        stemmed = sampled_words(self.task).stemmed(language)
        kept = [i for i, key in enumerate(stemmed.vocabulary) if key in spelling]
        hits = (stemmed.counts()[:, kept] > 0).astype(np.float32)
        return [spelling[stemmed.vocabulary[i]] for i in kept], hits
