"""Word2vec vectors for stems: trained on a task's text, or read from a file."""

import zlib
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn.functional import embedding_bag, normalize

from labelcurve.engine.data.decoding import reading
from labelcurve.engine.data.words import Texts, Words, stem
from labelcurve.engine.learners.seeds.training_text import (
    TrainingText,
    content_stems,
    numbered,
    within,
)
from labelcurve.engine.task import Task

DIMENSIONS = 200
WINDOW = 5
MIN_COUNT = 2
# A small corpus needs more passes than word2vec's usual five to place its words.
WORDS_TO_SEE = 5_000_000
MIN_EPOCHS, MAX_EPOCHS = 3, 60
MAX_WORDS_READ = 300_000  # files list the commonest words first


@dataclass(frozen=True)
class WordVectors:
    index: Mapping[str, int]
    values: Tensor  # [stems + 1, dimensions], of length 1; the last row is zero, for padding
    language: str

    @classmethod
    def of(cls, task: Task, file: Path | None) -> "WordVectors":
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
    from gensim.models import KeyedVectors

    with reading(file, "word2vec vectors", ValueError, EOFError, MemoryError, max_bytes=None):
        loaded = KeyedVectors.load_word2vec_format(
            file, binary=".bin" in file.suffixes, limit=limit
        )
        if not (loaded.vectors.size and np.isfinite(loaded.vectors).all()):
            raise ValueError("it is empty, or holds NaN or infinity")
    commonest: dict[str, int] = {}
    for row, own in enumerate(stem([str(w).casefold() for w in loaded.index_to_key], language)):
        commonest.setdefault(own, row)
    return numbered(list(commonest)), loaded.vectors[list(commonest.values())]


def _train(corpus: TrainingText) -> tuple[dict[str, int], NDArray[np.float32]]:
    """Skip-gram over whole reviews, since one segment holds only a few content words."""
    from gensim.models import Word2Vec

    words, groups = corpus.words, corpus.table["group"].to_pylist()
    if not corpus.frequent_stems(MIN_COUNT):
        return {}, np.zeros((0, DIMENSIONS), np.float32)
    firsts = [i for i, group in enumerate(groups) if not i or not group or group != groups[i - 1]]
    stems = np.array(words.vocabulary, dtype=object)[words.ids].tolist()
    model = Word2Vec(
        [stems[start:end] for start, end in pairwise(words.starts[[*firsts, len(groups)]])],
        vector_size=DIMENSIONS,
        window=WINDOW,
        min_count=MIN_COUNT,
        sg=1,
        epochs=min(max(WORDS_TO_SEE // len(stems), MIN_EPOCHS), MAX_EPOCHS),
        # These three make the vectors the same in every process.
        workers=1,
        seed=0,
        hashfxn=lambda word: zlib.crc32(word.encode()),
    )
    return numbered(model.wv.index_to_key), model.wv.vectors
