"""Dates as people and programs write them."""

import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from datetime import date, timedelta
from functools import cache
from typing import Any

from labelcurve.engine.data.missing_labels import MARKERS
from labelcurve.engine.errors import InputError, unknown

ORDERS = ("dmy", "mdy", "ymd")
TIME_OF_DAY = (
    r"(?i)(?:T|,?\s+(?:at\s+|um\s+|à\s+)?)\d{1,2}:\d\d(?::\d\d(?:[.,]\d+)?)?"
    r"(?:\s?[ap]m\b)?(?:\s?(?:Z|UTC|GMT|[+-]\d\d:?\d\d))*"
)
YEAR_FIRST = re.compile(
    r"(?<!\d)(\d{4})(?:[-/.年년] ?(\d\d?)(?:[-/.月월] ?(\d\d?)|月?$)|(\d\d)(\d\d)$)"
)
IN_SOME_ORDER = re.compile(r"(?<!\d)(\d\d?)[-/.] ?(\d\d?)[-/.] ?(\d{4}|\d\d)(?!\d)")
# A day or a month, after words such as "Reviewed in India on".
IN_WORDS = re.compile(
    r"(?:\b\d\d?\b|\b\d\d?(?:st|nd|rd|th|er)\b)\D+\d{2,4}\b|\w+\.? (?:\d\d?\w{0,2},? )?\d{4}\b"
)
EXCEL_DAYS, SECONDS_A_DAY = range(20_000, 80_000), 86_400
EXCEL_START, UNIX_START = date(1899, 12, 30), date(1970, 1, 1)


def read_dates(
    cells: Sequence[str], order: str | None, where: Callable[[int], str]
) -> list[date | None]:
    """From distinct cells without their time of day. A blank one has no date."""
    if order not in (None, *ORDERS):
        raise unknown("date order", str(order), ORDERS)
    cells = [cell.strip() for cell in cells]
    numeric = {
        index: found.groups()
        for index, cell in enumerate(cells)
        if not YEAR_FIRST.search(cell) and (found := IN_SOME_ORDER.search(cell))
    }
    order = order or _order_of(numeric, cells, where)
    dates: list[date | None] = []
    for index, cell in enumerate(cells):
        found_date = _in_order(numeric[index], order) if index in numeric else _read(cell)
        if not found_date and cell.casefold() not in MARKERS | {"", "-", "nat", "none"}:
            advice = " For years, use --by." * bool(re.fullmatch(r"\d{4}", cell))
            raise InputError(
                f"{where(index)}: {cell[:60]!r} is no date, such as 2024-03-31.{advice}"
            )
        dates.append(found_date)
    return dates


def _order_of(
    numeric: dict[int, tuple[str, ...]], cells: Sequence[str], where: Callable[[int], str]
) -> str:
    """The one under which all are dates. The year is first only if none is then in the future."""
    read = {order: {i: _in_order(parts, order) for i, parts in numeric.items()} for order in ORDERS}
    if not all(day and day <= date.today() for day in read["ymd"].values()):
        del read["ymd"]
    fitting = [order for order, days in read.items() if all(days.values())]
    if not fitting:
        first, second = (
            next(i for i, day in read[order].items() if not day) for order in ORDERS[:2]
        )
        if first != second:
            raise InputError(
                f"{where(first)}: {cells[first][:60]!r} and {cells[second][:60]!r} are not both "
                "dates with the day first, nor with the month first. Write all in one way."
            )
        return ORDERS[0]  # which reports that cell
    for index in numeric:
        if len({read[order][index] for order in fitting}) > 1:
            ways = (f"{read[order][index]:%d %B %Y} (--date-order {order})" for order in fitting)
            raise InputError(f"{where(index)}: is {cells[index][:60]!r} {' or '.join(ways)}?")
    return fitting[0]


def _in_order(parts: Sequence[str], order: str) -> date | None:
    day, month, year = (int(parts[order.index(letter)]) for letter in "dmy")
    if year < 100:
        year += 2000 if year < 70 else 1900
    with suppress(ValueError):
        return date(year, month, day)
    return None


def _read(cell: str) -> date | None:
    with suppress(ValueError, OverflowError):
        if re.fullmatch(r"\d{5}([.,]\d+)?", cell):
            return EXCEL_START + timedelta(int(cell[:5])) if int(cell[:5]) in EXCEL_DAYS else None
        if re.fullmatch(r"\d{9,10}(\.\d+)?|\d{12,13}", cell):
            seconds = float(cell) / (1000 if float(cell) > 1e11 else 1)
            return UNIX_START + timedelta(seconds // SECONDS_A_DAY)
        if found := YEAR_FIRST.search(cell):
            year, month, day = [*map(int, filter(None, found.groups())), 1][:3]
            return date(year, month, day)
        if (words := IN_WORDS.search(cell[:200])) and any(map(str.isalpha, words[0])):
            moment = _parser().get_date_data(words[0]).date_obj
            return moment.date() if moment else None
    return None


@cache
def _parser() -> Any:
    from dateparser import DateDataParser  # slow to import

    settings = {"PARSERS": ["absolute-time"], "REQUIRE_PARTS": ["month", "year"]}
    return DateDataParser(
        try_previous_locales=True,
        settings=settings | {"PREFER_DAY_OF_MONTH": "first", "DATE_ORDER": "DMY"},
    )
