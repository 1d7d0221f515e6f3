"""For sweeps: the two models of a labelling project, one of aspects and one of their tone."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import torch
from numpy.random import Generator
from torch import Tensor

from labelcurve.engine.data.opinions import split_opinion
from labelcurve.engine.learners.guided.learner import Guided
from labelcurve.engine.learners.guided.wording import subject_of
from labelcurve.engine.learners.opinions.clauses import (
    ClauseReader,
    tone_encoder,
    usual_tone_encoder,
)
from labelcurve.engine.learners.opinions.tone import SAMPLE_TEXTS, TONES, Tone, TonePrior
from labelcurve.engine.progress import Progress
from labelcurve.engine.task import Labels, Rows, Task, spaced


@dataclass(kw_only=True)
class Opinions(Guided):
    """For classes like food:negative: guided finds the aspects, and a second model their tone."""

    version = 100 * Guided.version + 1
    needs = Guided.needs | {"encoder"}
    gpu_share = 0.0

    sentiment_encoder: str | None = None

    def phrases(self, task: Task) -> Sequence[str]:
        return super().phrases(_of_aspects(task))

    def fit(self, task: Task, labels: Labels, rng: Generator) -> None:
        self._tone: Tone | None = None
        if (narrow := task.shared("aspects", lambda: _of_aspects(task))) is task:
            super().fit(task, labels, rng)
            return
        pairs = list(map(split_opinion, task.classes))
        self._aspects = [narrow.classes.index(aspect) for aspect, _ in pairs]
        self._tones = [TONES.index(str(tone)) for _, tone in pairs]
        said = torch.zeros(len(labels), len(narrow.classes), len(TONES), dtype=torch.bool)
        said[:, self._aspects, self._tones] = labels.targets.bool()
        super().fit(narrow, Labels(labels.ids, said.any(2).float()), rng)
        key = ("clauses", self.sentiment_encoder)
        self._clauses = task.shared(key, lambda: self._clause_reader(task))
        some = task.pool.take(spaced(len(task.pool), SAMPLE_TEXTS))
        prior = TonePrior.of(self._clauses, some.texts, super().predict(some), subject_of(task))
        self._tone = prior.corrected(self._clauses.clauses(task.pool.take(labels.ids).texts), said)
        self._multilabel = task.multilabel

    def predict(self, rows: Rows) -> Tensor:
        aspects = super().predict(rows)
        if self._tone is None:
            return aspects
        both = aspects[:, :, None] * self._tone.chances(self._clauses, rows.texts)
        found = both[:, self._aspects, self._tones]
        return found if self._multilabel else found / found.sum(1, keepdim=True)

    def parameters(self) -> Mapping[str, Tensor]:
        raise NotImplementedError  # a project saves the two models itself

    def _clause_reader(self, task: Task) -> ClauseReader:
        assert task.encoder is not None
        name = self.sentiment_encoder
        tones = tone_encoder(name) if name else usual_tone_encoder(task.language, task.encoder)
        return ClauseReader(task.encoder, tones, Progress())


def _of_aspects(task: Task) -> Task:
    """The task itself, unless each of its classes is an aspect with a sentiment."""
    aspects, tones = zip(*map(split_opinion, task.classes), strict=True)
    if not set(tones) <= set(TONES):
        return task
    names, weak = tuple(dict.fromkeys(aspects)), task.weak
    if weak is not None:
        belongs = weak.new_tensor([[aspect == name for name in names] for aspect in aspects])
        weak = (weak @ belongs).clamp_max(1)
    return replace(task, classes=names, weak=weak, seed_words={}, descriptions={})
