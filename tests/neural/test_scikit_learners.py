"""scikit-learn classifiers by import path give what they give when used directly."""

import numpy as np
import pytest
import torch
from neural_tasks import answers, evaluation_for, fitted, learner_named
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression, RidgeClassifier
from sklearn.multiclass import OneVsRestClassifier, OutputCodeClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from labelcurve import InputError
from labelcurve.engine.learners.scikit import ScikitLearner
from labelcurve.testing import LearnerContract

LOGISTIC = "sklearn.linear_model.LogisticRegression"


class TestWithProbabilities(LearnerContract):
    learner = "sklearn.tree.ExtraTreeClassifier"


class TestWithScoresThatWorksInPlace(LearnerContract):
    learner = RidgeClassifier(copy_X=False)


def directly(estimator, evaluation, ids):
    targets = evaluation.pool_targets[list(ids)].numpy().astype(int)
    vectors = evaluation.task.pool.vectors[list(ids)].numpy()
    if evaluation.task.multilabel:
        return OneVsRestClassifier(estimator).fit(vectors, targets)
    return estimator.fit(vectors, targets.argmax(1))


@pytest.mark.parametrize("multilabel", [False, True])
def test_probabilities_are_the_estimators(multilabel):
    learner = learner_named(LOGISTIC, alpha=0.25)
    evaluation = evaluation_for(learner, multilabel=multilabel)
    model = directly(LogisticRegression(alpha=0.25), evaluation, range(30))
    ours = fitted(learner, evaluation, range(30)).predict(evaluation.test).numpy()
    assert ours == pytest.approx(model.predict_proba(evaluation.test.vectors.numpy()), abs=1e-5)


@pytest.mark.parametrize("multilabel", [False, True])
@pytest.mark.parametrize(
    "estimator",
    [RidgeClassifier(), OutputCodeClassifier(RidgeClassifier(), code_size=4, random_state=0)],
    ids=["scores", "answers only"],
)
def test_without_probabilities_the_answers_are_the_estimators(estimator, multilabel):
    evaluation = evaluation_for(ScikitLearner(estimator), multilabel=multilabel)
    ours = answers(fitted(ScikitLearner(estimator), evaluation, range(30)), evaluation)
    vectors, targets = (
        evaluation.task.pool.vectors[:30].numpy(),
        evaluation.pool_targets[:30].numpy(),
    )
    questions = targets.T.astype(int) if multilabel else [targets.argmax(1)]
    theirs = [
        estimator.fit(vectors, own).predict(evaluation.test.vectors.numpy()) for own in questions
    ]
    assert np.array_equal(ours.T if multilabel else [ours.argmax(1)], theirs)


def test_a_missing_class_keeps_its_column():
    learner, ids = learner_named(LOGISTIC), [0, 2, 3, 5]
    evaluation = evaluation_for(learner)
    ours = fitted(learner, evaluation, ids).predict(evaluation.test).numpy()
    theirs = directly(LogisticRegression(), evaluation, ids).predict_proba(
        evaluation.test.vectors.numpy()
    )
    assert ours[:, [0, 2]] == pytest.approx(theirs, abs=1e-5)
    assert not ours[:, 1].any()


@pytest.mark.parametrize(
    ("multilabel", "ids", "expected"),
    [
        (False, [1, 7], [1 / 5, 3 / 5, 1 / 5]),
        (True, [1, 7], [1 / 4, 3 / 4, 1 / 4]),
        (True, [], [0.5] * 3),
    ],
)
def test_one_outcome_gives_smoothed_shares(multilabel, ids, expected):
    learner = learner_named(LOGISTIC)
    evaluation = evaluation_for(learner, multilabel=multilabel)
    assert fitted(learner, evaluation, ids).predict(evaluation.test)[0].tolist() == pytest.approx(
        expected
    )


@pytest.mark.parametrize("own_seed", [None, 5])
def test_the_rng_seeds_nested_estimators_that_have_no_seed(own_seed):
    pipeline = make_pipeline(StandardScaler(), RandomForestClassifier(3, random_state=own_seed))
    evaluation = evaluation_for(ScikitLearner(pipeline))
    first, again, other = (
        fitted(ScikitLearner(pipeline), evaluation, range(20), seed).predict(evaluation.test)
        for seed in (0, 0, 1)
    )
    assert torch.equal(first, again)
    assert torch.equal(first, other) == (own_seed is not None)


def test_an_estimators_own_error_is_not_hidden():
    learner = learner_named("sklearn.neighbors.KNeighborsClassifier")
    evaluation = evaluation_for(learner)
    with pytest.raises(ValueError, match="n_neighbors"):
        fitted(learner, evaluation, range(3)).predict(evaluation.test)


def test_what_cannot_give_a_score_for_each_class_is_refused():
    with pytest.raises(InputError, match="not a scikit-learn classifier"):
        learner_named("sklearn.linear_model.Ridge")
    with pytest.raises(InputError, match="ovo"):
        ScikitLearner(make_pipeline(SVC(decision_function_shape="ovo")))
