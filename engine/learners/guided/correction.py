"""What the labels make of the prior: its weight, and a logistic regression that corrects it."""

from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn.functional import pad

from labelcurve.engine.learners.guided.prior import USUAL_TRUST, probabilities
from labelcurve.engine.learners.guided.reader import Reading
from labelcurve.engine.learners.kernel import Kernel
from labelcurve.engine.learners.logistic import solve

TOLERANCE = 1e-3
# Against a trusted prior, the first labels are held back: this many get half of `c`.
LABELS_FOR_HALF_C = 30
# Blank rows without a prior, and with one at its usual weight: for each class or, with several
# labels a row, in all.
BLANKS = {False: (0.3, 2.0), True: (1.0, 4.0)}


@dataclass(frozen=True)
class Correction:
    trust: float
    weights: Tensor  # [classes, features]
    bias: Tensor  # [classes]
    multilabel: bool

    @classmethod
    def of(
        cls, reading: Reading, targets: Tensor, *, trust: float, c: float, multilabel: bool
    ) -> Correction:
        prior, features = reading
        rows, classes = prior.shape
        if not rows:
            weights = features.new_zeros(classes, features.shape[1])
            return cls(trust, weights, features.new_zeros(classes), multilabel)
        # As the prior fades, the labels' own shares take its place.
        belief, shares = min(trust / USUAL_TRUST, 1), (targets.sum(0) + 0.5) / (rows + 1)
        base = (1 - belief) ** 2 * (shares.logit() if multilabel else shares.log())
        # Blank, undecided rows hold the intercepts near 0, so a class without a label yet keeps
        # what the prior gives it.
        few, many = BLANKS[multilabel]
        blanks = max(round((few + belief * (many - few)) * (1 if multilabel else classes)), 1)
        below, undecided = (0, 0, 0, blanks), 0.5 if multilabel else 1 / classes
        kernel = Kernel(pad(features, below)[None], classes)
        fit = solve(
            kernel,
            pad(targets, below, value=undecided).T.contiguous()[None],
            multilabel=multilabel,
            penalty=(1 + belief * LABELS_FOR_HALF_C / rows) / c,
            tolerance=TOLERANCE,
            offsets_lcn=pad(trust * prior + base, below).T[None],
        )
        weights = kernel.weights(fit.coefficients_lcn)[0]
        return cls(trust, weights, fit.bias_lc1[0, :, 0] + base, multilabel)

    def towards(self, other: Correction, share: float) -> Correction:
        """The one whose logits lie this share of the way to the other's."""
        trust = self.trust + share * (other.trust - self.trust)
        weights, bias = self.weights.lerp(other.weights, share), self.bias.lerp(other.bias, share)
        return Correction(trust, weights, bias, self.multilabel)

    def __call__(self, prior: Tensor, features: Tensor) -> Tensor:
        """[rows, classes] probabilities."""
        logits = torch.addmm(self.trust * prior + self.bias, features, self.weights.T)
        return probabilities(logits, multilabel=self.multilabel)
