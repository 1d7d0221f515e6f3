"""Cells such as NA and -1, which programs write where there is no label."""

import re
from collections.abc import Collection, Sequence

from labelcurve.engine.data.frame import SENTIMENT_NAMES, header_key
from labelcurve.engine.data.reading import Reading
from labelcurve.engine.data.records import LabelCell, Records, fold
from labelcurve.engine.errors import InputError

MARKERS = frozenset({"-1", "na", "n/a", "#n/a", "<na>", "nan", "null", r"\n"})


def without_missing(cells: list[LabelCell], how: Reading) -> list[LabelCell]:
    """With None for the cells that `missing` lists, or for a marker that fills the column."""
    keys = {cell: _key(cell) for cell in set(cells) if cell is not None}
    if how.missing is None:
        found = set(keys.values())
        missing = found if len(found) == 1 and found <= MARKERS else set()
    else:
        missing = set(map(fold, [how.missing] if isinstance(how.missing, str) else how.missing))
    blank = {cell for cell, key in keys.items() if key in missing}
    return [None if cell in blank else cell for cell in cells] if blank else cells


def ask_about_markers(sources: Sequence[Records], classes: Collection[str]) -> None:
    """Stop at a marker that is not among the `classes`, unless the file shows it to be one."""
    cells = {cell for source in sources for cell in source.labels}
    if None in cells:  # so that is how this file says "no label"
        return
    keys = {cell: fold(cell) for cell in cells if isinstance(cell, str)}
    doubtful = MARKERS.difference(classes)
    if _is_a_scale(set(keys.values()), sources[0]):
        doubtful -= {"-1"}
    for source in sources if not doubtful.isdisjoint(keys.values()) else ():
        for row, cell in enumerate(source.labels):
            if isinstance(cell, str) and keys[cell] in doubtful:
                raise InputError(
                    f"{source.where(row)}: is {cell!r} a class, or does it mean that the row has "
                    f'no label? Add --missing="{cell.strip()}" if it has none, or --missing="" if '
                    "it is a class (`missing` in a sweep)."
                )


def _is_a_scale(labels: set[str], records: Records) -> bool:
    """Whether -1 is a value like the others: beside 1 or -2, or as a sentiment."""
    is_sentiment = any(header_key(name) in SENTIMENT_NAMES for name in records.label_columns)
    is_numeric = all(re.fullmatch(r"[-+]?\d+", label) for label in labels - MARKERS)
    return is_numeric and (is_sentiment or "-2" in labels or labels in ({"-1", "1"}, {"-1", "+1"}))


def _key(cell: str | tuple[str, ...]) -> str:
    return fold(cell if isinstance(cell, str) else ";".join(cell) or "[]")
