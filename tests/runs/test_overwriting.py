"""Commands replace only what they wrote, as they wrote it."""

import shutil

import pyarrow.parquet as pq
import pytest
from sweep_files import write_sweep

import labelcurve
from labelcurve import InputError
from labelcurve.benchmarks.report import EXPORTS
from labelcurve.benchmarks.report.write import REPORT_FILES
from labelcurve.engine.runner.session import Session

EXPORTED = ["report.md", "report.tex", "final.csv", "mean_curves.csv", "curves.pdf"]


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    folder = tmp_path_factory.mktemp("finished")
    labelcurve.run(write_sweep(folder, strategies=["random"]), folder / "out", workers=1)
    labelcurve.report(folder / "out", exports=EXPORTS)
    return folder


@pytest.fixture
def sweep(finished, monkeypatch):
    monkeypatch.setattr(Session, "start", lambda self: pytest.fail("Ray was started"))
    return finished / "sweep.yaml"


@pytest.fixture
def out(finished, tmp_path):
    return shutil.copytree(finished / "out", tmp_path / "out")


def assert_refused(folder, message, command, *arguments, **options):
    def contents():
        return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}

    before = contents()
    with pytest.raises(InputError, match=message):
        command(*arguments, folder, **options)
    assert contents() == before


@pytest.mark.parametrize(
    "name", [*REPORT_FILES, "manifest.json", "store/lock", "store/datasets/prices.npz"]
)
def test_a_users_file_is_kept_even_beside_a_store_folder(sweep, tmp_path, name):
    (tmp_path / "store/datasets").mkdir(parents=True)
    (tmp_path / name).write_text("{}")
    assert_refused(tmp_path, "did not write|not labelcurve's", labelcurve.run, sweep)


@pytest.mark.parametrize("name", [*REPORT_FILES, "manifest.json"])
def test_run_keeps_a_file_of_ours_that_was_edited(sweep, out, name):
    (out / name).write_bytes((out / name).read_bytes() + b"\n")
    assert_refused(out, f"has a {name}", labelcurve.run, sweep)


@pytest.mark.parametrize("name", [*EXPORTED, "report.html"])
def test_report_keeps_a_file_of_ours_that_was_edited(out, name):
    (out / name).write_bytes((out / name).read_bytes() + b"My remarks.")
    assert_refused(out, f"has a {name}", labelcurve.report, exports=EXPORTS, target=0.5)


def test_our_own_files_are_replaced_and_others_are_not_in_the_way(sweep, out):
    (out / "report.tex").write_text("mine")
    before = (out / "report.md").read_text()
    labelcurve.run(sweep, out, seeds=2)
    labelcurve.report(out, exports=["md"])
    assert (out / "report.md").read_text() != before
    assert (out / "report.tex").read_text() == "mine"


def test_a_folder_without_receipts_still_works(sweep, out):
    shutil.rmtree(out / "store/written")
    (out / "report.tex").write_text("mine")
    assert_refused(out, "has a report.tex", labelcurve.report, exports=["tex"])
    labelcurve.report(out, exports=["md"])  # it would be written just as it is
    labelcurve.report(out, exports=["md"], target=0.5)
    shutil.rmtree(out / "store/written")
    assert len(labelcurve.run(sweep, out, seeds=2).curves) == 2 * 4


def test_tune_keeps_its_sweep_file_once_that_is_edited(tmp_path):
    learner = {"name": "linear", "c": {"choices": [1.0]}}
    sweep = write_sweep(tmp_path, learners=[learner], strategies=["random"], trials=1, seeds=1)
    for _ in range(2):
        labelcurve.tune(sweep, tmp_path / "out", workers=1)
    tuned = tmp_path / "out/tuned.yaml"
    tuned.write_text(tuned.read_text() + "noise: 0.1\n")
    assert_refused(tmp_path / "out", "has a tuned.yaml", labelcurve.tune, sweep)


def test_embed_keeps_its_vectors_once_they_are_edited(tmp_path):
    path = tmp_path / "vectors.parquet"
    for texts in (["good"], ["good", "bad"]):
        labelcurve.embed(texts, path)
    table = pq.read_table(path)
    for edited, compression in (
        (table[:1], "snappy"),
        (table.append_column("y", [[1, 0]]), "none"),
    ):
        pq.write_table(edited, path, compression=compression)
        with pytest.raises(InputError, match="as we wrote it"):
            labelcurve.embed(["good"], path)
