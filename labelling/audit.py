"""What the randomly drawn rows say about a model that has not seen them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from labelcurve.engine.metrics import Marks, Scores, f1

MIN_AUDIT_ROWS = 20
RESAMPLES = 2_000
WORTHWHILE_GAIN = 0.02
# With fewer, two models often agree on every row by chance, and the interval shrinks to a point.
MIN_ROWS_TO_ADVISE_STOPPING = 100

RowCounts = NDArray[np.int64]  # for each row
Interval = tuple[float, float, float]  # the value, and its 95% bounds
Verdict = Literal["yes", "hardly", "too few to tell"]


@dataclass(frozen=True)
class AuditScore:
    audit_rows: int
    micro_f1: Interval | None = None
    gain: Interval | None = None  # from the later half of the training labels
    more_labels_pay: Verdict = "too few to tell"

    def sentences(self) -> list[str]:
        if self.micro_f1 is None:
            return [f"F1: too few to tell ({self.audit_rows} of {MIN_AUDIT_ROWS} audit rows)."]
        score = "{:.2f} (95%: {:.2f} to {:.2f})".format(*self.micro_f1)
        verdict = f"Do more labels still pay? {self.more_labels_pay.capitalize()}."
        if self.gain:
            change = "{:+z.2f} ({:+z.2f} to {:+z.2f})".format(*self.gain)
            verdict += f" The later half of the labels changed F1 by {change}."
        return [f"Micro-F1 on {self.audit_rows:,} audit rows: {score}.", verdict]


def estimate(targets: Marks, known: Marks, answers: Marks, earlier: Marks | None) -> AuditScore:
    """All are [audit rows, classes]. `earlier` come from a model with half of the labels."""
    count = len(targets)

    def counts(marks: Marks) -> list[RowCounts]:
        return [cells.sum(1) for cells in (marks & targets, marks & known, targets)]

    score, low, high = _interval(_score, counts(answers))
    # Resampling cannot show errors of a kind that the sample lacks. The rule of three bounds them.
    micro = (score, min(low, 1 - 3 / count), max(high, 3 / count))
    if earlier is None:
        return AuditScore(count, micro)
    gain = _interval(_gain, counts(answers) + counts(earlier))
    if gain[1] > 0:
        return AuditScore(count, micro, gain, "yes")
    flat = gain[2] < WORTHWHILE_GAIN and count >= MIN_ROWS_TO_ADVISE_STOPPING
    return AuditScore(count, micro, gain, "hardly" if flat else "too few to tell")


def _score(*counts: RowCounts, axis: int = -1) -> Scores:
    return f1(*(own.sum(axis) for own in counts))


def _gain(*counts: RowCounts, axis: int = -1) -> Scores:
    return _score(*counts[:3], axis=axis) - _score(*counts[3:], axis=axis)


def _interval(statistic: Callable[..., Scores], counts: Sequence[RowCounts]) -> Interval:
    from scipy.stats import bootstrap  # slow to import

    found = bootstrap(
        counts, statistic, n_resamples=RESAMPLES, batch=200, paired=True, method="percentile", rng=0
    )
    low, high = found.confidence_interval
    return float(statistic(*counts)), float(low), float(high)
