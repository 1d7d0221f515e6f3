"""What is believed of each row of a corpus, and how far that may be off."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np
from scipy.special import expit

from labelcurve.engine.metrics import Marks
from labelcurve.labelling.corpus import Indices
from labelcurve.labelling.findings.calibration import (
    Checked,
    Curve,
    Numbers,
    Z,
    centre_of,
    level_of,
    logits_of,
)

# A model errs differently on each product or period, and pulls them all towards the average. The
# error's standard deviation, in logits, and its share of the group's distance from the average.
GROUP_ERROR, GROUP_ERROR_SHARE = 0.25, 0.6


@dataclass(frozen=True, kw_only=True)
class Belief:
    """Whether each row has one label."""

    logits: Numbers  # [rows]; infinite where a person answered
    down: float = 0.0  # how far all of them may be too high, and too low
    up: float = 0.0
    tilt: float = 0.0  # by what share they may be too steep or too flat
    # The labelled rows, and what models that had not seen them gave them.
    checked: Indices = field(default_factory=lambda: np.zeros(0, np.int64))
    held_out: Numbers = field(default_factory=lambda: np.zeros(0))

    def in_groups(self, groups: Indices, count: int, weights: Numbers) -> tuple[Belief, Numbers]:
        """With each group's own error corrected by its labels, and [groups] what is left of it.

        `weights` are the chances that the question arises for a row at all.
        """
        chances, sizes = expit(self.logits) * weights, np.bincount(groups, weights, count) + 1e-9
        means = np.bincount(groups, chances, count) / sizes
        distances = logits_of(means) - logits_of(means @ sizes / sizes.sum())
        own, held_out = groups[self.checked], self.held_out
        precision = np.bincount(own, held_out * (1 - held_out), count) + _error(distances) ** -2
        shifts = np.bincount(own, (self.logits[self.checked] > 0) - held_out, count) / precision
        logits = self.logits + shifts.astype(np.float32)[groups]
        return replace(self, logits=logits), precision**-0.5


def beliefs_of(
    chances: Numbers,
    curves: Sequence[Curve | None],
    *,
    exclusive: bool,
    given: tuple[Marks, Marks],
    checks: tuple[Checked, Indices] | None,
    elsewhere: bool,
    weights: Sequence[Belief | None] = (),
) -> list[Belief | None]:
    """For each column of [rows, classes] chances; None where there are too few labels to tell.

    `given` is what people said, and where. `checks` come with their rows. A model that was fitted
    `elsewhere` treats the corpus as one more group. `weights` say where each question arises.
    """
    calibrated = calibrate(chances, curves, exclusive=exclusive)
    beliefs: list[Belief | None] = []
    for column, (curve, truth, known) in enumerate(
        zip(curves, given[0].T, given[1].T, strict=True)
    ):
        logits = logits_of(calibrated[:, column])
        logits[known] = np.where(truth[known], np.inf, -np.inf)
        if curve is None:
            beliefs.append(Belief(logits=logits) if known.all() else None)
            continue
        mention = weights[column] if weights else None
        down, up = curve.doubt(centre_of(logits, expit(mention.logits) if mention else 1.0))
        if elsewhere:
            drift = Z * float(_error(level_of(calibrated[:, column]) - curve.level))
            down, up = np.hypot(down, drift), np.hypot(up, drift)
        tilt = Z * curve.covariance[1][1] ** 0.5
        belief = Belief(logits=logits, down=float(down), up=float(up), tilt=tilt)
        if checks:
            checked, rows = checks
            own = checked.known[:, column] & (rows >= 0)
            held_out = curve.chances(checked.chances[own, column])
            belief = replace(belief, checked=rows[own], held_out=held_out)
        beliefs.append(belief)
    return beliefs


def calibrate(chances: Numbers, curves: Sequence[Curve | None], *, exclusive: bool) -> Numbers:
    columns = zip(chances.T, curves, strict=True)
    found = np.stack([curve.chances(own) if curve else own for own, curve in columns]).T
    return np.asarray(found / found.sum(1, keepdims=True)) if exclusive else found


def _error(distances: Numbers | float) -> Numbers:
    return np.asarray(np.hypot(GROUP_ERROR, GROUP_ERROR_SHARE * distances))
