"""The rule that turns probabilities into answers, and what strategies make of its threshold."""

from dataclasses import replace

import numpy as np
import pytest
import torch
from sklearn.metrics import f1_score, precision_recall_curve

from labelcurve import InputError, Learner, State
from labelcurve.benchmarks.library import LIBRARY
from labelcurve.benchmarks.shipped import load_sweep
from labelcurve.engine.decision import Rule, best_expected_f1, fit_rules
from labelcurve.engine.learners.linear import Linear
from labelcurve.engine.simulation.loop import Job
from labelcurve.engine.simulation.rounds import unpack_predictions
from labelcurve.engine.sweeps.local import local_evaluation, run_locally
from labelcurve.engine.sweeps.planning import Planner
from labelcurve.engine.task import Labels
from labelcurve.strategies.random import Random
from labelcurve.strategies.uncertainty import Margin
from labelcurve.testing.synthetic import made_up_arrays, made_up_table, mixed_labels


def evaluation_of(labels):
    arrays = made_up_arrays(made_up_table(labels, 0), Linear(), multilabel=True)
    return arrays.on(torch.device("cpu"))


def fitted(evaluation, ids):
    ids, learner = torch.as_tensor(ids), Linear()
    labels = Labels(ids, evaluation.pool_targets[ids].float())
    learner.fit(evaluation.task, labels, np.random.default_rng(0))
    return learner, labels


def in_hindsight(probabilities, targets):
    precision, recall, _ = precision_recall_curve(targets.ravel(), probabilities.numpy().ravel())
    return np.max(2 * precision * recall / (precision + recall).clip(1e-9))


@pytest.mark.parametrize("seed", range(20))
def test_the_expected_f1_is_the_best_of_all_thresholds(seed):
    rng = np.random.default_rng(seed)
    logits = rng.normal(rng.uniform(-6, 1), rng.uniform(0.1, 3), (300, rng.integers(1, 30)))
    probabilities = torch.tensor(logits).float().sigmoid()
    ranked = np.sort(probabilities.numpy().ravel())[::-1]
    by_count = 2 * ranked.cumsum() / (np.arange(1, len(ranked) + 1) + ranked.sum())
    assert best_expected_f1(probabilities[None]).item() == pytest.approx(by_count.max(), abs=0.01)


def test_a_model_that_expects_nothing_answers_nothing():
    evaluation = evaluation_of([[]] * 40 + [[0]])
    learner, labels = fitted(evaluation, range(40))
    [rule] = fit_rules([learner], evaluation.task, [labels])
    assert not rule.answers(learner.predict(evaluation.test)).any()


@pytest.mark.parametrize(("count", "forced"), [(19, False), (20, True), (31, False)])
def test_every_row_gets_a_label_once_enough_rows_have_all_had_one(count, forced):
    evaluation = evaluation_of([[row % 3] for row in range(30)] + [[]])
    learner, labels = fitted(evaluation, range(count))
    [rule] = fit_rules([learner], evaluation.task, [labels])
    answers = rule.answers(torch.tensor([[0.01, 0.03, 0.02], [0, 0, 0], [0.9, 0.8, 0]]))
    assert answers.tolist() == [[False, forced, False], [False] * 3, [True, True, False]]


def test_a_given_threshold_is_the_whole_rule():
    evaluation = evaluation_of([[row % 3] for row in range(60)])
    job = Job(learner=Linear(), strategy=Random(), schedule=[24], seeds=[0], threshold=0.9)
    [found] = run_locally(evaluation, job)[0]
    expected = fitted(evaluation, found.picks)[0].predict(evaluation.test).numpy() > 0.9
    assert not expected.any(1).all() and expected.any()
    assert (unpack_predictions([found.predictions], *expected.shape)[0] == expected).all()


def test_centring_keeps_the_order_and_moves_the_threshold_to_a_half():
    probabilities = torch.tensor([[0, 0.1, 0.2, 0.5, 1]])
    centred = Rule(multilabel=True, threshold=0.2).centred(probabilities)
    assert centred[0].tolist() == pytest.approx([0, 4 / 13, 0.5, 0.8, 1])


