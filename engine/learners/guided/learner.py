"""A prior from names and seed words, corrected by the labels and spread through the pool."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import torch
from numpy.random import Generator
from pydantic import NonNegativeFloat, PositiveFloat, PositiveInt
from torch import Tensor

from labelcurve.engine.learner import ROWS_FOR_A_GPU, Learner
from labelcurve.engine.learners.guided import wording
from labelcurve.engine.learners.guided.context import ReadingOrder
from labelcurve.engine.learners.guided.correction import Correction
from labelcurve.engine.learners.guided.distillation import Distillation
from labelcurve.engine.learners.guided.features import FeatureSpace
from labelcurve.engine.learners.guided.graph import Graph
from labelcurve.engine.learners.guided.prior import USUAL_TRUST
from labelcurve.engine.learners.guided.reader import Reader
from labelcurve.engine.learners.guided.sample import Sample, common_words
from labelcurve.engine.learners.guided.spreading import Spreading
from labelcurve.engine.learners.guided.student import Student
from labelcurve.engine.learners.guided.teacher import Teacher
from labelcurve.engine.learners.guided.trust import fit_trust
from labelcurve.engine.task import Labels, Rows, Task


@dataclass(kw_only=True)
class Guided(Learner):
    """Starts from class names, descriptions, seed words and a teacher, which labels outweigh."""

    version = 4
    needs = frozenset({"vectors", "optional_seed_words"})
    has_prior = reads_teacher = True
    warm_start = False
    gpu_share, gpu_from_rows = 0.25, ROWS_FOR_A_GPU

    c: PositiveFloat = 15.0
    trust: NonNegativeFloat = USUAL_TRUST  # the prior's weight before any label
    firmness: PositiveFloat = 4.0  # how strongly that weight resists the labels
    landmarks: PositiveInt = 2048
    seed_words: bool = True  # whether to use those of the data set
    context: bool = True  # whether a row's neighbours in its review count
    spreading: bool = True  # whether answers spread through the pool where it has clusters
    guess_general: bool = True  # whether a class called None, Other or so is "no aspect"

    def __post_init__(self) -> None:
        if not self.seed_words:  # so that results do not count the labels spent on them
            self.needs = self.needs - {"optional_seed_words"}  # type: ignore[misc]

    def phrases(self, task: Task) -> Sequence[str]:
        return [*wording.prior_phrases(self._as_told(task)), *common_words(task)]

    def distillation(self, task: Task) -> Distillation:
        task = self._as_told(task)
        named = [task.general] if task.general else []
        guessed = wording.catch_alls(task.classes, task.subject) if self.guess_general else []
        sample = Sample(task, ReadingOrder(task.pool, grouped=self.context))
        return Distillation(sample, catch_alls=named + guessed)

    def fit(self, task: Task, labels: Labels, rng: Generator) -> None:
        key = ("guided", self.landmarks, self.seed_words, self.context, self.guess_general)
        self._reader = task.shared(key, lambda: self._make_reader(task))
        labelled, multilabel = task.pool.take(labels.ids), task.multilabel
        reading = self._reader.read(labelled)
        trust = self.trust * wording.says_anything(self._as_told(task))
        if len(task.classes) == 2 and not multilabel:
            trust /= 2  # their scores mirror each other, which doubles the gap between them
        expected = trust
        if trust and len(labels):
            trust = fit_trust(
                reading[0],
                labels.targets,
                expected=trust,
                firmness=self.firmness,
                multilabel=multilabel,
            )
        self._correction = Correction.of(
            reading, labels.targets, trust=trust, c=self.c, multilabel=multilabel
        )
        self._spreading = self._doubts = None
        if task.weak is not None:
            teacher = task.shared((key, expected), lambda: Teacher(task, self._reader, expected))
            if student := Student.of(teacher, labels, self._correction, trust=expected, c=self.c):
                self._correction = student.correction
                whole, ids = task.pool.origin
                self._doubts = student.doubts.new_zeros(len(whole)).put_(
                    ids[teacher.ids], student.doubts
                )
        if self.spreading:
            graph = task.shared((key, "graph"), lambda: Graph(task.pool, self._reader))
            self._spreading = Spreading.of(
                graph, self._correction, labelled, labels.targets, multilabel=multilabel
            )

    def predict(self, rows: Rows) -> Tensor:
        found = torch.cat([self._correction(*reading) for reading in self._reader.blocks(rows)])
        if self._spreading is None:
            return found
        return self._spreading.blend(rows, found, multilabel=self._reader.multilabel)

    def features(self, rows: Rows) -> Tensor:
        return self._reader.read(rows)[1]

    def doubts_teacher(self, rows: Rows) -> Tensor | None:
        return None if self._doubts is None else self._doubts[rows.origin[1]]

    def parameters(self) -> Mapping[str, Tensor]:
        found = self._correction
        own = {"trust": torch.tensor(found.trust), "weights": found.weights, "bias": found.bias}
        own |= self._spreading.tensors() if self._spreading else {}
        # Copies, since a file of tensors takes no two that share memory.
        return {
            name: tensor.clone(memory_format=torch.contiguous_format)
            for name, tensor in (own | self._reader.tensors()).items()
        }

    def restore(self, parameters: Mapping[str, Tensor], *, multilabel: bool) -> None:
        self._reader = Reader.from_tensors(parameters, multilabel=multilabel)
        trust, weights, bias = (parameters[name] for name in ("trust", "weights", "bias"))
        self._correction = Correction(float(trust), weights, bias, multilabel)
        self._spreading = Spreading.from_tensors(parameters)
        self._doubts = None

    def _as_told(self, task: Task) -> Task:
        return replace(task, seed_words={}) if task.seed_words and not self.seed_words else task

    def _make_reader(self, task: Task) -> Reader:
        distillation = self.distillation(task)
        sample = distillation.sample
        space = FeatureSpace.of(sample, self.landmarks)
        reader = Reader(distillation.prior, space, sample.vocabulary, task.multilabel, self.context)
        reader.orders[task.pool] = sample.order
        return reader
