"""Linear students that imitate the teacher (Karamanolakis, Hsu and Gravano, 2019)."""

from abc import abstractmethod
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated, ClassVar, Literal

import numpy as np
import pyarrow as pa
import torch
from numpy.random import Generator
from pydantic import Field, NonNegativeFloat, PositiveInt
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits, cross_entropy

from labelcurve.engine.data.words import Ids
from labelcurve.engine.decision import Rule
from labelcurve.engine.learner import ROWS_FOR_A_GPU
from labelcurve.engine.learners.seeds.descent import TrainedOnText
from labelcurve.engine.learners.seeds.inputs import Bags, Dense, Inputs
from labelcurve.engine.learners.seeds.matching import stems_of
from labelcurve.engine.learners.seeds.teacher import Voting, seed_table, teach
from labelcurve.engine.learners.seeds.training_text import (
    TrainingText,
    content_stems,
    numbered,
    within,
)
from labelcurve.engine.learners.seeds.word_vectors import WordVectors, check_word_vectors
from labelcurve.engine.randomness import torch_generator
from labelcurve.engine.task import Labels, Rows, Task

Share = Annotated[float, Field(ge=0, lt=1)]
Targets = Literal["hard", "soft"]
PREDICTED_AT_ONCE = 16_384


@dataclass(kw_only=True)
class Student(TrainedOnText):
    """A labelled row's answer replaces the teacher's, and counts as `label_weight` rows."""

    warm_start = False

    l2: NonNegativeFloat = 1e-3
    dropout: Share = 0.5
    targets: Targets = "hard"
    voting: Voting = "released"
    label_weight: PositiveInt = 10

    @abstractmethod
    def training_inputs(self, task: Task) -> Inputs:
        """One for each of `training_texts`."""

    @abstractmethod
    def inputs(self, task: Task, rows: Rows) -> Inputs: ...

    def training_texts(self, task: Task) -> pa.ChunkedArray:
        """The pool's texts come first."""
        return TrainingText.of(task).table["text"]

    def fit(self, task: Task, labels: Labels, rng: Generator) -> None:
        inputs, (targets, rows) = self.training_inputs(task), self._lessons(task, labels)
        self._task = task
        self._weights = weights = targets.new_zeros(inputs.width, len(task.classes))
        self._bias = bias = _base_rate_logits(targets[rows], multilabel=task.multilabel)
        generator = torch_generator(rng, task.device)

        def drop(values: Tensor) -> Tensor:
            if not self.dropout:
                return values
            draws = torch.rand(values.shape, generator=generator, device=values.device)
            return draws.ge_(self.dropout).mul_(values).div_(1 - self.dropout)

        def loss(batch: Ids) -> Tensor:
            logits = inputs.times(weights, batch, drop) + bias
            error = binary_cross_entropy_with_logits if task.multilabel else cross_entropy
            mean_error = error(logits, targets[batch], reduction="sum") / len(batch)
            return mean_error + self.l2 / 2 * weights.square().sum()

        self.descend([weights, bias], loss, rows, rng)

    def predict(self, rows: Rows) -> Tensor:
        inputs = self.inputs(self._task, rows)
        blocks = np.array_split(np.arange(len(rows)), 1 + len(rows) // PREDICTED_AT_ONCE)
        logits = torch.cat([inputs.times(self._weights, ids, lambda kept: kept) for ids in blocks])
        logits += self._bias
        return logits.sigmoid() if self._task.multilabel else logits.softmax(1)

    def _lessons(self, task: Task, labels: Labels) -> tuple[Tensor, Ids]:
        """Every text's target, and the rows of one epoch."""
        texts = self.training_texts(task)
        soft, answered = task.shared(
            ("teacher", self.voting, len(texts)), lambda: teach(task, texts, self.voting)
        )
        hard = self.targets == "hard"
        targets = Rule(task.multilabel).answers(soft).float() if hard else soft.clone()
        targets[labels.ids] = labels.targets
        repeats = answered.long().index_fill(0, labels.ids, self.label_weight)
        return targets, np.repeat(np.arange(len(texts)), repeats.cpu().numpy())


@dataclass(kw_only=True)
class StudentBow(Student):
    """Imitates the seed-word teacher from word counts."""

    dropout: Share = 0.75

    def training_inputs(self, task: Task) -> Inputs:
        words = TrainingText.of(task).words
        return task.shared("bags", lambda: Bags(within(words, self._index(task)).counts()))

    def inputs(self, task: Task, rows: Rows) -> Inputs:
        words = content_stems(rows.table["text"], task.language)
        return Bags(within(words, self._index(task)).counts())

    @staticmethod
    def _index(task: Task) -> dict[str, int]:
        # The empty word, which never occurs, keeps the weights from having no rows.
        return task.shared(
            "bag words", lambda: numbered(["", *TrainingText.of(task).frequent_stems(1)])
        )


@dataclass(kw_only=True)
class StudentW2v(Student):
    """Imitates the seed-word teacher from the mean of word2vec vectors."""

    version = 3

    hides_seeds: ClassVar[bool] = False

    l2: NonNegativeFloat = 3e-3
    dropout: Share = 0.0
    word_vectors: Path | None = None

    def check(self, task: Task) -> None:
        check_word_vectors(self.word_vectors, task.language)

    def training_inputs(self, task: Task) -> Dense:
        def average() -> Dense:
            vectors = WordVectors.of(task, self.word_vectors)
            words = within(TrainingText.of(task).words, vectors.index)
            if self.hides_seeds:
                seeds = {
                    s for term in seed_table(task).terms for s in stems_of(term, task.language)
                }
                shown = np.array([word not in seeds for word in words.vocabulary], bool)
                words = words.only(shown[words.ids])
            return Dense.of(vectors.means(words))

        return task.shared(("mean word vectors", self.word_vectors, self.hides_seeds), average)

    def inputs(self, task: Task, rows: Rows) -> Inputs:
        vectors = WordVectors.of(task, self.word_vectors)
        means = vectors.means(vectors.known_words(rows.table["text"]))
        return replace(self.training_inputs(task), vectors=means)


@dataclass(kw_only=True)
class StudentW2vDsw(StudentW2v):
    """As student-w2v, but it never sees a seed word while it trains."""

    hides_seeds = True

    l2: NonNegativeFloat = 1e-4
    dropout: Share = 0.5


@dataclass(kw_only=True)
class StudentBert(Student):
    """Imitates the seed-word teacher from the frozen vectors of the sweep's encoder."""

    needs = Student.needs | {"vectors"}
    gpu_share, gpu_from_rows = 0.25, ROWS_FOR_A_GPU

    dropout: Share = 0.0

    def training_texts(self, task: Task) -> pa.ChunkedArray:
        return pa.concat_tables(rows.table for rows in _embedded(task))["text"]

    def training_inputs(self, task: Task) -> Dense:
        return task.shared(
            "embedded text", lambda: Dense.of(torch.cat([rows.vectors for rows in _embedded(task)]))
        )

    def inputs(self, task: Task, rows: Rows) -> Inputs:
        return replace(self.training_inputs(task), vectors=rows.vectors)


def _embedded(task: Task) -> list[Rows]:
    return [rows for rows in (task.pool, task.unlabelled) if rows is not None]


def _base_rate_logits(targets: Tensor, *, multilabel: bool) -> Tensor:
    rates = (targets.sum(0) + 0.5) / (len(targets) + 1)
    return rates.logit() if multilabel else rates.log()
