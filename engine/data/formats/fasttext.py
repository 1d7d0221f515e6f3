"""fastText's lines, in which each word that starts with `__label__` is a label."""

import re

from labelcurve.engine.data.formats.lines import filled_lines, top_lines
from labelcurve.engine.data.frame import Frame, check_size

LABEL = re.compile(r"(?<!\S)__label__([^\s,]+)(?: ?,)?")


def is_fasttext(text: str) -> bool:
    """Lines without a label are allowed, but not first, where a table has its header."""
    return any(map(LABEL.search, top_lines(text)[:1]))


def read_fasttext(origin: str, text: str) -> Frame:
    check_size(origin, text.count("\n"), 2)
    lines = dict(filled_lines(text))
    return Frame(
        origin=origin,
        columns={
            "text": [LABEL.sub("", line).strip() for line in lines.values()],
            "labels": [LABEL.findall(line) or None for line in lines.values()],
        },
        numbers=list(lines),
        details={"format": "fasttext"},
    )
