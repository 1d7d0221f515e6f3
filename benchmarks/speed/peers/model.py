"""The learner that every peer is given: scikit-learn's logistic regression at its fastest."""

import copy
from contextlib import ContextDecorator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn import config_context
from sklearn.linear_model import LogisticRegression

Array = NDArray[Any]
# A decorator, which turns scikit-learn's checks off.
unchecked: ContextDecorator = config_context(assume_finite=True, skip_parameter_validation=True)


@dataclass(frozen=True)
class Problem:
    pool: Array
    targets: Array  # [pool, classes], Boolean
    test: Array
    multilabel: bool
    c: float  # for vectors of unit spread, as in the `linear` learner

    @cached_property
    def centre(self) -> Array:
        return np.asarray(self.pool.mean(0))

    @cached_property
    def variance(self) -> float:
        return float(self.pool.var(0).sum())


class Model:
    """Warm-started, on centred float32 vectors, with the default tolerance and no input checks."""

    def __init__(self, problem: Problem) -> None:
        self.problem, self.classes = problem, problem.targets.shape[1]
        self._parts = [_Regression(problem) for _ in range(problem.multilabel * self.classes or 1)]

    @unchecked
    def fit(self, ids: Array, weights: Array | None = None) -> Self:
        targets, centred = self.problem.targets[ids], self.problem.pool[ids] - self.problem.centre
        columns = targets.T.astype(int) if self.problem.multilabel else [targets.argmax(1)]
        for part, answers in zip(self._parts, columns, strict=True):
            part.fit(centred, answers, weights)
        return self

    @unchecked
    def probabilities(self, vectors: Array) -> Array:
        if self.problem.multilabel:
            return np.stack([part.probabilities(vectors, 2)[:, 1] for part in self._parts], 1)
        return self._parts[0].probabilities(vectors, self.classes)

    @unchecked
    def predict(self, vectors: Array) -> Array:
        """Class numbers, or 0/1 columns in a multi-label task."""
        answers = [part.predict(vectors) for part in self._parts]
        return np.stack(answers, 1) if self.problem.multilabel else answers[0]


class _Regression:
    def __init__(self, problem: Problem) -> None:
        self._centre = problem.centre
        self._model = LogisticRegression(alpha=problem.variance / problem.c, warm_start=True)
        self._seen = np.empty(0, int)

    def fit(self, centred: Array, answers: Array, weights: Array | None) -> None:
        before, self._seen = self._seen, np.unique(answers)
        if len(self._seen) == 1:
            return
        self._model.warm_start = len(before) > 2 or np.array_equal(before, self._seen)
        if self._model.warm_start and len(before) < len(self._seen):
            # scikit-learn cannot add a class to a warm start by itself.
            places = np.searchsorted(before, np.setdiff1d(self._seen, before))
            self._model.coef_ = np.insert(self._model.coef_, places, 0, axis=0)
            self._model.intercept_ = np.insert(self._model.intercept_, places, 0)
        self._model.fit(centred, answers, weights)
        self._on_raw = copy.copy(self._model)
        self._on_raw.intercept_ = self._model.intercept_ - self._model.coef_ @ self._centre

    def probabilities(self, vectors: Array, classes: int) -> Array:
        known = self._on_raw.predict_proba(vectors) if len(self._seen) > 1 else 1
        if len(self._seen) == classes:
            return np.asarray(known)
        found = np.zeros((len(vectors), classes), np.float32)
        found[:, self._seen] = known
        return found

    def predict(self, vectors: Array) -> Array:
        if len(self._seen) == 1:
            return self._seen.repeat(len(vectors))
        return np.asarray(self._on_raw.predict(vectors))
