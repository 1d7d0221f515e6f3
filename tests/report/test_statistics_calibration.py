"""Do the stated error rates hold in worlds whose truth is known? Run with -s to see the rates."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pytest
from scipy import optimize, stats
from simulated_results import USUAL, Corpus, Method, Spread, simulate, true_accuracy
from sklearn import metrics

from labelcurve.benchmarks.statistics import summarise
from labelcurve.engine.metrics import Metric

BUDGETS = (20, 60, 100)
RANDOM = Method("random", budgets=BUDGETS)
TWIN = Method("twin", budgets=BUDGETS)
BETTER = Method("better", skill=0.25, review_spread=0.2, budgets=BUDGETS)
SPREADS = {
    "usual": USUAL,
    "runs_differ": Spread(run=0.3, luck=0.2),
    "only_luck": Spread(run=0, luck=0.8),
}
slow = pytest.mark.slow


def finals(
    methods: Sequence[Method], worlds: int, target: float | None = None, **settings: Any
) -> Iterator[dict[str, dict[str, Any]]]:
    for world in range(worlds):
        summary = summarise(simulate(methods, world=world, **settings), target=target)
        yield {row["name"]: row for row in summary.final.to_pylist()}


def covers(row: dict[str, Any], column: str, truth: float) -> bool:
    low, high = row[f"{column}_low"], row[f"{column}_high"]
    return (low is None or low <= truth) and (high is None or truth <= high)


def assert_rare(what: str, errors: Sequence[bool]) -> None:
    print(f"\n{what}: {np.mean(errors):.3f} of {len(errors)}")
    assert stats.binomtest(sum(errors), len(errors), 0.05, alternative="greater").pvalue > 0.01


@pytest.mark.parametrize(
    ("spread", "seeds", "worlds"),
    [
        ("runs_differ", 3, 200),
        *(pytest.param(name, seeds, 1000, marks=slow) for name in SPREADS for seeds in (3, 10)),
        pytest.param("usual", 2, 1000, marks=slow),
    ],
)
def test_equal_strategies_are_rarely_called_different(spread: str, seeds: int, worlds: int) -> None:
    found = finals([RANDOM, TWIN], worlds, seeds=seeds, spread=SPREADS[spread])
    assert_rare(f"false findings, {spread}, {seeds}", [f["twin"]["significant"] for f in found])


@slow
@pytest.mark.parametrize("reviews", [(40, 40, 40), (8, 100)], ids=["alike", "one_noisy"])
def test_averages_of_equal_strategies_are_rarely_called_different(reviews: Sequence[int]) -> None:
    corpora = [Corpus(f"set {n}", count, pool_rows=500 + n) for n, count in enumerate(reviews)]
    found = finals([RANDOM, TWIN], 1000, seeds=3, corpora=corpora)
    assert_rare(f"false findings, average of {reviews}", [f["twin"]["significant"] for f in found])


@slow
def test_many_equal_strategies_rarely_give_any_finding() -> None:
    methods = [RANDOM, *(Method(f"twin {n}", budgets=BUDGETS) for n in range(7))]
    corpora = [Corpus("single"), Corpus("multi", multilabel=True, pool_rows=900)]
    against_random, any_pair = [], []
    for world in range(300):
        headline = summarise(simulate(methods, corpora, seeds=5, world=world)).headline
        assert headline
        tests = [arm.baseline.area for arm in headline.arms if arm.baseline]
        against_random.append(any(test.significant for test in tests))
        any_pair.append(any(test.significant for test in headline.pairs.values()))
    assert_rare("any of 7 against random", against_random)
    assert_rare("any of 28 pairs", any_pair)


@pytest.mark.parametrize(
    ("seeds", "worlds"),
    [(5, 150), pytest.param(3, 1000, marks=slow), pytest.param(10, 1000, marks=slow)],
)
def test_intervals_cover_the_truth(seeds: int, worlds: int) -> None:
    gains = true_accuracy(BETTER, BUDGETS) - true_accuracy(RANDOM, BUDGETS)

    def labels_to_reach(method: Method, target: float) -> float:
        curve = true_accuracy(method, BUDGETS)
        return np.ceil(optimize.brentq(lambda n: np.interp(n, BUDGETS, curve) - target, 20, 100))

    needed = labels_to_reach(BETTER, true_accuracy(RANDOM, 100))
    truths = {
        "micro_f1": true_accuracy(BETTER, 100),
        "difference": np.trapezoid(gains, BUDGETS) / 80,
        "final_difference": gains[-1],
        "labels_needed": needed,
        "labels_saved": 100 - needed,
    }
    rows = [found["better"] for found in finals([RANDOM, BETTER], worlds, seeds=seeds)]
    for column, truth in truths.items():
        assert_rare(f"misses, {column}, {seeds}", [not covers(row, column, truth) for row in rows])
    # Coverage must not be bought with width: compare with the estimates' actual spread.
    for column in ("micro_f1", "difference"):
        spread = np.std([row[column] for row in rows])
        margin = np.mean([row[f"{column}_high"] - row[column] for row in rows])
        assert margin < 1.15 * stats.t.ppf(0.975, seeds - 1) * spread


def true_score(name: str, shares: Sequence[float], accuracy: float) -> float:
    """From the confusion matrix of endless rows, in which a wrong answer is the next class."""
    classes = np.arange(len(shares))
    actual, given = np.tile(classes, 2), np.concatenate([classes, np.roll(classes, -1)])
    weights = np.outer([accuracy, 1 - accuracy], shares).ravel()
    if name == "mcc":
        return metrics.matthews_corrcoef(actual, given, sample_weight=weights)
    by_class = metrics.f1_score(actual, given, average=None, sample_weight=weights)
    return {"accuracy": accuracy, "macro_f1": by_class.mean(), "f1:none": by_class[-1]}[name]


@pytest.mark.parametrize("name", ["accuracy", "macro_f1", "mcc", "f1:none"])
@pytest.mark.parametrize(("seeds", "worlds"), [(5, 60), pytest.param(10, 1000, marks=slow)])
def test_intervals_of_other_metrics_cover_the_truth(name: str, seeds: int, worlds: int) -> None:
    shares = (0.5, 0.3, 0.15, 0.05)
    methods = [replace(method, budgets=[100]) for method in (RANDOM, BETTER)]
    random, better = (true_score(name, shares, true_accuracy(method, 100)) for method in methods)
    rows = []
    for world in range(worlds):
        results = simulate(methods, [Corpus(shares=shares)], seeds=seeds, world=world)
        final = summarise(results.scored_by(Metric(name))).final.to_pylist()
        rows += [row for row in final if row["name"] == "better"]
    for column, truth in {"score": better, "difference": better - random}.items():
        assert_rare(f"misses, {name}, {column}", [not covers(row, column, truth) for row in rows])


@pytest.mark.parametrize("worlds", [30, pytest.param(500, marks=slow)])
def test_a_planted_effect_is_found(worlds: int) -> None:
    rows = [found["better"] for found in finals([RANDOM, BETTER], worlds, seeds=10)]
    power = np.mean([row["significant"] and row["difference"] > 0 for row in rows])
    print(f"\ngain of {np.mean([row['difference'] for row in rows]):.3f} found: {power:.3f}")
    assert power > 0.8
