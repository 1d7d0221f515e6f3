"""Skip-gram vectors for stems: fitted to a task's text, or read from a file."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray
from scipy.sparse import csr_array
from torch import Tensor
from torch.nn.functional import embedding_bag, normalize

from labelcurve.engine.data.words import Texts, Words, stem
from labelcurve.engine.learners.seeds.training_text import (
    TrainingText,
    content_stems,
    numbered,
    within,
)
from labelcurve.engine.learners.seeds.word_vector_files import read_word2vec
from labelcurve.engine.task import Task

DIMENSIONS = 300
WINDOW = 7
MIN_COUNT = 2
CONTEXT_SMOOTHING = 0.75  # word2vec's power for the frequencies of negative samples
STRENGTH_POWER = 0.75
MAX_WORDS_READ = 300_000  # files list the commonest words first


@dataclass(frozen=True)
class WordVectors:
    index: Mapping[str, int]
    values: Tensor  # [stems + 1, dimensions], of length 1; the last row is zero, for padding
    language: str

    @classmethod
    def of(cls, task: Task, file: Path | None) -> WordVectors:
        def build() -> WordVectors:
            index, found = _read(file, task.language) if file else _train(TrainingText.of(task))
            values = torch.tensor(found, device=task.device)
            # All of word2vec's vectors lean one way, which would swamp every cosine.
            values = normalize(values - values.mean(0), dim=1)
            padding = values.new_zeros(1, values.shape[1])
            return cls(index, torch.cat([values, padding]), task.language)

        return task.shared(("word vectors", file), build)

    def known_words(self, texts: Texts) -> Words:
        return within(content_stems(texts, self.language), self.index)

    def means(self, words: Words) -> Tensor:
        """[texts, dimensions]; zero for a text without a known word."""
        ids, starts = (
            torch.from_numpy(a).to(self.values.device) for a in (words.ids, words.starts)
        )
        return embedding_bag(ids, self.values, starts, include_last_offset=True)


def check_word_vectors(file: Path | None, language: str) -> None:
    if file:
        _read(file, language, limit=10)


def _read(
    file: Path, language: str, limit: int = MAX_WORDS_READ
) -> tuple[dict[str, int], NDArray[np.float32]]:
    words, vectors = read_word2vec(file, limit)
    commonest: dict[str, int] = {}
    for row, own in enumerate(stem([word.casefold() for word in words], language)):
        commonest.setdefault(own, row)
    return numbered(list(commonest)), vectors[list(commonest.values())]


def _train(corpus: TrainingText) -> tuple[dict[str, int], NDArray[np.float32]]:
    """Factorises the matrix that skip-gram approximates (Levy and Goldberg, 2014)."""
    from sklearn.utils.extmath import randomized_svd  # slow to import

    index = numbered(corpus.frequent_stems(MIN_COUNT))
    vectors = np.zeros((len(index), DIMENSIONS), np.float32)
    pairs = _neighbours(within(corpus.words, index), corpus.table["group"].to_pylist()).tocoo()
    if pairs.nnz:
        totals = pairs.sum(1)
        contexts = totals**CONTEXT_SMOOTHING
        expected = totals[pairs.row] * contexts[pairs.col] / contexts.sum()
        pairs.data = np.log(pairs.data / expected).clip(min=0).astype(np.float32)
        pairs.eliminate_zeros()
        left, strengths, right = randomized_svd(pairs.tocsr(), DIMENSIONS, random_state=0)
        # With its vector as a context added, a word is also near the words that it stands beside.
        vectors[:, : len(strengths)] = (left + right.T) * strengths**STRENGTH_POWER
    return index, vectors


def _neighbours(words: Words, groups: list[str | None]) -> csr_array:
    """[stems, stems]: how often two are near in a review, since one segment holds few words."""
    opens = [not i or not group or group != groups[i - 1] for i, group in enumerate(groups)]
    reviews = np.cumsum(opens)[words.rows]
    counts = csr_array((len(words.vocabulary),) * 2)
    for distance in range(1, WINDOW + 1):
        same = reviews[distance:] == reviews[:-distance]
        # As with word2vec's windows of random width, nearer words count for more.
        weights = np.full(same.sum(), 1 - (distance - 1) / WINDOW)
        stems = words.ids[:-distance][same], words.ids[distance:][same]
        counts += csr_array((weights, stems), shape=counts.shape)
    return counts + counts.T
