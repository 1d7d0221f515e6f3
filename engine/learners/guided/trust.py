"""How far the labels bear the prior out."""

import torch
from torch import Tensor
from torch.nn.functional import pad, softplus

from labelcurve.engine.learners.guided.prior import probabilities

MAX_STEPS = 30
SETTLED = 1e-3


def fit_trust(
    prior: Tensor, targets: Tensor, *, expected: float, firmness: float, multilabel: bool
) -> float:
    """The weight of the prior's [rows, classes] logits that best explains the targets; 0 at least.

    Minimises the log loss + firmness · (weight − expected)² / 2 + |intercepts|² / 2 by Newton's
    method. The intercepts keep a prior that has only the class shares wrong from being blamed.
    """
    penalty = prior.new_ones(1 + prior.shape[1])
    centre = torch.zeros_like(penalty)
    penalty[0], centre[0] = firmness, expected

    def loss(point: Tensor) -> Tensor:
        logits = point[0] * prior + point[1:]
        normaliser = softplus(logits) if multilabel else logits.logsumexp(1)
        return normaliser.sum() - (logits * targets).sum() + penalty @ (point - centre) ** 2 / 2

    point = centre
    lowest = loss(point)
    for _ in range(MAX_STEPS):
        fitted = probabilities(point[0] * prior + point[1:], multilabel=multilabel)
        errors = fitted - targets
        gradient = torch.cat([(errors * prior).sum()[None], errors.sum(0)])
        hessian = _hessian(prior, fitted, multilabel) + penalty.diag()
        step = torch.linalg.solve(hessian, gradient + penalty * (point - centre))
        while step.abs().max() > SETTLED and not (reached := loss(point - step)) < lowest:
            step /= 2
        if not step.abs().max() > SETTLED:
            break
        point, lowest = point - step, reached
    return max(float(point[0]), 0.0)


def _hessian(prior: Tensor, fitted: Tensor, multilabel: bool) -> Tensor:
    if multilabel:
        variance = fitted * (1 - fitted)
        intercepts = variance.sum(0).diag()
    else:
        variance, prior = fitted, prior - (fitted * prior).sum(1, keepdim=True)
        intercepts = fitted.sum(0).diag() - fitted.T @ fitted
    hessian = pad(intercepts, (1, 0, 1, 0))
    hessian[0, 0] = (variance * prior.square()).sum()
    hessian[0, 1:] = hessian[1:, 0] = (variance * prior).sum(0)
    return hessian
