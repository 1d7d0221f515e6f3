"""What a sweep has produced so far, in the form that statistics and reports read."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from labelcurve.engine.metrics import Marks, Metric, Scorer

ARM_KEYS = ("encoder", "learner", "strategy", "batch_size")
ALL_LABELS = "all-labels"
NO_STRATEGY = "none"  # where the budget leaves nothing to choose


@dataclass(frozen=True, kw_only=True)
class AnswerKey:
    """One data set's test answers. It holds no text."""

    classes: tuple[str, ...]
    multilabel: bool
    targets: Marks  # [test rows, classes]
    gold: Marks  # as `targets`, but with every gold class of a single-label row
    groups: NDArray[np.int64]  # [test rows]: review number from 0; a row without one stands alone
    pool_rows: int
    notes: tuple[str, ...] = ()
    teacher: Marks | None = None  # its answers, as `targets`; nothing is marked where it gave none

    def scorer(self, metric: Metric) -> Scorer:
        return Scorer(metric, self.targets, self.classes, self.multilabel)


@dataclass(frozen=True, kw_only=True)
class Results:
    """
    `curves` has a row per point: the run keys, then `round, n_labels, micro_f1, macro_f1,
    select_seconds, fit_seconds, config`. `config` identifies a run's settings and data, seed aside.
    `ceilings` has the same columns, with one row per data set, encoder and learner trained on the
    whole pool; it may be empty. `picks` has the run keys, then `round, row`.
    """

    curves: pa.Table
    ceilings: pa.Table
    picks: pa.Table
    answers: Mapping[str, AnswerKey]  # by data set name, in the sweep's order
    # (config, seed) → [points of the run, test rows, classes], read from disk on demand.
    predictions: Callable[[str, int], Marks]
    settings: Mapping[str, Any]  # the sweep, as JSON
    environment: Mapping[str, str]  # versions and hardware
    runs_planned: int
    failures: tuple[str, ...] = ()  # a message per failed group of runs
    metric: Metric | None = None  # if one was chosen; `curves` and `ceilings` have its column

    def scored_by(self, metric: Metric) -> Self:
        """These results with `metric` chosen, computed from the predictions unless it is stored."""
        for dataset, key in self.answers.items():
            key.scorer(metric).check(dataset)
        curves, ceilings = (self._with_scores(own, metric) for own in (self.curves, self.ceilings))
        return replace(self, curves=curves, ceilings=ceilings, metric=metric)

    def _with_scores(self, points: pa.Table, metric: Metric) -> pa.Table:
        if metric.name in points.column_names:
            return points
        rounds, scores = points["round"].to_numpy(), np.empty(len(points))
        for (dataset, config, seed), rows in row_groups(points, ("dataset", "config", "seed")):
            run = self.answers[dataset].scorer(metric).score(self.predictions(config, seed))
            scores[rows] = run[rounds[rows]]
        return points.append_column(metric.name, pa.array(scores))


def row_groups(
    table: pa.Table, keys: tuple[str, ...]
) -> Iterator[tuple[list[Any], NDArray[np.int64]]]:
    """Each distinct key with its row numbers, in order of first appearance."""
    numbered = table.select(keys).append_column("row", pa.array(np.arange(len(table))))
    groups = numbered.group_by(keys, use_threads=False).aggregate([("row", "list"), ("row", "min")])
    groups = groups.sort_by("row_min")
    for key, rows in zip(groups.select(keys).to_pylist(), groups["row_list"], strict=True):
        yield list(key.values()), rows.values.to_numpy()
