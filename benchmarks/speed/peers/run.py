"""One active learning run, for any peer's way of choosing a batch."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from labelcurve.benchmarks.speed.peers.model import Array, Model, Problem

Query = Callable[[], Any]
# Prepares what our strategy also finds ready, such as a fitted model, and returns the query.
Chooser = Callable[["Run"], Query]


class Run:
    def __init__(
        self, problem: Problem, known: Array, k: int, settings: Mapping[str, Any], seed: int = 0
    ) -> None:
        """`settings` are those of our strategy."""
        self.problem, self.known, self.k, self.settings = problem, known, k, settings
        self.seed, self.rng = seed, np.random.default_rng(seed)
        self.kept: dict[object, Any] = {}  # from round to round
        self.model = Model(problem)

    @property
    def unlabelled(self) -> Array:
        return np.delete(np.arange(len(self.problem.pool)), self.known)

    def fit(self) -> Model:
        return self.model.fit(self.known)

    def ensemble(self, size: int) -> list[Model]:
        """Warm-started fits with random row weights. Linear models have no other posterior."""
        members = self.kept.setdefault("ensemble", [Model(self.problem) for _ in range(size)])
        weights = self.rng.exponential(size=(size, len(self.known))).astype(np.float32)
        return [member.fit(self.known, own) for member, own in zip(members, weights, strict=True)]

    def play(self, chooser: Chooser, batches: Sequence[int]) -> Iterator[Array]:
        """The test predictions at each point of the curve."""
        yield self.fit().predict(self.problem.test)
        for self.k in batches:
            self.known = np.concatenate([self.known, chooser(self)()])
            yield self.fit().predict(self.problem.test)
