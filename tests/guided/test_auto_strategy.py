"""`auto` against its definition, computed by brute force."""

import numpy as np
import pytest
import torch
from guided_tasks import rows_of

from labelcurve import Learner, State
from labelcurve.engine.learners.linear import Linear
from labelcurve.engine.task import Labels, Task
from labelcurve.strategies.auto import Auto
from labelcurve.testing import StrategyContract


class FromVectors(Learner):
    """Its first three dimensions are logits, and the rest its features."""

    has_prior = True

    def fit(self, task, labels, rng):
        self.multilabel, self.largest = task.multilabel, 0

    def predict(self, rows):
        self.largest = max(self.largest, len(rows))
        logits = rows.vectors[:, :3]
        return logits.sigmoid() if self.multilabel else logits.softmax(1)

    def features(self, rows):
        return rows.vectors[:, 3:]


def state_of(vectors, learner, labelled, multilabel=False):
    task = Task(classes=("a", "b", "c"), multilabel=multilabel, pool=rows_of(vectors))
    ids = torch.tensor(labelled, dtype=torch.long)
    labels = Labels(ids, torch.eye(3)[ids % 3])
    return State(
        task=task,
        labels=labels,
        learner=learner,
        unfitted=learner,
        batch_sizes=(),
        fixed_threshold=0.2,
    )


@pytest.mark.parametrize("multilabel", [False, True])
@pytest.mark.parametrize("labelled", [[], [4, 17, 30]])
def test_each_pick_has_the_highest_gain(multilabel, labelled):
    rng = np.random.default_rng(0)
    vectors = rng.normal(size=(60, 8)) + np.r_[0, 0, 0, [3] * 5]
    free = np.setdiff1d(np.arange(60), labelled)
    odds = np.exp(vectors[:, :3])
    if multilabel:
        doubt = 1 - abs(2 * odds / (0.2 / 0.8 + odds) - 1).min(1)
    else:
        ranked = np.sort(odds / odds.sum(1, keepdims=True))
        doubt = 1 - ranked[:, -1] + ranked[:, -2]
    points = vectors[:, 3:] - vectors[free, 3:].mean(0)
    points /= np.linalg.norm(points, axis=1, keepdims=True)
    kernel = np.exp(2 * (points @ points.T - 1))

    def coverage(chosen):
        return doubt[free] @ kernel[free][:, chosen].max(1, initial=0)

    chosen = list(labelled)
    for _ in range(10):
        gains = {j: doubt[j] * (coverage([*chosen, j]) - coverage(chosen)) for j in free}
        chosen.append(max(gains, key=gains.get))
    state = state_of(torch.tensor(vectors).float(), FromVectors(), labelled, multilabel)
    assert Auto().select(state, 10, rng).tolist() == chosen[len(labelled) :]


def test_without_a_model_the_first_batch_visits_every_cluster():
    rng = np.random.default_rng(0)
    cluster = np.repeat(np.arange(4), [70, 15, 10, 5])
    vectors = torch.tensor(np.eye(4)[cluster] + rng.normal(0, 0.01, (100, 4))).float()
    picks = Auto().select(state_of(vectors, Linear(), []), 4, rng)
    assert {*cluster[picks]} == {0, 1, 2, 3}


def test_only_a_bounded_part_of_a_large_pool_is_scored():
    rng, learner = np.random.default_rng(0), FromVectors()
    state = state_of(torch.tensor(rng.normal(size=(5000, 8))).float(), learner, [1, 2])
    learner.fit(state.task, state.labels, rng)
    state = State(**{**vars(state), "unfitted": FromVectors()})
    picks = Auto(max_rows=100).select(state, 20, rng)
    assert learner.largest == 102 and picks.max() > 2500


class TestAutoWithGuided(StrategyContract):
    strategy, learner = "auto", "guided"
