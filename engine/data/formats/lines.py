"""Plain text, with one text a line."""

import re
from collections.abc import Collection, Iterator
from itertools import islice

from labelcurve.engine.data.formats.header import HEADER_ROWS
from labelcurve.engine.data.frame import TEXT_NAMES, Frame, check_size, header_key
from labelcurve.engine.errors import InputError

LINE = re.compile(r"[^\n]*\n|[^\n]+")  # not splitlines(), which also cuts inside reviews
MAX_TOP_CHARACTERS = 20_000


def read_lines(origin: str, text: str) -> Frame:
    check_size(origin, text.count("\n"), 1)
    lines = dict(filled_lines(text))
    return Frame(
        origin=origin,
        columns={"text": list(lines.values())},
        numbers=list(lines),
        details={"format": "lines"},
    )


def is_prose(text: str, wanted: Collection[str]) -> bool:
    """Whether a text file has neither tabs throughout nor a header with a known name."""
    top = top_lines(text)
    if sum("\t" in line.strip() for line in top) > len(top) / 2:
        return False
    if any(name.isdecimal() and name != "1" for name in wanted):  # a column beyond the first
        return False
    cells = (cell.strip('" ') for line in top[:5] for cell in re.split("[,;\t|]", line))
    return TEXT_NAMES.union(map(header_key, wanted)).isdisjoint(map(header_key, cells))


def ask_about_leading_labels(origin: str, text: str) -> None:
    """A label that stayed in the text would give the answer away."""
    firsts = [line.split()[0] for line in top_lines(text)]
    if (
        all(re.fullmatch(r"[-+]?\d", word) for word in firsts)
        and len(set(firsts)) < len(firsts) / 2
    ):
        raise InputError(
            f"{origin}: each line starts with a number. Add --format label-first if that is its "
            "label, or --format lines if it belongs to the text (`format` in a sweep)."
        )


def filled_lines(text: str) -> Iterator[tuple[int, str]]:
    return ((number, line) for number, line in enumerate(text.split("\n"), 1) if line.strip())


def top_lines(text: str) -> list[str]:
    lines = (match[0][:MAX_TOP_CHARACTERS].rstrip("\n") for match in LINE.finditer(text))
    return list(islice(filter(str.strip, lines), HEADER_ROWS))
