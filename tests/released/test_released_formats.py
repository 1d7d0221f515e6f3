"""What a released version stored, as recorded by `record.py`, opens whole."""

import json
import shutil
from pathlib import Path

import pyarrow.parquet as pq
import pytest

import labelcurve

STORED = Path(__file__).with_name("format1")
EXPECTED = json.loads((STORED / "expected.json").read_bytes())
ROUNDING = 0.02  # the records were made in bfloat16


@pytest.fixture(autouse=True)
def in_a_copy(tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(STORED, tmp_path / "copy"))


@pytest.mark.parametrize("saved_again", [False, True])
@pytest.mark.parametrize("name", EXPECTED["models"])
def test_a_saved_model_answers_as_it_did(name, saved_again):
    if saved_again:
        labelcurve.load_model(name).save(name)
    before = EXPECTED["models"][name]
    now = labelcurve.load_model(name).predict([row["text"] for row in before]).to_pylist()
    clear = 0
    for old, new in zip(before, now, strict=True):
        chances = {key: value for key, value in old.items() if key.startswith("p_")}
        assert {key: new[key] for key in chances} == pytest.approx(chances, abs=ROUNDING)
        if abs(old["confidence"] - 0.5) > ROUNDING:
            assert new["predicted_labels"] == old["predicted_labels"]
            clear += 1
    assert clear > 20


def test_a_project_keeps_its_answers_and_its_open_sheet():
    Path("batch1.csv").unlink()
    found = labelcurve.suggest("reviews.csv", "batch3.csv", k=1)
    assert (found.labelled, found.waiting) == (7, 2)
    rows = labelcurve.predict("reviews.csv").rows.to_pylist()
    by_people = {r["text"]: r["predicted_labels"] for r in rows if r["labelled_by"] == "person"}
    assert by_people == EXPECTED["people"]


def test_a_sheet_that_was_handed_out_then_is_read_now():
    header, *rows = Path("batch2.csv").read_text(encoding="utf-8-sig").splitlines()
    assert header == "id,text,labels,sentiment,note"
    filled = [row.removesuffix(",,,") + ",Noise,," for row in rows]
    Path("batch2.csv").write_text("\n".join([header, *filled]), encoding="utf-8")
    found = labelcurve.suggest("reviews.csv", "batch3.csv", k=1)
    assert (found.labelled, found.waiting) == (9, 0)


def test_a_results_folder_is_reported_with_its_own_figures():
    curves = pq.read_table("results/curves.parquet").to_pylist()
    verdict = json.loads(Path("results/summary.json").read_bytes())["verdict"]
    assert labelcurve.report("results").curves.to_pylist() == curves
    assert json.loads(Path("results/summary.json").read_bytes())["verdict"] == verdict


def test_runs_of_an_earlier_method_are_kept_but_not_reused():
    stored = set(Path("results/store/cells").glob("*/*"))
    old = pq.read_table("results/curves.parquet")
    sweep = {"datasets": [{"name": "demo", "multilabel": True}], "strategies": ["random"]}
    new = labelcurve.run(sweep | {"budget": 40, "seeds": 2}, "results").curves
    assert {*new["config"].to_pylist()}.isdisjoint(old["config"].to_pylist())
    assert stored < set(Path("results/store/cells").glob("*/*"))
