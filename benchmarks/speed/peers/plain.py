"""The strategies that people write themselves in a few lines of NumPy."""

from collections.abc import Callable
from functools import partial

import numpy as np

from labelcurve.benchmarks.speed.peers.model import Array
from labelcurve.benchmarks.speed.peers.run import Chooser, Run


def _random(run: Run) -> Array:
    return run.rng.choice(run.unlabelled, run.k, replace=False)


def _confidence(p: Array, multilabel: bool) -> Array:
    return np.asarray(p.max(1))


def _margin(p: Array, multilabel: bool) -> Array:
    lead = np.abs(p - 0.5).min(1) if multilabel else np.diff(np.sort(p)[:, -2:])[:, 0]
    return np.asarray(lead)


def _negative_entropy(p: Array, multilabel: bool) -> Array:
    both = np.hstack([p, 1 - p]) if multilabel else p
    return np.asarray((both * np.log(both + 1e-12)).sum(1))


def _least_certain(certainty: Callable[[Array, bool], Array], run: Run) -> Array:
    scores = certainty(run.model.probabilities(run.problem.pool), run.problem.multilabel)
    scores[run.known] = np.inf
    return np.argpartition(scores, run.k)[: run.k]


def _margin_of_sample(run: Run) -> Array:
    ids = run.rng.permutation(run.unlabelled)[: run.settings["candidates"]]
    scores = _margin(run.model.probabilities(run.problem.pool[ids]), run.problem.multilabel)
    return np.asarray(ids[np.argpartition(scores, run.k)[: run.k]])


def _farthest_first(run: Run) -> list[int]:
    pool = run.problem.pool
    if not run.kept:
        norms = run.kept["norms"] = np.einsum("ij,ij->i", pool, pool)
        from_known = norms[run.known] - 2 * (pool @ pool[run.known].T)
        run.kept["nearest"] = from_known.min(1) + norms
    norms, nearest, picks = run.kept["norms"], run.kept["nearest"], []
    for _ in range(run.k):
        picks.append(row := int(nearest.argmax()))
        np.minimum(nearest, norms - 2 * (pool @ pool[row]) + norms[row], out=nearest)
    return picks


CHOOSERS: dict[str, Chooser] = {
    "random": lambda run: partial(_random, run),
    "least-confidence": lambda run: partial(_least_certain, _confidence, run),
    "margin": lambda run: partial(_least_certain, _margin, run),
    "entropy": lambda run: partial(_least_certain, _negative_entropy, run),
    "coreset": lambda run: partial(_farthest_first, run),
    "subsample": lambda run: partial(_margin_of_sample, run),
}
MULTILABEL = set(CHOOSERS)
