"""Corpora with known labels, and a stand-in who copies them into sheets."""

import csv
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import pyarrow as pa

from labelcurve.benchmarks import catalogue
from labelcurve.engine.data.dataset import Dataset
from labelcurve.engine.data.labels import NO_ASPECT
from labelcurve.engine.data.opinions import split_opinion
from labelcurve.engine.data.spec import DatasetSpec
from labelcurve.engine.metrics import Marks
from labelcurve.labelling.ids import text_key

NAMES = (
    "mams:opinions",
    "oats/amazon_ff:opinions",
    "semeval2016/en:opinions",
    "oposum",
    "cebab/opinions",
)


@dataclass(frozen=True)
class Gold:
    family: str
    dataset: Dataset
    corpus: pa.Table
    held_out: pa.Table

    @cached_property
    def aspects(self) -> list[str]:
        return list(dict.fromkeys(split_opinion(name)[0] for name in self.dataset.classes))

    @property
    def has_sentiment(self) -> bool:
        return self.dataset.task == "opinions"

    def marks(self, part: pa.Table, sentiment: str | None = None) -> Marks:
        """[rows, aspects]. Copies of a text have the labels of the first, as in a project."""
        pairs = list(map(split_opinion, self.dataset.classes))
        means = [
            [a == aspect and sentiment in (None, felt) for aspect in self.aspects]
            for a, felt in pairs
        ]
        keys = list(map(text_key, part["text"].to_pylist()))
        _, first, which = np.unique(keys, return_index=True, return_inverse=True)
        return np.asarray(self.dataset.targets(part)[first[which]] @ np.array(means))

    @cached_property
    def cells(self) -> dict[str, str]:
        """By key."""
        classes, texts = np.array(self.dataset.classes), self.corpus["text"].to_pylist()
        pairs = list(zip(texts, self.dataset.targets(self.corpus), strict=True))
        return {text_key(text): "; ".join(classes[own]) or NO_ASPECT for text, own in pairs[::-1]}

    def fill_in(self, sheet: Path) -> None:
        with sheet.open(encoding="utf-8-sig", newline="") as file:
            rows = [
                [row["id"], self.cells[row["id"].rpartition("-")[2]]]
                for row in csv.DictReader(file)
            ]
        with sheet.open("w", encoding="utf-8", newline="") as file:
            csv.writer(file).writerows([["id", "labels"], *rows])


def corpora(names: list[str]) -> Iterator[Gold]:
    """The training files. OPOSUM's two files are alike, so there it is the one that set nothing."""
    for name in filter(catalogue.is_available, names):
        for found in catalogue.load(DatasetSpec(name=name), Path()):
            parts = (found.pool, found.test) if found.multilabel else (found.test, found.pool)
            yield Gold(name.partition(":")[0], found, *parts)
