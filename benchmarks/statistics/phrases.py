"""How numbers are written, in the verdict and in the report alike."""

import math
from collections.abc import Collection, Sequence

from labelcurve.benchmarks.statistics.inference import Interval

MAX_NAMES_LISTED = 4


def score(value: float) -> str:
    return f"{value:z.3f}"


def signed(value: float) -> str:
    return f"{value:+z.3f}"


def counted(count: float, noun: str) -> str:
    return f"{count:,.0f} {noun}{'' if count == 1 else 's'}"


def seed_range(counts: Collection[int]) -> str:
    fewest, most = min(counts), max(counts)
    return f"{fewest:,} to " * (fewest < most) + counted(most, "seed")


def score_range(interval: Interval) -> str:
    return f"{score(interval.low)} to {score(interval.high)}"


def signed_range(interval: Interval) -> str:
    return f"{signed(interval.low)} to {signed(interval.high)}"


def needed_range(interval: Interval, budget: int) -> str:
    """Of a count of labels beyond the budget we know only that."""
    if math.isinf(interval.low):
        return f"over {budget:,}"
    high = f"{interval.high:,.0f}" if math.isfinite(interval.high) else f"over {budget:,}"
    return f"{interval.low:,.0f} to {high}"


def saving_range(interval: Interval) -> str:
    """A saving has no bound on the side where an arm may not reach the target at all."""
    low, high = interval.low, interval.high
    if math.isfinite(low) and math.isfinite(high):
        return f"{low:z,.0f} to {high:z,.0f}"
    if math.isfinite(low):
        return f"at least {low:,.0f}" if low > 0 else f"at worst {_extra(-low)}"
    if math.isfinite(high):
        return f"from a loss to {high:,.0f}" if high > 0 else f"at best {_extra(-high)}"
    return "could be a saving or a loss"


def _extra(labels: float) -> str:
    return f"needs {labels:,.0f} more" if labels else "no saving"


def with_labels(count: float) -> str:
    return f"with {counted(count, 'label')}" if count else "with no labels"


def listed(names: Sequence[str]) -> str:
    if len(names) > MAX_NAMES_LISTED + 1:
        names = [*names[:MAX_NAMES_LISTED], f"{len(names) - MAX_NAMES_LISTED} more"]
    return f"{', '.join(names[:-1])} and {names[-1]}" if len(names) > 1 else names[0]
