"""Rows that a spreadsheet has around its records: units above them, and totals below."""

import re
from collections.abc import Sequence
from contextlib import suppress

from labelcurve.engine.data.formats.header import is_name, resemblance
from labelcurve.engine.data.records import fold

MAX_MARGIN_ROWS = 10
UNIT = re.compile(r"\(.*\)|\[.*\]|(free )?text|string|category|number|integer|date|[-%]")
TOTAL = re.compile(
    r"((grand |sub)?total[es]?|sum|count|summe|gesamt|totaal|合计|总计|合計|итого)"
    r"( (rows|reviews|responses|rating))?[\W\d]*( (rows|reviews|responses)\)?)?"
)
AVERAGES = frozenset({"average", "average:", "mean", "durchschnitt", "moyenne"})
FIGURE = re.compile(r"[\W\d]+|\d[\d.,]* \w+")  # perhaps with a unit, as in "12 reviews"


def is_units(row: Sequence[str], below: Sequence[Sequence[str]]) -> bool:
    """Each cell is a unit, or a word above numbers, and none looks like the values below."""
    like_data, above_numbers = resemblance(row, below)
    words = ["" if UNIT.fullmatch(fold(cell)) else cell.strip() for cell in row]
    all_fit = all(map(is_name, words)) and resemblance(words, below)[1] == sum(map(bool, words))
    is_evident = above_numbers > 0 or sum(map(bool, row)) > 1  # "[deleted]" alone is a text
    return len(row) > 1 and all_fit and is_evident and not like_data


def rows_of_totals(columns: Sequence[Sequence[str]]) -> int:
    """How many of the last rows are totals, or the shares and notes that stand below them."""
    count, found = len(columns[0]), 0
    for row in range(count - 1, max(count - 1 - MAX_MARGIN_ROWS, 0), -1):
        first, *rest = [column for column in columns if column[row].strip()]
        caption = fold(first[row])
        if not all(FIGURE.fullmatch(fold(column[row])) for column in rest):
            break
        is_total = TOTAL.fullmatch(caption) is not None
        # "Average" is also a review, which has a rating that others have too.
        is_mean = caption in AVERAGES and any(column.count(column[row]) == 1 for column in rest)
        if row == count - found - 1 and (is_total or is_mean):
            found += 1
        elif (is_total or FIGURE.fullmatch(caption)) and _holds_a_sum(columns, row):
            found = count - row
        elif rest and not is_name(caption):
            break
    return found


def _holds_a_sum(columns: Sequence[Sequence[str]], row: int) -> bool:
    for column in columns:
        with suppress(ValueError):
            if float(column[row]) == sum(float(cell or 0) for cell in column[:row]) > 1:
                return True
    return False
