"""The recommended strategy: uncertainty herding (Bae, Sutherland and Oliveira, 2025) in the
learner's own features, from the first batch on, which also prefers rows that are in doubt."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import torch
from numpy.random import Generator
from pydantic import PositiveFloat
from torch.nn.functional import normalize

from labelcurve.engine.geometry import Geometry
from labelcurve.engine.learner import checked_probabilities
from labelcurve.engine.strategy import State, Strategy
from labelcurve.strategies.candidates import RowLimit, draw
from labelcurve.strategies.coverage import Coverage, Table, gaussian
from labelcurve.strategies.uncertainty import margin

# Where a model is sure of every row, coverage alone decides.
LEAST_DOUBT = 1e-4
# A row counts this much more if the teacher is wrong on it. Where the student has already overruled
# the teacher and has no doubt left, a label would teach little.
TEACHER_ERROR_GAIN = 1.0


@dataclass(frozen=True, kw_only=True)
class Auto(Strategy):
    """Rows that are in doubt and stand for many others in doubt. The recommended strategy.

    It looks at `max_rows` unlabelled rows, drawn anew each round, so a large pool costs no more.
    """

    chooses_start = True
    needs = frozenset({"vectors"})  # and the model, once there is one

    radius: PositiveFloat = 1.0
    max_rows: RowLimit = 2_000

    def select(self, state: State, k: int, rng: Generator) -> np.ndarray:
        ids = draw(state.open_rows, max(self.max_rows, 2 * k), rng)
        both = np.concatenate([ids, state.labelled_rows])
        rows = state.task.pool.take(torch.from_numpy(both).to(state.task.device))
        if informed := _informed(state, rng):
            features = informed.learner.features(rows)
            found = checked_probabilities([informed.learner], len(state.task.classes), rows)[
                0, : len(ids)
            ]
            doubt = 1 - margin(informed.rule.centred(found), multilabel=state.task.multilabel)
            if (errors := informed.learner.doubts_teacher(rows)) is not None:
                doubt = doubt * (1 + TEACHER_ERROR_GAIN * errors[: len(ids)])
        else:
            features, doubt = rows.vectors, rows.vectors.new_ones(len(ids))
        # Centred, or the radius would mean something else for every encoder.
        points = normalize(features - features[: len(ids)].mean(0))
        candidates, labelled = points[: len(ids)], points[len(ids) :]

        kernel = Table(Geometry(candidates).table(partial(gaussian, radius=self.radius)))
        covered = torch.zeros_like(doubt)
        for part in labelled.split(self.max_rows) if len(labelled) else ():
            nearest = 2 - 2 * (candidates @ part.T).amax(1)
            covered = torch.maximum(covered, gaussian(nearest, self.radius))
        coverage = Coverage(kernel.rows, covered, doubt.clamp_min(LEAST_DOUBT))
        return ids[coverage.pick(np.arange(len(ids)), k, by_weight=True)]


def _informed(state: State, rng: Generator) -> State | None:
    """None while the model can tell no rows apart: it has no prior, and has seen one answer."""
    if not state.unfitted.has_prior and not state.has_varied_answers:
        return None
    if state.learner is state.unfitted:
        return replace(state, learner=state.refit(state.labels, rng), stacked=None)
    return state
