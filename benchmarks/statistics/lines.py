"""The lines under and over the curves: the best constant answer, and training on the whole pool."""

from collections.abc import Sequence
from statistics import fmean

import numpy as np

from labelcurve.benchmarks.statistics.arms import NO_STRATEGY, Arm, display_names
from labelcurve.benchmarks.statistics.standings import Lines
from labelcurve.engine.metrics import best_constant_answer, micro_macro_f1
from labelcurve.engine.storage.results import Results


def lines_by_dataset(results: Results) -> dict[str, Lines]:
    ceilings = [
        (row["dataset"], Arm(row["encoder"], row["learner"], NO_STRATEGY, 0), row["micro_f1"])
        for row in results.ceilings.to_pylist()
    ]
    names = display_names(list(dict.fromkeys(model for _, model, _ in ceilings)))
    lines = {}
    for dataset, key in results.answers.items():
        answer = best_constant_answer(key.targets, multilabel=key.multilabel)
        constant, _ = micro_macro_f1(np.broadcast_to(answer, key.targets.shape), key.targets)
        lines[dataset] = Lines(
            best_constant=float(constant),
            all_labels={names[model]: f1 for name, model, f1 in ceilings if name == dataset},
        )
    return lines


def average_lines(lines: Sequence[Lines]) -> Lines:
    return Lines(
        best_constant=fmean(line.best_constant for line in lines),
        all_labels={
            model: fmean(line.all_labels[model] for line in lines)
            for model in lines[0].all_labels
            if all(model in line.all_labels for line in lines)
        },
    )
