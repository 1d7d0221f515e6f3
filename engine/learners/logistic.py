"""L2-penalised logistic regression for a stack of independent problems.

Minimises  Σᵢ lossᵢ + penalty · |weights|² / 2  with a free intercept, by preconditioned conjugate
gradients. A class's weights are held as a sum of the training rows, with coefficients that add up
to zero. Every inner product is then one between coefficients and logits, so an iteration takes
one product with the kernel, and its line search takes none.

Shapes: L lanes (problems), C classes, N rows.
"""

from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn.functional import pad, softplus

from labelcurve.engine.devices import kind_of
from labelcurve.engine.elementwise import LOG2_E
from labelcurve.engine.learners.kernel import Kernel

# Logit of a class that the labels rule out: its probability rounds to nothing beside the others.
RULED_OUT = -30.0
MAX_ITERATIONS = 500
REFRESH_EVERY = 16
# Iterations between two looks at whether all lanes have stopped. Each look waits for a GPU.
CHECK_EVERY = {"cpu": 1, "gpu": 8}
# A step that raises the loss is not taken, and the lane's next one is shortened by this factor.
BACKTRACK = 0.25
# Steps go mostly along the directions that are curved this much more than the average one.
STEEPNESS = 3.0
# About this share of what could be gained before a step is left after it.
LEFT_AFTER_A_STEP = 0.4


@dataclass(frozen=True)
class Fit:
    coefficients_lcn: Tensor  # see `Kernel.weights`
    bias_lc1: Tensor
    iterations: int = 0


@torch.inference_mode()
def solve(
    kernel: Kernel,
    targets_lcn: Tensor,
    *,
    multilabel: bool,
    penalty: float,
    tolerance: float,
    start: Fit | None = None,
    offsets_lcn: Tensor | None = None,
) -> Fit:
    """Fit softmax or, if `multilabel`, one sigmoid a class. Targets may be soft.

    Rows should have a length of about 1. `start` may be from before the kernel was extended.
    `offsets_lcn` are fixed logits that the model adds to its own. Without them, a class that has
    no positive row is ruled out, as in scikit-learn. A lane stops when the loss that it can still
    gain is under `tolerance` times its loss, and no lane's result depends on another's values.
    """
    problem = _Problem(targets_lcn, offsets_lcn, multilabel, penalty)
    coefficients, bias = problem.starting_point(start)
    logits = (kernel.logits(coefficients) if start else torch.zeros_like(coefficients)).add_(bias)
    probabilities, loss = problem.evaluate(logits, coefficients)
    moving = torch.ones_like(loss, dtype=torch.bool)
    boldness = torch.ones_like(loss)
    check_every = CHECK_EVERY[kind_of(loss.device)]
    # With many rows a dimension, flat directions hide more of what is left to gain.
    caution = max(1, kernel.rows / (8 * kernel.features_lnd.shape[2]))
    enough = 2 * tolerance / (LEFT_AFTER_A_STEP * caution)

    for iteration in range(MAX_ITERATIONS):
        gradient = (probabilities - targets_lcn).add_(coefficients, alpha=penalty)
        if iteration % REFRESH_EVERY == 0:
            precondition = _Preconditioner(problem, kernel, probabilities)
            previous = None
        direction = precondition(gradient)
        slope = gain = problem.total(gradient * direction.logits)
        if previous is not None:
            old_gradient, old_gain, old_direction = previous
            beta = (gain - problem.total(old_gradient.mul_(direction.logits))).div_(old_gain)
            direction.add(old_direction, beta.clamp_min_(0).where(moving, problem.tiny))
            slope = problem.total(gradient * direction.logits)
        previous = (gradient, gain, direction)

        step = slope.div(problem.curvature(probabilities, direction)).mul_(boldness).mul_(moving)
        trial = (
            logits.addcmul(step, direction.logits, value=-1),
            coefficients.addcmul(step, direction.coefficients, value=-1),
        )
        trial_probabilities, trial_loss = problem.evaluate(*trial)
        descended = trial_loss <= loss.add(loss.abs(), alpha=1e-5)
        if check_every == 1 and descended.all():  # the same bits as below, in fewer passes
            (logits, coefficients), probabilities, loss = trial, trial_probabilities, trial_loss
            boldness.fill_(1)
        else:
            taken = descended.float()
            boldness = boldness.mul_(BACKTRACK).maximum(taken)
            logits.addcmul_(step.mul_(taken), direction.logits, value=-1)
            coefficients.addcmul_(step, direction.coefficients, value=-1)
            probabilities.lerp_(trial_probabilities, taken)
            loss = trial_loss.where(descended, loss)
        bias.addcmul_(step, direction.bias, value=-1)
        moving &= gain.sub(loss, alpha=enough) > problem.tiny
        if (iteration + 1) % check_every == 0 and not moving.any():
            break
    return Fit(coefficients, bias, iteration + 1)


