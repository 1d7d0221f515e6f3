"""Precision and recall on the rows that the model answered, as the calibrated beliefs expect."""

from collections.abc import Iterator
from dataclasses import replace
from math import prod

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit

from labelcurve.engine.metrics import Marks
from labelcurve.engine.task import spaced
from labelcurve.labelling.corpus import Indices
from labelcurve.labelling.findings.calibration import Numbers, Z, centre_of
from labelcurve.labelling.findings.shares import Event

MEASURES = ("precision", "recall", "f1")
MAX_ROWS = 50_000


def quality_of(event: Event, answers: Marks, copies: Indices) -> dict[str, float]:
    """Each measure with its bounds, as far as it is defined."""
    rows = np.flatnonzero(np.isfinite(event[0].logits))
    if not len(rows):
        return {}
    luck_share = min(MAX_ROWS / len(rows), 1)
    rows = rows[spaced(len(rows), MAX_ROWS).numpy()]
    event = [replace(belief, logits=belief.logits[rows]) for belief in event]
    sides, given = answers[rows].astype(np.int64), answers[rows].sum()

    def measures(totals: NDArray[np.number]) -> Numbers:
        missed, hits = totals.clip(0, [len(rows), given])
        with np.errstate(invalid="ignore"):
            return np.asarray(hits / np.array([given, hits + missed, (given + hits + missed) / 2]))

    chances = np.asarray(prod(expit(belief.logits) for belief in event))
    expected = np.bincount(sides, chances, 2)
    luck = Z * (luck_share * np.bincount(sides, copies[rows] * chances * (1 - chances), 2)) ** 0.5
    others = [np.bincount(sides, own, 2) for own in _other_chances(event)]
    others += [expected + sign * own for own in np.diag(luck) for sign in (-1, 1)]
    value = measures(expected)
    changes = np.nan_to_num(np.array(list(map(measures, others))) - value)
    low = value - np.linalg.norm(changes.clip(max=0), axis=0)
    high = value + np.linalg.norm(changes.clip(min=0), axis=0)
    return {
        name + ending: float(np.clip(own[index], 0, 1))
        for index, name in enumerate(MEASURES)
        for ending, own in (("", value), ("_low", low), ("_high", high))
        if not np.isnan(value[index])
    }


def _other_chances(event: Event) -> Iterator[Numbers]:
    """With one belief at a time shifted or tilted as far as is plausible."""
    for belief in event:
        others = prod(expit(other.logits) for other in event if other is not belief)
        logits, pivot = belief.logits, centre_of(belief.logits)
        yield from (others * expit(logits + shift) for shift in (-belief.down, belief.up))
        for slope in (1 - belief.tilt, 1 + belief.tilt):
            yield others * expit(pivot + slope * (logits - pivot))
