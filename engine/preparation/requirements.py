"""Embedding what some setups need, and gathering it into their arrays."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from labelcurve.engine.data.dataset import Dataset
from labelcurve.engine.encoding.cache import VectorCache
from labelcurve.engine.encoding.job import fill_cache
from labelcurve.engine.encoding.keys import text_keys
from labelcurve.engine.encoding.model import EncoderModel
from labelcurve.engine.encoding.workers import StartWorkers, in_process
from labelcurve.engine.preparation.arrays import Part, TaskArrays, bare_task
from labelcurve.engine.preparation.setup import Setup
from labelcurve.engine.progress import Progress


@dataclass(frozen=True)
class Requirements:
    """What one or more setups need of a data set. Equal ones share their arrays."""

    dataset: Dataset
    encoder: EncoderModel | None
    vectors: bool
    tokens: bool
    unlabelled: bool
    unlabelled_vectors: bool
    phrases: tuple[str, ...]
    model_files: bool

    @classmethod
    def of(cls, setup: Setup) -> Requirements:
        dataset, needs = setup.dataset, setup.needs
        learner, encoder = setup.learner.instance, setup.used_encoder
        extra = "unlabelled" in needs and dataset.unlabelled is not None
        phrases = tuple(dict.fromkeys(learner.phrases(bare_task(dataset, encoder))))
        extra_vectors = extra and "vectors" in learner.needs
        return cls(
            dataset,
            encoder,
            "vectors" in needs,
            "tokens" in needs,
            extra,
            extra_vectors,
            phrases,
            "encoder" in needs,
        )

    def parts(self) -> Iterator[tuple[str, pa.Table, bool, bool]]:
        """Name, table, whether it needs vectors, whether it needs token vectors."""
        yield "pool", self.dataset.pool, self.vectors, self.tokens
        yield "test", self.dataset.test, self.vectors, self.tokens
        if self.unlabelled:
            yield "unlabelled", self.dataset.unlabelled, self.unlabelled_vectors, False


def texts_by_encoder(
    requirements: Sequence[Requirements],
) -> dict[EncoderModel, tuple[list[str], list[str]]]:
    """For each encoder: the texts that need vectors, and those that need token vectors."""
    wanted: dict[EncoderModel, tuple[list[str], list[str]]] = {}
    for required in dict.fromkeys(requirements):
        if required.encoder:
            texts, token_texts = wanted.setdefault(required.encoder, ([], []))
            texts += required.phrases
            for _, table, vectors, tokens in required.parts():
                if vectors or tokens:
                    (token_texts if tokens else texts).extend(table["text"].to_pylist())
    return wanted


def embed_all(
    requirements: Sequence[Requirements],
    progress: Progress,
    start_workers: StartWorkers | None = None,
) -> None:
    for encoder, (texts, token_texts) in texts_by_encoder(requirements).items():
        fill_cache(encoder, texts, token_texts, start_workers or in_process, progress)


class VectorReader:
    """Reads embedded parts from the cache, and keeps what users should know about them."""

    def __init__(self) -> None:
        self._caches: dict[tuple[EncoderModel, str], VectorCache] = {}
        self.notes: dict[str, set[str]] = {}  # by data set fingerprint
        self.computed_in: dict[EncoderModel, set[str]] = {}

    def part(
        self, required: Requirements, name: str, table: pa.Table, vectors: bool, tokens: bool
    ) -> Part:
        encoder = required.encoder
        if encoder is None or not len(table):
            ready = required.dataset.vectors.get(name) if vectors else None
            return Part.of(table, ready)
        part, cut = self.embedded(encoder, table, vectors, tokens)
        if cut:
            self.notes.setdefault(required.dataset.fingerprint, set()).add(
                f"{cut:,} of {len(table):,} {name} texts were truncated to fit {encoder.name}."
            )
        return part

    def embedded(
        self, encoder: EncoderModel, table: pa.Table, vectors: bool, tokens: bool
    ) -> tuple[Part, int]:
        """The part, and how many of its texts were truncated."""
        if not (vectors or tokens):
            return Part.of(table), 0
        keys = text_keys(table["text"].to_pylist())
        embedded = self._cache(encoder).vectors(keys)
        self.computed_in.setdefault(encoder, set()).update(embedded.computed_in)
        ragged = self._cache(encoder, tokens=True).tokens(keys) if tokens else None
        part = Part.of(table, embedded.vectors if vectors else None, ragged)
        return part, int(embedded.truncated.sum())

    def phrases(
        self, encoder: EncoderModel | None, texts: Sequence[str]
    ) -> dict[str, NDArray[np.float32]]:
        if not (encoder and texts):
            return {}
        return dict(zip(texts, self._cache(encoder).vectors(text_keys(texts)).vectors, strict=True))

    def arrays(self, required: Requirements, *, with_parts: bool = True) -> TaskArrays:
        parts = {one[0]: self.part(required, *one) for one in required.parts() if with_parts}
        phrases = self.phrases(required.encoder, required.phrases)
        return TaskArrays.of(required.dataset, parts, encoder=required.encoder, phrases=phrases)

    def _cache(self, encoder: EncoderModel, *, tokens: bool = False) -> VectorCache:
        cache = VectorCache(encoder, "tokens" if tokens else "vector")
        return self._caches.setdefault((encoder, cache.column), cache)
