"""The rows that every run starts from, where a sweep gives them or asks for some of each class."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from labelcurve.engine.data.columns import read_texts
from labelcurve.engine.data.dataset import Dataset
from labelcurve.engine.data.records import fold, wording
from labelcurve.engine.data.spec import resolve_path
from labelcurve.engine.data.splits import wordings
from labelcurve.engine.errors import InputError
from labelcurve.engine.metrics import Marks
from labelcurve.engine.randomness import stream
from labelcurve.engine.sweeps.schema import InitialSpec

ROW_NUMBERS = re.compile(rb"(\xef\xbb\xbf)?[\d\s,]+")


@dataclass(frozen=True)
class GivenSet:
    """The same rows for every seed."""

    ids: Sequence[int]  # in the pool, ascending

    @property
    def size(self) -> int:
        return len(self.ids)

    @property
    def identity(self) -> object:
        return {"ids": self.ids}

    def draw(self, seed: int) -> Sequence[int]:
        return self.ids


@dataclass(frozen=True)
class PerClassSet:
    """`count` rows of each class, drawn by the seed. A class with fewer gives all that it has."""

    dataset: Dataset
    count: int

    @cached_property
    def members(self) -> Marks:
        """[classes, pool rows], rarest first. Rows without a label are a class of their own."""
        targets = self.dataset.targets(self.dataset.pool)
        members = np.vstack([targets.T, ~targets.any(1)])
        return members[np.argsort(members.sum(1), kind="stable")]

    @cached_property
    def size(self) -> int:
        return min(int(self.members.sum(1).clip(max=self.count).sum()), len(self.dataset.pool))

    @property
    def identity(self) -> object:
        return {"per_class": self.count}

    def draw(self, seed: int) -> Sequence[int]:
        order = stream(seed, "initial set").permutation(len(self.dataset.pool))
        taken = np.zeros(len(order), bool)
        for has_class in self.members[:, order]:
            taken[np.flatnonzero(has_class & ~taken)[: self.count]] = True
        # Other classes may have taken a class's few rows. Random ones keep all seeds at one size.
        taken[np.flatnonzero(~taken)[: self.size - taken.sum()]] = True
        return list(map(int, order[taken]))

    def notes(self) -> list[str]:
        rows = self.dataset.targets(self.dataset.pool).sum(0)
        if short := np.count_nonzero(rows < self.count):
            return [
                f"{short:,} of {len(rows):,} classes have fewer than {self.count:,} pool rows, "
                f"so the initial set has {self.size:,} rows."
            ]
        return []


InitialSet = GivenSet | PerClassSet


def given_rows(spec: InitialSpec, dataset: Dataset, folder: Path) -> tuple[list[int], list[str]]:
    """The record numbers that `rows` or `file` stands for, and notes for the user."""
    rows = spec.rows or []
    if spec.file is not None:
        path = resolve_path(folder, spec.file)
        content = path.read_bytes() if path.is_file() else b""
        if not ROW_NUMBERS.fullmatch(content):
            return _rows_of_texts(path, dataset)
        rows = [int(number) for number in re.findall(rb"\d{1,30}", content)]
    if absent := sorted(set(rows) - set(dataset.pool["row"].to_pylist())):
        raise InputError(
            f"{dataset.name}: the pool lacks {len(absent):,} of the initial rows, the first being "
            f"{absent[0]}. Rows count the training file's records from 0, and those held out for "
            "testing are not in the pool; give a `test` file to keep them all."
        )
    return rows, []


def ids_of(rows: Sequence[int], dataset: Dataset) -> list[int]:
    return list(map(int, np.flatnonzero(np.isin(dataset.pool["row"].to_numpy(), rows))))


def _rows_of_texts(path: Path, dataset: Dataset) -> tuple[list[int], list[str]]:
    copies: dict[str, dict[int, str]] = {}
    for record in dataset.pool.select(["row", "text"]).to_pylist():
        copies.setdefault(wording(record["text"]), {})[record["row"]] = fold(record["text"])
    in_test = wordings(dataset.test)
    texts = list(filter(None, read_texts(path)["text"].to_pylist()))
    rows = []
    for text in texts:
        if unused := copies.get(wording(text)):
            exact = (row for row, spelling in unused.items() if spelling == fold(text))
            rows.append(next(exact, next(iter(unused))))
            del unused[rows[-1]]
        elif unused is None and wording(text) not in in_test:
            raise InputError(f"{dataset.name}: its pool lacks the text {text[:80]!r} of {path}.")
    note = (
        f"The initial set has {len(rows):,} of the {len(texts):,} texts in {path.name}. The others "
        "are in the test set, or are repeats."
    )
    return rows, [note] if len(rows) < len(texts) else []
