"""Each statistic against an independent computation of it."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import stats
from simulated_results import BUDGETS, Corpus, Method, Spread, simulate, with_columns
from sklearn.metrics import f1_score

from labelcurve.benchmarks.statistics import summarise
from labelcurve.benchmarks.statistics.inference import MAX_SEEDS_READ, holm
from labelcurve.benchmarks.statistics.targets import first_crossing
from labelcurve.engine.storage.results import Results

PAIR = [Method("random"), Method("margin", skill=0.2)]


def scores(results: Results, strategy: str, dataset: str = "reviews") -> np.ndarray:
    """[seeds, points]"""
    rows = results.curves.to_pylist()
    rows = [row for row in rows if (row["strategy"], row["dataset"]) == (strategy, dataset)]
    return np.reshape([row["micro_f1"] for row in rows], (len({row["seed"] for row in rows}), -1))


def final_row(results: Results, name: str, target: float | None = None) -> dict:
    rows = summarise(results, target=target).final.to_pylist()
    return next(row for row in rows if row["name"] == name)


@pytest.mark.parametrize("multilabel", [False, True])
def test_review_interval_matches_scipys_bootstrap_of_scikit_learns_f1(multilabel: bool) -> None:
    results = simulate([Method("random")], [Corpus(reviews=60, multilabel=multilabel)], seeds=1)
    key, predicted = results.answers["reviews"], results.predictions("reviews:0", 0)[-1]

    def micro_f1(reviews: np.ndarray) -> float:
        weights = np.bincount(reviews, minlength=60)[key.groups]
        return f1_score(key.targets, predicted, average="micro", sample_weight=weights)

    expected = stats.bootstrap(
        (np.arange(60),), micro_f1, n_resamples=400, method="percentile", vectorized=False, rng=0
    ).standard_error
    row = final_row(results, "random")
    margin = row["micro_f1_high"] - row["micro_f1"]
    assert margin == pytest.approx(stats.t.ppf(0.975, 59) * expected, rel=0.1)


def test_reduces_to_the_paired_t_test_when_only_seeds_vary() -> None:
    results = simulate(PAIR, seeds=4)
    one_run = results.predictions("reviews:0", 0)
    row = final_row(replace(results, predictions=lambda config, seed: one_run), "margin")
    margin, random = (np.trapezoid(scores(results, s), BUDGETS) / 180 for s in ("margin", "random"))
    expected = stats.ttest_rel(margin, random)
    assert row["area"] == pytest.approx(margin.mean())
    assert row["p_value"] == pytest.approx(expected.pvalue)
    interval = row["difference_low"], row["difference_high"]
    assert interval == pytest.approx(tuple(expected.confidence_interval()))


def test_seeds_on_separate_pools_are_independent_evidence() -> None:
    results = simulate(PAIR, [Corpus("a", pool_rows=500), Corpus("b", pool_rows=600)], seeds=3)
    always_right = {name: np.stack([key.targets] * 10) for name, key in results.answers.items()}
    steady = replace(results, predictions=lambda config, seed: always_right[config[0]])
    a, b = (
        np.trapezoid(scores(results, "margin", name) - scores(results, "random", name))
        for name in "ab"
    )
    expected = stats.ttest_ind(a, -b, equal_var=False)
    assert final_row(steady, "margin")["p_value"] == pytest.approx(expected.pvalue)


def test_many_seeds_read_few_predictions_and_still_narrow_the_interval() -> None:
    methods = [Method(name, budgets=[20]) for name in ("random", "twin")]
    results = simulate(methods, seeds=800, spread=Spread(run=0.3, luck=0.1))
    read = []

    def predictions(config: str, seed: int) -> np.ndarray:
        read.append((config, seed))
        return results.predictions(config, seed)

    row = final_row(replace(results, predictions=predictions), "twin")
    expected = stats.ttest_rel(scores(results, "twin")[:, 0], scores(results, "random")[:, 0])
    assert len(read) == 2 * MAX_SEEDS_READ
    interval = row["difference_low"], row["difference_high"]
    assert interval == pytest.approx(tuple(expected.confidence_interval()), abs=0.002)


def test_a_data_set_listed_twice_is_no_more_evidence() -> None:
    once = simulate(PAIR)
    rows = once.curves.to_pylist()
    twice = replace(
        once,
        curves=type(once.curves).from_pylist(rows + [row | {"dataset": "copy"} for row in rows]),
        answers={**once.answers, "copy": once.answers["reviews"]},
    )
    for column in ("micro_f1_low", "difference_low"):
        assert final_row(twice, "margin")[column] == pytest.approx(
            final_row(once, "margin")[column]
        )


def test_holm_rejects_what_the_step_down_procedure_rejects() -> None:
    rng = np.random.default_rng(0)
    for _ in range(200):
        p_values = rng.random(rng.integers(1, 9)) ** 4
        rejected = set()
        for step, test in enumerate(np.argsort(p_values)):
            if p_values[test] >= 0.05 / (len(p_values) - step):
                break
            rejected.add(test)
        assert set(np.flatnonzero(holm(p_values) < 0.05)) == rejected


def test_first_crossing_matches_a_search_label_by_label() -> None:
    rng = np.random.default_rng(0)
    for _ in range(200):
        labels = np.sort(rng.choice(300, rng.integers(1, 8), replace=False))
        excess = np.cumsum(rng.normal(0.2, 1, len(labels))) - 1
        every = np.arange(labels[0], labels[-1] + 1)
        expected = min(every[np.interp(every, labels, excess) >= 0], default=np.inf)
        assert first_crossing(labels, excess[None]) == [expected]


def test_mean_ranks_match_scipy() -> None:
    methods = [Method(name) for name in "abcd"]
    results = simulate(methods, [Corpus(name) for name in "xyz"], seeds=2)
    areas = [[np.trapezoid(scores(results, s, d)).mean() for s in "abcd"] for d in "xyz"]
    expected = stats.rankdata(np.negative(areas), axis=1).mean(0)
    assert summarise(results).mean_ranks == pytest.approx(dict(zip("abcd", expected, strict=True)))


def test_class_scores_any_gold_and_lines() -> None:
    results = simulate([Method("random")], [Corpus(second_gold_share=0.3)], seeds=3)
    key, summary = results.answers["reviews"], summarise(results)
    runs = [results.predictions("reviews:0", seed)[-1] for seed in range(3)]
    by_class = np.mean([f1_score(key.targets, run, average=None) for run in runs], axis=0)
    assert list(summary.class_f1["reviews"]["random"].values()) == pytest.approx(by_class)
    any_gold = np.mean([(run & key.gold).any(1) for run in runs])
    assert summary.final["any_gold_f1"].to_pylist() == pytest.approx([any_gold])
    assert summary.best_constant == pytest.approx(key.targets.mean(0).max())
    assert list(summary.all_labels.values()) == results.ceilings["micro_f1"].to_pylist()
    assert "any_gold_f1" not in summarise(simulate([Method("random")])).final.column_names


def test_curves_whose_points_lie_between_each_others_are_averaged_at_all_of_them() -> None:
    results = simulate(PAIR, [Corpus("even"), Corpus("odd")], seeds=3)
    counts, is_odd = (
        results.curves["n_labels"].to_numpy(),
        np.equal(results.curves["dataset"], "odd"),
    )
    budgets = np.unique(counts)
    moved = np.where(is_odd & (counts < budgets[-1]), counts + 5, counts)
    curves = results.curves.set_column(
        results.curves.column_names.index("n_labels"), "n_labels", [moved]
    )
    rows = summarise(replace(results, curves=curves)).curves.to_pylist()
    average = {
        r["n_labels"]: r["micro_f1"] for r in rows if (r["dataset"], r["name"]) == (None, "margin")
    }
    grid = np.unique(moved)[1:]
    even = np.interp(grid, budgets, scores(results, "margin", "even").mean(0))
    odd = np.interp(grid, np.unique(moved[is_odd]), scores(results, "margin", "odd").mean(0))
    assert average == pytest.approx(dict(zip(grid, (even + odd) / 2, strict=True)))


def test_average_uses_only_what_every_data_set_has() -> None:
    results = simulate(PAIR, [Corpus("large"), Corpus("small", pool_rows=90)], seeds=4)
    lost = [(row["dataset"], row["seed"]) == ("small", 3) for row in results.curves.to_pylist()]
    summary = summarise(replace(results, curves=results.curves.filter(np.logical_not(lost))))
    average = [
        row
        for row in summary.curves.to_pylist()
        if (row["dataset"], row["name"]) == (None, "margin")
    ]
    expected = np.mean([scores(results, "margin", d)[:3, :4] for d in ("large", "small")], (0, 1))
    assert [row["n_labels"] for row in average] == [20, 40, 60, 80]
    assert [row["micro_f1"] for row in average] == pytest.approx(expected)
    assert "3 seeds, up to 80 labels" in summary.notes[0]
    assert "small (90 rows)" in " ".join(summary.notes)
    assert summary.verdict[-1] == "This is provisional: 14 of 16 runs have finished."


def test_costs_stops_and_labels_for_seed_words() -> None:
    plain = simulate([Method("random"), Method("margin", skill=0.6)], seeds=4)
    labels, seeds = (plain.curves[name].to_numpy() for name in ("n_labels", "seed"))
    is_margin = np.equal(plain.curves["strategy"].to_pylist(), "margin")
    extras = {
        "cost": labels * (1.0 + seeds),
        "stop_plateau": (labels == 40 + 20 * seeds) & (seeds < 3) & is_margin,
        "labels_for_seeds": is_margin * 25,
    }
    results = with_columns(plain, extras)
    row, summary = final_row(results, "margin"), summarise(results)
    assert (row["cost"], row["labels_for_seeds"]) == (500, 25)
    assert row["labels_saved"] == final_row(plain, "margin")["labels_saved"] - 25
    assert any("plus 25 for its seed words" in sentence for sentence in summary.verdict)
    stopped, never = summary.stops.to_pylist()
    at_stop = scores(plain, "margin")[[0, 1, 2], [1, 2, 3]].mean()
    found = stopped["share_stopped"], stopped["n_labels"], stopped["micro_f1"]
    assert found == pytest.approx((0.75, 60, at_stop))
    assert (never["share_stopped"], never["n_labels"]) == (0, None)
