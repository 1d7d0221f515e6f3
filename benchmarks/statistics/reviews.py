"""What the stored test predictions add to the scores: review resampling, classes, any-gold."""

import zlib
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from labelcurve.benchmarks.statistics.inference import DRAWS, RANDOM_SEED, Integers, Shifts
from labelcurve.engine.metrics import MICRO_F1, Counts, Marks, Metric, Scores, f1
from labelcurve.engine.storage.results import AnswerKey

# More reviews than this are dealt into this many bundles, which bounds time and memory.
MAX_BUNDLES = 1000


@dataclass(frozen=True, kw_only=True)
class PredictionStatistics:
    review_shifts: dict[Metric, Shifts]  # [draws, points]
    luck_shifts: dict[Metric, Shifts]  # [draws, points]
    class_f1: Scores  # [classes], at the last point
    any_gold_gain: Scores  # [points]: what accepting any gold class adds to micro-F1


def other_gold(key: AnswerKey) -> Marks:
    """The answers that only the any-gold counting accepts."""
    return key.gold & ~key.targets & (not key.multilabel)


class ReviewResampler:
    """Resamples one test set by review. Every arm gets the same draws, which pairs them."""

    def __init__(self, key: AnswerKey, metric: Metric) -> None:
        self.metrics = list(dict.fromkeys([MICRO_F1, metric]))
        reviews, review_of_row = np.unique(key.groups, return_inverse=True)
        # One review alone has no spread to show, so its rows stand in for reviews.
        units = np.arange(len(key.groups)) if len(reviews) == 1 else review_of_row
        self._review_of_row = units.astype(np.int64) % MAX_BUNDLES
        self.reviews = count = int(self._review_of_row.max()) + 1
        self._key = key
        self._target_rows, self._target_classes = np.nonzero(key.targets)
        self._other_rows, self._other_classes = np.nonzero(other_gold(key))
        self._actual_by_row = key.targets.sum(-1)
        self._actual_by_class = key.targets.sum(0)

        # Data sets with the same test reviews get the same draws, so that an average of them does
        # not count those reviews twice.
        rng = np.random.default_rng([RANDOM_SEED, zlib.crc32(self._review_of_row.tobytes())])
        times_drawn = self._sum_by_review(
            np.ones((DRAWS, count)), rng.integers(count, size=(DRAWS, count))
        )
        small_sample_factor = np.sqrt(count / max(count - 1, 1))
        self._weights = ((times_drawn - 1) * small_sample_factor).astype(np.float32)

    def measure(self, runs: Iterable[Marks], count: int) -> PredictionStatistics:
        """`runs` yields `count` arrays of [points, test rows, classes]; one is held at a time."""
        influence, luck, class_f1, any_gold_gain = (np.zeros(()) for _ in range(4))
        for predictions, contrast in zip(runs, _seed_contrast(count), strict=True):
            run_influence = np.stack([self._influence(predictions, one) for one in self.metrics])
            influence = influence + run_influence / count
            luck = luck + run_influence * contrast
            class_f1 = class_f1 + self._class_f1(predictions[-1]) / count
            other_gold_hits = predictions[:, self._other_rows, self._other_classes].sum(-1)
            any_gold_gain = any_gold_gain + other_gold_hits / predictions.shape[1] / count
        return PredictionStatistics(
            review_shifts=self._shifts(influence),
            luck_shifts=self._shifts(luck),
            class_f1=class_f1,
            any_gold_gain=any_gold_gain,
        )

    def _shifts(self, influence: Scores) -> dict[Metric, Shifts]:
        by_metric = zip(self.metrics, influence.astype(np.float32), strict=True)
        return {metric: self._weights @ own.T for metric, own in by_metric}

    def _influence(self, predictions: Marks, metric: Metric) -> Scores:
        """[points, reviews]: how far the score moves if a review counts twice."""
        if metric == MICRO_F1:
            return self._micro_f1_slopes(predictions)
        return np.stack([self._jackknife(point, metric) for point in predictions])

    def _jackknife(self, answers: Marks, metric: Metric) -> Scores:
        """[reviews], from the score without each. Slopes would be too small for rare classes."""
        targets, reviews = self._key.targets, self._review_of_row
        by_review = Counts(
            hits=self._count_by_review(answers & targets),
            predicted=self._count_by_review(answers),
            actual=self._count_by_review(targets),
            wrong_rows=np.bincount(reviews[(answers != targets).any(1)], minlength=self.reviews),
            rows=np.bincount(reviews),
        )
        without = self._key.scorer(metric).of_counts(Counts(*(n.sum(0) - n for n in by_review)))
        influence: Scores = (without.mean() - without) * (self.reviews - 1) / self.reviews
        return influence

    def _count_by_review(self, marks: Marks) -> Integers:
        """[rows, classes] → [reviews, classes]"""
        classes, rows = np.divmod(np.flatnonzero(marks.T), len(marks))
        cells = classes * self.reviews + self._review_of_row[rows]
        counts = np.bincount(cells, minlength=marks.shape[1] * self.reviews)
        return counts.reshape(-1, self.reviews).T

    def _micro_f1_slopes(self, predictions: Marks) -> Scores:
        hits = self._sum_by_review(
            predictions[:, self._target_rows, self._target_classes],
            self._review_of_row[self._target_rows],
        )
        marks = self._sum_by_review(
            predictions.sum(-1, dtype=np.int32) + self._actual_by_row, self._review_of_row
        )
        total = np.maximum(marks.sum(-1, keepdims=True), 1)
        score = 2 * hits.sum(-1, keepdims=True) / total
        influence: Scores = (2 * hits - score * marks) / total
        return influence

    def _class_f1(self, predictions: Marks) -> Scores:
        hits = (predictions & self._key.targets).sum(0)
        return f1(hits, predictions.sum(0), self._actual_by_class)

    def _sum_by_review(
        self, values: Marks | NDArray[np.integer | np.floating], reviews: Integers
    ) -> Scores:
        """[lines, items] → [lines, reviews], given each item's review."""
        cells = np.arange(len(values))[:, None] * self.reviews + reviews
        sums = np.bincount(cells.ravel(), values.ravel(), minlength=len(values) * self.reviews)
        return sums.astype(np.float64, copy=False).reshape(len(values), self.reviews)


def _seed_contrast(count: int) -> Scores:
    """Weights that cancel what all runs share, and keep as much of their luck as a mean does."""
    signs = np.resize([1.0, -1.0], count)
    signs -= signs.mean()
    return signs / np.sqrt(count * (signs @ signs)) if count > 1 else signs
