"""One arm's runs gathered into a curve, on one data set or averaged over several."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pyarrow as pa

from labelcurve.benchmarks.statistics.arms import Arm
from labelcurve.benchmarks.statistics.inference import MAX_SEEDS_READ, Integers, Sample, shared
from labelcurve.benchmarks.statistics.reviews import ReviewResampler
from labelcurve.engine.metrics import MICRO_F1, Marks, Metric, Scorer, Scores
from labelcurve.engine.storage.results import ARM_KEYS, Results, row_groups

STOP_PREFIX = "stop_"
AVERAGED_COLUMNS = (
    "macro_f1",
    "select_seconds",
    "fit_seconds",
    "cost",
    "teacher_cost",
    "votes",
    "labels_for_seeds",
)


@dataclass(frozen=True, kw_only=True)
class Curve:
    labels: Integers  # [points], ascending
    metric: Metric
    samples: dict[Metric, Sample]  # of the metric, and always of micro-F1
    measures: dict[str, Scores]  # each averaged column, as [seeds, points]
    datasets: int = 1

    @property
    def score(self) -> Sample:
        return self.samples[self.metric]

    def mean(self, measure: str) -> Scores:
        means: Scores = self.measures[measure].mean(0)
        return means

    def averaged_with(self, other: Self) -> Self | None:
        """The mean over both curves' data sets and shared seeds, up to their last shared budget."""
        budgets = np.intersect1d(self.labels, other.labels)
        seeds, my_seeds, their_seeds = shared(self.score.seeds, other.score.seeds)
        if not len(budgets) or not len(seeds):
            return None
        # Initial sets of different sizes put the curves' points between each other's.
        labels = np.union1d(self.labels, other.labels)
        labels = labels[(labels >= max(self.labels[0], other.labels[0])) & (labels <= budgets[-1])]
        own, others = self._on(labels), other._on(labels)
        datasets = self.datasets + other.datasets
        mine, theirs = self.datasets / datasets, other.datasets / datasets
        return type(self)(
            labels=labels,
            metric=self.metric,
            samples={
                metric: sample.combine(mine, others.samples[metric], theirs)
                for metric, sample in own.samples.items()
            },
            measures={
                name: mine * values[my_seeds] + theirs * others.measures[name][their_seeds]
                for name, values in own.measures.items()
            },
            datasets=datasets,
        )

    def _on(self, labels: Integers) -> Self:
        """Interpolated at these budgets. A stop stays at the budget where it happened."""
        if np.array_equal(labels, self.labels):
            return self
        hats, same = self._hats(labels), self.labels[:, None] == labels
        return replace(
            self,
            labels=labels,
            samples={metric: sample.weighted(hats) for metric, sample in self.samples.items()},
            measures={
                name: values @ (same if STOP_PREFIX in name else hats)
                for name, values in self.measures.items()
            },
        )

    def _hats(self, labels: Integers) -> Scores:
        """[points, labels]: for each point, the curve that is 1 there and 0 at the others."""
        return np.array([np.interp(labels, self.labels, unit) for unit in np.eye(len(self.labels))])

    def area(self, start: int, end: int) -> Sample | None:
        """The mean score from `start` to `end` labels, if the curve covers them."""
        if start < self.labels[0] or end > self.labels[-1]:
            return None
        knots = np.unique(np.clip(self.labels, start, end))
        hats = self._hats(knots)
        weights = np.trapezoid(hats, knots) / (end - start) if end > start else hats[:, 0]
        return self.score.weighted(np.asarray(weights)[:, None])


def at_stop(metric: Metric, stop_column: str) -> str:
    """The measure that holds a run's score at the point where it stops, and 0 elsewhere."""
    return f"{metric.name} at {stop_column}"


class RunIndex:
    """The rows of `results.curves`, by data set and arm."""

    def __init__(self, results: Results, metric: Metric) -> None:
        self._results, self.metric = results, metric
        self.rows: dict[str, dict[Arm, Integers]] = {}
        for (dataset, *arm), rows in row_groups(results.curves, ("dataset", *ARM_KEYS)):
            self.rows.setdefault(dataset, {})[Arm(*arm)] = rows
        self._columns = {
            name: results.curves[name].cast(pa.float64()).fill_null(0).to_numpy()
            for name in results.curves.column_names
            if name in (MICRO_F1.name, metric.name, *AVERAGED_COLUMNS)
            or name.startswith(STOP_PREFIX)
        }
        self._seeds, self._labels = (
            results.curves[name].to_numpy().astype(np.int64) for name in ("seed", "n_labels")
        )

    def count_runs(self) -> int:
        by_arm = (rows for arms in self.rows.values() for rows in arms.values())
        return sum(len(np.unique(self._seeds[rows])) for rows in by_arm)

    def curve(
        self, rows: Integers, resampler: ReviewResampler, pool_rows: int
    ) -> tuple[Curve, Scores] | None:
        """The curve over the budgets that all these runs have, and each class's final F1."""
        seeds, seed_of_row = np.unique(self._seeds[rows], return_inverse=True)
        labels, point_of_row = np.unique(self._labels[rows], return_inverse=True)
        grid = np.full((len(seeds), len(labels)), -1)
        grid[seed_of_row, point_of_row] = rows
        present = grid >= 0
        complete = present.all(0)
        if not complete.any():
            return None
        grid, place_in_run = grid[:, complete], (present.cumsum(1) - 1)[:, complete]

        read = min(len(seeds), MAX_SEEDS_READ)
        runs = (self._predictions(grid[run, 0], place_in_run[run]) for run in range(read))
        predicted = resampler.measure(runs, read)
        measures = {name: column[grid] for name, column in self._columns.items()}
        measures["any_gold_f1"] = measures[MICRO_F1.name] + predicted.any_gold_gain
        samples = {
            metric: Sample(
                seeds=seeds,
                parts={pool_rows: measures[metric.name]},
                review_shifts=predicted.review_shifts[metric],
                luck_shifts=predicted.luck_shifts[metric],
                reviews=resampler.reviews,
            )
            for metric in resampler.metrics
        }
        for name in [name for name in measures if name.startswith(STOP_PREFIX)]:
            measures[name] *= measures[name].cumsum(1) == 1
            for metric in samples:
                measures[at_stop(metric, name)] = measures[name] * measures[metric.name]
        curve = Curve(
            labels=labels[complete], metric=self.metric, samples=samples, measures=measures
        )
        return curve, predicted.class_f1

    def final_score(self, rows: Integers, scorer: Scorer) -> float:
        """The runs' mean at their last point, in any metric."""
        firsts = rows[np.unique(self._seeds[rows], return_index=True)[1]]
        configs = self._results.curves["config"].take(firsts).to_pylist()
        runs = map(self._results.predictions, configs, self._seeds[firsts].tolist(), strict=True)
        return float(np.mean([scorer.score(run[-1:]) for run in runs]))

    def _predictions(self, row: int, points: Integers) -> Marks:
        config = self._results.curves["config"][row].as_py()
        run = self._results.predictions(config, int(self._seeds[row]))
        return run if len(points) == len(run) else run[points]
