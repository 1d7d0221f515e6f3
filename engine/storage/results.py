"""What a sweep has produced so far, in the form that statistics and reports read."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from labelcurve.engine.metrics import Marks

ARM_KEYS = ("encoder", "learner", "strategy", "batch_size")
ALL_LABELS = "all-labels"
NO_STRATEGY = "none"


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
