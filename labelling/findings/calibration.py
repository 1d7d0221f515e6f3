"""Turning a model's probabilities into ones that the labels bear out.

A curve is a logistic regression of people's answers on the logits that a model gave those rows
without having seen them. Rows that were not drawn at random may be unlike the others in ways that
the logit does not show, so each kind has an intercept of its own, which a prior holds near 0.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel
from scipy.special import expit, logit

from labelcurve.engine.metrics import Marks

Numbers = NDArray[np.floating]
Z = 1.959964  # of a 95% interval
SUREST = 1e-5
MIN_LABELS = 50
# Priors' standard deviations for the intercept, the slope, and the rows of CHOSEN and OTHER origin.
# The first gives the best guess. The second, which trusts the model less, gives the interval.
USUAL, CAUTIOUS = (0.5, 0.25, 0.15, 1.0), (1.0, 0.25, 0.3, 1.0)
# Rows like those that people skipped may have a label at this many times the odds, or as few.
SKIPPED_ODDS = 5.0
MAX_STEPS, SETTLED = 50, 1e-4


class Origin(IntEnum):
    RANDOM = 0
    CHOSEN = 1  # by a strategy, which saw only the text
    OTHER = 2


class Curve(BaseModel):
    centre: float  # the logit about which the slope turns
    usual: tuple[float, float]  # what is added to the intercept, and to the slope
    cautious: tuple[float, float]
    covariance: tuple[tuple[float, float], tuple[float, float]]  # of `cautious`
    slack: float  # in logits, for the skipped rows
    level: float = 0.0  # the logit of the mean probability in the corpus that it was fitted for

    @classmethod
    def fit(
        cls, chances: Numbers, truth: Marks, origins: NDArray[np.int8], skipped: float
    ) -> Curve:
        logits = logits_of(chances).astype(np.float64)
        centre = centre_of(logits)
        kinds = (origins == Origin.CHOSEN, origins == Origin.OTHER)
        design = np.column_stack([np.ones(len(logits)), logits - centre, *kinds])
        usual, _ = _regress(design, logits, truth, USUAL)
        cautious, covariance = _regress(design, logits, truth, CAUTIOUS)
        return cls(
            centre=centre,
            usual=usual[:2].tolist(),
            cautious=cautious[:2].tolist(),
            covariance=covariance[:2, :2].tolist(),
            slack=np.log1p((SKIPPED_ODDS - 1) * skipped),
        )

    def logits(self, chances: Numbers) -> Numbers:
        logits, (intercept, slope) = logits_of(chances), self.usual
        return np.asarray(logits + intercept + slope * (logits - self.centre))

    def chances(self, chances: Numbers) -> Numbers:
        return np.asarray(expit(self.logits(chances)))

    def doubt(self, at: float) -> tuple[float, float]:
        """How far down and up the truth may lie from this calibrated logit."""
        lever = np.array([1, (at - self.usual[0] - self.centre) / (1 + self.usual[1])])
        offset = float(lever @ np.subtract(self.cautious, self.usual))
        reach = Z * float(lever @ np.array(self.covariance) @ lever) ** 0.5
        # Both fits are plausible, so the interval reaches at least as far as either one's.
        return reach + max(-offset, 0) + self.slack, reach + max(offset, 0) + self.slack


@dataclass(frozen=True)
class Checked:
    """People's answers beside the probabilities from models that had not seen them."""

    texts: NDArray[np.int64]  # which of the labelled texts these are
    chances: Numbers  # [texts, classes]
    truth: Marks  # the same, like the next
    known: Marks
    origins: NDArray[np.int8]  # [texts]
    skipped: float  # the share of the rows asked

    def curve(self, column: int, least: int) -> Curve | None:
        if (own := self.known[:, column]).sum() < least:
            return None
        given = (self.chances[own, column], self.truth[own, column], self.origins[own])
        return Curve.fit(*given, self.skipped)


def with_levels(curves: Sequence[Curve | None], chances: Numbers) -> list[Curve | None]:
    """With what they make of a sample of their corpus, to which a later corpus is compared."""
    return [
        curve and curve.model_copy(update={"level": level_of(curve.chances(own))})
        for curve, own in zip(curves, chances.T, strict=True)
    ]


def level_of(chances: Numbers) -> float:
    return float(logits_of(np.asarray(chances.mean())))


def logits_of(chances: Numbers) -> Numbers:
    return np.asarray(logit(np.clip(chances, SUREST, 1 - SUREST)))


def centre_of(logits: Numbers, weights: Numbers | float = 1.0) -> float:
    """Their mean, in which those count most that a shift would change most."""
    pulls = weights * (chances := expit(logits)) * (1 - chances)
    return float(pulls @ np.where(pulls, logits, 0) / pulls.sum()) if pulls.any() else 0.0


def _regress(
    design: Numbers, offsets: Numbers, truth: Marks, spreads: tuple[float, ...]
) -> tuple[Numbers, Numbers]:
    """The posterior's mode, by Newton's method, and its covariance."""
    precision, point = np.diag(np.array(spreads) ** -2), np.zeros(len(spreads))
    for _ in range(MAX_STEPS):
        fitted = expit(offsets + design @ point)
        covariance = np.linalg.inv(design.T * (fitted * (1 - fitted)) @ design + precision)
        step = covariance @ (design.T @ (truth - fitted) - precision @ point)
        point += step / max(1, 2 * abs(step).max())
        if abs(step).max() < SETTLED:
            break
    point[1] = max(point[1], -0.95)  # a model that is no better than chance is not turned around
    return point, covariance
