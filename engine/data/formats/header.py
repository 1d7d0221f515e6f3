"""Finding the header among a file's first rows, or finding that it has none."""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import chain

from labelcurve.engine.data.frame import LABEL_NAMES, TEXT_NAMES, header_key
from labelcurve.engine.data.records import fold

Row = tuple[int, Sequence[str]]  # with its number as a spreadsheet shows it

HEADER_ROWS = 50  # how far down a header is looked for
NUMBER = re.compile(r"[-+]?\d[\d.,]*")


@dataclass(frozen=True, kw_only=True)
class Header:
    names: Sequence[str]
    number: int | None  # None: the file has no header, and the names are blank
    body: int  # the index of the first row below it
    is_sure: bool = True
    choices: Mapping[str, Sequence[int]] = field(default_factory=dict)  # a question's columns


def header_at(top: Sequence[Row], index: int, *, is_sure: bool = True) -> Header:
    return Header(names=top[index][1], number=top[index][0], body=index + 1, is_sure=is_sure)


def no_header(top: Sequence[Row]) -> Header:
    return Header(names=[""] * max(len(cells) for _, cells in top), number=None, body=0)


def find_header(top: Sequence[Row], wanted: Collection[str]) -> Header:
    """`wanted` are columns, by name or by position."""
    rows = [cells for _, cells in top]
    for index, row in enumerate(rows):
        if is_known_header(row, wanted):
            return header_at(top, index)
    index = _first_full_row(rows)
    row = rows[index]
    below = [other for other in rows[index + 1 :] if other != row]
    like_data, like_names = resemblance(row, below)
    numbered = list(row) == [str(position) for position in range(len(row))]  # as pandas writes
    usual = (cell for cell in row if header_key(cell) in TEXT_NAMES | LABEL_NAMES)
    if numbered or like_data < like_names or not set(usual) <= set(chain.from_iterable(below)):
        return header_at(top, index)
    if not like_data and all(map(is_name, row)):
        return header_at(top, index)
    # The row looks like a record, so the header is above it and has gaps, or there is none.
    if index and len(rows[index - 1]) == len(row) and _may_lack_names(rows[index - 1], below):
        return header_at(top, index - 1)
    if like_data or any(name.isdecimal() for name in wanted):
        return no_header(top)
    return header_at(top, index, is_sure=False)


def is_known_header(cells: Iterable[str], wanted: Collection[str]) -> bool:
    """Whether a row has the wanted names or, if there are none, usual ones for text and labels."""
    found = {header_key(cell) for cell in cells}
    if names := [header_key(name) for name in wanted if not name.isdecimal()]:
        return found.issuperset(names)
    return bool(found & TEXT_NAMES and found & LABEL_NAMES)


def is_name(cell: str) -> bool:
    size = len(cell.split()) if cell.isascii() else len(cell.encode()) // 7  # some lack spaces
    return size <= 3 and not cell.rstrip().endswith((".", "!", "。", "！"))


def resemblance(row: Sequence[str], below: Sequence[Sequence[str]]) -> tuple[int, int]:
    """How many cells look like the values below them, and how many are words above numbers."""
    like_data = like_names = 0
    for position, cell in enumerate(row):
        shapes = Counter(_shape(other[position]) for other in below if position < len(other))
        has_gaps = shapes.pop("", 0) > 0
        is_regular = len(shapes) <= (shapes.total() + 1) / 2
        is_ticked_choice = has_gaps and shapes.keys() == {fold(cell)}  # it repeats its own name
        if not cell.strip() or not shapes or not is_regular or is_ticked_choice:
            continue
        if _shape(cell) in shapes:
            like_data += 1
        elif not NUMBER.fullmatch(cell.strip()):
            with_numbers = sum(count for shape, count in shapes.items() if "0" in shape)
            like_names += with_numbers > 0.75 * shapes.total()
    return like_data, like_names


def _shape(cell: str) -> str:
    """Equal for numbers, for dates in one style, and for ids of one kind."""
    return NUMBER.sub("0", fold(cell))


def _first_full_row(rows: Sequence[Sequence[str]]) -> int:
    """Below any titles: the row that fills every column in use, except perhaps an index."""
    used = [{i for i, cell in enumerate(row) if cell.strip()} for row in rows]
    uses = Counter(chain.from_iterable(used))
    needed = {i for i, count in uses.items() if i and count > len(rows) / 2}
    wide = sum(len(row) > 1 for row in rows) > len(rows) / 2 and len(uses) > 1
    for index, row in enumerate(rows):
        title = wide and used[index] == {min(uses)}
        named = len(uses) > 1 or (index < 5 and not TEXT_NAMES.isdisjoint(map(header_key, row)))
        if named and not title and needed <= used[index]:
            return index
    return 0


def _may_lack_names(row: Sequence[str], below: Sequence[Sequence[str]]) -> bool:
    """Whether a row with gaps is a header, and not a first record that has no label."""
    like_data, like_names = resemblance(row, below)
    return not like_data and (like_names > 0 or all(map(is_name, row)))
