"""The baselines: ABAE (He et al., 2017) and MATE (Angelidis and Lapata, 2018).

A segment's attention-pooled word vector is rebuilt as a mix of aspect vectors, and must come out
nearer to itself than to other segments. The mix is the prediction.

Shapes: B segments, W words, D dimensions, A aspects.
"""

from abc import abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar

import numpy as np
import pyarrow.compute as pc
import torch
from numpy.random import Generator
from pydantic import NonNegativeFloat, PositiveFloat, PositiveInt
from scipy.optimize import linear_sum_assignment
from torch import Tensor
from torch.nn.functional import cross_entropy, embedding, normalize, one_hot

from labelcurve.engine.data.words import Ids, Words
from labelcurve.engine.errors import InputError
from labelcurve.engine.learners.seeds.descent import TrainedOnText
from labelcurve.engine.learners.seeds.teacher import seed_table
from labelcurve.engine.learners.seeds.training_text import TrainingText, within
from labelcurve.engine.learners.seeds.word_vectors import WordVectors, check_word_vectors
from labelcurve.engine.task import Labels, Rows, Task

NEGATIVES = 20
MIN_WORDS, MAX_WORDS = 2, 64
PREDICTED_AT_ONCE = 1_024
DOMAIN_HIDDEN_UNITS = 50

ExtraLoss = tuple[list[Tensor], Callable[[Tensor], Tensor]]
"""More parameters, and a loss of the batch's pooled vectors."""


