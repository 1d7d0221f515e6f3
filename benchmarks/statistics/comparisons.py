"""Paired comparisons between arms, corrected for how many are made."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

import numpy as np

from labelcurve.benchmarks.statistics.arms import Arm
from labelcurve.benchmarks.statistics.curves import Curve
from labelcurve.benchmarks.statistics.inference import (
    ERROR_RATE,
    Estimate,
    Integers,
    Sample,
    holm,
    shared,
)

Pair = tuple[Arm, Arm]


@dataclass(frozen=True, kw_only=True)
class AreaTest:
    """One arm's area under the curve minus another's."""

    difference: Estimate
    p_value: float | None  # adjusted for `tests`; None where one seed allows no test
    tests: int

    @property
    def gain(self) -> float:
        return float(self.difference.mean[0])

    @property
    def significant(self) -> bool:
        return self.p_value is not None and self.p_value < ERROR_RATE


def compare_areas(
    pairs: Iterable[Pair], areas: Mapping[Arm, Sample], *, uses_labels: bool
) -> dict[Pair, AreaTest]:
    """Test the pairs, as one family, that have areas and a seed in common."""
    samples = (
        ((first, second), areas[first].minus(areas[second]))
        for first, second in pairs
        if first != second and first in areas and second in areas
    )
    differences = {pair: sample.estimate() for pair, sample in samples if len(sample.seeds)}
    # One seed shows nothing of how much the choice of labels varies, unless none are chosen.
    testable = [pair for pair, found in differences.items() if found.seeds > 1 or not uses_labels]
    adjusted = holm(np.array([differences[pair].p_value() for pair in testable]))
    p_values = dict(zip(testable, adjusted.tolist(), strict=True))
    return {
        pair: AreaTest(difference=difference, p_value=p_values.get(pair), tests=len(testable))
        for pair, difference in differences.items()
    }


def difference_by_budget(curve: Curve, other: Curve) -> tuple[Integers, Estimate]:
    """The budgets that both curves have, and the paired difference at each."""
    labels, mine, theirs = shared(curve.labels, other.labels)
    return labels, curve.score.at(mine).minus(other.score.at(theirs)).estimate()
