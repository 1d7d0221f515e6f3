"""Advice on a data set's seed words, as a table."""

from collections.abc import Mapping
from dataclasses import asdict
from typing import Any

import pyarrow as pa

from labelcurve.benchmarks.library import LIBRARY
from labelcurve.benchmarks.shipped import load_sweep
from labelcurve.engine.data.formats.in_memory import Source
from labelcurve.engine.encoding.model import DEFAULT_ENCODER
from labelcurve.engine.errors import InputError
from labelcurve.engine.learners.guided.advice import harmful_words, new_words
from labelcurve.engine.learners.guided.learner import Guided
from labelcurve.engine.sweeps.local import local_evaluation
from labelcurve.engine.sweeps.planning import Planner

SCHEMA = pa.schema(
    [
        ("dataset", pa.string()),
        ("advice", pa.string()),  # "drop" or "add"
        ("aspect", pa.string()),
        ("word", pa.string()),
        ("rows", pa.int64()),
        ("score", pa.float64()),
        ("rather", pa.string()),
    ]
)


def advise_seeds(
    dataset: Source | Mapping[str, Any],
    *,
    encoder: str = DEFAULT_ENCODER,
    count: int = 10,
    ratio: float = 3.0,
) -> pa.Table:
    """Find seed words to drop and to add. No label is consulted.

    Args:
        dataset: One entry of a sweep's `datasets`, with or without `seed_words`, or a table.
        encoder: A Hub id or a folder.
        count: The most words to propose for each aspect.
        ratio: A seed is to be dropped if its rows belong this many times more to another aspect.

    Returns:
        A row for each `word`, with its `aspect` and the `advice` "drop" or "add". For a word to
        drop, `rather` is the aspect that its rows belong to.

    Example:
        >>> advice = labelcurve.advise_seeds("demo", count=2)
        >>> set(advice["advice"].to_pylist())
        {'add'}
    """
    if count < 0:
        raise InputError(f"count must be 0 or more, not {count}.")
    if not ratio >= 1:
        raise InputError(f"ratio must be 1 or more, not {ratio}.")
    sweep = {"datasets": [dataset], "encoders": [encoder], "learners": ["guided"], "budget": 0}
    records = []
    for configuration in Planner(load_sweep(sweep), LIBRARY).configurations():
        distillation = Guided().distillation(local_evaluation(configuration).task)
        found = {"drop": harmful_words(distillation, ratio), "add": new_words(distillation, count)}
        records += [
            {"dataset": configuration.dataset.name, "advice": advice, **asdict(item)}
            for advice, items in found.items()
            for item in items
        ]
    return pa.Table.from_pylist(records, SCHEMA)
