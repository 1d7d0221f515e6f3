"""Where a stopping rule would have ended a run. No rule reads a test label."""

import numpy as np
from numpy.typing import NDArray

from labelcurve.engine.metrics import Marks

WINDOW = 3
MIN_AGREEMENT = 0.99
MIN_GAIN = 0.005


def agreement(predictions: Marks) -> NDArray[np.float64]:
    """[points − 1]: Cohen's kappa between the answers at each point and at the one before."""
    counts = np.count_nonzero(predictions, axis=1)
    both = np.count_nonzero(predictions[1:] & predictions[:-1], axis=(1, 2))
    by_chance = (counts[1:] * counts[:-1]).sum(1) / predictions.shape[1]
    possible = (counts[1:] + counts[:-1]).sum(1) / 2 - by_chance
    # A model that gives every row one answer is stuck, not stable.
    kappa: NDArray[np.float64] = np.divide(
        both - by_chance, possible, out=np.zeros(len(both)), where=possible > 1e-9
    )
    return kappa


def stable_predictions(predictions: Marks) -> int | None:
    """Bloodgood and Vijay-Shanker (2009): mean agreement over the last three steps reaches 0.99."""
    totals = np.concatenate([[0], agreement(predictions).cumsum()])
    return _first((totals[WINDOW:] - totals[:-WINDOW]) / WINDOW >= MIN_AGREEMENT)


def plateau(expected_f1: NDArray[np.float64]) -> int | None:
    """The model's own estimate of its F1 has stayed within half a point for three steps."""
    if len(expected_f1) <= WINDOW:
        return None
    windows = np.lib.stride_tricks.sliding_window_view(expected_f1, WINDOW + 1)
    return _first((np.ptp(windows, axis=1) < MIN_GAIN) & (windows[:, 0] < 0.999))


def _first(met: NDArray[np.bool_]) -> int | None:
    return int(met.argmax()) + WINDOW if met.any() else None
