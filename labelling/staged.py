"""Learning from rows that were labelled before some of the aspects existed."""

import copy
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import torch
from numpy.random import Generator
from torch import Tensor

from labelcurve.engine.learner import Learner
from labelcurve.engine.task import Labels, Rows, Task

Prepare = Callable[[Task, Learner], Task]


@dataclass(frozen=True)
class Stage:
    learner: Learner
    columns: list[int]  # the classes that it tells apart
    own: list[int]  # those among them for which its answer counts


class Staged(Learner):
    """One learner for each set of aspects that the same rows were asked about, so that no learner
    takes an unknown answer for a no.

    In a single-label task, the newest aspects take their share of the probability first, and the
    older ones divide the rest: an old row only says which of the old aspects fits best.
    """

    warm_start = False

    def __init__(self, stages: Sequence[Stage], *, multilabel: bool) -> None:
        self.stages, self.multilabel = stages, multilabel

    def fit(self, task: Task, labels: Labels, rng: Generator) -> None:
        raise TypeError("A restored model is not fitted again.")

    def predict(self, rows: Rows) -> Tensor:
        result = rows.vectors.new_zeros(
            len(rows), 1 + max(max(stage.columns) for stage in self.stages)
        )
        for stage in self.stages:
            own = [stage.columns.index(column) for column in stage.own]
            left = 1 if self.multilabel else (1 - result.sum(1, keepdim=True)).clamp_min(0)
            result[:, stage.own] = left * torch.as_tensor(stage.learner.predict(rows))[:, own]
        return result

    def features(self, rows: Rows) -> Tensor:
        return self.stages[-1].learner.features(rows)


class Staging(Staged):
    """Fits the stages. `known` is [pool, classes]: whether a row was asked about a class.

    `prepare` readies a task with fewer classes for a learner.
    """

    def __init__(self, unfitted: Learner, known: Tensor, prepare: Prepare) -> None:
        self.needs, self.has_prior = unfitted.needs, unfitted.has_prior  # type: ignore[misc]
        # A function, which a copy of this learner shares.
        self._fit_stages: Callable[[Task, Labels, Generator], list[Stage]] = (
            lambda task, labels, rng: _fit_stages(task, unfitted, labels, known, prepare, rng)
        )

    def fit(self, task: Task, labels: Labels, rng: Generator) -> None:
        self.stages, self.multilabel = self._fit_stages(task, labels, rng), task.multilabel


def stages_of(learner: Learner, classes: int) -> Sequence[Stage]:
    every = list(range(classes))
    return learner.stages if isinstance(learner, Staged) else [Stage(learner, every, every)]


def _fit_stages(
    task: Task, unfitted: Learner, labels: Labels, known: Tensor, prepare: Prepare, rng: Generator
) -> list[Stage]:
    # A strategy may refit on a part of the pool.
    known = known[task.pool.taken_from[1][labels.ids] if task.pool.taken_from else labels.ids]
    by_rows: dict[bytes, list[int]] = {}
    for column, rows in enumerate(known.T):
        by_rows.setdefault(rows.cpu().numpy().tobytes(), []).append(column)
    stages: list[Stage] = []
    remaining = list(range(len(task.classes)))
    for own in sorted(by_rows.values(), key=lambda own: int(known[:, own[0]].sum())):
        rows = known[:, own[0]]
        is_blind = not rows.any() and not unfitted.has_prior  # it would answer with even odds
        if task.multilabel:
            columns = known[rows].all(0).nonzero()[:, 0].tolist()
        else:
            columns, remaining = remaining, [c for c in remaining if c not in own]
            rows = rows & labels.targets[:, columns].bool().any(1)
        learner = copy.deepcopy(unfitted)
        narrowed = _with_classes(task, columns, unfitted, prepare)
        learner.fit(narrowed, Labels(labels.ids[rows], labels.targets[rows][:, columns]), rng)
        stages.append(Stage(learner, columns, [] if is_blind else own))
    return stages


def _with_classes(task: Task, columns: list[int], learner: Learner, prepare: Prepare) -> Task:
    def narrow() -> Task:
        names = tuple(task.classes[column] for column in columns)
        narrowed = replace(
            task,
            classes=names,
            general=task.general if task.general in names else None,
            descriptions={k: v for k, v in task.descriptions.items() if k in names},
            seed_words={k: v for k, v in task.seed_words.items() if k in names},
        )
        return prepare(narrowed, learner)

    return task if len(columns) == len(task.classes) else task.shared(tuple(columns), narrow)
