"""States to choose from: with a fitted model, or with given probabilities."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import torch

from labelcurve.benchmarks.speed.selection_pools import Pool
from labelcurve.engine.learner import Learner
from labelcurve.engine.task import Labels
from labelcurve.strategies import STRATEGIES


class Given(Learner):
    def __init__(self, probabilities):
        self.probabilities = torch.as_tensor(probabilities, dtype=torch.float32)

    def fit(self, task, labels, rng):
        pass

    def predict(self, rows):
        return self.probabilities[rows.table["row"].to_pylist()]


def clustered(rows=150, labelled=24, *, multilabel=False, classes=4, dimensions=12):
    return Pool.clustered(rows, dimensions, classes, labelled, multilabel=multilabel)


def given(
    *, vectors=None, probabilities=None, labelled=(), targets=None, multilabel=False, threshold=0.5
):
    """A state for a worked example. What the example leaves out does not matter to it."""
    rows = len(probabilities if vectors is None else vectors)
    vectors = torch.eye(rows) if vectors is None else torch.as_tensor(vectors).float()
    learner = Given(np.full((rows, 2), 0.5) if probabilities is None else probabilities)
    classes = learner.probabilities.shape[1]
    if targets is None:
        targets = torch.eye(classes)[torch.arange(len(labelled)) % classes]
    labels = Labels(torch.tensor(labelled, dtype=torch.long), torch.as_tensor(targets).float())
    state = Pool(vectors, labels, multilabel).state()
    return replace(state, learner=learner, unfitted=learner, fixed_threshold=threshold)


def on_circle(*degrees):
    angles = np.radians(degrees)
    return np.stack([np.cos(angles), np.sin(angles)], 1)


def make(name, **settings):
    return STRATEGIES.resolve({"name": name, **settings}, Path()).instance


def pick(name, state, k, seed=0, **settings):
    picks = make(name, **settings).select(state, k, np.random.default_rng(seed))
    return torch.as_tensor(picks).tolist()


def scores(name, state, seed=0, **settings):
    return make(name, **settings).scores(state, np.random.default_rng(seed)).numpy()
