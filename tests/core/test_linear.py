"""The linear learner against scikit-learn's optimum."""

import numpy as np
import pyarrow as pa
import pytest
import torch
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss

from labelcurve.engine.learners.kernel import Kernel
from labelcurve.engine.learners.linear import Linear
from labelcurve.engine.learners.logistic import solve
from labelcurve.engine.task import Labels, Rows, Task


def clustered(rows, classes, dimensions, seed=0):
    rng = np.random.default_rng(seed)
    answers = rng.integers(classes, size=rows)
    vectors = rng.normal(size=(classes, dimensions))[answers] + 2 * rng.normal(
        size=(rows, dimensions)
    )
    return (vectors * np.geomspace(1, 0.1, dimensions)).astype(np.float32), answers


def fitted(vectors, targets, *, multilabel=False, sizes=(None,), **settings):
    pool = Rows(pa.table({"row": range(len(vectors))}), torch.tensor(vectors))
    task = Task(classes=tuple(map(str, range(targets.shape[1]))), multilabel=multilabel, pool=pool)
    learner = Linear(**settings)
    for size in sizes:
        ids = torch.arange(len(vectors))[:size]
        learner.fit(task, Labels(ids, torch.tensor(targets).float()[ids]), np.random.default_rng(0))
    return learner.predict(pool).numpy()


def reference(vectors, answers, rows=None):
    centred = (vectors - vectors.mean(0)).astype(float)
    scaled = centred / np.sqrt((centred**2).sum(1).mean())
    model = LogisticRegression(alpha=1 / Linear.c, tol=1e-10, max_iter=5000).fit(
        scaled[:rows], answers[:rows]
    )
    return model.predict_proba(scaled)


@pytest.mark.parametrize(
    ("rows", "classes", "dimensions"), [(60, 3, 100), (400, 9, 64), (900, 77, 96)]
)
def test_softmax_reaches_the_optimum(rows, classes, dimensions):
    vectors, answers = clustered(rows, classes, dimensions)
    expected, targets = reference(vectors, answers), np.eye(classes)[answers]
    assert np.abs(fitted(vectors, targets, tolerance=1e-8) - expected).max() < 2e-3
    by_default = fitted(vectors, targets, sizes=(rows // 4, rows // 2, rows))
    assert np.abs(by_default - expected).max() < 0.03
    assert log_loss(answers, by_default) == pytest.approx(log_loss(answers, expected), rel=0.02)


def test_sigmoids_reach_each_labels_optimum():
    vectors, answers = clustered(300, 6, 40)
    targets = np.stack([answers < 3, answers == 4, answers % 2 == 0], axis=1)
    expected = np.stack([reference(vectors, column)[:, 1] for column in targets.T], axis=1)
    found = fitted(vectors, targets, multilabel=True, sizes=(20, 300), tolerance=1e-8)
    assert np.abs(found - expected).max() < 2e-3


def test_scale_and_offset_of_the_vectors_do_not_matter():
    vectors, answers = clustered(200, 5, 32)
    targets = np.eye(5)[answers]
    assert np.abs(fitted(40 * vectors + 300, targets) - fitted(vectors, targets)).max() < 0.01


def test_a_missing_class_is_ruled_out_until_it_arrives():
    vectors, answers = clustered(200, 4, 16)
    order = np.argsort(answers == 2, kind="stable")
    vectors, answers = vectors[order], answers[order]
    before = fitted(vectors, np.eye(4)[answers], sizes=(50,), tolerance=1e-8)
    assert before[:, 2].max() < 1e-6
    assert np.abs(before[:, [0, 1, 3]] - reference(vectors, answers, 50)).max() < 2e-3
    after = fitted(vectors, np.eye(4)[answers], sizes=(50, 200), tolerance=1e-8)
    assert np.abs(after - reference(vectors, answers)).max() < 2e-3


@pytest.mark.parametrize("multilabel", [False, True])
@pytest.mark.parametrize("seed", range(4))
def test_gradient_vanishes_with_soft_targets_and_offsets(multilabel, seed):
    generator = torch.Generator().manual_seed(seed)
    features, offsets = (
        torch.randn(1, 50, 8, generator=generator),
        torch.randn(1, 4, 50, generator=generator),
    )
    link = torch.sigmoid if multilabel else lambda logits: logits.softmax(1)
    targets = link(3 * torch.randn(1, 4, 50, generator=generator))
    kernel = Kernel(features, 4)
    fit = solve(
        kernel, targets, multilabel=multilabel, penalty=0.5, tolerance=1e-10, offsets_lcn=offsets
    )
    weights = kernel.weights(fit.coefficients_lcn)
    errors = link(weights @ features.mT + fit.bias_lc1 + offsets) - targets
    assert (errors @ features + 0.5 * weights).abs().max() < 5e-3
    assert errors.sum(2).abs().max() < 5e-3


def test_a_lane_is_unaffected_by_its_neighbours_to_the_bit():
    generator = torch.Generator().manual_seed(0)
    features = torch.randn(3, 70, 20, generator=generator)
    targets = torch.eye(5)[torch.randint(5, (3, 70), generator=generator)].mT.contiguous()
    options = {"multilabel": False, "penalty": 0.05, "tolerance": 1e-5}
    first = solve(Kernel(features, 5), targets, **options)
    features[[0, 2]] *= 9
    second = solve(Kernel(features, 5), targets, **options)
    assert first.iterations != second.iterations
    assert torch.equal(first.coefficients_lcn[1], second.coefficients_lcn[1])


def test_a_fit_on_other_labels_forgets_the_earlier_ones():
    vectors, answers = clustered(120, 4, 100)
    pool = Rows(pa.table({"row": range(120)}), torch.tensor(vectors))
    task, targets = Task(classes=tuple("abcd"), multilabel=False, pool=pool), torch.eye(4)[answers]
    learner = Linear(tolerance=1e-8)
    for ids in (torch.arange(60, 100), torch.arange(90), torch.arange(50)):
        learner.fit(task, Labels(ids, targets[ids]), np.random.default_rng(0))
    assert np.abs(learner.predict(pool).numpy() - reference(vectors, answers, 50)).max() < 2e-3


@pytest.mark.parametrize("c", [1e-3, 1, 1e4])
def test_many_rows_and_extreme_penalties_reach_the_optimum(c, monkeypatch):
    vectors, answers = clustered(6_000, 5, 24)
    found = fitted(vectors, np.eye(5)[answers], sizes=(10, 30, None), c=c)
    monkeypatch.setattr(Linear, "c", c)
    expected = reference(vectors, answers)
    assert log_loss(answers, found) == pytest.approx(log_loss(answers, expected), rel=2e-3)
