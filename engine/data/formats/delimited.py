"""CSV in its dialects."""

import csv
from collections.abc import Collection, Iterator
from contextlib import suppress
from functools import cache, partial
from itertools import product

from labelcurve.engine.data.formats.header import Row, is_known_header
from labelcurve.engine.data.formats.lines import LINE, filled_lines, top_lines
from labelcurve.engine.data.formats.rows import frame_from_rows
from labelcurve.engine.data.frame import Frame
from labelcurve.engine.data.limits import MAX_TEXT_CHARACTERS
from labelcurve.engine.data.reading import Reading
from labelcurve.engine.errors import InputError

DELIMITERS = ",;\t|"
NO_DELIMITER = "\0"  # for a single column; decoded text never holds it


class StrayQuotes(InputError):
    """A quote that belongs to a text was taken to open a cell."""


def read_delimited(origin: str, text: str, how: Reading, wanted: Collection[str]) -> Frame:
    csv.field_size_limit(max(csv.field_size_limit(), MAX_TEXT_CHARACTERS))
    delimiter = how.delimiter or _delimiter(text, wanted)
    details = {"format": "csv", "delimiter": None if delimiter == NO_DELIMITER else delimiter}
    as_frame = partial(
        frame_from_rows, origin, wanted=wanted, header_row=how.header, details=details
    )
    try:
        return as_frame(_quoted_rows(origin, text, delimiter))
    except StrayQuotes:
        if delimiter == "\t":  # such files are commonly written with no quoting at all
            return as_frame((number, line.split("\t")) for number, line in filled_lines(text))
        if not _has_a_row_a_line(text, delimiter):
            raise
        return as_frame((number, _cells(line, delimiter)) for number, line in filled_lines(text))


def _delimiter(text: str, wanted: Collection[str]) -> str:
    """Reviews are full of commas, so the header decides if we know its names."""
    top = top_lines(text)
    for line, mark in product(top, DELIMITERS):
        if mark in line and is_known_header(_cells(line, mark), wanted):
            return mark
    if not top or ("\t" not in top[0] and is_known_header([top[0].strip('"')], wanted or ["text"])):
        return NO_DELIMITER

    from clevercsv.detect_pattern import pattern_score  # slow to import
    from clevercsv.dialect import SimpleDialect

    sample = "\n".join(top)
    mark = max(DELIMITERS, key=lambda mark: pattern_score(sample, SimpleDialect(mark, '"', "")))
    return NO_DELIMITER if _is_punctuation(mark, top) else mark


def _is_punctuation(mark: str, lines: list[str]) -> bool:
    """Whether some lines lack it, and in the others it is rare or has a space after it."""
    rows = list(csv.reader(lines, delimiter=mark))
    spaced = [cell.startswith(" ") for row in rows for cell in row[1:]]
    is_rare = len(spaced) < len(rows) / 4
    return mark != "\t" and min(map(len, rows)) == 1 and (is_rare or sum(spaced) > len(spaced) / 2)


def _quoted_rows(origin: str, text: str, delimiter: str) -> Iterator[Row]:
    lines = (match[0] for match in LINE.finditer(text))
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True)
    has_a_row_a_line = cache(partial(_has_a_row_a_line, text, delimiter))
    number = lines_read = 0
    try:
        for number, cells in enumerate(reader, 1):
            spans_lines = reader.line_num > lines_read + 1
            if spans_lines and _are_whole_rows(cells, delimiter) and has_a_row_a_line():
                raise csv.Error("a quote joins several rows")
            lines_read = reader.line_num
            yield number, cells
    except csv.Error as error:
        raise StrayQuotes(
            f"{origin}, row {number + 1}: {error}. A cell that opens with a quote must close with "
            'one, and a quote inside it is written twice ("").'
        ) from error


def _are_whole_rows(cells: list[str], delimiter: str) -> bool:
    """Whether each line of one record has all the cells. "Dear Sam," only seems to."""
    lines = [line for line in delimiter.join(cells).split("\n") if line]
    in_prose = delimiter != "\t" and f"{delimiter} " in "".join(lines[:1]) + " "
    counts = {line.count(delimiter) for line in lines}
    return len(cells) > 1 and counts == {len(cells) - 1} and not in_prose


def _has_a_row_a_line(text: str, delimiter: str) -> bool:
    """Whether, below any title, every line has the same number of cells."""
    if delimiter == NO_DELIMITER:
        return all(line.count('"') % 2 == 0 for _, line in filled_lines(text))
    widths = (len(_cells(line, delimiter)) for _, line in filled_lines(text))
    width = next((width for width in widths if width > 1), 1)
    return all(other == width for other in widths)


def _cells(line: str, delimiter: str) -> list[str]:
    with suppress(csv.Error):
        return next(csv.reader([line], delimiter=delimiter, skipinitialspace=True, strict=True))
    return line.split(delimiter)
