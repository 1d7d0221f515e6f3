"""Vectors from the shared cache. What it lacks is embedded in this process, with no Ray."""

from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import replace
from functools import cached_property
from pathlib import Path

import pyarrow as pa
import torch
from torch import Tensor

from labelcurve.engine.data.language import default_encoder
from labelcurve.engine.devices import default_device
from labelcurve.engine.encoding.cache import VectorCache, text_keys
from labelcurve.engine.encoding.job import fill_cache
from labelcurve.engine.encoding.model import EncoderModel, fastest_precision, locate
from labelcurve.engine.encoding.recipe import read_recipe
from labelcurve.engine.encoding.workers import InProcess
from labelcurve.engine.errors import InputError
from labelcurve.engine.learner import Learner
from labelcurve.engine.progress import Progress
from labelcurve.engine.task import Rows, Task
from labelcurve.labelling.project import Project
from labelcurve.labelling.settings import PinnedEncoder


class Embedder:
    def __init__(self, pinned: PinnedEncoder, progress: Progress) -> None:
        folder, revision = Path(pinned.folder or pinned.name), pinned.revision
        # Asking the Hub's client where a model lies takes longer than choosing a batch.
        if not (pinned.whole and folder.is_dir()) or Path(pinned.name).is_dir():
            folder, revision = locate(pinned.name, revision)
            pinned.whole = str(folder) == pinned.folder
        if revision != pinned.revision and not pinned.folder:
            raise InputError(f"The encoder {pinned.name} has changed since the model was saved.")
        recipe = replace(read_recipe(pinned.name, folder), truncate_dim=pinned.truncate_dim)
        self.model = EncoderModel(
            name=pinned.name,
            revision=revision,
            folder=folder,
            recipe=recipe,
            precision=fastest_precision(),
        )
        self.pinned, self.progress, self.truncated = pinned, progress, 0
        self._cache = VectorCache(self.model)

    @cached_property
    def _encoder(self) -> InProcess:
        return InProcess(self.model)

    def vectors(self, texts: Sequence[str]) -> Tensor:
        keys = text_keys(texts)
        if self._cache.lacks(keys).any():
            fill_cache(self.model, texts, (), lambda *_: nullcontext(self._encoder), self.progress)
        embedded = self._cache.vectors(keys)
        self.truncated = max(self.truncated, int(embedded.truncated.sum()))
        return torch.from_numpy(embedded.vectors).to(default_device())

    def rows(self, table: pa.Table) -> Rows:
        return Rows(table, self.vectors(table["text"].to_pylist()))

    def with_phrases(self, task: Task, learner: Learner) -> Task:
        learner.check(task)
        phrases = list(dict.fromkeys(learner.phrases(task)))
        vectors = self.vectors(phrases) if phrases else ()
        return replace(task, phrases=dict(zip(phrases, vectors, strict=True)))


def pin_encoder(project: Project, texts: Sequence[str], progress: Progress) -> PinnedEncoder:
    """The user's encoder, or else the default for the texts' language, at one revision."""
    name, pinned = project.settings.encoder, project.encoder
    if name is None:
        if pinned and pinned.texts == len(texts):
            return pinned
        name, note = default_encoder(texts)
        if note:
            progress.note(note)
    if pinned is None or pinned.name != name:
        folder, revision = locate(name)
        pinned = PinnedEncoder(name=name, revision=revision, folder=str(folder), whole=True)
        pinned.truncate_dim = read_recipe(name, folder).truncate_dim
    pinned.texts = len(texts)
    project.encoder = pinned
    return pinned
