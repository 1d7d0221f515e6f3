"""The share of rows, and of reviews, of which something is true."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import prod

import numpy as np
from scipy.special import expit

from labelcurve.labelling.corpus import Indices
from labelcurve.labelling.findings.beliefs import GROUP_ERROR, Belief
from labelcurve.labelling.findings.calibration import Numbers, Z

# All of these hold of a row: it has an aspect, and perhaps that is negative.
Event = Sequence[Belief]
ROUNDING = 1e-3
# Labels of single sentences do not show how far those of one review go together. Published data
# lie anywhere from independent (0) to wholly dependent (1).
DEPENDENCE, DEPENDENCE_DOUBT = 0.5, 0.7


@dataclass(frozen=True)
class Units:
    """Rows, or reviews."""

    groups: Indices  # [units]
    copies: Indices  # [units]: how many of its group are right or wrong together with it
    of_rows: Indices | None = None  # [rows]: the review of each

    def chances(self, of_rows: Numbers) -> Numbers:
        """That any of a unit's rows has it, if they are independent."""
        if self.of_rows is None:
            return of_rows
        misses = np.log1p(-np.minimum(of_rows, 1 - 1e-7))
        return np.asarray(-np.expm1(np.bincount(self.of_rows, misses)))

    def likeliest(self, of_rows: Numbers) -> Numbers:
        """The same, if a review's other rows have it only where its likeliest one does."""
        if self.of_rows is None:
            return of_rows
        np.maximum.at(highest := np.zeros(len(self.groups), of_rows.dtype), self.of_rows, of_rows)
        return highest


class Census:
    """A corpus in groups. Its `units` are the rows and then, if they have several, the reviews."""

    def __init__(
        self, texts: Indices, reviews: Indices | None, groups: Indices, count: int
    ) -> None:
        """The first three number each row's text, review and group."""
        self.count = count
        _, which, copies = np.unique(
            texts * count + groups, return_inverse=True, return_counts=True
        )
        self.units = [Units(groups, copies[which])]
        if reviews is not None:
            distinct, of_rows = np.unique(reviews * count + groups, return_inverse=True)
            fewest = np.full(len(distinct), len(texts))
            np.minimum.at(fewest, of_rows, copies[which])
            self.units.append(Units(distinct % count, fewest, of_rows))
        self.sizes = np.stack([np.bincount(own.groups, minlength=count) for own in self.units])

    def totals(self, values: Sequence[Numbers]) -> Numbers:
        """[kinds of unit, groups]"""
        pairs = zip(self.units, values, strict=True)
        return np.stack([np.bincount(own.groups, value, self.count) for own, value in pairs])

    def chances(self, of_rows: Numbers) -> list[Numbers]:
        return [own.chances(of_rows) for own in self.units]


@dataclass(frozen=True)
class Shares:
    """The first three are [kinds of unit, groups]."""

    value: Numbers
    low: Numbers
    high: Numbers
    # [2, kinds of unit, groups]: the standard deviation of the model's error in this group alone,
    # in the direction that would feign a difference, and in the one that would hide some of it.
    own_error: Numbers
    chances: Numbers  # [units] of the last kind


def shares_of(event: Event, census: Census) -> Shares:
    """The interval covers the doubt about each belief's level, and the luck of single rows."""
    groups, factors = census.units[0].groups, list[Numbers]()
    placed = []
    for belief in event:
        error: Numbers = np.zeros(1)
        if census.count > 1:
            weights = factors[0] if factors else np.ones(len(groups))
            belief, error = belief.in_groups(groups, census.count, weights)
        placed.append((belief, error))
        factors.append(expit(belief.logits))
    independent = census.chances(of_rows := np.asarray(prod(factors)))
    gaps = [p - own.likeliest(of_rows) for own, p in zip(census.units, independent, strict=True)]
    chances = [p - DEPENDENCE * gap for p, gap in zip(independent, gaps, strict=True)]
    expected, unmoved = census.totals(chances), census.totals(independent)
    luck = [own.copies * p * (1 - p) for own, p in zip(census.units, chances, strict=True)]
    squares, own_error = np.stack([Z**2 * census.totals(luck)] * 2), np.zeros((2, *expected.shape))
    squares += (DEPENDENCE_DOUBT * census.totals(gaps)) ** 2
    for index, (belief, error) in enumerate(placed):
        others = prod(factors[:index] + factors[index + 1 :])
        for side, (sign, reach) in enumerate([(-1, belief.down), (1, belief.up)]):
            shifts = np.hypot(reach, Z * error)
            moved = others * expit(belief.logits + (sign * shifts).astype(np.float32)[groups])
            change = census.totals(census.chances(moved)) - unmoved
            squares[side] += change**2
            errors = np.stack([np.minimum(error, GROUP_ERROR), error])[:, None]
            own_error += (change * errors / np.maximum(shifts, 1e-9)) ** 2 / 2
    # Counts are whole.
    low = np.floor(expected - squares[0] ** 0.5 + ROUNDING)
    high = np.ceil(expected + squares[1] ** 0.5 - ROUNDING)
    low, high = (np.clip(own, 0, census.sizes) / census.sizes for own in (low, high))
    value = np.clip(expected / census.sizes, low, high)
    return Shares(value, low, high, own_error**0.5 / census.sizes, chances[-1])
