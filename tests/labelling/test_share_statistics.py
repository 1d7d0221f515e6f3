"""The estimators on made-up corpora whose truth is known, and against independent references."""

from datetime import date

import numpy as np
import pytest
from scipy.special import expit
from sklearn.linear_model import LogisticRegression

from labelcurve import InputError
from labelcurve.labelling import audit
from labelcurve.labelling.findings.beliefs import Belief, beliefs_of
from labelcurve.labelling.findings.calibration import CAUTIOUS, Checked, Curve, logits_of
from labelcurve.labelling.findings.dates import read_dates
from labelcurve.labelling.findings.differences import comparisons_in, differences_of, length_bands
from labelcurve.labelling.findings.shares import Census, shares_of

ROWS = 2_000
TEXTS, TOGETHER = np.arange(ROWS), np.zeros(ROWS, int)


def believed(rng, level, skipped=0.0):
    """A model that is too low and too sure, with 200 random labels."""
    logits = rng.normal(level, 2, ROWS)
    truth, chances = (
        rng.random((ROWS, 1)) < expit(logits)[:, None],
        expit(1.2 * logits - 0.5)[:, None],
    )
    known, some = TEXTS[:, None] < 200, TEXTS[:200]
    checked = Checked(
        some, chances[some], truth[some], known[some], np.zeros(200, np.int8), skipped
    )
    given = {
        "exclusive": False,
        "given": (truth, known),
        "checks": (checked, some),
        "elsewhere": False,
    }
    return beliefs_of(chances, [checked.curve(0, 0)], **given)[0], truth[:, 0]


def exact(truth):
    return Belief(logits=np.where(truth, np.inf, -np.inf))


