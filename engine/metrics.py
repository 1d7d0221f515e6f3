"""F1 scores from boolean [..., rows, classes] answers."""

import numpy as np
from numpy.typing import NDArray

Marks = NDArray[np.bool_]
Scores = NDArray[np.float64]


def f1(
    hits: NDArray[np.number], predicted: NDArray[np.number], actual: NDArray[np.number]
) -> Scores:
    """F1 from counts of true positives, predicted positives and actual positives; 0 if none."""
    total = np.asarray(predicted + actual, dtype=np.float64)
    scores: Scores = np.divide(2 * hits, total, out=np.zeros_like(total), where=total > 0)
    return scores


def micro_macro_f1(predictions: Marks, targets: Marks) -> tuple[Scores, Scores]:
    """Macro-F1 averages over the classes that occur in `targets`, so it is the same set for all."""
    # Eight rows to a byte, which makes counting several times faster.
    given, true = (
        np.packbits(np.ascontiguousarray(marks.mT), -1) for marks in (predictions, targets)
    )
    hits, predicted, actual = (
        np.bitwise_count(bits).sum(-1, np.int64) for bits in (given & true, given, true)
    )
    micro = f1(hits.sum(-1), predicted.sum(-1), actual.sum(-1))
    macro = (f1(hits, predicted, actual) * (actual > 0)).sum(-1) / max(np.count_nonzero(actual), 1)
    return micro, macro


def best_constant_answer(targets: Marks, *, multilabel: bool) -> Marks:
    """[classes]: the one answer that, given for every row, has the highest micro-F1."""
    actual = targets.sum(0)
    by_frequency = np.argsort(-actual, kind="stable")
    sizes = np.arange(1, len(actual) + 1)
    scores = f1(actual[by_frequency].cumsum(), sizes * len(targets), actual.sum())
    size = int(scores.argmax()) + 1 if multilabel else 1
    return np.isin(np.arange(len(actual)), by_frequency[:size])
