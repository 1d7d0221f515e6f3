"""Teachers and annotators, from the sweep to the report."""

import csv

import numpy as np
import pytest

import labelcurve
from labelcurve.benchmarks.library import LIBRARY
from labelcurve.benchmarks.shipped import FOLDER, load_sweep
from labelcurve.engine.errors import InputError
from labelcurve.engine.sweeps.planning import Planner

PRICES = {"per_row": 2, "teacher_per_row": 0.01}


@pytest.fixture
def sweep(tmp_path):
    """The teacher is always right. Two of three annotators are, and the third says "other"."""
    with (FOLDER.parent / "samples/demo.csv").open() as file:
        demo = list(csv.DictReader(file))
    other = demo[0]["aspect"]
    with (path := tmp_path / "crowd.csv").open("w", newline="") as file:
        rows = ([row["text"], *[row["aspect"]] * 4, other] for row in demo)
        csv.writer(file).writerows([["text", "label", "llm", "x", "y", "z"], *rows])
    dataset = {"train": str(path), "weak_labels": "llm", "annotators": ["x", "y", "z"]}
    return {"datasets": [dataset], "learners": "guided", "strategies": "random", "budget": 40}


def planned(sweep, **keys):
    return Planner(load_sweep(sweep | {"all_labels": False} | keys), LIBRARY).configurations()


def test_only_arms_that_differ_are_planned(sweep):
    found = planned(sweep, learners=["guided", "linear"], votes=[1, 3], cost=PRICES)
    assert {one.entry.learner: one.uses_teacher for one in found} == {
        "guided": True,
        "guided (3 votes)": True,
        "guided (no teacher)": False,
        "guided (no teacher, 3 votes)": False,
        "linear": False,
        "linear (3 votes)": False,
    }
    assert len({one.key for one in found}) == 6 and len(planned(sweep)) == 1
    with pytest.raises(InputError, match="annotators"):
        planned(sweep, datasets=["demo"], votes=2)
    with pytest.raises(InputError, match="noise"):
        planned(sweep, noise=0.1)


@pytest.mark.slow
def test_the_report_gives_scores_by_cost(sweep, tmp_path):
    keys = {"votes": [1, 2], "cost": PRICES, "seeds": 2, "all_labels": False}
    outcome = labelcurve.run(sweep | keys, tmp_path / "out", workers=1)
    pool = len(planned(sweep)[0].dataset.pool)
    points = {}
    for row in outcome.curves.to_pylist():
        taught = "no teacher" not in row["learner"]
        assert row["cost"] == pytest.approx(2 * row["votes"] + 0.01 * pool * taught)
        points.setdefault((row["learner"], row["n_labels"]), []).append(
            [row["votes"], row["micro_f1"]]
        )
    means = {key: np.mean(own, 0) for key, own in points.items()}
    once, twice = means["guided (no teacher)", 40], means["guided (no teacher, 2 votes)", 40]
    assert once[0] == 40 and 80 < twice[0] < 120 and twice[1] > once[1]
    assert means["guided", 0][1] > means["guided (no teacher)", 0][1]
    assert outcome.summary.headline.lines.teacher == 1
    page = (tmp_path / "out/report.html").read_text()
    assert all(words in page for words in ("Micro-F1 by cost", "people only", "teacher only"))
