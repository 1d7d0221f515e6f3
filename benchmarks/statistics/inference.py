"""Intervals and tests for a score that varies with both the seed and the test reviews."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy import special

from labelcurve.engine.metrics import Scores

ERROR_RATE = 0.05
DRAWS = 1000
RANDOM_SEED = 0
# Predictions are read for this many seeds of an arm; scores are always taken from all of them.
MAX_SEEDS_READ = 50
# Smaller differences than this are rounding, however steady they are.
ROUNDING = 1e-9

Integers = NDArray[np.int64]
Shifts = NDArray[np.float32]


@dataclass(frozen=True)
class Interval:
    value: float
    low: float
    high: float

    def clipped(self, lowest: float) -> Interval:
        """Within the range of a score."""
        return Interval(self.value, max(self.low, lowest), min(self.high, 1))


@dataclass(frozen=True, kw_only=True)
class Estimate:
    """Every array is [points]."""

    mean: Scores
    seed_variance: Scores  # shrinks with more seeds
    test_variance: Scores  # shrinks only with more test reviews
    degrees_of_freedom: Scores
    seeds: int

    @property
    def standard_error(self) -> Scores:
        return np.sqrt(self.seed_variance + self.test_variance)

    @property
    def margin(self) -> Scores:
        quantile: Scores = special.stdtrit(self.degrees_of_freedom, 1 - ERROR_RATE / 2)
        return quantile * self.standard_error

    def intervals(self) -> list[Interval]:
        points = zip(self.mean.tolist(), self.margin.tolist(), strict=True)
        return [Interval(mean, mean - margin, mean + margin) for mean, margin in points]

    def last(self) -> Interval:
        return self.intervals()[-1]

    def p_value(self) -> float:
        """Two-sided, for the last point's mean being zero."""
        t = abs(self.mean[-1]) / max(self.standard_error[-1], ROUNDING)
        return float(2 * special.stdtr(self.degrees_of_freedom[-1], -t))


@dataclass(frozen=True, kw_only=True)
class Sample:
    """
    Scores by seed, and how their mean moves when the test reviews are resampled. All samples of one
    data set share their draws, so sums and differences of samples stay paired.
    """

    seeds: Integers  # ascending
    # Pool size → [seeds, points]: independent parts that add up to the scores. Pools of one size
    # may be the same pool, from which one seed picks the same rows, so they form one part.
    parts: dict[int, Scores]
    review_shifts: Shifts  # [draws, points]
    # [draws, points]: the same for a contrast between seeds. It is as large as the part of
    # `review_shifts` that comes from single runs' luck on single reviews.
    luck_shifts: Shifts
    reviews: int

    @property
    def by_seed(self) -> Scores:
        """[seeds, points]"""
        total: Scores = np.sum(list(self.parts.values()), axis=0)
        return total

    def at(self, points: Integers) -> Self:
        return self._map_points(lambda values: values[:, points])

    def weighted(self, weights: Scores) -> Self:
        """Weighted sums of the points, by [points, sums] weights."""
        return self._map_points(lambda values: values @ weights.astype(values.dtype))

    def combine(self, weight: float, other: Self, other_weight: float) -> Self:
        """The weighted sum of two samples, over the seeds that both have."""
        seeds, mine, theirs = shared(self.seeds, other.seeds)
        parts = {pool: weight * part[mine] for pool, part in self.parts.items()}
        for pool, part in other.parts.items():
            parts[pool] = parts.get(pool, 0) + other_weight * part[theirs]
        return type(self)(
            seeds=seeds,
            parts=parts,
            review_shifts=weight * self.review_shifts + other_weight * other.review_shifts,
            luck_shifts=weight * self.luck_shifts + other_weight * other.luck_shifts,
            reviews=min(self.reviews, other.reviews),
        )

    def minus(self, other: Self) -> Self:
        return self.combine(1, other, -1)

    def estimate(self) -> Estimate:
        seeds = len(self.seeds)
        test_variance = np.square(self.review_shifts).mean(0, dtype=np.float64)
        seed_variance, seed_freedom = np.zeros_like(test_variance), np.ones_like(test_variance)
        if seeds > 1:
            # Luck shows in the spread of seeds and again in that of reviews. Count it once, with
            # the seeds, where it also stops a few seeds that happen to agree from looking exact.
            luck = np.square(self.luck_shifts).mean(0, dtype=np.float64)
            test_variance = np.maximum(test_variance - luck, 0)
            by_part = np.array([part.var(0, ddof=1) / seeds for part in self.parts.values()])
            seed_variance = np.maximum(by_part.sum(0), luck * min(1, MAX_SEEDS_READ / seeds))
            evenness = by_part.sum(0) ** 2 / np.maximum(np.square(by_part).sum(0), ROUNDING**4)
            seed_freedom = (seeds - 1) * np.maximum(evenness, 1)
        # Welch's rule would square these shares, which narrows intervals from very few seeds.
        seed_share = seed_variance / np.maximum(seed_variance + test_variance, ROUNDING**2)
        inverse = seed_share / seed_freedom + (1 - seed_share) / max(self.reviews - 1, 1)
        return Estimate(
            mean=self.by_seed.mean(0),
            seed_variance=seed_variance,
            test_variance=test_variance,
            degrees_of_freedom=1 / inverse,
            seeds=seeds,
        )

    def _map_points(self, change: Callable[[NDArray[Any]], NDArray[Any]]) -> Self:
        return replace(
            self,
            parts={pool: change(part) for pool, part in self.parts.items()},
            review_shifts=change(self.review_shifts),
            luck_shifts=change(self.luck_shifts),
        )


class JointResampler:
    """Draws whole mean curves, resampling seeds and reviews together, paired across samples."""

    def __init__(self, seeds: Integers) -> None:
        rng = np.random.default_rng(RANDOM_SEED)
        self._seeds = seeds
        self._seed_weights = rng.standard_normal((DRAWS, len(seeds)))
        self._spread_quantiles = rng.permutation((np.arange(DRAWS) + 0.5) / DRAWS)
        self._tails: dict[int, Scores] = {}

    def draw(self, sample: Sample) -> Scores:
        """[draws, points]"""
        by_seed = sample.by_seed
        mean, seeds = by_seed.mean(0), len(by_seed)
        curves: Scores = mean + sample.review_shifts * self._student_tails(sample.reviews)
        if seeds > 1:
            weights = self._seed_weights[:, np.searchsorted(self._seeds, sample.seeds)]
            shifts = weights @ (by_seed - mean) / np.sqrt(seeds * (seeds - 1))
            curves += shifts * self._student_tails(seeds)
        return curves

    def _student_tails(self, count: int) -> Scores:
        """[draws, 1]: factors that turn normal draws into Student's t for `count` observations."""
        if count not in self._tails:
            freedom = max(count - 1, 1)
            chi_squared = special.chdtri(freedom, self._spread_quantiles)
            self._tails[count] = np.sqrt(freedom / chi_squared)[:, None]
        return self._tails[count]


def shared(first: Integers, second: Integers) -> tuple[Integers, Integers, Integers]:
    """The values in both, and their positions in each."""
    return np.intersect1d(first, second, assume_unique=True, return_indices=True)


def holm(p_values: Scores) -> Scores:
    """Holm's adjustment, which bounds the chance of any false finding among all the tests."""
    order = np.argsort(p_values)
    adjusted = np.empty_like(p_values)
    adjusted[order] = np.maximum.accumulate(p_values[order] * np.arange(len(order), 0, -1))
    return np.minimum(adjusted, 1)
