"""Drawing rows at random, and what they say about models that have not seen them."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from labelcurve.engine.metrics import Marks, Scores, f1

MIN_AUDIT_ROWS, MIN_ROWS_TO_ADVISE = 20, 100
RESAMPLES = 1_000
WORTHWHILE_GAIN = 0.01
# What twice the labels added to F1 on validation data of 12 tasks: the mean, and its spread.
USUAL_GAIN, GAIN_SPREAD = 0.018, 0.014
Z = 1.96

Interval = tuple[float, float, float]  # the value, and its 95% bounds
Verdict = Literal["yes", "hardly", "too few to tell"]


@dataclass(frozen=True)
class AuditScore:
    audit_rows: int
    micro_f1: Interval | None = None
    gain: Interval | None = None  # from half of the labels to all of them
    next_gain: Interval | None = None  # to be expected from twice the labels

    @property
    def more_labels_pay(self) -> Verdict:
        if self.next_gain is None:
            return "too few to tell"
        return "yes" if self.next_gain[0] >= WORTHWHILE_GAIN else "hardly"

    def sentences(self) -> list[str]:
        score = f"F1: too few to tell ({self.audit_rows} of {MIN_AUDIT_ROWS} audit rows)."
        if self.micro_f1:
            found = "{:.2f} (95%: {:.2f} to {:.2f})".format(*self.micro_f1)
            score = f"Micro-F1 on {self.audit_rows:,} audit rows: {found}."
        verdict = f"Too few to tell before {MIN_ROWS_TO_ADVISE} labels."
        if self.next_gain:
            change = "{:+z.3f} ({:+z.3f} to {:+z.3f})".format(*self.next_gain)
            verdict = (
                f"{self.more_labels_pay.capitalize()}. Twice as many should change F1 by {change}."
            )
        return [score, f"Do more labels still pay? {verdict}"]


def draw(sizes: Scores, count: int, rng: Generator) -> tuple[NDArray[np.int64], Scores]:
    """Distinct indices, drawn in proportion to their sizes, and every index's probability."""
    certain = np.zeros(len(sizes), bool)
    while True:
        share = (count - certain.sum()) / (sizes[~certain].sum() or 1)
        chances = np.where(certain, 1, sizes * share)
        if not (chances[~certain] >= 1).any():
            break
        certain |= chances >= 1
    order = rng.permutation(len(sizes))
    places = chances[order].cumsum().searchsorted(rng.random() + np.arange(count), side="right")
    return order[places.clip(max=len(sizes) - 1)], chances


def row_counts(answers: Marks, targets: Marks, known: Marks) -> NDArray[np.int64]:
    """[rows, 3]: hits, answers and true labels, among the classes that each was asked about."""
    return np.column_stack([own.sum(1) for own in (answers & targets, answers & known, targets)])


def score(counts: NDArray[np.int64], weights: Scores, certain: Marks, unseen: float) -> Interval:
    """Micro-F1 of the rows that the audit stands for. `weights` say for how many each does.

    A `certain` row had to be drawn. `unseen` is the share of rows that had to be, but were not.
    """
    weighted = counts * weights[:, None]
    fixed = weighted[certain].sum(0)
    value = float(f1(*weighted.sum(0)))
    low, high = np.quantile(f1(*(fixed + _resampled(weighted[~certain])).T), [0.025, 0.975])
    # Resampling cannot show errors of a kind that the sample lacks. The rule of three bounds them.
    low, high = min(low, 1 - 3 / len(counts)), max(high, 3 / len(counts))
    return value, float(low * (1 - unseen)), float(high + unseen * (1 - high))


def gains(counts: NDArray[np.int64], with_half: NDArray[np.int64]) -> tuple[Interval, Interval]:
    """What the last doubling of the labels added, and what the next may add.

    So few rows measure a gain only roughly, so the second is drawn towards the usual gain.
    """
    sums = _resampled(np.hstack([counts, with_half]).astype(np.float64)).T
    value = float(f1(*counts.sum(0)) - f1(*with_half.sum(0)))
    # Two models may agree on every row by chance, so the error is at least that of one row.
    error = float(np.hypot((f1(*sums[:3]) - f1(*sums[3:])).std(), 1 / len(counts)))
    weight = GAIN_SPREAD**2 / (GAIN_SPREAD**2 + error**2)
    room = 1 - float(f1(*counts.sum(0)))
    expected = min(max(USUAL_GAIN + weight * (value - USUAL_GAIN), 0), room)
    reach = Z * float(np.hypot(weight**0.5 * error, GAIN_SPREAD / 2))  # doublings differ too
    return (
        (value, value - Z * error, value + Z * error),
        (expected, expected - reach, expected + reach),
    )


def _resampled(rows: Scores) -> Scores:
    """[RESAMPLES, columns] sums."""
    draws = np.random.default_rng(0).integers(len(rows) or 1, size=(RESAMPLES, len(rows)))
    return np.stack([column[draws].sum(1) for column in rows.T], 1)
