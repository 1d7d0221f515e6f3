"""The parts of `guided`, against worked examples and independent solvers."""

import numpy as np
import pytest
import torch
from guided_tasks import rows_of
from scipy.optimize import minimize
from scipy.special import log_expit, log_softmax

from labelcurve.engine.learners.guided import wording
from labelcurve.engine.learners.guided.context import ReadingOrder
from labelcurve.engine.learners.guided.trust import fit_trust
from labelcurve.engine.task import Task


def task_with(classes, subject=None):
    return Task(classes=classes, multilabel=False, pool=rows_of(torch.zeros(1, 1)), subject=subject)


def test_neighbours_follow_review_and_position_not_row_order():
    # Review a reads rows 3, 0, 4, and a sentence ends after row 0. Rows 1 and 5 have no review.
    rows = rows_of(
        torch.eye(6),
        texts=["but loud.", "alone", "other review", "it is cheap", "next sentence", "alone too"],
        groups=["a", None, "b", "a", "a", None],
        positions=[1, None, 0, 0, 2, None],
    )
    weights, squares = ReadingOrder(rows).passage(rows, torch.arange(6)).around(lambda v: v, 4, 1)
    expected = torch.zeros(6, 6)
    expected[3, 0], expected[3, 4] = 4 * 0.5, 0.6 * 0.5
    expected[0, 3], expected[0, 4] = 4, 0.5
    expected[4, 0], expected[4, 3] = 1, 0.6
    torch.testing.assert_close(weights, expected)
    torch.testing.assert_close(squares[:, 0], expected.square().sum(1))


def test_reviews_that_only_share_an_id_are_told_apart():
    def reviews(texts):
        rows = rows_of(torch.eye(2), texts, ["1", "1"], [0, 1])
        return ReadingOrder(rows).passage(rows, torch.arange(2)).reviews.tolist()

    first, second = reviews(["loud", "cheap"]), reviews(["quiet", "cheap"])
    assert first[0] == first[1] != second[1]


@pytest.mark.parametrize("multilabel", [False, True])
@pytest.mark.parametrize("true_weight", [-2.0, 0.5, 4.0])
def test_trust_is_the_optimum_that_scipy_finds(multilabel, true_weight):
    rng = np.random.default_rng(0)
    prior = rng.normal(size=(150, 5))
    noisy = true_weight * prior + np.arange(5) / 3 + rng.gumbel(size=prior.shape)
    targets = noisy > 1 if multilabel else noisy == noisy.max(1, keepdims=True)

    def loss(point):
        logits = point[0] * prior + point[1:]
        if multilabel:
            likelihood = log_expit(np.where(targets, logits, -logits)).sum()
        else:
            likelihood = log_softmax(logits, 1)[targets].sum()
        return 10 * (point[0] - 2) ** 2 / 2 + (point[1:] ** 2).sum() / 2 - likelihood

    given = (torch.tensor(values, dtype=torch.float32) for values in (prior, targets))
    found = fit_trust(*given, expected=2, firmness=10, multilabel=multilabel)
    assert found == pytest.approx(max(minimize(loss, np.zeros(6)).x[0], 0), abs=0.01)


@pytest.mark.parametrize(
    ("classes", "subject", "expected"),
    [
        (("Price", "Other", "NONE"), None, ["NONE", "Other"]),
        (("food", "anecdotes/miscellaneous"), "restaurant", ["anecdotes/miscellaneous"]),
        (("SERVICE#GENERAL", "RESTAURANT#GENERAL"), "restaurant", ["RESTAURANT#GENERAL"]),
        (("General Motors", "other_charges", "SERVICE#GENERAL"), None, []),
    ],
)
def test_catch_all_classes_are_recognised_by_name(classes, subject, expected):
    assert wording.catch_alls(classes, subject) == expected


def test_a_task_is_about_polarity_only_with_both_poles():
    assert wording.polarities(task_with(("NEG", "Positive", "spam"))) == {
        "NEG": "negative",
        "Positive": "positive",
    }
    assert not wording.polarities(task_with(("POS", "ATM", "neutral")))


def test_braces_in_names_and_subjects_are_text():
    phrases = wording.prior_phrases(task_with(("{}", "batteryLife"), "{name} 5%"))
    assert {"{} of the {name} 5%", "the battery life", "my old {name} 5%"} <= {*phrases}
