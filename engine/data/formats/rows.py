"""From the rows of a CSV file or a worksheet to a table."""

from collections.abc import Callable, Collection, Iterable, Mapping
from itertools import chain, islice
from typing import Any

from labelcurve.engine.data.formats import qualtrics, survey_monkey
from labelcurve.engine.data.formats.header import (
    HEADER_ROWS,
    Header,
    Row,
    find_header,
    header_at,
    no_header,
)
from labelcurve.engine.data.formats.margins import is_units, rows_of_totals
from labelcurve.engine.data.frame import Frame, check_size, column_names
from labelcurve.engine.data.limits import MAX_CELLS, MAX_ROWS
from labelcurve.engine.data.records import fold
from labelcurve.engine.errors import InputError


def frame_from_rows(
    origin: str,
    rows: Iterable[Row],
    wanted: Collection[str],
    header_row: int | None,
    details: Mapping[str, object],
    value_at: Callable[[int, int], object] | None = None,
) -> Frame:
    """The table below the header, without empty rows. `wanted` are columns that it should have.

    If cells have types, `value_at` gives the value for a row's number and a column's index.
    """
    first = header_row or 0
    filled = (row for row in rows if row[0] >= first and any(map(str.strip, row[1])))
    top = list(islice(filled, HEADER_ROWS))
    if not top:
        raise InputError(f"{origin}: the file is empty{f' from row {first} on' * bool(first)}.")
    check_size(origin, 0, max(len(cells) for _, cells in top))
    if header_row is None:
        of_a_survey = qualtrics.find_header(top, wanted) or survey_monkey.find_header(top)
        header = of_a_survey or find_header(top, wanted)
    else:
        header = header_at(top, 0) if header_row else no_header(top)
    body = top[header.body :]
    guesses = []
    if header.number is None and header_row is None:
        guesses.append("no header was found. If row 1 is one, add --header 1.")
    if header.number and body and is_units(body[0][1], [cells for _, cells in body[1:]]):
        guesses.append(f"row {body.pop(0)[0]} holds units, and is left out.")
    numbers, columns = _as_columns(origin, chain(body, filled), header)
    for _ in range(rows_of_totals(columns)):
        guesses.append(f"row {numbers.pop()} holds totals, and is left out.")
        for column in columns:
            column.pop()

    ticked = survey_monkey.ticked_choices(header, columns)
    names, repeated = column_names([*header.names, *ticked])
    values: dict[str, list[Any]] = {
        names[index]: [value_at(number, index) for number in numbers] if value_at else column
        for index, column in enumerate(columns)
        if fold(header.names[index]) or any(column)
    }
    questions = names[len(columns) :]
    return Frame(
        origin=origin,
        columns=values | dict(zip(questions, ticked.values(), strict=True)),
        numbers=numbers,
        details={**details, "header_row": header.number},
        repeated=repeated,
        sure_of_header=header.is_sure,
        annotated=questions,
        guesses=guesses,
    )


def _as_columns(
    origin: str, rows: Iterable[Row], header: Header
) -> tuple[list[int], list[list[str]]]:
    names, width = header.names, len(header.names)
    most_rows = min(MAX_ROWS, MAX_CELLS // width)
    columns: list[list[str]] = [[] for _ in names]
    numbers: list[int] = []
    for number, cells in rows:
        if cells == names:  # where exports were joined, or pages begin
            continue
        if len(cells) > width and any(map(str.strip, cells[width:])):
            raise InputError(
                f"{origin}, row {number}: {len(cells)} cells, but the table has {width} columns. "
                "Put quotes around a text that holds the delimiter, or name the delimiter or the "
                "header's row (--delimiter, --header)."
            )
        if len(cells) < width:
            cells = [*cells, *[""] * (width - len(cells))]
        for column, cell in zip(columns, cells, strict=False):
            column.append(cell)
        numbers.append(number)
        if len(numbers) > most_rows:
            check_size(origin, len(numbers), width)
    return numbers, columns
