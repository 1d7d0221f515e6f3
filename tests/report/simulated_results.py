"""Synthetic sweeps whose true scores are known."""

from collections import ChainMap
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pyarrow as pa
from scipy import special

from labelcurve.engine.metrics import Marks, Scores, micro_macro_f1
from labelcurve.engine.storage.results import ALL_LABELS, AnswerKey, Results

BUDGETS = tuple(range(20, 201, 20))


@dataclass(frozen=True)
class Method:
    strategy: str
    skill: float = 0.0  # added to the probit of being right
    learner: str = "linear"
    encoder: str = "owner/encoder"
    batch_size: int = 20
    budgets: Sequence[int] = BUDGETS
    seeds: Sequence[int] | None = None
    review_spread: float = 0.0  # how much better or worse it suits single reviews


@dataclass(frozen=True)
class Corpus:
    name: str = "reviews"
    reviews: int = 40
    classes: Sequence[str] = ("price", "sound", "picture", "none")
    multilabel: bool = False
    pool_rows: int = 1000
    second_gold_share: float = 0.0
    shares: Sequence[float] | None = None  # of the classes; by default equal


@dataclass(frozen=True)
class Spread:
    """Standard deviations on the probit scale."""

    review: float = 0.5  # shared by all runs
    row: float = 0.8  # shared by all runs
    run: float = 0.08  # the quality of one run's labels
    luck: float = 0.5  # one run on one row


USUAL = Spread()


def _probit(method: Method, labels: Any) -> Any:
    return method.skill - 0.9 + 0.28 * np.log(np.asarray(labels) + 10)


def true_accuracy(method: Method, labels: Any, spread: Spread = USUAL) -> Any:
    """Micro-F1 on a single-label corpus, given endless seeds and test reviews."""
    parts = [spread.review, spread.row, spread.run, spread.luck, method.review_spread]
    return special.ndtr(_probit(method, labels) / np.linalg.norm(parts))


def simulate(
    methods: Sequence[Method],
    corpora: Sequence[Corpus] = (Corpus(),),
    *,
    seeds: int = 5,
    spread: Spread = USUAL,
    world: int = 0,
    ceilings: bool = True,
) -> Results:
    rng = np.random.default_rng(world)
    points: list[dict[str, Any]] = []
    tops: list[dict[str, Any]] = []
    stored: dict[tuple[str, int], Marks] = {}
    answers = {corpus.name: _answer_key(corpus, rng) for corpus in corpora}
    for corpus in corpora:
        key = answers[corpus.name]
        rows = len(key.groups)
        ease = rng.normal(0, spread.review, corpus.reviews)[key.groups]
        ease += rng.normal(0, spread.row, rows)
        for number, method in enumerate(methods):
            config = f"{corpus.name}:{number}"
            labels = np.unique(np.minimum(method.budgets, corpus.pool_rows))
            suited = rng.normal(0, method.review_spread, corpus.reviews)[key.groups]
            for seed in range(seeds) if method.seeds is None else method.seeds:
                # Half of a run's luck lasts for its whole curve, as its early labels do.
                luck = rng.normal(size=rows) + rng.normal(size=(len(labels), rows))
                probit = _probit(method, labels)[:, None] + rng.normal(0, spread.run)
                margin = probit + ease + suited + luck * spread.luck / np.sqrt(2)
                stored[config, seed] = _predict(key, margin, rng)
                scores = micro_macro_f1(stored[config, seed], key.targets)
                points += [
                    _point(corpus, method, seed, config, step, *values)
                    for step, values in enumerate(zip(labels, *scores, strict=True))
                ]
        models = {(method.encoder, method.learner): method for method in methods}
        for method in models.values() if ceilings else ():
            top = float(true_accuracy(replace(method, skill=0), corpus.pool_rows))
            whole_pool = replace(method, strategy=ALL_LABELS)
            tops.append(
                _point(corpus, whole_pool, 0, f"{corpus.name}:top", 0, corpus.pool_rows, top, top)
            )
    perfect = {(f"{name}:top", 0): key.targets[None] for name, key in answers.items()}
    schema = pa.Table.from_pylist([_point(Corpus(), Method(""), 0, "", 0, 0, 0.0, 0.0)]).schema
    return Results(
        curves=pa.Table.from_pylist(points, schema),
        ceilings=pa.Table.from_pylist(tops, schema),
        picks=pa.table({}),
        answers=answers,
        predictions=lambda config, seed: ChainMap(stored, perfect)[config, seed],
        settings={"learners": list(dict.fromkeys(m.learner for m in methods)), "seeds": seeds},
        environment={"python": "3.11", "processor": "simulated"},
        runs_planned=len(stored),
    )


def with_columns(results: Results, columns: Mapping[str, Any]) -> Results:
    curves = results.curves
    for name, values in columns.items():
        curves = curves.append_column(name, pa.array(values))
    return replace(results, curves=curves)


def _answer_key(corpus: Corpus, rng: np.random.Generator) -> AnswerKey:
    groups = np.repeat(np.arange(corpus.reviews), rng.integers(3, 14, corpus.reviews))
    shape = (len(groups), len(corpus.classes))
    one_hot = np.eye(shape[1], dtype=bool)
    targets = one_hot[rng.integers(shape[1], size=shape[0])]
    if corpus.shares:
        targets = one_hot[rng.choice(shape[1], shape[0], p=corpus.shares)]
    if corpus.multilabel:
        targets = rng.random(shape) < 0.3
    has_second = rng.random((shape[0], 1)) < corpus.second_gold_share
    return AnswerKey(
        classes=tuple(corpus.classes),
        multilabel=corpus.multilabel,
        targets=targets,
        gold=targets | (np.roll(targets, 1, axis=1) & has_second),
        groups=groups,
        pool_rows=corpus.pool_rows,
    )


def _predict(key: AnswerKey, margin: Scores, rng: np.random.Generator) -> Marks:
    wrong = np.roll(key.targets, 1, axis=1)
    if key.multilabel:
        wrong = rng.random(key.targets.shape) < 0.2
    return np.where(margin[..., None] > 0, key.targets, wrong)


def _point(
    corpus: Corpus,
    method: Method,
    seed: int,
    config: str,
    step: int,
    labels: int,
    micro: float,
    macro: float,
) -> dict[str, Any]:
    return {
        "dataset": corpus.name,
        "encoder": method.encoder,
        "learner": method.learner,
        "strategy": method.strategy,
        "batch_size": method.batch_size,
        "seed": seed,
        "round": step,
        "n_labels": int(labels),
        "micro_f1": micro,
        "macro_f1": macro,
        "select_seconds": 0.001 * len(method.strategy),
        "fit_seconds": 0.004,
        "config": config,
    }