@dataclass(frozen=True, slots=True)
class _Direction:
    coefficients: Tensor
    bias: Tensor
    logits: Tensor  # what the two change

    def add(self, other: _Direction, share: Tensor) -> None:
        self.coefficients.addcmul_(share, other.coefficients)
        self.bias.addcmul_(share, other.bias)
        self.logits.addcmul_(share, other.logits)


class _Problem:
    def __init__(
        self, targets_lcn: Tensor, offsets_lcn: Tensor | None, multilabel: bool, penalty: float
    ) -> None:
        self.targets_lcn, self.offsets_lcn = targets_lcn, offsets_lcn
        self.multilabel, self.penalty = multilabel, penalty
        # Sigmoid classes are separate problems, each with its own steps; softmax classes are one.
        self._axes = (2,) if multilabel else (1, 2)
        # A tensor, because an operation with a Python number takes three times as long.
        self.tiny = targets_lcn.new_full((), 1e-12)
        self.positives_lc1 = targets_lcn.sum(2, keepdim=True)
        self.negatives_lc1 = targets_lcn.shape[2] - self.positives_lc1
        self.learnable_lc1 = self.positives_lc1 > self.tiny
        if multilabel:
            self.learnable_lc1 &= self.negatives_lc1 > self.tiny
        if offsets_lcn is not None:
            self.learnable_lc1.fill_(True)

    def total(self, terms_lcn: Tensor) -> Tensor:
        return terms_lcn.sum(self._axes, keepdim=True)

    def starting_point(self, start: Fit | None) -> tuple[Tensor, Tensor]:
        if self.offsets_lcn is not None:
            bias = torch.zeros_like(self.positives_lc1)
        elif self.multilabel:
            # With one answer only, the optimum is at infinity; a smoothed rate stands in for it.
            bias = ((self.positives_lc1 + 0.5) / (self.negatives_lc1 + 0.5)).log_()
        else:
            rate = self.positives_lc1 / self.positives_lc1.amax(1, keepdim=True)
            bias = rate.log_().clamp_min_(RULED_OUT)
        if start is None:
            return torch.zeros_like(self.targets_lcn), bias
        added = self.targets_lcn.shape[2] - start.coefficients_lcn.shape[2]
        known = self.learnable_lc1 & (start.bias_lc1 > RULED_OUT)
        coefficients = pad(start.coefficients_lcn, (0, added)).mul_(self.learnable_lc1.float())
        return coefficients, start.bias_lc1.where(known, bias)

    def evaluate(self, logits_lcn: Tensor, coefficients_lcn: Tensor) -> tuple[Tensor, Tensor]:
        """Probabilities and the loss."""
        whole = logits_lcn if self.offsets_lcn is None else logits_lcn + self.offsets_lcn
        if self.multilabel:
            losses = softplus(whole).addcmul_(whole, self.targets_lcn, value=-1)
            losses.addcmul_(coefficients_lcn, logits_lcn, value=self.penalty / 2)
            return whole.sigmoid(), self.total(losses)
        logs = whole.log_softmax(1)
        gains = (logs * self.targets_lcn).addcmul_(
            coefficients_lcn, logits_lcn, value=-self.penalty / 2
        )
        return logs.mul_(LOG2_E).exp2_(), self.total(gains).neg_()

    def curvature(self, probabilities_lcn: Tensor, direction: _Direction) -> Tensor:
        weighted = probabilities_lcn * direction.logits
        mean = weighted if self.multilabel else weighted.sum(1, keepdim=True)
        squares = self.total(mean * mean)
        weighted.add_(direction.coefficients, alpha=self.penalty).mul_(direction.logits)
        return self.total(weighted).sub_(squares).maximum(self.tiny)


class _Preconditioner:
    """Each class's Hessian, exact in the intercept and a sphere around the class's weighted mean.

    Centring on that mean removes the largest curvature, which is what makes many classes cheap.
    """

    def __init__(self, problem: _Problem, kernel: Kernel, probabilities_lcn: Tensor) -> None:
        # A row's error bounds the curvature that it is about to gain.
        errors = (probabilities_lcn - problem.targets_lcn).abs_().mul_(0.25)
        variance = probabilities_lcn.addcmul(probabilities_lcn, probabilities_lcn, value=-1)
        variance = variance.maximum(errors).add_(problem.tiny, alpha=1e4)
        mass = variance.sum(2, keepdim=True)
        sphere = STEEPNESS * (mass / kernel.features_lnd.shape[2] + problem.penalty)
        self.kernel, self.shares_lcn = kernel, variance.div_(mass)
        self.bias_rate_lc1 = problem.learnable_lc1 / mass
        self.rate_lc1 = problem.learnable_lc1 / sphere

    def __call__(self, gradient_lcn: Tensor) -> _Direction:
        of_bias = gradient_lcn.sum(2, keepdim=True)
        coefficients = gradient_lcn.addcmul(self.shares_lcn, of_bias, value=-1).mul_(self.rate_lc1)
        logits = self.kernel.logits(coefficients)
        at_mean = (self.shares_lcn * logits).sum(2, keepdim=True)
        bias = of_bias.mul_(self.bias_rate_lc1).sub_(at_mean)
        return _Direction(coefficients, bias, logits.add_(bias))
