"""The loop, the oracle, the metrics and the stopping rules, without Ray."""

import gc
import itertools
import types

import numpy as np
import pytest
import torch
from sklearn.metrics import cohen_kappa_score, f1_score

from labelcurve import Learner, RunError, Strategy
from labelcurve.engine.data.dataset import Dataset
from labelcurve.engine.data.imbalance import skew_pool
from labelcurve.engine.learners.linear import Linear
from labelcurve.engine.metrics import best_constant_answer, micro_macro_f1
from labelcurve.engine.simulation.loop import Job, simulate
from labelcurve.engine.simulation.oracle import NoisyOracle
from labelcurve.engine.simulation.rounds import Failure, unpack_predictions
from labelcurve.engine.storage import stopping
from labelcurve.engine.sweeps.configuration import make_schedule
from labelcurve.engine.sweeps.local import run_locally
from labelcurve.strategies.random import Random
from labelcurve.strategies.uncertainty import Margin
from labelcurve.testing.synthetic import made_up_arrays, made_up_table, mixed_labels


def evaluation_of(labels, multilabel=False):
    pool = made_up_table(labels, 0)
    return made_up_arrays(pool, Linear(), multilabel=multilabel).on(torch.device("cpu"))


@pytest.fixture
def evaluation():
    return evaluation_of(mixed_labels(90, multilabel=False))


def job(strategy, learner=None, seeds=(0,), schedule=(6, 12, 18)):
    return Job(learner=learner or Linear(), strategy=strategy, schedule=schedule, seeds=seeds)


def choosing(select):
    return type("Custom", (Strategy,), {"select": lambda self, state, k, rng: select(state, k)})()


def test_a_seed_that_fails_changes_no_bit_of_those_stacked_with_it(evaluation):
    alone = run_locally(evaluation, job(Margin(), seeds=(1,), schedule=(6, 12, 18, 24)))[1]
    doomed = run_locally(evaluation, job(Margin()))[0][0].picks.tolist()

    def select(state, k):
        if len(state.labels) == 12 and state.labelled[:6].tolist() == doomed:
            raise ValueError("unlucky")
        return Margin().select(state, k, None)

    both = job(choosing(select), seeds=(0, 1), schedule=(6, 12, 18, 24))
    news = [item for some in simulate(evaluation, both) for item in some]
    assert [item.seed for item in news if isinstance(item, Failure)] == [0]
    assert [item.expected_f1 for item in news if item.seed == 1] == [r.expected_f1 for r in alone]


@pytest.mark.parametrize("seed", range(5))
def test_f1_matches_scikit_learn(seed):
    rng = np.random.default_rng(seed)
    targets, predictions = rng.random((2, 40, 5)) < 0.3
    targets[:, 4] = False
    micro, macro = micro_macro_f1(predictions, targets)
    assert micro == pytest.approx(f1_score(targets, predictions, average="micro"))
    assert macro == pytest.approx(f1_score(targets[:, :4], predictions[:, :4], average="macro"))


@pytest.mark.parametrize("seed", range(5))
def test_no_constant_answer_beats_the_best(seed):
    rng = np.random.default_rng(seed)
    targets = rng.random((40, 5)) < rng.random(5)

    def score(answer):
        return f1_score(targets, np.tile(answer, (40, 1)), average="micro")

    best = max(map(score, itertools.product([False, True], repeat=5)))
    assert score(best_constant_answer(targets, multilabel=True)) == pytest.approx(best)


def test_stored_predictions_give_the_stored_score(evaluation):
    last = run_locally(evaluation, job(Margin()))[0][-1]
    [answers] = unpack_predictions([last.predictions], *evaluation.test_targets.shape)
    assert last.micro_f1 == pytest.approx(
        f1_score(evaluation.test_targets, answers, average="micro")
    )
    assert last.micro_f1 > 0.9


def test_strategies_share_a_seeds_initial_set(evaluation):
    by_margin, at_random = (
        run_locally(evaluation, job(s, seeds=(0, 1))) for s in (Margin(), Random())
    )
    assert by_margin[0][0].picks.tolist() == at_random[0][0].picks.tolist()
    assert by_margin[0][0].picks.tolist() != by_margin[1][0].picks.tolist()
    assert by_margin[0][1].picks.tolist() != at_random[0][1].picks.tolist()


def test_the_random_start_goes_on_openly_while_one_class_is_known():
    rounds = run_locally(
        evaluation_of([[0]] * 88 + [[1], [2]]), job(Margin(), schedule=range(4, 89, 4))
    )[0]
    found = next(r.round for r in rounds if r.picks.max() >= 88)
    assert found > 0
    assert {r.chosen_by for r in rounds[: found + 1]} == {"random start"}
    assert {r.chosen_by for r in rounds[found + 1 :]} == {"strategy"}


