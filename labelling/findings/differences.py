"""Whether a group differs from the others by more than chance and the model's errors explain."""

from dataclasses import dataclass
from statistics import NormalDist

import numpy as np

from labelcurve.engine.metrics import Marks
from labelcurve.labelling.corpus import Indices
from labelcurve.labelling.findings.calibration import Numbers
from labelcurve.labelling.findings.shares import Census, Shares

FALSE_ALARMS = 0.05  # the chance of any at all, over every comparison that is made
MIN_GROUP = 20
LENGTH_BANDS = 10


@dataclass(frozen=True)
class Differences:
    """[groups]: each one's share of the reviews minus that of the others; NaN if too small."""

    value: Numbers
    low: Numbers
    high: Numbers
    differs: Marks
    may_be_length: Marks  # it would not differ if its reviews were as long as the others


def comparable(census: Census) -> Marks:
    sizes = census.sizes[-1]
    return np.asarray((sizes >= MIN_GROUP) & (sizes.sum() - sizes >= MIN_GROUP))


def comparisons_in(census: Census) -> int:
    """Two groups make one comparison."""
    return min(int(comparable(census).sum()), 1 if census.count == 2 else census.count)


def length_bands(census: Census, lengths: Indices) -> Indices:
    """[reviews], from the rows' lengths."""
    of_rows = census.units[-1].of_rows
    whole = lengths if of_rows is None else np.bincount(of_rows, lengths)
    return np.quantile(whole, np.arange(1, LENGTH_BANDS) / LENGTH_BANDS).searchsorted(whole)


def differences_of(shares: Shares, census: Census, bands: Indices, comparisons: int) -> Differences:
    """Reviews are taken for a sample of those that might have been written. Bonferroni's bound."""
    sizes, own, groups = census.sizes[-1], shares.value[-1], census.units[-1].groups
    others = np.maximum(sizes.sum() - sizes, 1)

    def rest(means: Numbers) -> Numbers:
        return np.asarray((means @ sizes - means * sizes) / others)

    # A rare event's variance is understated by the smaller share, whichever that is.
    pooled, errors = own @ sizes / sizes.sum(), (shares.own_error[:, -1] * sizes) ** 2
    variance = errors / sizes**2 + (errors.sum(1, keepdims=True) - errors).clip(0) / others**2
    for share, size in ((own, sizes), (rest(own), others)):
        variance += np.maximum(share * (1 - share), pooled * (1 - pooled)) / size
    reach, beyond = NormalDist().inv_cdf(1 - FALSE_ALARMS / 2 / max(comparisons, 1)) * variance**0.5
    value = np.where(comparable(census), own - rest(own), np.nan)

    by_band = np.bincount(bands, shares.chances) / np.maximum(np.bincount(bands), 1)
    by_length = np.bincount(groups, by_band[bands], census.count) / sizes
    adjusted = value - (by_length - rest(by_length))
    differs = abs(value) > reach + 1e-9
    low, high = value + np.where(value > 0, [-reach, beyond], [-beyond, reach]).clip(
        -1 - value, 1 - value
    )
    return Differences(value, low, high, differs, differs & (adjusted * np.sign(value) <= reach))
