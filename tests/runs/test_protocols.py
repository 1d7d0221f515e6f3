"""A k-shot experiment in another metric, from the sweep to the files."""

import csv
import shutil
from pathlib import Path

import pytest
from sklearn.metrics import matthews_corrcoef

import labelcurve
from labelcurve.engine.storage.collection import load_results

SWEEP = {"datasets": "demo", "initial": {"per_class": 2}, "budget": "initial", "seeds": 2}


@pytest.mark.slow
def test_a_tuned_k_shot_experiment(tmp_path):
    learner = {"name": "linear", "c": {"choices": [3.0]}}
    sweep = SWEEP | {"learners": learner, "metric": "mcc", "trials": 1}
    tuned = labelcurve.tune(sweep, tmp_path / "search", workers=1)
    with (tmp_path / "search" / "trials.csv").open(newline="") as file:
        (trial,) = csv.DictReader(file)
    assert (trial["metric"], trial["c"], float(trial["score"])) == ("mcc", "3.0", tuned.score)

    outcome = labelcurve.run(tuned.sweep_file, tmp_path / "out", workers=1, cross_validate=3)
    results = load_results(tmp_path / "out")
    expected = [
        matthews_corrcoef(
            results.answers[row["dataset"]].targets.argmax(1),
            results.predictions(row["config"], row["seed"])[0].argmax(1),
        )
        for row in outcome.curves.to_pylist()
    ]
    assert outcome.curves["mcc"].to_pylist() == pytest.approx(expected)
    assert outcome.summary.final["score"].to_pylist() == pytest.approx([tuned.score])


@pytest.mark.slow
def test_transfer_and_a_longer_budget_keep_the_initial_set(tmp_path):
    sweep = SWEEP | {"strategies": "margin", "transfer": {"learner": "guided"}, "all_labels": False}
    labelcurve.run(sweep, tmp_path, workers=1, budget=34)
    picks = labelcurve.run(sweep, tmp_path, workers=1, budget=54).picks.to_pylist()
    own, moved = (
        [row["row"] for row in picks if (row["learner"], row["seed"]) == (name, 1)]
        for name in ("linear", "guided")
    )
    alone = labelcurve.run(SWEEP, tmp_path, workers=1, all_labels=False).picks.to_pylist()
    assert own == moved and len(set(own)) == 54
    assert own[:14] == [row["row"] for row in alone if row["seed"] == 1]


def test_a_released_folder_is_reported_in_another_metric(tmp_path):
    stored = Path(__file__).parents[1] / "released" / "format1" / "results"
    folder = shutil.copytree(stored, tmp_path / "results")
    key = next(iter(load_results(folder).answers.values()))
    summary = labelcurve.report(folder, metric=f"f1:{key.classes[0]}").summary
    for row in summary.final.to_pylist():
        by_class = summary.class_f1[row["dataset"]][row["name"]]
        assert row["score"] == pytest.approx(by_class[key.classes[0]])
    assert f"F1 on '{key.classes[0]}'" in summary.verdict[0]
