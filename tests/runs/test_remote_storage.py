"""Results and cache on S3, against a server on loopback."""

import numpy as np
import pytest
from moto.server import ThreadedMotoServer
from pyarrow import fs
from sweep_files import write_sweep

import labelcurve
from labelcurve.engine.encoding.workers import InProcess
from labelcurve.engine.runner.session import Session


@pytest.fixture
def bucket(monkeypatch, tmp_path):
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
    server = ThreadedMotoServer("127.0.0.1", 0, verbose=False)
    server.start()
    port = server.get_host_and_port()[1]
    query = f"scheme=http&endpoint_override=127.0.0.1:{port}&region=us-east-1"
    query += "&allow_bucket_creation=true"
    template = f"s3://id:secret@bucket/{{}}?{query}"
    fs.FileSystem.from_uri(template.format(""))[0].create_dir("bucket")
    yield template.format
    server.stop()


def test_results_on_s3_are_resumed_and_reported_from_there(bucket, tmp_path, monkeypatch):
    sweep = write_sweep(tmp_path)
    first = labelcurve.run(sweep, bucket("runs/a"))
    assert first.folder == "s3://bucket/runs/a"
    system, path = fs.FileSystem.from_uri(bucket("runs/a/report.html"))
    assert system.get_file_info(path).size > 10_000

    monkeypatch.setattr(Session, "start", lambda self: pytest.fail("Ray was needed"))
    assert labelcurve.run(sweep, bucket("runs/a")).curves == first.curves
    assert labelcurve.report(bucket("runs/a"), exports=["md"]).curves == first.curves
    assert labelcurve.report(bucket("runs/a"), exports=["md"], target=0.5).curves == first.curves

    with system.open_output_stream(path) as file:
        file.write(b"mine")
    with pytest.raises(labelcurve.InputError, match="that labelcurve did not write"):
        labelcurve.run(sweep, bucket("runs/a"))


def files_at(uri):
    system, root = fs.FileSystem.from_uri(uri)
    found = system.get_file_info(fs.FileSelector(root, recursive=True, allow_not_found=True))
    return [one.path.removeprefix(f"{root}/") for one in found if one.is_file]


@pytest.mark.slow
def test_results_and_vectors_arrive_while_the_work_goes_on(bucket, tmp_path, monkeypatch):
    monkeypatch.setenv("LABELCURVE_CACHE", bucket("cache"))
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    seen = {}

    class Watcher(labelcurve.Progress):
        def embedding(self, encoder, done, total):
            seen["shards"] = files_at(bucket("cache"))

        def runs(self, done, total, ranking):
            seen[done] = labelcurve.report(bucket("runs/b")).summary.runs_done

    labelcurve.embed(["good sound"], progress=Watcher())
    assert [name[-6:] for name in seen.pop("shards")] == [".arrow"]
    labelcurve.run(write_sweep(tmp_path, all_labels=False), bucket("runs/b"), progress=Watcher())
    assert seen[0] == 0 and seen[6] == 6
    assert not [name for name in files_at(bucket("runs/b")) if name.endswith("lock")]


@pytest.mark.slow
def test_a_study_on_s3_is_sent_while_it_is_tuned(bucket, tmp_path):
    seen = []

    class Watcher(labelcurve.Progress):
        def runs(self, done, total, ranking):
            seen.extend(files_at(bucket("study")))

    learner = {"name": "linear", "c": {"low": 1.0, "high": 9.0}}
    sweep = write_sweep(tmp_path, learners=[learner], strategies=["random"], trials=2)
    labelcurve.tune(sweep, bucket("study"), workers=1, progress=Watcher())
    assert seen and all(name.startswith("store/study-") for name in seen)
    assert "tuned.yaml" in files_at(bucket("study"))


def test_a_cache_on_s3_serves_another_machine(bucket, tmp_path, monkeypatch):
    monkeypatch.setenv("LABELCURVE_CACHE", bucket("cache"))
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "one"))
    first = labelcurve.embed(["good sound", "weak battery"])
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "another"))
    monkeypatch.setattr(InProcess, "__init__", lambda *_: pytest.fail("the model was needed"))
    assert np.array_equal(
        labelcurve.embed(["weak battery"])["vector"][0].values, first["vector"][1].values
    )


def test_an_unknown_scheme_is_refused_without_showing_its_key():
    with pytest.raises(labelcurve.InputError, match="Cannot use nope://host/a") as error:
        labelcurve.report("nope://id:secret@host/a")
    assert "secret" not in str(error.value)
