"""Rows that a spreadsheet has around its records: units above them, and totals below."""

import re
from collections.abc import Sequence

from labelcurve.engine.data.formats.header import is_name, resemblance
from labelcurve.engine.data.records import fold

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


def ends_in_totals(columns: Sequence[Sequence[str]]) -> bool:
    """Whether the last row has a word such as "Total", and then nothing but figures."""
    first, *rest = [column for column in columns if column[-1].strip()]
    if not all(FIGURE.fullmatch(fold(column[-1])) for column in rest):
        return False
    if fold(first[-1]) in AVERAGES:  # also a review, which has a rating that others have too
        return any(column.count(column[-1]) == 1 for column in rest)
    return TOTAL.fullmatch(fold(first[-1])) is not None
