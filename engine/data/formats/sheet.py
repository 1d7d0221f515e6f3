"""The sheet that `suggest` hands out, when it is given as a data file."""

import re
from typing import Final

from labelcurve.engine.data.frame import Frame

# The batch, then the text. Letters and a hyphen keep spreadsheets from seeing a number or a date.
ROW_ID = re.compile(r"(b\d{1,6}x[0-9a-f]{6})-([0-9a-f]{16})", re.IGNORECASE)
SKIP: Final = "skip"
# Each of these only counts where no aspect has that name.
SKIP_WORDS = frozenset({SKIP, "(skip)", "skipped", "?"})
NONE_WORDS = frozenset({"none", "no aspect", "-"})


def is_sheet(frame: Frame) -> bool:
    """By its ids or, if someone has deleted them, by its other columns."""
    has_ids = any(
        ROW_ID.search(str(cell)) for name in frame.columns for cell in frame.cells(name, 3)
    )
    return has_ids or frame.columns.keys() >= {"text", "labels", "sentiment", "note"}
