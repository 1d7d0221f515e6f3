"""What a released version stored, as recorded by `record.py`, opens whole."""

import csv
import json
import shutil
from pathlib import Path

import pyarrow.parquet as pq
import pytest

import labelcurve
from labelcurve.labelling.project import Project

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


@pytest.fixture
def changed_project(tmp_path, monkeypatch):
    """It has a rename, a merge, a drop, late aspects, a recheck, a correction, a skip, a dispute
    between tabs, sentiments, and a deleted and a released sheet. Its labels are model-made."""
    monkeypatch.chdir(shutil.copytree(STORED.with_name("format1-changed"), tmp_path / "changed"))
    return Path("reviews.labelcurve")


def test_a_project_with_a_past_is_migrated_whole(changed_project):
    expected = json.loads(Path("expected.json").read_bytes())
    old = (changed_project / "project.json").read_bytes()
    for _ in range(2):
        found = labelcurve.suggest("reviews.csv", "next.csv", k=1)
        totals = [found.labelled, found.skipped, found.disputed, found.waiting]
        assert [*totals, found.estimate.audit_rows] == expected["totals"]
        assert found.counts.to_pylist() == expected["counts"]
    rows = labelcurve.predict("reviews.csv").rows.to_pylist()
    felt = {r["text"]: r["predicted_sentiment"] for r in rows if r["sentiment_by"] == "person"}
    assert felt == expected["sentiments"]
    project = Project.load(changed_project)
    assert len(project.history) > len(project.answers)
    assert not any(answer.time for answer in project.history)  # none was read as new
    assert (changed_project / "project.format1.json").read_bytes() == old
    assert json.loads((changed_project / "project.json").read_bytes())["format"] == 3


def test_old_ids_of_texts_with_curly_quotes_are_read(changed_project):
    with Path("b5.csv").open(encoding="utf-8-sig") as file:
        rows = list(csv.DictReader(file))
    assert any("’" in row["text"] for row in rows)
    Path("b5.csv").write_text("id,labels\n" + "".join(f"{row['id']},Price\n" for row in rows))
    assert labelcurve.suggest("reviews.csv", "next.csv", k=1).waiting == 0


def test_guesses_that_passed_for_labels_are_withdrawn(changed_project):
    path = changed_project / "project.json"
    old = json.loads(path.read_bytes())
    old["settings"]["labels"] = "predicted_labels"
    path.write_text(json.dumps(old))
    project = Project.load(changed_project)
    assert project.settings.labels is None
    assert {project.sources[answer.source].through for answer in project.answers} == {"sheet"}


def test_an_undone_migration_keeps_its_log(changed_project):
    labelcurve.suggest("reviews.csv", "next.csv", k=1)
    log = (changed_project / "log.jsonl").read_bytes()
    shutil.copy(changed_project / "project.format1.json", changed_project / "project.json")
    assert labelcurve.suggest("reviews.csv", "other.csv", k=2).labelled == 36
    assert [path.read_bytes() for path in changed_project.glob("log.*.jsonl")] == [log]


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
