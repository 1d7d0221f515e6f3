"""The lines under and over the curves: the best constant answer, a teacher and all labels."""

from collections.abc import Sequence
from statistics import fmean

from labelcurve.benchmarks.statistics.arms import Arm, display_names
from labelcurve.benchmarks.statistics.standings import Lines
from labelcurve.engine.metrics import MICRO_F1, Metric
from labelcurve.engine.storage.results import NO_STRATEGY, AnswerKey, Results


def lines_by_dataset(results: Results, metric: Metric) -> dict[str, Lines]:
    ceilings = [
        (row["dataset"], Arm(row["encoder"], row["learner"], NO_STRATEGY, 0), row[metric.name])
        for row in results.ceilings.to_pylist()
    ]
    names = display_names(list(dict.fromkeys(model for _, model, _ in ceilings)))
    lines = {}
    for dataset, key in results.answers.items():
        lines[dataset] = Lines(
            best_constant=key.scorer(metric).best_constant(),
            all_labels={names[model]: top for name, model, top in ceilings if name == dataset},
            teacher=_teachers_score(key, metric),
        )
    return lines


def average_lines(lines: Sequence[Lines]) -> Lines:
    teachers = [line.teacher for line in lines if line.teacher is not None]
    return Lines(
        teacher=fmean(teachers) if len(teachers) == len(lines) else None,
        best_constant=fmean(line.best_constant for line in lines),
        all_labels={
            model: fmean(line.all_labels[model] for line in lines)
            for model in lines[0].all_labels
            if all(model in line.all_labels for line in lines)
        },
    )


def _teachers_score(key: AnswerKey, metric: Metric) -> float | None:
    """A learner must answer every row, so a teacher's silence is no better than a wrong class."""
    if key.teacher is None:
        return None
    metric = Metric("accuracy") if metric == MICRO_F1 and not key.multilabel else metric
    return float(key.scorer(metric).score(key.teacher[None])[0])
