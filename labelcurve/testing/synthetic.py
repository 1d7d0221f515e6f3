"""Small made-up tasks with texts, vectors and seed words that agree, for contract tests."""

import zlib
from collections.abc import Sequence

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from labelcurve.engine.data.dataset import SCHEMA, Dataset
from labelcurve.engine.encoding.cache import EmbeddedTokens
from labelcurve.engine.encoding.model import DEFAULT_ENCODER
from labelcurve.engine.learner import Learner
from labelcurve.engine.preparation.arrays import Part, TaskArrays, bare_task
from labelcurve.engine.sweeps.schema import EncoderSpec

TOPICS = {
    "price": ("price", "cheap", "cost", "money"),
    "sound": ("sound", "loud", "bass", "audio"),
    "battery": ("battery", "charge", "hours", "power"),
}
FILLER = ("really", "quite", "item", "today", "overall", "thing", "seems", "bought")
DIMENSIONS = 24


def made_up_table(
    labels: Sequence[Sequence[int]], seed: int, *, identical: bool = False
) -> pa.Table:
    rng, topics = np.random.default_rng(seed), list(TOPICS.values())
    texts = [
        " ".join([*(w for c in own for w in rng.choice(topics[c], 2)), *rng.choice(FILLER, 2)])
        for own in labels
    ]
    rows = range(len(labels))
    columns = [
        rows,
        texts[:1] * len(texts) if identical else texts,
        labels,
        [f"review {seed}-{row // 3}" for row in rows],
        [row % 3 for row in rows],
    ]
    return pa.table(dict(zip(SCHEMA.names, columns, strict=True)), schema=SCHEMA)


def mixed_labels(rows: int, *, multilabel: bool) -> list[list[int]]:
    """Every class in turn; in a multi-label task also rows with two labels and with none."""
    patterns = [[0], [1], [2], [0, 1], [], [1, 2]] if multilabel else [[0], [1], [2]]
    return [patterns[row % len(patterns)] for row in range(rows)]


def made_up_arrays(pool: pa.Table, learner: Learner, *, multilabel: bool) -> TaskArrays:
    """A word's vector comes from its hash, and a text's is the mean of its words'."""
    dataset = Dataset(
        name="made up",
        classes=tuple(TOPICS),
        multilabel=multilabel,
        pool=pool,
        test=made_up_table(mixed_labels(30, multilabel=multilabel), seed=1),
        subject="speaker",
        seed_words={name: dict.fromkeys(words[:3], 1.0) for name, words in TOPICS.items()},
    )
    needs_model = "encoder" in learner.needs
    encoder = EncoderSpec(name=DEFAULT_ENCODER).resolve() if needs_model else None
    phrases = learner.phrases(bare_task(dataset, encoder))
    return TaskArrays.of(
        dataset,
        {"pool": _part(dataset.pool), "test": _part(dataset.test)},
        encoder=encoder,
        phrases={phrase: _word_vectors(phrase).mean(0) for phrase in phrases},
    )


def _word_vectors(text: str) -> NDArray[np.float32]:
    streams = (np.random.default_rng(zlib.crc32(word.encode())) for word in text.split() or [""])
    return np.stack([rng.standard_normal(DIMENSIONS, dtype=np.float32) for rng in streams])


def _part(table: pa.Table) -> Part:
    words = [_word_vectors(text) for text in table["text"].to_pylist()]
    lengths = np.array([len(own) for own in words])
    tokens = EmbeddedTokens(
        np.concatenate(words).astype(np.float16), lengths.cumsum() - lengths, lengths
    )
    return Part.of(table, np.stack([own.mean(0) for own in words]), tokens)