@pytest.mark.parametrize("level", [-1, -5])
def test_intervals_cover_and_beat_counting(level):
    rng, census, hits, ours, counted = (
        np.random.default_rng(0),
        Census(TEXTS, TEXTS // 4, TOGETHER, 1),
        [],
        [],
        [],
    )
    for _ in range(150):
        belief, truth = believed(rng, level)
        found, real = (
            shares_of([belief], census),
            [truth.mean(), truth.reshape(-1, 4).any(1).mean()],
        )
        hits.append((found.low[:, 0] <= real) & (real <= found.high[:, 0]))
        ours.append(found.value[0, 0] - real[0])
        counted.append(truth[:200].mean() - real[0])
    assert (np.mean(hits, 0) > 0.9).all() and not np.all(hits)
    assert np.square(ours).mean() < 0.8 * np.square(counted).mean()


def test_skips_and_copies_widen_an_interval():
    def width(texts, skipped):
        found = shares_of(
            [believed(np.random.default_rng(0), -1, skipped)[0]], Census(texts, None, TOGETHER, 1)
        )
        return (found.high - found.low).item()

    assert min(width(TEXTS, 0.1), width(np.minimum(TEXTS, 1_500), 0)) > 1.4 * width(TEXTS, 0)


def test_a_curve_is_a_penalised_logistic_regression():
    rng = np.random.default_rng(0)
    chances = rng.random(20_000)
    truth = rng.random(len(chances)) < expit(0.7 * logits_of(chances) + 0.4)
    peer = LogisticRegression(alpha=min(CAUTIOUS) ** -2).fit(logits_of(chances)[:, None], truth)
    ours = Curve.fit(chances, truth, np.zeros(len(truth), np.int8), 0).chances(chances)
    np.testing.assert_allclose(
        ours, peer.predict_proba(logits_of(chances)[:, None])[:, 1], atol=0.005
    )


def compared(truth, groups, lengths):
    census = Census(TEXTS, None, groups, groups.max() + 1)
    bands = length_bands(census, lengths)
    return differences_of(shares_of([exact(truth)], census), census, bands, comparisons_in(census))


@pytest.mark.parametrize("share", [0.01, 0.3])
def test_groups_made_at_random_are_seldom_called_different(share):
    rng = np.random.default_rng(0)
    alarms = [
        compared(rng.random(ROWS) < share, rng.integers(20, size=ROWS), TEXTS).differs.any()
        for _ in range(300)
    ]
    assert np.mean(alarms) <= 0.05


def test_a_difference_is_put_down_to_length_only_if_that_explains_it():
    rng, groups = np.random.default_rng(0), TEXTS % 2
    lengths = rng.uniform(0, 60, ROWS) + 40 * groups
    by_length = compared(rng.random(ROWS) < lengths / 100, groups, lengths)
    real = compared(rng.random(ROWS) < 0.1 + 0.6 * groups, groups, lengths)
    assert by_length.may_be_length.all() and real.differs.all() and not real.may_be_length.any()
    assert real.value[1] == pytest.approx(0.6, abs=0.05)


def test_texts_are_drawn_with_the_stated_probabilities():
    sizes, rng = np.array([500, 30, *[1] * 38, *[4] * 10], float), np.random.default_rng(0)
    draws = [audit.draw(sizes, 10, rng) for _ in range(3_000)]
    assert all(len(set(drawn)) == 10 for drawn, _ in draws) and (draws[0][1][:2] == 1).all()
    seen = np.bincount(np.concatenate([drawn for drawn, _ in draws])) / len(draws)
    np.testing.assert_allclose(seen, draws[0][1], atol=0.03)


def test_the_f1_interval_covers_and_advice_follows_the_evidence():
    rng = np.random.default_rng(0)

    def counts(rows, *error_rates):
        targets, luck = rng.random((rows, 4)) < 0.5, rng.random((rows, 4))
        return [
            audit.row_counts(targets ^ (luck < rate), targets, luck >= 0) for rate in error_rates
        ]

    intervals = [
        audit.score(*counts(30, 0.2), np.ones(30), np.zeros(30, bool), 0) for _ in range(100)
    ]
    assert 88 <= sum(low < 0.8 < high for _, low, high in intervals) < 100
    for rates, verdict in (((0.2, 0.201), "hardly"), ((0.2, 0.24), "yes"), ((0, 0.1), "hardly")):
        assert (
            audit.AuditScore(0, None, *audit.gains(*counts(200, *rates))).more_labels_pay == verdict
        )


@pytest.mark.parametrize(
    "cell",
    [
        *(
            "2021-03-24",
            "2021/3/24",
            "20210324",
            "2021年3月24日",
            "3/24/21",
            "24.03.2021",
            "24-03-2021",
        ),
        *(
            "March 24, 2021",
            "24 Mar 2021",
            "24-Mar-21",
            "24th March 2021",
            "24. März 2021",
            "24 mars 2021",
        ),
        *(
            "Reviewed in India on 24 March 2021",
            "Reviewed in Canada on March 24, 2021",
            "Wed, 24 Mar 2021",
        ),
        *("24 de marzo de 2021", "44279", "44279.5", "1616580000", "1616580000000"),
    ],
)
def test_dates_as_people_write_them(cell):
    cells = [cell, "", "N/A"] + ["12/31/21"] * (cell == "3/24/21")
    assert read_dates(cells, None, str)[:3] == [date(2021, 3, 24), None, None]


def test_an_open_order_of_day_and_month_is_a_question():
    with pytest.raises(InputError, match=r"03 April 2021 \(--date-order dmy\) or 04 March 2021"):
        read_dates(["1/1/2021", "3/4/2021"], None, str)
    assert read_dates(["3/4/2021"], "mdy", str) == [date(2021, 3, 4)]
    assert read_dates(["3/4/2021", "13/4/2021"], None, str)[0] == date(2021, 4, 3)
    for cells in (["13/4/2021", "4/13/2021"], ["2 weeks ago"], ["2021-02-30"], ["2021"]):
        with pytest.raises(InputError, match="date"):
            read_dates(cells, None, str)
