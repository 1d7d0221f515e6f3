"""How many labels a curve needs to reach a target score, and how many it saves against another."""

from dataclasses import dataclass

import numpy as np

from labelcurve.benchmarks.statistics.curves import Curve
from labelcurve.benchmarks.statistics.inference import ERROR_RATE, ROUNDING, Integers, Interval
from labelcurve.engine.metrics import Scores


@dataclass(frozen=True, kw_only=True)
class LabelsNeeded:
    """Infinity stands for "not reached within the budget"."""

    value: float
    draws: Scores
    budget: int
    labels_for_seeds: float

    def interval(self) -> Interval:
        return _interval(self.value, self.draws, self.draws)

    def saving_against(self, other: LabelsNeeded) -> Interval:
        """
        Labels saved, net of those spent on seed words. Where a curve does not reach the target we
        know only that it needs more than its budget, and each bound takes its own worst case.
        """
        overhead = self.labels_for_seeds - other.labels_for_seeds
        at_least = np.minimum(other.draws, other.budget) - self.draws - overhead
        at_most = other.draws - np.minimum(self.draws, self.budget) - overhead
        return _interval(other.value - self.value - overhead, at_least, at_most)


def labels_needed(curve: Curve, draws: Scores, target: float, target_draws: Scores) -> LabelsNeeded:
    """`target_draws` lets a target that was itself measured vary along with the curve's `draws`."""
    mean = curve.score.by_seed.mean(0, keepdims=True)
    spent = curve.mean("labels_for_seeds")[-1] if "labels_for_seeds" in curve.measures else 0
    return LabelsNeeded(
        value=float(first_crossing(curve.labels, mean - target)[0]),
        draws=first_crossing(curve.labels, draws - target_draws[:, None]),
        budget=int(curve.labels[-1]),
        labels_for_seeds=float(spent),
    )


def first_crossing(labels: Integers, excess: Scores) -> Scores:
    """[curves]: the whole number of labels at which each line of `excess` first reaches zero."""
    reached = excess >= -ROUNDING
    after = reached.argmax(1)
    before = np.maximum(after - 1, 0)
    lines = np.arange(len(excess))
    rise = np.maximum(excess[lines, after] - excess[lines, before], ROUNDING)
    share = np.clip(-excess[lines, before] / rise, 0, 1)
    crossing = labels[before] + share * (labels[after] - labels[before])
    return np.where(reached.any(1), np.ceil(crossing.round(6)), np.inf)


def _interval(value: float, for_low: Scores, for_high: Scores) -> Interval:
    low = float(np.quantile(for_low, ERROR_RATE / 2, method="lower"))
    high = float(np.quantile(for_high, 1 - ERROR_RATE / 2, method="higher"))
    if np.isfinite(value):
        low, high = min(low, value), max(high, value)
    return Interval(value, low, high)
