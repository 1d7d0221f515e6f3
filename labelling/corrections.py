"""People's changes in `predict`'s output.

Each row carries a checksum of what we wrote, so a changed cell is known however the file is sorted,
renamed or saved, and the log need not hold the model's guesses.
"""

import re
import zlib
from collections.abc import Iterable
from functools import cache
from pathlib import Path
from typing import NamedTuple

import pyarrow as pa

from labelcurve.engine.data.formulas import unguarded
from labelcurve.engine.data.frame import Cell, Frame, header_key
from labelcurve.engine.data.labels import label_key
from labelcurve.engine.files import cache_root, file_digest
from labelcurve.labelling.ids import Keys
from labelcurve.labelling.project import Project

STAMP_COLUMN = "labelcurve_stamp"
STAMP = re.compile(r"p(\d{1,6})n(\d{1,9})x([0-9a-f]{6})-([0-9a-f]{16})-([0-9a-f]{8})([0-9a-f]{8})")


class Stamp(NamedTuple):
    naming: int
    answers: int  # how many the log held
    tag: str
    key: str
    labels: str  # checksums
    sentiment: str


def stamps(project: Project, keys: Keys, labels: pa.Array, sentiments: Iterable[str]) -> pa.Array:
    start, summed = f"p{project.naming()}n{len(project.history)}x", cache(checksum)
    return pa.array(
        f"{start}{project.setup.tag}-{key:016x}-{summed(cell or '')}{summed(sentiment)}"
        for key, cell, sentiment in zip(keys.tolist(), labels.to_pylist(), sentiments, strict=True)
    )


def parse_stamp(cell: Cell) -> Stamp | None:
    found = STAMP.search(str(cell).lower())
    return Stamp(int(found[1]), int(found[2]), *found.groups()[2:]) if found else None


def checksum(cell: Cell) -> str:
    """Equal for cells that differ only in order, letter case and spacing."""
    names = re.split("[;,]", unguarded(cell if isinstance(cell, str) else ";".join(cell)))
    return f"{zlib.crc32(';'.join(sorted({*map(label_key, names)} - {''})).encode()):08x}"


def our_columns(frame: Frame, name: str) -> list[str]:
    """The columns that `predict` added under this name, the latest last."""
    return [c for c in frame.columns if re.fullmatch(f"{header_key(name)}( new)*", header_key(c))]


def guess_columns(frame: Frame) -> list[str]:
    """These hold a model's answers, so they are never read whole."""
    return [*our_columns(frame, "predicted_labels"), *our_columns(frame, "predicted_sentiment")]


def receipt(output: Path) -> Path:
    """An empty file that marks this content as ours. Once edited, it may hold someone's labels."""
    return cache_root() / "predictions" / file_digest(output)