@dataclass(kw_only=True)
class Autoencoder(TrainedOnText):
    version = 3

    learning_rate: PositiveFloat = 0.01
    max_steps: PositiveInt = 300
    word_vectors: Path | None = None

    def __post_init__(self) -> None:
        self._task: Task | None = None

    @abstractmethod
    def aspect_vectors(self, task: Task, rng: Generator) -> Tensor: ...

    def extra_loss(self, task: Task, rng: Generator) -> ExtraLoss:
        return [], lambda pooled: pooled.new_zeros(())

    def class_of_topic(self, task: Task) -> Tensor:
        """[aspects, classes], with one 1 a row."""
        return torch.eye(len(task.classes), device=task.device)

    def check(self, task: Task) -> None:
        if task.multilabel:
            raise InputError("ABAE and MATE give one aspect a row, but this task is multi-label.")
        check_word_vectors(self.word_vectors, task.language)

    def fit(self, task: Task, labels: Labels, rng: Generator) -> None:
        if self._task is task:  # labels change nothing
            return
        self._task, self._vectors = task, WordVectors.of(task, self.word_vectors)
        words = within(TrainingText.of(task).words, self._vectors.index)
        rows = np.flatnonzero(np.diff(words.starts) >= MIN_WORDS)
        directions = normalize(self._vectors.means(words), dim=1)
        self._aspects_ad = self.aspect_vectors(task, rng)
        aspects, dimensions = self._aspects_ad.shape
        self._attention_dd = _glorot(dimensions, dimensions, rng, task.device)
        self._mixer_da = _glorot(dimensions, aspects, rng, task.device)
        self._bias_a = self._mixer_da.new_zeros(aspects)
        more, extra_loss = self.extra_loss(task, rng)

        def loss(batch: Ids) -> Tensor:
            pooled_bd = self._pool(words, batch)
            rebuilt_bd = normalize(self._mix(pooled_bd) @ self._aspects_ad, dim=1)
            own = (rebuilt_bd * normalize(pooled_bd, dim=1)).sum(1, keepdim=True)
            others = rebuilt_bd @ directions[rng.choice(rows, NEGATIVES)].T
            return (1 - own + others).relu().mean() + extra_loss(pooled_bd)

        self.descend([self._attention_dd, self._mixer_da, self._bias_a, *more], loss, rows, rng)
        self._classes_ac = self.class_of_topic(task)

    def predict(self, rows: Rows) -> Tensor:
        words = self._vectors.known_words(rows.table["text"])
        blocks = np.array_split(np.arange(len(rows)), 1 + len(rows) // PREDICTED_AT_ONCE)
        mixes = torch.cat([self._mix(self._pool(words, block)) for block in blocks])
        probabilities = mixes @ self._classes_ac
        if self._task and self._task.general:  # the answer for a text without a known word
            general = torch.tensor(self._task.classes.index(self._task.general))
            answer = one_hot(general, probabilities.shape[1]).to(probabilities)
            probabilities[np.flatnonzero(np.diff(words.starts) == 0)] = answer
        return probabilities

    def _pool(self, words: Words, rows: Ids) -> Tensor:
        values = self._vectors.values
        lengths = words.starts[rows + 1] - words.starts[rows]
        steps = np.arange(np.clip(lengths.max(initial=0), 1, MAX_WORDS))
        present = steps < lengths[:, None]
        ids = np.full(present.shape, len(values) - 1)
        ids[present] = words.ids[(words.starts[rows, None] + steps)[present]]
        words_bwd = embedding(torch.from_numpy(ids).to(values.device), values)
        present_bw = torch.from_numpy(present).to(values.device)
        mean_bd = words_bwd.sum(1) / present_bw.sum(1, keepdim=True).clamp_min(1)
        scores_b1w = ((mean_bd @ self._attention_dd)[:, None] @ words_bwd.mT).tanh()
        shares_b1w = scores_b1w.masked_fill(~present_bw[:, None], -1e4).softmax(2)
        return (shares_b1w @ words_bwd)[:, 0]

    def _mix(self, pooled_bd: Tensor) -> Tensor:
        return torch.addmm(self._bias_a, pooled_bd, self._mixer_da).softmax(1)

    def _seed_centres(self, task: Task, *, weighted: bool) -> Tensor:
        """[classes, dimensions]. A class without a known seed stands for the average text."""
        seeds, vectors = seed_table(task), self._vectors
        weights = torch.tensor(seeds.weights if weighted else seeds.weights > 0).to(vectors.values)
        centres = weights.T @ vectors.means(vectors.known_words(seeds.terms))
        average = vectors.means(within(TrainingText.of(task).words, vectors.index)).mean(0)
        return normalize(torch.where(centres.any(1, keepdim=True), centres, average), dim=1)


@dataclass(kw_only=True)
class Abae(Autoencoder):
    """Finds topics without supervision, then names each after the nearest aspect's seed words."""

    topics: PositiveInt | None = None  # by default, one for each class
    orthogonality: NonNegativeFloat = 0.1

    def aspect_vectors(self, task: Task, rng: Generator) -> Tensor:
        from sklearn.cluster import KMeans

        count, values = self.topics or len(task.classes), self._vectors.values
        points = np.unique(values[:-1].cpu().numpy(), axis=0)
        if len(points) < count:
            return _glorot(count, values.shape[1], rng, task.device)
        clusters = KMeans(count, max_iter=20, random_state=int(rng.integers(2**31))).fit(points)
        return normalize(torch.from_numpy(clusters.cluster_centers_).to(values), dim=1)

    def extra_loss(self, task: Task, rng: Generator) -> ExtraLoss:
        identity = torch.eye(len(self._aspects_ad), device=task.device)

        def overlap(_: Tensor) -> Tensor:
            unit = normalize(self._aspects_ad, dim=1)
            return self.orthogonality * (unit @ unit.T - identity).square().sum()

        return [self._aspects_ad], overlap

    def class_of_topic(self, task: Task) -> Tensor:
        """One to one as far as that goes; spare topics join their nearest class."""
        cosines = normalize(self._aspects_ad, dim=1) @ self._seed_centres(task, weighted=True).T
        nearness = cosines.cpu().numpy()
        classes = nearness.argmax(1)
        topics, matched = linear_sum_assignment(nearness, maximize=True)
        classes[topics] = matched
        return one_hot(torch.from_numpy(classes), len(task.classes)).to(cosines)


@dataclass(kw_only=True)
class Mate(Autoencoder):
    """An autoencoder whose aspect vectors are fixed at the means of their seed words."""

    weighted: ClassVar[bool] = False

    def aspect_vectors(self, task: Task, rng: Generator) -> Tensor:
        return self._seed_centres(task, weighted=self.weighted)


@dataclass(kw_only=True)
class MateWeighted(Mate):
    """As mate, with each seed word counted by its weight."""

    weighted = True


@dataclass(kw_only=True)
class MateMultitask(MateWeighted):
    """As mate-weighted, while also learning to tell the data set's text from `related` ones'."""

    domain_weight: NonNegativeFloat = 1.0

    def extra_loss(self, task: Task, rng: Generator) -> ExtraLoss:
        words, domains = task.shared(
            ("related text", self.word_vectors), lambda: self._related(task)
        )
        rows = np.flatnonzero(np.diff(words.starts) >= MIN_WORDS)
        if not len(rows):
            return super().extra_loss(task, rng)
        count = int(domains.max()) + 1
        first = _glorot(len(self._attention_dd), DOMAIN_HIDDEN_UNITS, rng, task.device)
        second = _glorot(DOMAIN_HIDDEN_UNITS, count, rng, task.device)
        first_bias, second_bias = first.new_zeros(DOMAIN_HIDDEN_UNITS), first.new_zeros(count)

        def domain_loss(own_bd: Tensor) -> Tensor:
            others = rng.choice(rows, len(own_bd))
            own_bd = own_bd[: -(-len(own_bd) // (count - 1))]  # as many as a related domain has
            hidden = (torch.cat([own_bd, self._pool(words, others)]) @ first + first_bias).relu()
            truth = torch.cat([domains.new_zeros(len(own_bd)), domains[others]])
            return self.domain_weight * cross_entropy(hidden @ second + second_bias, truth)

        return [first, first_bias, second, second_bias], domain_loss

    def _related(self, task: Task) -> tuple[Words, Tensor]:
        """The related data sets' texts, and the number of each one's domain, from 1."""
        if task.background is None:
            return self._vectors.known_words([]), torch.empty(0)
        table = task.background.filter(pc.is_valid(task.background["domain"]))
        numbers = table["domain"].combine_chunks().dictionary_encode().indices.to_numpy()
        domains = torch.tensor(numbers + 1, dtype=torch.long, device=task.device)
        return self._vectors.known_words(table["text"]), domains


def _glorot(rows: int, columns: int, rng: Generator, device: torch.device) -> Tensor:
    bound = (6 / (rows + columns)) ** 0.5
    return torch.tensor(rng.uniform(-bound, bound, (rows, columns)), dtype=torch.float32).to(device)
