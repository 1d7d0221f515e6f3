"""What an output folder says about its sweep, so that it can be read without the data."""

import json
import os
import platform
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from labelcurve.engine.data.dataset import Dataset
from labelcurve.engine.data.votes import Votes
from labelcurve.engine.errors import InputError
from labelcurve.engine.files import atomic_write
from labelcurve.engine.storage.outputs import write_outputs
from labelcurve.engine.storage.results import AnswerKey
from labelcurve.engine.storage.store import FORMAT_VERSION, Entry, require_known_format

FILE_NAME = "manifest.json"
# Beyond this share of the test rows, a teacher was not asked about them all.
MOST_UNANSWERED = 0.2
LIBRARIES = ("labelcurve", "torch", "transformers", "ray", "numpy", "pyarrow")


@dataclass(kw_only=True)
class DatasetRecord:
    fingerprint: str
    task: str
    classes: Sequence[str]
    multilabel: bool
    notes: Sequence[str]
    labels_for_seeds: int = 0


@dataclass(kw_only=True)
class Manifest:
    settings: Mapping[str, Any]
    environment: dict[str, str]
    datasets: Mapping[str, DatasetRecord]
    entries: Sequence[Entry]
    failures: Sequence[str] = ()
    # Data set fingerprint → what encoding it showed. Kept, since a rerun encodes nothing.
    encoding_notes: dict[str, list[str]] = field(default_factory=dict)

    def write(self, folder: Path) -> None:
        text = json.dumps({"format": FORMAT_VERSION, **asdict(self)})
        write_outputs(folder, {FILE_NAME: text.encode()})

    @classmethod
    def read(cls, folder: Path) -> Manifest:
        path = folder / FILE_NAME
        if not path.is_file():
            raise InputError(f"{folder} holds no results: it has no {FILE_NAME}.")
        try:
            stored = json.loads(path.read_bytes())
            require_known_format(stored.pop("format"), path)
            stored["datasets"] = {k: DatasetRecord(**v) for k, v in stored["datasets"].items()}
            stored["entries"] = [Entry(**entry) for entry in stored["entries"]]
            return cls(**stored)
        except (ValueError, KeyError, TypeError, AttributeError) as error:
            raise InputError(
                f"{path} is damaged, or not labelcurve's. If it is ours, delete it and run the "
                "sweep again."
            ) from error


def describe_environment() -> dict[str, str]:
    machine = f"{platform.system()} {platform.machine()}, {os.cpu_count()} CPUs"
    versions = {name: version(name) for name in LIBRARIES}
    return {"python": platform.python_version(), **versions, "driver": machine}


@dataclass(frozen=True)
class DatasetFacts:
    answers: AnswerKey
    source_rows: NDArray[np.int64]  # of each pool row
    words: NDArray[np.int64]  # in each pool row
    taught: NDArray[np.bool_] | None = None  # whether a teacher answered it
    votes: Votes | None = None


def _facts_path(folder: Path, fingerprint: str) -> Path:
    return folder / "store" / "datasets" / f"{fingerprint}.npz"


def save_dataset(folder: Path, dataset: Dataset) -> DatasetRecord:
    """Stores the test answers and the pool's row numbers and lengths, but no text."""
    groups = dataset.test["group"].combine_chunks().dictionary_encode().indices
    alone = pa.array(np.arange(len(groups)) + len(groups))
    reviews = pc.coalesce(groups.cast(pa.int64()), alone).to_numpy()
    recorded: dict[str, Any] = {**vars(dataset.votes)} if dataset.votes else {}
    if dataset.weak is not None:
        recorded["taught"] = ~np.isnan(dataset.weak).any(1)
    notes = list(dataset.notes)
    if (weak := dataset.test_weak) is not None:
        silent = int(np.isnan(weak).any(1).sum())
        if has_line := silent <= MOST_UNANSWERED * len(weak):
            recorded["teacher"] = weak > 0
        if silent:
            fate = "They count against its score" if has_line else "It is not scored"
            notes.append(f"Test rows without the teacher's answer: {silent:,}. {fate}.")
    with (
        atomic_write(_facts_path(folder, dataset.fingerprint)) as scratch,
        scratch.open("wb") as file,
    ):
        np.savez_compressed(
            file,
            targets=dataset.targets(dataset.test),
            gold=dataset.gold(dataset.test),
            groups=np.unique(reviews, return_inverse=True)[1],
            source_rows=dataset.pool["row"].to_numpy(),
            words=pc.count_substring_regex(dataset.pool["text"], r"\S+").to_numpy(),
            **recorded,
        )
    return DatasetRecord(
        fingerprint=dataset.fingerprint,
        task=dataset.task,
        classes=dataset.classes,
        multilabel=dataset.multilabel,
        notes=notes,
        labels_for_seeds=dataset.labels_for_seeds,
    )


def load_dataset(folder: Path, record: DatasetRecord, more_notes: Sequence[str]) -> DatasetFacts:
    path = _facts_path(folder, record.fingerprint)
    try:
        with np.load(path, allow_pickle=False) as file:
            arrays = dict(file)
    except Exception as error:  # zipfile, zlib and NumPy each have their own
        raise InputError(f"{path} is damaged. Run the sweep again to restore it.") from error
    answers = AnswerKey(
        classes=tuple(record.classes),
        multilabel=record.multilabel,
        targets=arrays["targets"],
        gold=arrays["gold"],
        groups=arrays["groups"],
        pool_rows=len(arrays["words"]),
        notes=(*record.notes, *more_notes),
        teacher=arrays.get("teacher"),
    )
    votes = Votes(arrays["choices"], arrays["answers"]) if "choices" in arrays else None
    return DatasetFacts(
        answers, arrays["source_rows"], arrays["words"], arrays.get("taught"), votes
    )