@pytest.mark.parametrize(
    ("select", "complaint"),
    [
        (lambda state, k: state.unlabelled[: k - 1], "must return 6"),
        (lambda state, k: state.unlabelled[:k].float(), "whole-number"),
        (lambda state, k: None, "must return"),
        (lambda state, k: [int(state.unlabelled[0])] * k, "twice"),
        (lambda state, k: state.labelled[:k], "already labelled"),
        (lambda state, k: -state.unlabelled[:k] - 1, "outside"),
        (lambda state, k: state.top(state.vectors.mul_(2)[:, 0], k), "in place"),
        (lambda state, k: state.top(state.vectors[:, 0] * np.nan, k), "NaN"),
    ],
)
def test_nonsense_from_a_strategy_is_named(evaluation, select, complaint):
    with pytest.raises(RunError, match=complaint):
        run_locally(evaluation, job(choosing(select)))


def test_nonsense_from_a_learner_is_named(evaluation):
    class Logits(Learner):
        def fit(self, task, labels, rng): ...

        def predict(self, rows):
            return rows.vectors[:, :3].numpy()

    with pytest.raises(RunError, match="probabilities from 0 to 1"):
        run_locally(evaluation, job(Random(), Logits()))


def test_one_failing_seed_leaves_the_others_in_its_stack_unchanged(evaluation):
    healthy = run_locally(evaluation, job(Margin(), seeds=(0, 1, 2)))
    doomed = int(healthy[0][0].picks[0])

    def select(state, k):
        return [] if state.labelled[0] == doomed else Margin().select(state, k, None)

    news = [
        item
        for items in simulate(evaluation, job(choosing(select), seeds=(0, 1, 2)))
        for item in items
    ]
    assert [item.seed for item in news if isinstance(item, Failure)] == [0]
    assert [item.expected_f1 for item in news if item.seed == 2] == [
        r.expected_f1 for r in healthy[2]
    ]


def test_no_chain_of_references_leads_from_the_state_to_hidden_labels(evaluation):
    reached = {}

    def select(state, k):
        waiting = [state]
        while waiting:
            item = waiting.pop()
            if id(item) not in reached and not isinstance(item, type | types.ModuleType):
                reached[id(item)] = item
                is_function = isinstance(item, types.FunctionType)
                waiting += (item.__closure__ or ()) if is_function else gc.get_referents(item)
        return state.unlabelled[:k]

    run_locally(evaluation, job(choosing(select)))
    assert id(evaluation.task.pool.vectors) in reached
    assert (
        not {id(evaluation.pool_targets), id(evaluation.test_targets), id(evaluation.test)}
        & reached.keys()
    )
    assert "labels" not in evaluation.task.pool.table.column_names


@pytest.mark.parametrize("multilabel", [False, True])
def test_a_noisy_oracle_errs_at_its_rate_and_the_same_way_for_every_strategy(multilabel):
    evaluation = evaluation_of(mixed_labels(900, multilabel=multilabel), multilabel)
    oracle, ids = (
        NoisyOracle(evaluation.pool_targets, evaluation.task, 0.2, seed=0),
        torch.arange(900),
    )
    answers = oracle.answer(ids)
    changes = (answers != evaluation.pool_targets).sum(1)
    assert set(changes.tolist()) == {0, 1 if multilabel else 2}
    assert (changes > 0).float().mean() == pytest.approx(0.2, abs=0.04)
    assert torch.equal(oracle.answer(ids.flip(0)), answers.flip(0))


@pytest.mark.parametrize(
    ("changes", "expected"),
    [
        ({}, (20, 40, 60)),
        ({"budgets": [30, 50]}, (20, 30, 40, 50)),
        ({"initial": 5}, (5, 25, 45, 60)),
        ({"pool_rows": 45, "from_zero": True}, (0, 20, 40, 45)),
        ({"pool_rows": 1}, (1,)),
        ({"budgets": [0]}, (0,)),
    ],
)
def test_schedule(changes, expected):
    usual = {
        "batch_size": 20,
        "budgets": [60],
        "initial": None,
        "pool_rows": 100,
        "from_zero": False,
    }
    assert make_schedule(**usual | changes) == expected


def test_imbalance_gives_a_long_tail_and_keeps_vectors_with_their_rows():
    table = made_up_table(mixed_labels(300, multilabel=False), 0)
    vectors = {"pool": np.arange(300, dtype=np.float32)[:, None]}
    even = Dataset(
        name="", classes=("a", "b", "c"), multilabel=False, pool=table, test=table, vectors=vectors
    )
    skewed = skew_pool(even, 25)
    assert skewed.targets(skewed.pool).sum(0).tolist() == [100, 20, 4]
    assert skewed.vectors["pool"][:, 0].tolist() == skewed.pool["row"].to_pylist()


def test_stopping_rules():
    rng = np.random.default_rng(0)
    answers = rng.integers(4, size=(8, 200))
    answers[3:] = answers[2]
    marks = np.eye(4, dtype=bool)[answers]
    assert stopping.agreement(marks)[0] == pytest.approx(cohen_kappa_score(answers[0], answers[1]))
    assert stopping.stable_predictions(marks) == 5
    assert stopping.stable_predictions(np.eye(4, dtype=bool)[np.zeros((8, 200), int)]) is None
    assert stopping.plateau(np.array([0.5, 0.6, 0.7, 0.701, 0.703, 0.702, 0.7])) == 5
    assert stopping.plateau(np.linspace(0.5, 0.9, 9)) is None