@pytest.mark.parametrize("threshold", [None, 0.1, 0.5])
def test_margin_asks_about_the_rows_nearest_to_the_threshold_in_use(threshold):
    evaluation = evaluation_of(mixed_labels(200, multilabel=True))
    job = Job(learner=Linear(), strategy=Margin(), schedule=[12, 17], seeds=[0])
    first, second = run_locally(evaluation, replace(job, threshold=threshold))[0]
    learner, labels = fitted(evaluation, first.picks)
    in_use = threshold or fit_rules([learner], evaluation.task, [labels])[0].threshold
    gaps = (
        (learner.predict(evaluation.task.pool).logit() - np.log(in_use / (1 - in_use)))
        .abs()
        .amin(1)
    )
    gaps[labels.ids] = torch.inf
    assert sorted(second.picks) == sorted(gaps.argsort()[:5].tolist())


def test_a_shortlist_keeps_the_threshold_of_the_whole_pool():
    evaluation = evaluation_of(mixed_labels(200, multilabel=True))
    learner, labels = fitted(evaluation, range(12))
    state = State(
        task=evaluation.task, labels=labels, learner=learner, unfitted=Linear(), batch_sizes=()
    )
    without_labels = torch.arange(16, 200, 6)
    assert state.within(without_labels)[0].rule == state.rule


def test_a_point_at_no_labels_does_not_shift_the_random_streams():
    class Drawing(Learner):
        def fit(self, task, labels, rng):
            self.drawn = torch.tensor(rng.random(3))

        def predict(self, rows):
            return self.drawn.expand(len(rows), -1)

    evaluation = evaluation_of(mixed_labels(90, multilabel=True))
    job = Job(learner=Drawing(), strategy=Random(), schedule=[6, 12, 18], seeds=[3])
    plain = run_locally(evaluation, job)[3]
    _, *later = run_locally(evaluation, replace(job, schedule=[0, 6, 12, 18]))[3]
    assert [(r.picks.tolist(), r.expected_f1) for r in later] == [
        (r.picks.tolist(), r.expected_f1) for r in plain
    ]


def test_the_threshold_is_in_the_key_of_multi_label_runs_only():
    def key(multilabel, **more):
        data = {"name": "demo", "multilabel": multilabel}
        return Planner(load_sweep({"datasets": [data], **more}), LIBRARY).configurations()[0].key

    assert key(True) == key(True, threshold="auto") != key(True, threshold=0.5)
    assert key(False) == key(False, threshold=0.5)
    with pytest.raises(InputError, match="threshold"):
        key(True, threshold=50)


@pytest.mark.slow
@pytest.mark.parametrize("strategy", ["random", "margin", "auto"])
@pytest.mark.parametrize("name", ["mams", "oats/amazon_ff", "semeval2016/en", "semeval2016/fr"])
def test_the_rule_comes_near_the_best_threshold_on_folds_of_real_pools(public_data, name, strategy):
    sweep = {"datasets": [name], "strategies": [strategy], "seeds": 3, "cross_validate": 3}
    gaps = {60: [], 400: []}
    for fold in Planner(load_sweep(sweep | {"all_labels": False}), LIBRARY).configurations():
        evaluation = local_evaluation(fold, torch.device("cpu"))
        for rounds in run_locally(evaluation, fold.job()).values():
            picks = np.concatenate([r.picks for r in rounds])
            by_size = {r.n_labels: r for r in rounds}
            for count, own in gaps.items():
                probabilities = fitted(evaluation, picks[:count])[0].predict(evaluation.test)
                [answers] = unpack_predictions([by_size[count].predictions], *probabilities.shape)
                reached = f1_score(evaluation.test_targets, answers, average="micro")
                own.append(in_hindsight(probabilities, evaluation.test_targets) - reached)
    assert max(map(np.mean, gaps.values())) < 0.015


@pytest.mark.slow
def test_committee_beats_random_with_many_classes(public_data):
    sweep = {"datasets": ["banking77"], "strategies": ["random", "committee"], "seeds": 2}
    sweep |= {"cross_validate": 3, "batch_size": 50, "budget": 1_000, "all_labels": False}
    random, committee = (
        np.mean(
            [run[-1].micro_f1 for run in run_locally(local_evaluation(one), one.job()).values()]
        )
        for one in Planner(load_sweep(sweep), LIBRARY).configurations()[:2]
    )
    assert committee > random
