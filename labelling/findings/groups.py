"""A corpus divided by a column's values, or into periods."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import date, timedelta

import numpy as np
import pyarrow.compute as pc

from labelcurve.engine.data.label_cells import plain
from labelcurve.engine.data.records import fold
from labelcurve.engine.errors import InputError, unknown
from labelcurve.labelling.corpus import Corpus, Indices
from labelcurve.labelling.findings.dates import TIME_OF_DAY, read_dates

MAX_GROUPS = 50
BLANK, SMALLER, UNDATED = "(blank)", "(all smaller groups)", "(no date)"
PERIODS: dict[str, Callable[[date], str]] = {
    "day": date.isoformat,
    "week": lambda day: f"week of {day - timedelta(day.weekday())}",
    "month": lambda day: f"{day:%Y-%m}",
    "quarter": lambda day: f"{day.year} Q{(day.month + 2) // 3}",
    "year": lambda day: str(day.year),
}
USUAL_PERIODS, MAX_PERIODS, REVIEWS_A_PERIOD = 24, 400, 100


@dataclass(frozen=True)
class Grouping:
    column: str
    names: Sequence[str]
    of_rows: Indices  # for the rows that are counted
    # For periods: how many there are between the first and each, whether they have rows or not.
    steps: Sequence[int] = ()


def by_values(corpus: Corpus, column: str) -> Grouping:
    """Numbers in rising order, and other values with the commonest first."""
    cells = corpus.cells(column).take(corpus.counted)
    which, values = cells.indices.to_numpy(), cells.dictionary.to_pylist()
    counts = np.bincount(which, minlength=len(values))
    spellings, sizes = dict[str, str](), dict[str, int]()
    names = [BLANK] * len(values)
    for index in np.argsort(-counts, kind="stable").tolist():
        name = " ".join(str(plain(values[index]) or "").split()) or BLANK
        names[index] = spellings.setdefault(fold(name), name)
        if counts[index]:
            sizes[names[index]] = sizes.get(names[index], 0) + counts[index]
    kept = sorted(sizes, key=lambda name: -sizes[name])
    if len(kept) > MAX_GROUPS:
        kept[MAX_GROUPS - 1 :] = [SMALLER]
    elif all(re.fullmatch(r"-?\d+(\.\d+)?", name) for name in kept if name != BLANK):
        kept.sort(key=lambda name: np.inf if name == BLANK else float(name))
    number = {name: index for index, name in enumerate(kept)}
    return Grouping(column, kept, np.array([number.get(n, len(kept) - 1) for n in names])[which])


def by_periods(corpus: Corpus, column: str, period: str | None, order: str | None) -> Grouping:
    """By default, the shortest periods that are not too many and not too empty."""
    if period not in (None, *PERIODS):
        raise unknown("period", str(period), PERIODS)
    whole = corpus.cells(column).take(corpus.counted).dictionary_decode()
    cells = pc.replace_substring_regex(whole, TIME_OF_DAY, "").dictionary_encode()
    which = cells.indices.to_numpy()

    def where(index: int) -> str:
        return f"{corpus.where(corpus.counted[(which == index).argmax()])}, column {column!r}"

    dates = read_dates(cells.dictionary.to_pylist(), order, where)
    if not (days := set(filter(None, dates))):
        raise InputError(f"{corpus.records.origin}: the column {column!r} holds no dates.")
    most = min(max(len(corpus.records) // REVIEWS_A_PERIOD, 4), USUAL_PERIODS)
    fitting = (name for name, of in PERIODS.items() if len(set(map(of, days))) <= most)
    period_of = PERIODS[period or next(fitting, "year")]
    by_day = {day: period_of(day) for day in sorted(days)}
    names = list(dict.fromkeys(by_day.values()))
    if len(names) > MAX_PERIODS:
        raise InputError(f"That makes over {MAX_PERIODS} periods. Choose a longer --period.")
    span = (min(days) + timedelta(step) for step in range((max(days) - min(days)).days + 1))
    steps = {name: step for step, name in enumerate(dict.fromkeys(map(period_of, span)))}
    number = {name: index for index, name in enumerate(names)}
    groups = np.array([number[by_day[day]] if day else len(names) for day in dates])[which]
    return Grouping(column, names + [UNDATED] * (None in dates), groups, [steps[n] for n in names])
