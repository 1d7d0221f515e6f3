"""Sweeps on tables in memory: the results of the file, and none of its text."""

from pathlib import Path

import pandas as pd
import polars as pl
import pyarrow.parquet as pq
import pytest
from sweep_files import outcome_of

import labelcurve
from labelcurve.engine.runner.session import Session

DEMO = Path(__file__).parents[2] / "benchmarks" / "samples" / "demo.csv"
SMALL = {"strategies": "margin", "seeds": 2, "budget": 40}


@pytest.fixture(scope="module", autouse=True)
def one_ray():
    with Session() as session:
        session.start()
        yield


def assert_holds_no_text(folder):
    texts = pd.read_csv(DEMO)["text"]
    files = [path for path in folder.rglob("*") if path.is_file()]
    assert files
    for path in files:
        content = path.read_bytes().decode(errors="ignore")
        if path.suffix == ".parquet":
            content += str(pq.read_table(path).to_pydict())
        assert not [text for text in texts if text[:20] in content], path


def test_a_frame_gives_the_results_of_its_file(tmp_path):
    frame = pd.read_csv(DEMO)
    labelcurve.run({"datasets": {"train": DEMO, "name": "table"}}, tmp_path / "file", **SMALL)
    labelcurve.run(frame, tmp_path / "frame", **SMALL)
    assert outcome_of(tmp_path / "frame") == outcome_of(tmp_path / "file")
    assert_holds_no_text(tmp_path / "frame")
    plan = labelcurve.dry_run({"datasets": pl.read_csv(DEMO)}, tmp_path / "file", **SMALL)
    assert plan.runs["stored"] == plan.runs["runs"]


@pytest.mark.slow
def test_a_tuned_sweep_holds_no_table_and_asks_for_it(tmp_path):
    rows = pd.read_csv(DEMO).to_dict("records")
    extra = [row["text"] for row in rows[350:]]
    entry = {"train": rows[:250], "validation": rows[250:350], "unlabelled": extra}
    learner = {"name": "linear", "c": {"low": 1.0, "high": 9.0}}
    tuned = labelcurve.tune({"datasets": entry}, tmp_path, learners=learner, trials=2, **SMALL)
    with pytest.raises(labelcurve.InputError, match="was a table in memory"):
        labelcurve.run(tuned.sweep_file, tmp_path)
    assert labelcurve.run(tuned.sweep_file, tmp_path, datasets=entry).summary.runs_done == 2
    assert_holds_no_text(tmp_path)


def test_advice_on_a_frame_is_that_on_its_file():
    of_frame, of_file = map(labelcurve.advise_seeds, (pl.read_csv(DEMO), DEMO))
    assert len(of_file) and of_frame.drop_columns("dataset") == of_file.drop_columns("dataset")
