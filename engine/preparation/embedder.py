"""Tasks and rows for use in this process. What the cache lacks is embedded here, with no Ray."""

from collections.abc import Collection, Iterable
from dataclasses import replace
from functools import cached_property

import pyarrow as pa
import torch

from labelcurve.engine.devices import default_device
from labelcurve.engine.encoding.job import fill_cache
from labelcurve.engine.encoding.model import EncoderModel
from labelcurve.engine.encoding.workers import InProcess
from labelcurve.engine.learner import Learner
from labelcurve.engine.preparation.requirements import Requirements, VectorReader, embed_all
from labelcurve.engine.preparation.setup import Setup
from labelcurve.engine.preparation.suitability import check_suitability
from labelcurve.engine.progress import Progress
from labelcurve.engine.task import Rows, Task


class Embedder:
    """It loads the encoder once, and only if a text is new."""

    def __init__(self, model: EncoderModel, device: torch.device, progress: Progress) -> None:
        self.model, self.device, self.progress = model, device, progress
        self.reader = VectorReader()
        self.truncated = 0  # of the latest `rows`

    @classmethod
    def of(cls, setup: Setup, progress: Progress) -> Embedder:
        assert setup.encoder is not None
        return cls(setup.encoder, default_device(gpu_allowed=setup.gpu_share > 0), progress)

    def task(self, setup: Setup) -> Task:
        """What a sweep would give the same learner and strategy, after the same checks."""
        check_suitability([setup])
        required = Requirements.of(setup)
        embed_all([required], self.progress, self._start)
        return self.reader.arrays(required).on(self.device).task

    def rows(self, table: pa.Table, needs: Collection[str]) -> Rows:
        """Further texts, as a learner with these `needs` reads them."""
        vectors, tokens = "vectors" in needs, "tokens" in needs
        texts = table["text"].to_pylist() if vectors or tokens else []
        fill_cache(self.model, texts, texts if tokens else (), self._start, self.progress)
        part, self.truncated = self.reader.embedded(self.model, table, vectors, tokens)
        return part.on(self.device)

    def with_phrases(self, task: Task, learner: Learner) -> Task:
        """For a task whose classes have been changed."""
        learner.check(task)
        return replace(task, phrases=self.phrases(learner.phrases(task)))

    def phrases(self, texts: Iterable[str]) -> dict[str, torch.Tensor]:
        distinct = tuple(dict.fromkeys(texts))
        fill_cache(self.model, distinct, (), self._start, self.progress)
        vectors = self.reader.phrases(self.model, distinct).items()
        return {text: torch.tensor(vector, device=self.device) for text, vector in vectors}

    @cached_property
    def _encoder(self) -> InProcess:
        return InProcess(self.model)

    def _start(self, model: EncoderModel, characters: int) -> InProcess:
        return self._encoder
