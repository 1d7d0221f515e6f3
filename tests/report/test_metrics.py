"""Each metric against scikit-learn, and what the report makes of it."""

from dataclasses import replace
from itertools import product

import numpy as np
import pytest
from scipy import stats
from simulated_results import Corpus, Method, simulate
from sklearn.metrics import accuracy_score, f1_score, matthews_corrcoef

from labelcurve.benchmarks.published import comparison_rows
from labelcurve.benchmarks.statistics import summarise
from labelcurve.benchmarks.statistics.inference import Interval
from labelcurve.benchmarks.statistics.phrases import needed_range, saving_range
from labelcurve.engine.errors import InputError
from labelcurve.engine.metrics import MACRO_F1, MICRO_F1, Metric, Scorer

NAMES = ["micro_f1", "macro_f1", "accuracy", "mcc", "f1:sound"]
PAIR = [Method("random", budgets=[20, 40]), Method("margin", 0.5, budgets=[20, 40])]
LOPSIDED = Corpus("faults", reviews=60, classes=("fine", "fire"), shares=(0.96, 0.04))


def reference(name, targets, answers, multilabel):
    present = np.flatnonzero(targets.any(0))
    if name == "mcc" and multilabel:
        return np.mean([matthews_corrcoef(targets[:, c], answers[:, c]) for c in present])
    if not multilabel:
        targets, answers = targets.argmax(1), answers.argmax(1)
    if name in ("mcc", "accuracy"):
        return (matthews_corrcoef if name == "mcc" else accuracy_score)(targets, answers)
    labels = {"micro_f1": None, "macro_f1": present, "f1:sound": [1]}[name]
    average = "micro" if name == "micro_f1" else "macro"
    return f1_score(targets, answers, labels=labels, average=average, zero_division=0)


@pytest.mark.parametrize("multilabel", [False, True])
@pytest.mark.parametrize("name", NAMES)
def test_scores_and_the_constant_answer_match_scikit_learn(name, multilabel):
    rng, one_hot = np.random.default_rng(0), np.eye(4, dtype=bool)
    targets, answers = one_hot[rng.integers(3, size=61)], one_hot[rng.integers(4, size=(3, 61))]
    constants = one_hot
    if multilabel:
        targets, answers = rng.random((61, 4)) < [0.7, 0.4, 0.1, 0], rng.random((3, 61, 4)) < 0.4
        constants = np.array(list(product([False, True], repeat=4)))
    scorer = Scorer(Metric(name), targets, Corpus().classes, multilabel)
    expected = [reference(name, targets, run, multilabel) for run in answers]
    assert scorer.score(answers) == pytest.approx(expected)
    best = max(reference(name, targets, np.tile(one, (61, 1)), multilabel) for one in constants)
    assert scorer.best_constant() == pytest.approx(best)


@pytest.mark.parametrize("multilabel", [False, True])
@pytest.mark.parametrize("name", NAMES[1:])
def test_one_run_gets_the_jackknife_interval_of_scikit_learns_score(name, multilabel):
    results = simulate(PAIR[:1], [Corpus(reviews=15, multilabel=multilabel)], seeds=1)
    key, answers = results.answers["reviews"], results.predictions("reviews:0", 0)[-1]
    kept = [key.groups != review for review in range(15)]
    without = [reference(name, key.targets[rows], answers[rows], multilabel) for rows in kept]
    (row,) = summarise(results.scored_by(Metric(name))).final.to_pylist()
    assert row["score"] == pytest.approx(reference(name, key.targets, answers, multilabel))
    margin = stats.t.ppf(0.975, 14) * np.sqrt(14 * np.var(without))
    assert row["score_high"] - row["score"] == pytest.approx(margin, rel=0.07)


def test_another_metric_decides_everything_and_leaves_micro_f1_as_it_was():
    results = simulate(PAIR, [Corpus("a"), Corpus("b")])
    usual, chosen = summarise(results), summarise(results.scored_by(Metric("mcc")))
    columns = ["name", "micro_f1", "micro_f1_low", "micro_f1_high", "macro_f1"]
    assert chosen.final.select(columns) == usual.final.select(columns)
    margin, random = chosen.final.to_pylist()
    assert margin["target"] == random["score"] < random["micro_f1"]
    assert margin["final_difference"] == pytest.approx(margin["score"] - random["score"])
    assert (chosen.best_constant, chosen.all_labels) == (0, {"linear": 1})
    assert "MCC" in chosen.verdict[0] and "F1" not in " ".join(chosen.verdict)


def test_a_sweeps_target_and_published_figures_hold_only_in_its_own_metric():
    settings = {"target": 0.3, "published": {"linear": {"reviews": 50}}}
    results = replace(simulate(PAIR), settings=settings)
    own, other = summarise(results), summarise(results.scored_by(MACRO_F1))
    assert own.headline.target == 0.3 != other.headline.target
    assert comparison_rows(own) and not comparison_rows(other)


@pytest.mark.parametrize(
    ("name", "message"),
    [("macro-f1", "mean 'macro_f1'"), ("f1:", "Unknown metric"), ("f1:Sond", "mean 'sound'")],
)
def test_unknown_names_are_refused(name, message):
    with pytest.raises(InputError, match=message):
        simulate(PAIR).scored_by(Metric(name))


@pytest.mark.parametrize("skill", [-2, 0, 2])
def test_a_rare_class_changes_the_metric_whatever_the_arms_score(skill):
    summary = summarise(simulate([replace(one, skill=skill) for one in PAIR], [LOPSIDED]))
    assert summary.metric == MACRO_F1
    assert "hardly tells" in summary.verdict[0] and "'fire'" in summary.verdict[0]
    assert summary.final["score"] == summary.final["macro_f1"]


def test_micro_f1_stays_if_it_was_asked_for_or_suits_most_data_sets():
    results = simulate(PAIR, [LOPSIDED])
    chosen = summarise(results.scored_by(MICRO_F1))
    assert chosen.metric == MICRO_F1 and "hardly" not in chosen.verdict[0]
    mixed = summarise(simulate(PAIR, [Corpus(), LOPSIDED]))
    for summary in (summarise(results, target=0.97), mixed):
        assert summary.metric == MICRO_F1 and "--metric macro_f1" in summary.verdict[1]
    assert "on faults" in mixed.verdict[0]


@pytest.mark.parametrize(
    ("low", "high", "text"),
    [
        (-5, 40, "-5 to 40"),
        (20, np.inf, "at least 20"),
        (-35, np.inf, "at worst needs 35 more"),
        (-np.inf, 40, "from a loss to 40"),
        (-np.inf, -10, "at best needs 10 more"),
        (-np.inf, np.inf, "could be a saving or a loss"),
    ],
)
def test_open_ended_savings_are_written_in_words(low, high, text):
    assert saving_range(Interval(0, low, high)) == text


def test_an_open_ended_count_names_the_budget():
    assert needed_range(Interval(900, 140, np.inf), 1200) == "140 to over 1,200"
