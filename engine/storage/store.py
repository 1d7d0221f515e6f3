"""Finished rounds on disk. Files are only ever added, each one atomically.

A round names its parent, a hash of all picks before it. A run is the chain of rounds that follows a
schedule, so a longer budget extends it, and rounds with different histories cannot be mixed.
"""

import hashlib
import uuid
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, fields
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from labelcurve.engine.errors import InputError
from labelcurve.engine.files import atomic_write, content_key
from labelcurve.engine.simulation.rounds import Round

FORMAT_VERSION = 1
SCHEMA = pa.schema(
    [
        ("seed", pa.int64()),
        ("round", pa.int32()),
        ("n_labels", pa.int64()),
        ("picks", pa.list_(pa.int64())),
        ("chosen_by", pa.string()),
        ("predictions", pa.large_binary()),
        ("micro_f1", pa.float64()),
        ("macro_f1", pa.float64()),
        ("expected_f1", pa.float64()),
        ("select_seconds", pa.float64()),
        ("fit_seconds", pa.float64()),
        ("device", pa.string()),
        ("parent", pa.int64()),
        ("link", pa.int64()),
    ],
    metadata={"labelcurve_format": str(FORMAT_VERSION)},
)
LIGHT_COLUMNS = [name for name in SCHEMA.names if name != "predictions"]
NO_PARENT = 0


@dataclass(frozen=True, kw_only=True)
class Entry:
    """A configuration as the manifest lists it."""

    dataset: str
    encoder: str
    learner: str
    strategy: str
    batch_size: int
    key: str
    schedule: Sequence[int]
    seeds: Sequence[int]
    uses_seed_words: bool = False
    uses_teacher: bool = False
    votes: int = 1

    @property
    def config(self) -> str:
        return content_key([self.key, list(self.schedule)])[:16]


def next_link(parent: int, picks: Sequence[int] | np.ndarray) -> int:
    history = np.concatenate([[parent], picks], dtype="<i8", casting="unsafe")
    return int.from_bytes(hashlib.blake2b(history.data, digest_size=8).digest(), signed=True)


def rounds_table(rounds: Iterable[Round], links: dict[int, int]) -> pa.Table:
    """`links` has each seed's latest link, and is brought up to date."""
    columns: dict[str, list[object]] = {name: [] for name in SCHEMA.names}
    names = [field.name for field in fields(Round)]
    for finished in rounds:
        for name in names:
            columns[name].append(getattr(finished, name))
        parent = links.get(finished.seed, NO_PARENT)
        links[finished.seed] = next_link(parent, finished.picks)
        columns["parent"].append(parent)
        columns["link"].append(links[finished.seed])
    return pa.table(columns, schema=SCHEMA)


class NewerFormatError(InputError):
    """Unlike a damaged file, such a file must not be replaced."""


def require_known_format(version: int, where: Path) -> None:
    if version > FORMAT_VERSION:
        raise NewerFormatError(f"{where} was written by a newer labelcurve. Upgrade to open it.")


@dataclass(frozen=True)
class StoredRuns:
    table: pa.Table
    chains: Mapping[int, Sequence[int]]  # seed → its rows in `table`, as far as they are stored

    def rows_of(self, seeds: Iterable[int]) -> pa.Table:
        rows = [row for seed in seeds for row in self.chains[seed]]
        return self.table.take(pa.array(rows, pa.int64()))


class Store:
    def __init__(self, folder: Path, on_add: Callable[[Path], None] = lambda _: None) -> None:
        self.folder, self.on_add = folder / "store", on_add

    def add(self, key: str, rounds: pa.Table) -> None:
        path = self.folder / "cells" / key / f"{uuid.uuid4().hex}.parquet"
        with atomic_write(path) as scratch:
            pq.write_table(
                rounds, scratch, compression="zstd", use_dictionary=False, write_page_checksum=True
            )
        self.on_add(path)

    def read(self, entry: Entry, columns: Sequence[str] = LIGHT_COLUMNS) -> StoredRuns:
        wanted = list(dict.fromkeys([*columns, "seed", "parent", "n_labels", "link"]))
        paths = sorted((self.folder / "cells" / entry.key).glob("*.parquet"))
        tables = [table for path in paths if (table := _read_intact(path, wanted))]
        table = pa.concat_tables(tables or [SCHEMA.empty_table().select(wanted)]).combine_chunks()
        steps = zip(
            *(table[name].to_pylist() for name in ("seed", "parent", "n_labels")), strict=True
        )
        row_of = {step: row for row, step in enumerate(steps)}
        links = table["link"].to_pylist()
        chains: dict[int, list[int]] = {seed: [] for seed in entry.seeds}
        for seed, chain in chains.items():
            parent = NO_PARENT
            for size in entry.schedule:
                if (row := row_of.get((seed, parent, size))) is None:
                    break
                chain.append(row)
                parent = links[row]
        return StoredRuns(table, chains)


def _read_intact(path: Path, columns: list[str]) -> pa.Table | None:
    """A damaged file counts as missing, so its rounds are run again."""
    content = path.read_bytes()
    try:
        file = pq.ParquetFile(pa.BufferReader(content), page_checksum_verification=True)
        require_known_format(int(file.schema_arrow.metadata[b"labelcurve_format"]), path)
        return file.read(use_threads=False).select(columns)
    except pa.ArrowException, OSError:
        return None
