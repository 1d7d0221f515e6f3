"""Row ids. They come from the text, so they hold wherever a row moves in a sheet or an export."""

import hashlib
import html
from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from labelcurve.engine.data.formats.sheet import ROW_ID
from labelcurve.engine.data.records import fold
from labelcurve.engine.files import content_key

Keys = NDArray[np.uint64]
PLAIN_MARKS = str.maketrans(
    dict.fromkeys("‘’‚‛ʼ´′‹›", "'")
    | dict.fromkeys("“”„‟″«»", '"')
    | dict.fromkeys("‐‑‒–—―−", "-")
    | dict.fromkeys("\N{SOFT HYPHEN}\N{LEFT-TO-RIGHT MARK}\N{RIGHT-TO-LEFT MARK}\ufe0f", "")
)


def text_key(text: str) -> str:
    """Equal for texts that differ only in letter case, spacing and how marks are typeset."""
    text = html.unescape(text)
    if not text.isascii():
        text = text.translate(PLAIN_MARKS)
    return hashlib.blake2b(fold(text).encode(), digest_size=8).hexdigest()


def as_numbers(keys: Iterable[str]) -> Keys:
    return np.frombuffer(bytes.fromhex("".join(keys)), ">u8").astype(np.uint64)


def as_key(number: np.uint64 | int) -> str:
    return f"{number:016x}"


def batch_name(number: int, content: object) -> str:
    return f"b{number}x{content_key(content)[:6]}"


def parse_id(cell: object) -> tuple[str, str] | None:
    """The batch's name and the text's key."""
    found = ROW_ID.search(str(cell).lower())
    return (found[1], found[2]) if found else None
