"""scikit-activeml's strategies, with our settings and a model that is already fitted."""

from collections.abc import Callable
from functools import partial
from typing import Any, Self

import numpy as np
import skactiveml.pool as strategies
from skactiveml.base import SkactivemlClassifier
from skactiveml.classifier import SklearnClassifier
from sklearn.linear_model import LogisticRegression

from labelcurve.benchmarks.speed.peers.model import Array
from labelcurve.benchmarks.speed.peers.run import Chooser, Query, Run

MISSING = -1


class Fitted(SkactivemlClassifier):  # type: ignore[misc]
    """Its own wrapper would start each fit from nothing."""

    def __init__(self, probabilities: Callable[[Array], Array], count: int) -> None:
        super().__init__(classes=list(range(count)), missing_label=MISSING)
        self.probabilities, self.count, self.classes_ = probabilities, count, np.arange(count)

    def fit(self, X: Array, y: Array) -> Self:
        return self

    def predict(self, X: Array) -> Array:
        return np.asarray(self.probabilities(X).argmax(1))

    def predict_proba(self, X: Array) -> Array:
        return self.probabilities(X)


def query(run: Run, kind: Any, arguments: dict[str, Any] | None = None, **settings: Any) -> Query:
    if kind not in run.kept:  # some keep distances from round to round
        run.kept[kind] = kind(missing_label=MISSING, random_state=run.seed, **settings)
    answers = np.full(len(run.problem.pool), MISSING)
    answers[run.known] = run.problem.targets[run.known].argmax(1)
    strategy = run.kept[kind]
    return partial(strategy.query, run.problem.pool, answers, batch_size=run.k, **(arguments or {}))


def _with_model(run: Run, kind: Any, **settings: Any) -> Query:
    model = Fitted(run.model.probabilities, run.model.classes)
    return query(run, kind, {"clf": model, "fit_clf": False}, **settings)


def _with_ensemble(run: Run, kind: Any, size: int, **settings: Any) -> Query:
    members = [Fitted(member.probabilities, member.classes) for member in run.ensemble(size)]
    return query(run, kind, {"ensemble": members, "fit_ensemble": False}, **settings)


def _uncertainty(method: str) -> Chooser:
    return lambda run: _with_model(run, strategies.UncertaintySampling, method=method)


def discriminative(run: Run, **settings: Any) -> Query:
    """It has no setting between one fit a batch and one fit a pick, which is its default."""
    model = LogisticRegression(alpha=run.problem.variance / run.settings["c"], **settings)
    wrapped = SklearnClassifier(model, classes=[0, 1], missing_label=MISSING)
    return query(run, strategies.DiscriminativeAL, {"discriminator": wrapped})


CHOOSERS: dict[str, Chooser] = {
    "random": lambda run: query(run, strategies.RandomSampling),
    "least-confidence": _uncertainty("least_confident"),
    "margin": _uncertainty("margin_sampling"),
    "entropy": _uncertainty("entropy"),
    "bald": lambda run: _with_ensemble(run, strategies.GreedyBALD, run.settings["samples"]),
    # Our committee is fitted within the query too.
    "committee": lambda run: (
        lambda: _with_ensemble(
            run, strategies.QueryByCommittee, run.settings["members"], method="vote_entropy"
        )()
    ),
    "coreset": lambda run: query(run, strategies.CoreSet),
    "typiclust": lambda run: query(run, strategies.TypiClust, k=run.settings["neighbours"]),
    "probcover": lambda run: query(run, strategies.ProbCover, n_classes=run.model.classes),
    "maxherding": lambda run: query(run, strategies.MaxHerding, metric_dict={"gamma": 1.0}),
    "badge": lambda run: _with_model(run, strategies.Badge),
    "contrastive": lambda run: _with_model(
        run,
        strategies.ContrastiveAL,
        nearest_neighbors_dict={"n_neighbors": run.settings["neighbours"]},
    ),
    "discriminative": discriminative,
    "subsample": lambda run: _with_model(
        run,
        strategies.SubSamplingWrapper,
        query_strategy=strategies.UncertaintySampling("margin_sampling", missing_label=MISSING),
        max_candidates=run.settings["candidates"],
    ),
}
# It has no multi-label tasks, but these read only which rows are labelled.
MULTILABEL = {"random", "coreset", "typiclust", "probcover", "maxherding", "discriminative"}
