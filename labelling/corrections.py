"""People's changes in `predict`'s output.

Each row carries a checksum of what we wrote, so a changed cell is known however the file is sorted,
renamed or saved, and the log need not hold the model's guesses.
"""

import re
import zlib
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from labelcurve.engine.data.formulas import unguarded
from labelcurve.engine.data.frame import Cell, Frame, header_key
from labelcurve.engine.data.labels import label_key
from labelcurve.engine.files import cache_root, file_digest
from labelcurve.labelling.ids import Keys, as_key
from labelcurve.labelling.project import Project

STAMP_COLUMN = "labelcurve_stamp"
STAMP = re.compile(r"p(\d{1,6})n(\d{1,9})x([0-9a-f]{6})-([0-9a-f]{16})-((?:[0-9a-f]{8}){2,3})")
GUESSES = LABELS, SENTIMENT, OPINIONS = (
    "predicted_labels",
    "predicted_sentiment",
    "predicted_opinions",
)
LLM_LABELS, LLM_CONFIDENCE = "llm_labels", "llm_confidence"  # the columns that `annotate` adds


class Stamp(NamedTuple):
    naming: int
    answers: int  # how many the log held
    tag: str
    key: str
    checksums: dict[str, str]  # by column


def stamps(project: Project, keys: Keys, columns: Mapping[str, pa.Array]) -> pa.Array:
    def sums(name: str) -> pa.Array | str:
        if name not in columns:
            return "" if name == OPINIONS else checksum("")
        cells = columns[name].fill_null("").dictionary_encode()
        return pa.array(map(checksum, cells.dictionary.to_pylist())).take(cells.indices)

    start = f"p{project.naming()}n{len(project.history)}x{project.setup.tag}-"
    return pc.binary_join_element_wise(
        start, pa.array(map(as_key, keys.tolist())), "-", *map(sums, GUESSES), ""
    )


def parse_stamp(cell: Cell) -> Stamp | None:
    if not (found := STAMP.search(str(cell).lower())):
        return None
    sums = dict(zip(GUESSES, re.findall(".{8}", found[5]), strict=False))
    return Stamp(int(found[1]), int(found[2]), found[3], found[4], sums)


def checksum(cell: Cell) -> str:
    """Equal for cells that differ only in order, letter case and spacing."""
    names = re.split("[;,]", unguarded(cell if isinstance(cell, str) else ";".join(cell)))
    return f"{zlib.crc32(';'.join(sorted({*map(label_key, names)} - {''})).encode()):08x}"


def our_columns(frame: Frame, name: str) -> list[str]:
    """The columns that `predict` added under this name, the latest last."""
    return [c for c in frame.columns if re.fullmatch(f"{header_key(name)}( new)*", header_key(c))]


def guess_columns(frame: Frame) -> list[str]:
    """These hold a model's answers, so they are never read whole."""
    return [column for name in (*GUESSES, LLM_LABELS) for column in our_columns(frame, name)]


def receipt(output: Path) -> Path:
    """An empty file that marks this content as ours. Once edited, it may hold someone's labels."""
    return cache_root() / "predictions" / file_digest(output)
