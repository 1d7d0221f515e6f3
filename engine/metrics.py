"""Scores from boolean [..., rows, classes] answers."""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from labelcurve.engine.errors import InputError, unknown

Marks = NDArray[np.bool_]
Scores = NDArray[np.float64]

TITLES = {"micro_f1": "micro-F1", "macro_f1": "macro-F1", "accuracy": "accuracy", "mcc": "MCC"}
CLASS_PREFIX = "f1:"
# Where a constant answer has this micro-F1, little of the scale is left to tell models apart.
LOPSIDED_F1 = 0.9


@dataclass(frozen=True)
class Metric:
    """What runs are judged by, named as in a sweep: a key of `TITLES`, or `f1:CLASS`."""

    name: str

    def __post_init__(self) -> None:
        if self.name not in TITLES and not self.class_name:
            raise unknown("metric", self.name, [*TITLES, f"{CLASS_PREFIX}CLASS"])

    @property
    def class_name(self) -> str | None:
        return self.name.removeprefix(CLASS_PREFIX) if self.name.startswith(CLASS_PREFIX) else None

    @property
    def title(self) -> str:
        return TITLES.get(self.name) or f"F1 on '{self.class_name}'"

    @property
    def heading(self) -> str:
        return self.title[0].upper() + self.title[1:]

    @property
    def lowest(self) -> float:
        return -1 if self.name == "mcc" else 0


MICRO_F1, MACRO_F1 = Metric("micro_f1"), Metric("macro_f1")


class Counts(NamedTuple):
    """All that a metric depends on. Each is a sum over rows."""

    hits: NDArray[np.int64]  # [..., classes], like the next two
    predicted: NDArray[np.int64]
    actual: NDArray[np.int64]
    wrong_rows: NDArray[np.int64]  # [...], like the next
    rows: NDArray[np.int64]


@dataclass(frozen=True, eq=False)
class Scorer:
    """A metric on one test set."""

    metric: Metric
    targets: Marks
    classes: Sequence[str]
    multilabel: bool

    def check(self, dataset: str) -> None:
        name = self.metric.class_name
        if name and name not in self.classes:
            raise InputError(f"{dataset}, metric: {unknown('class', name, self.classes)}")
        if name and not self.targets[:, self.classes.index(name)].any():
            raise InputError(f"{dataset}: no test row has the class {name!r}, so it has no F1.")

    def score(self, predictions: Marks) -> Scores:
        return self.of_counts(count(predictions, self.targets))

    def of_counts(self, counts: Counts) -> Scores:
        if name := self.metric.class_name:
            return f1(*(values[..., self.classes.index(name)] for values in counts[:3]))
        if self.metric.name == "mcc":
            return _mcc(counts, multilabel=self.multilabel)
        if self.metric.name == "accuracy":
            right: Scores = (counts.rows - counts.wrong_rows) / np.maximum(counts.rows, 1)
            return right
        return _micro_f1(counts) if self.metric == MICRO_F1 else _macro_f1(counts)

    def best_constant(self) -> float:
        """The highest score of one answer given for every row."""
        if name := self.metric.class_name:
            answer = np.arange(len(self.classes)) == self.classes.index(name)
        elif self.multilabel and self.metric == MACRO_F1:
            answer = np.ones(len(self.classes), bool)
        elif self.multilabel and self.metric.name == "accuracy":
            answers, rows = np.unique(self.targets, axis=0, return_counts=True)
            answer = answers[rows.argmax()]
        else:
            answer = best_constant_answer(self.targets, multilabel=self.multilabel)
        return float(self.score(np.broadcast_to(answer, self.targets.shape)))


def is_lopsided(test_sets: Sequence[Scorer]) -> bool:
    """Whether, by these scorers of micro-F1, ignoring the rare classes costs next to nothing."""
    has_rare = any(np.count_nonzero(one.targets.any(0)) > 1 for one in test_sets)
    return has_rare and fmean(one.best_constant() for one in test_sets) >= LOPSIDED_F1


def f1(
    hits: NDArray[np.number], predicted: NDArray[np.number], actual: NDArray[np.number]
) -> Scores:
    """F1 from counts of true positives, predicted positives and actual positives; 0 if none."""
    total = np.asarray(predicted + actual, dtype=np.float64)
    scores: Scores = np.divide(2 * hits, total, out=np.zeros_like(total), where=total > 0)
    return scores


def count(predictions: Marks, targets: Marks) -> Counts:
    # Eight rows to a byte, which makes counting several times faster.
    given, true = (
        np.packbits(np.ascontiguousarray(marks.mT), -1) for marks in (predictions, targets)
    )
    wrong = np.bitwise_or.reduce(given ^ true, -2)
    hits, predicted, actual, wrong_rows = (
        np.bitwise_count(bits).sum(-1, np.int64) for bits in (given & true, given, true, wrong)
    )
    return Counts(hits, predicted, actual, wrong_rows, np.array(len(targets)))


def micro_macro_f1(predictions: Marks, targets: Marks) -> tuple[Scores, Scores]:
    counts = count(predictions, targets)
    return _micro_f1(counts), _macro_f1(counts)


def _micro_f1(counts: Counts) -> Scores:
    return f1(counts.hits.sum(-1), counts.predicted.sum(-1), counts.actual.sum(-1))


def _macro_f1(counts: Counts) -> Scores:
    return _class_mean(f1(counts.hits, counts.predicted, counts.actual), counts)


def _mcc(counts: Counts, *, multilabel: bool) -> Scores:
    """Matthews' correlation over all classes (Gorodkin, 2004), or its mean over the labels."""
    hits, predicted, actual = (values.astype(np.float64) for values in counts[:3])
    rows = counts.rows[..., None]
    parts = [rows * hits - predicted * actual, *(n * (rows - n) for n in (predicted, actual))]
    covariance, *variances = parts if multilabel else [part.sum(-1) for part in parts]
    # Counts are whole, so the product is below 1 only if it is 0, and then so is the covariance.
    scores: Scores = covariance / np.sqrt(np.maximum(variances[0] * variances[1], 1))
    return _class_mean(scores, counts) if multilabel else scores


def _class_mean(scores: Scores, counts: Counts) -> Scores:
    """Over the classes that occur in the test set, so that it is the same set for all models."""
    occurs = counts.actual > 0
    means: Scores = (scores * occurs).sum(-1) / np.maximum(occurs.sum(-1), 1)
    return means


def best_constant_answer(targets: Marks, *, multilabel: bool) -> Marks:
    """[classes]: the one answer that, given for every row, has the highest micro-F1."""
    actual = targets.sum(0)
    by_frequency = np.argsort(-actual, kind="stable")
    sizes = np.arange(1, len(actual) + 1)
    scores = f1(actual[by_frequency].cumsum(), sizes * len(targets), actual.sum(keepdims=True))
    size = int(scores.argmax()) + 1 if multilabel else 1
    return np.isin(np.arange(len(actual)), by_frequency[:size])
