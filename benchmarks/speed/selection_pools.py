"""Seeded clustered vectors with a few labels, from which a batch is to be chosen."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import torch
from torch import Tensor
from torch.nn.functional import normalize, one_hot

from labelcurve.benchmarks.speed.peers.model import Problem
from labelcurve.benchmarks.speed.peers.run import Run
from labelcurve.engine.learners.linear import Linear
from labelcurve.engine.strategy import State
from labelcurve.engine.task import Labels, Rows, Task

CLUSTERS_PER_CLASS = 5
SPREAD = 1.5


@dataclass(frozen=True)
class Pool:
    vectors: Tensor
    labels: Labels
    multilabel: bool

    @classmethod
    def clustered(
        cls, rows: int, dimensions: int, classes: int, labelled: int, *, multilabel: bool
    ) -> Pool:
        """Unit vectors. The first rows are labelled, and hold every class."""
        generator = torch.Generator().manual_seed(0)
        centres = torch.randn(classes * CLUSTERS_PER_CLASS, dimensions, generator=generator)
        cluster = torch.randint(len(centres), (rows,), generator=generator)
        cluster[:classes] = torch.arange(classes)
        vectors = torch.randn(rows, dimensions, generator=generator).mul_(SPREAD)
        for part, own in zip(vectors.split(4_096), cluster.split(4_096), strict=True):
            part.copy_(normalize(part + centres[own]))
        targets = one_hot(cluster[:labelled] % classes, classes)
        if multilabel:
            targets |= one_hot(cluster[:labelled] // CLUSTERS_PER_CLASS, classes)
        return cls(vectors, Labels(torch.arange(labelled), targets.float()), multilabel)

    def peer_run(self, k: int, settings: Mapping[str, Any]) -> Run:
        """With a fitted model, like `state`."""
        vectors, known = self.vectors.numpy(), self.labels.ids.numpy()
        targets = np.zeros((len(vectors), self.labels.targets.shape[1]), bool)
        targets[known] = self.labels.targets
        run = Run(Problem(vectors, targets, vectors, self.multilabel, Linear.c), known, k, settings)
        if len(known):
            run.fit()
        return run

    def state(self) -> State:
        """With a fitted model, and nothing else computed yet."""
        task = Task(
            classes=tuple(map(str, range(self.labels.targets.shape[1]))),
            multilabel=self.multilabel,
            pool=Rows(pa.table({"row": np.arange(len(self.vectors))}), self.vectors),
        )
        learner = Linear()
        learner.fit(task, self.labels, np.random.default_rng(0))
        sizes = [len(self.labels)] if len(self.labels) else []
        return State(
            task=task, labels=self.labels, learner=learner, unfitted=Linear(), batch_sizes=sizes
        )
