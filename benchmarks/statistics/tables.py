"""The standings as Arrow tables. A null is a value that is unknown, or a target not reached."""

import math
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from labelcurve.benchmarks.statistics.curves import STOP_PREFIX, at_stop
from labelcurve.benchmarks.statistics.inference import Interval
from labelcurve.benchmarks.statistics.standings import Comparison, Standing, Standings
from labelcurve.engine.metrics import MICRO_F1

Row = dict[str, Any]


def _numbers(*names: str) -> Row:
    return dict.fromkeys(names, pa.float64())


def _with_bounds(name: str) -> tuple[str, str, str]:
    return name, f"{name}_low", f"{name}_high"


def _comparison_columns(name: str, prefix: str) -> Row:
    return {
        name: pa.string(),
        **_numbers(*_with_bounds(f"{prefix}difference"), f"{prefix}p_value"),
        f"{prefix}significant": pa.bool_(),
        **_numbers(*_with_bounds(f"{prefix}final_difference")),
        **_numbers(*_with_bounds(f"{prefix}labels_saved")),
    }


ARM_COLUMNS = {
    **dict.fromkeys(("dataset", "name", "encoder", "learner", "strategy"), pa.string()),
    **dict.fromkeys(("batch_size", "seeds", "n_labels"), pa.int64()),
}
SCORE_COLUMNS = _numbers(*_with_bounds("micro_f1"), "macro_f1")
# `score` is by `metric`, and so are areas, differences and targets.
METRIC_COLUMNS = {"metric": pa.string(), **_numbers(*_with_bounds("score"))}
CURVE_COLUMNS = ARM_COLUMNS | SCORE_COLUMNS | _numbers(*_with_bounds("difference"))
FINAL_COLUMNS = {
    **ARM_COLUMNS,
    **SCORE_COLUMNS,
    **_numbers("area"),
    **_comparison_columns("baseline", ""),
    **_numbers("target", *_with_bounds("labels_needed"), "select_seconds", "fit_seconds"),
}
STOP_COLUMNS = {
    **dict.fromkeys(("dataset", "name", "rule"), pa.string()),
    **_numbers("share_stopped", "n_labels", "micro_f1", "score"),
}


def final_table(scopes: Sequence[Standings], *, any_gold: bool) -> pa.Table:
    """A row per arm at its last budget. Optional columns appear where they say something."""
    arms = [arm for standings in scopes for arm in standings.arms]
    columns = FINAL_COLUMNS | _optional_columns(arms, any_gold=any_gold)
    if any(standings.has_reference for standings in scopes):
        columns |= _comparison_columns("reference", "reference_")
    rows = (
        {
            **_identity(standings, arm),
            **{name: float(values[-1]) for name, values in arm.measures.items()},
            "n_labels": int(arm.labels[-1]),
            **_spread("micro_f1", arm.micro_f1.last().clipped(0)),
            **_spread("score", arm.final),
            "area": arm.area,
            **_comparison(arm.baseline, "baseline", ""),
            **_comparison(arm.reference, "reference", "reference_"),
            "target": standings.target,
            **_spread("labels_needed", arm.labels_needed),
            "select_seconds": float(arm.measures["select_seconds"].sum()),
            "fit_seconds": float(arm.measures["fit_seconds"].sum()),
        }
        for standings in scopes
        for arm in standings.arms
    )
    return _table(rows, columns | METRIC_COLUMNS)


def curve_table(scopes: Sequence[Standings], *, any_gold: bool) -> pa.Table:
    rows = []
    for standings in scopes:
        for arm in standings.arms:
            scores, micro_f1, differences = arm.score.intervals(), arm.micro_f1.intervals(), {}
            if found := arm.baseline:
                differences = dict(zip(found.labels, found.by_budget.intervals(), strict=True))
            rows += [
                {
                    **_identity(standings, arm),
                    **{name: float(values[point]) for name, values in arm.measures.items()},
                    "n_labels": labels,
                    **_spread("micro_f1", micro_f1[point].clipped(0)),
                    **_spread("score", scores[point].clipped(standings.metric.lowest)),
                    **_spread("difference", differences.get(labels)),
                }
                for point, labels in enumerate(arm.labels.tolist())
            ]
    arms = [arm for standings in scopes for arm in standings.arms]
    return _table(rows, CURVE_COLUMNS | _optional_columns(arms, any_gold=any_gold) | METRIC_COLUMNS)


def stop_table(scopes: Sequence[Standings]) -> pa.Table:
    """Where each stopping rule stops and the score there, as means over the stopped runs."""
    rows = []
    for standings in scopes:
        for arm in standings.arms:
            for column in filter(lambda name: name.startswith(STOP_PREFIX), arm.measures):
                rule, stops = column.removeprefix(STOP_PREFIX), arm.measures[column]
                row = {**_identity(standings, arm), "rule": rule, "share_stopped": stops.sum()}
                if stops.any():
                    row["n_labels"] = np.average(arm.labels, weights=stops)
                    for name, metric in (("micro_f1", MICRO_F1), ("score", standings.metric)):
                        row[name] = arm.measures[at_stop(metric, column)].sum() / stops.sum()
                rows.append(row)
    return _table(rows, STOP_COLUMNS)


def pair_rows(standings: Standings) -> list[Row]:
    names = {arm.arm: arm.name for arm in standings.arms}
    return [
        {
            "name": names[first],
            "other": names[second],
            **_spread("difference", test.difference.last()),
            "p_value": test.p_value,
            "significant": test.significant,
        }
        for (first, second), test in standings.pairs.items()
    ]


def _optional_columns(arms: Sequence[Standing], *, any_gold: bool) -> Row:
    present = [
        name
        for name in ("cost", "votes", "labels_for_seeds")
        if any(name in arm.measures and arm.measures[name].any() for arm in arms)
    ]
    return _numbers(*["any_gold_f1"] * any_gold, *present)


def _identity(standings: Standings, arm: Standing) -> Row:
    names = {"dataset": standings.dataset, "name": arm.name, "metric": standings.metric.name}
    return {**names, **arm.arm._asdict(), "seeds": arm.score.seeds}


def _comparison(found: Comparison | None, name: str, prefix: str) -> Row:
    if found is None:
        return {}
    final = found.by_budget.last() if len(found.labels) else None
    return {
        name: found.other_name,
        **_spread(f"{prefix}difference", found.area.difference.last()),
        f"{prefix}p_value": found.area.p_value,
        f"{prefix}significant": found.area.significant,
        **_spread(f"{prefix}final_difference", final),
        **_spread(f"{prefix}labels_saved", found.labels_saved),
    }


def _spread(name: str, interval: Interval | None) -> Row:
    values = (interval.value, interval.low, interval.high) if interval else ()
    named = zip(_with_bounds(name), values, strict=False)
    return {column: value for column, value in named if math.isfinite(value)}


def _table(rows: Iterable[Row], columns: Mapping[str, pa.DataType]) -> pa.Table:
    return pa.Table.from_pylist(list(rows), pa.schema(columns))
