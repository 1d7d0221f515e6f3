from dataclasses import replace

import numpy as np
import pytest
import torch
from strategy_states import clustered, given, scores

from labelcurve.engine.learners.linear import Linear


@pytest.mark.parametrize("labelled", [8, 40], ids=["fewer rows than dimensions", "more"])
def test_sampled_logits_have_the_inverse_hessian_as_covariance(labelled):
    pool = clustered(rows=50, labelled=labelled, multilabel=True, classes=3)
    state = pool.state()
    logits = state.learner.sample(state.task.pool, 8_000, np.random.default_rng(0))[:, -6:]
    logits = logits.double().logit(eps=1e-7)
    scaled = pool.vectors / pool.vectors.var(0, correction=0).sum().sqrt()
    x = torch.cat([scaled, torch.ones(50, 1)], 1).double()
    for label, p in enumerate(state.probabilities.double().T):
        curvature = (p * (1 - p))[:labelled, None]
        prior = torch.diag(torch.tensor([1 / Linear.c] * 12 + [0]))
        hessian = x[:labelled].T @ (curvature * x[:labelled]) + prior
        expected = x[-6:] @ hessian.inverse() @ x[-6:].T
        error = (logits[..., label].T.cov() - expected).norm() / expected.norm()
        assert error < 0.08
        assert torch.allclose(logits[..., label].mean(0), p[-6:].logit(), atol=0.25)


def test_softmax_samples_are_distributions_that_keep_an_unseen_class_out():
    state = clustered(labelled=3).state()
    drawn = state.learner.sample(state.task.pool, 50, np.random.default_rng(0))
    assert drawn.shape == (50, 150, 4)
    assert torch.allclose(drawn.sum(2), torch.tensor(1.0), atol=1e-5)
    assert drawn[..., 3].mean() < 1e-3


def test_bald_prefers_the_unknown_to_the_noisy():
    # Rows 0 to 39 are one point with both answers. Row 40 repeats it, and row 41 is far away.
    vectors = [[1, 0]] * 41 + [[0, 1]]
    state = given(vectors=vectors, labelled=range(40))
    learner = Linear()
    learner.fit(state.task, state.labels, np.random.default_rng(0))
    noisy, unknown = scores("bald", replace(state, learner=learner))[40:]
    assert noisy < 0.05 and unknown > 0.3
