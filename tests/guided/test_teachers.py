"""`guided` as the student of a recorded teacher."""

from dataclasses import replace

import numpy as np
import pytest
import torch
from guided_tasks import first_labels, fitted, rows_of

from labelcurve.engine.core.stack import Method, Stack
from labelcurve.engine.learners.guided.learner import Guided
from labelcurve.engine.learners.opinions.learner import _of_aspects
from labelcurve.engine.preparation.arrays import Evaluation
from labelcurve.engine.task import Task
from labelcurve.strategies.auto import Auto

CLASSES, POOL = ("0", "1", "2", "3"), 600


def made_up(teach, multilabel=False):
    """Classes whose names say nothing. `teach` makes the teacher's answers from the true ones."""
    rng = torch.Generator().manual_seed(0)
    gold = torch.eye(4)[torch.randint(4, (2 * POOL,), generator=rng)]
    if multilabel:
        gold = (torch.rand(2 * POOL, 4, generator=rng) < 0.3).float()
    vectors = gold @ torch.eye(4, 32) + 0.35 * torch.randn(2 * POOL, 32, generator=rng)
    pool, test = (rows_of(own, [str(i) for i in range(POOL)]) for own in vectors.split(POOL))
    task = Task(classes=CLASSES, multilabel=multilabel, pool=pool, weak=teach(gold[:POOL].clone()))
    phrases = {text: torch.randn(32, generator=rng) for text in Guided().phrases(task)}
    return Evaluation(
        task=replace(task, phrases=phrases),
        test=test,
        pool_targets=gold[:POOL].bool(),
        test_targets=gold[POOL:].bool().numpy(),
    )


def f1(evaluation, count):
    found = fitted(Guided(), evaluation, count).predict(evaluation.test)
    cut = 0.5 if evaluation.task.multilabel else found.amax(1, keepdim=True)
    said, gold = (found >= cut).numpy(), evaluation.test_targets
    return 2 * (said & gold).sum() / (said.sum() + gold.sum())


def careless(gold):
    gold[::4] = gold[::4].roll(1, 0)
    gold[1::10] = torch.nan
    return gold


def wrong_for_one(gold):
    gold[:, 1] = gold[:, :2].amax(1)
    gold[:, 0] = 0
    return gold


@pytest.mark.parametrize("multilabel", [False, True])
def test_the_student_passes_its_teacher_without_labels_and_is_saved_without_it(multilabel):
    evaluation = made_up(careless, multilabel)
    said, gold = evaluation.task.weak.nan_to_num(0), evaluation.pool_targets
    assert f1(evaluation, 0) > 2 * (said * gold).sum() / (said.sum() + gold.sum())
    assert f1(made_up(lambda _: None, multilabel), 0) < 0.5
    learner, restored = fitted(Guided(), evaluation, 20), Guided()
    restored.restore(learner.parameters(), multilabel=multilabel)
    torch.testing.assert_close(restored.predict(evaluation.test), learner.predict(evaluation.test))


@pytest.mark.parametrize("multilabel", [False, True])
@pytest.mark.parametrize(
    "teach",
    [lambda y: y.roll(1, 0), lambda y: y.roll(1, 1), lambda y: y * torch.nan, wrong_for_one],
    ids=["random", "always wrong", "silent", "wrong for one"],
)
def test_people_overrule_a_bad_teacher(teach, multilabel):
    assert f1(made_up(teach, multilabel), 100) > f1(made_up(lambda _: None, multilabel), 100) - 0.02


def test_a_single_answer_is_no_trouble():
    def once(gold):
        gold[1:] = torch.nan
        return gold

    evaluation = made_up(once)
    assert fitted(Guided(), evaluation).predict(evaluation.test).isfinite().all()


def test_auto_prefers_rows_where_the_teacher_is_wrong(monkeypatch):
    evaluation = made_up(careless)
    wrong = (evaluation.task.weak * evaluation.pool_targets).sum(1) == 0

    def errors_found():
        stack = Stack(
            evaluation.task, Method(learner=Guided(), strategy=Auto(), chooses_start=True), [0]
        )
        stack.fit()
        return wrong[stack.ask(stack.runs[0], 60, among=np.arange(100, POOL))[0]].sum()

    with_doubts = errors_found()
    monkeypatch.setattr(Guided, "doubts_teacher", lambda *_: None)
    assert with_doubts > errors_found()


def test_answers_follow_a_part_of_the_pool_and_fewer_classes():
    evaluation = made_up(lambda gold: gold)
    task, ids = evaluation.task, first_labels(evaluation, 50).ids
    part = replace(task, pool=task.pool.take(ids))
    smaller = replace(part, pool=part.pool.take(torch.arange(9, 30)), classes=("3", "1"))
    expected = task.weak[ids[9:30]][:, [3, 1]]
    expected[expected.sum(1) == 0] = torch.nan
    torch.testing.assert_close(smaller.weak, expected, equal_nan=True)
    assert replace(task, pool=evaluation.test).weak is None
    names = ("food:positive", "food:negative", "bar:positive", "bar:negative")
    aspects = _of_aspects(replace(task, classes=names, weak=task.weak.clone())).weak
    assert aspects.equal(task.weak.view(-1, 2, 2).sum(2))
