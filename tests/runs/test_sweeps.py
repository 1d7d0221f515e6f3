"""Whole sweeps on a real Ray."""

import json
import shutil
from pathlib import Path

import numpy as np
import pyarrow.parquet as pq
import pytest
import torch
import yaml
from sweep_files import KEYS, outcome_of, stored_rounds, write_data, write_sweep

import labelcurve
from labelcurve.benchmarks.library import LIBRARY
from labelcurve.benchmarks.shipped import load_sweep
from labelcurve.engine import devices
from labelcurve.engine.encoding import int8
from labelcurve.engine.encoding.model import DEFAULT_ENCODER, fastest_precision, locate
from labelcurve.engine.runner.session import Session
from labelcurve.engine.sweeps.local import local_evaluation, run_locally
from labelcurve.engine.sweeps.planning import Planner

PLUGINS = """
import os, time
from pathlib import Path
from labelcurve import Strategy
from sibling import STEP

class Strided(Strategy):
    def select(self, state, k, rng):
        return state.unlabelled[::STEP][:k]

class Raises(Strategy):
    def select(self, state, k, rng):
        raise ValueError("no [red]luck[/red]")

class Hangs(Strategy):
    def select(self, state, k, rng):
        time.sleep(1000)

class Vandal(Strided):
    def select(self, state, k, rng):
        state.vectors.numpy()[:] = 0
        return super().select(state, k, rng)

class DiesOnce(Strided):
    def select(self, state, k, rng):
        marker = Path(__file__).with_name("died")
        if len(state.labelled) == 20 and not marker.exists():
            marker.touch()
            os._exit(1)
        return super().select(state, k, rng)
"""


@pytest.fixture(scope="module", autouse=True)
def shared_ray():
    with Session() as session:
        session.start()
        yield


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    folder = tmp_path_factory.mktemp("finished")
    sweep = write_sweep(folder, seeds=7, strategies=["random", "badge", "coreset"])
    labelcurve.run(sweep, folder / "out", workers=2)
    return folder


def test_ray_gives_what_the_plain_loop_gives(finished):
    curves, picks = outcome_of(finished / "out")
    assert {*KEYS, "n_labels", "micro_f1", "macro_f1"} <= curves[0].keys()
    assert list(picks[0]) == [*KEYS, "round", "row"]
    assert len(curves) == 3 * 7 * 4
    badge = Planner(load_sweep(finished / "sweep.yaml"), LIBRARY).configurations()[1]
    rounds = run_locally(local_evaluation(badge, torch.device("cpu")), badge.job())[6]

    def column(rows, name):
        return [row[name] for row in rows if (row["strategy"], row["seed"]) == ("badge", 6)]

    assert column(curves, "micro_f1") == [r.micro_f1 for r in rounds]
    in_file = badge.dataset.pool["row"].take(np.concatenate([r.picks for r in rounds]))
    assert column(picks, "row") == in_file.to_pylist()


def test_growing_a_sweep_adds_only_what_is_missing_and_gives_the_same_results(finished, tmp_path):
    labelcurve.run(write_sweep(tmp_path, seeds=[1, 6], budget=20), tmp_path / "out", workers=1)
    labelcurve.run(finished / "sweep.yaml", tmp_path / "out", workers=1)
    assert outcome_of(tmp_path / "out") == outcome_of(finished / "out")
    assert stored_rounds(tmp_path / "out") == stored_rounds(finished / "out") == 3 * 7 * 4 + 1


def test_a_smaller_sweep_is_served_from_the_store(finished, tmp_path, monkeypatch):
    shutil.copytree(finished / "out", tmp_path / "out")
    monkeypatch.setattr(Session, "start", lambda self: pytest.fail("Ray was needed"))
    outcome = labelcurve.run(finished / "sweep.yaml", tmp_path / "out", budget=30, seeds=2)
    assert len(outcome.curves) == 3 * 2 * 3


def test_changed_data_is_never_served_or_mixed_and_damage_is_repaired(finished, tmp_path):
    shutil.copytree(finished, tmp_path, dirs_exist_ok=True)
    write_data(tmp_path, seed=1)
    changed = labelcurve.run(tmp_path / "sweep.yaml", tmp_path / "out", strategies=["random"])
    assert len(changed.curves) == 7 * 4
    assert not set(changed.curves["config"].to_pylist()) & {
        r["config"] for r in outcome_of(finished / "out")[0]
    }

    write_data(tmp_path)
    for path in [*tmp_path.glob("out/store/cells/*/*"), *tmp_path.glob("out/store/datasets/*")]:
        path.write_bytes(path.read_bytes()[:-40])
    labelcurve.run(tmp_path / "sweep.yaml", tmp_path / "out")
    assert outcome_of(tmp_path / "out") == outcome_of(finished / "out")


def test_results_of_a_newer_format_are_refused_and_kept(finished, tmp_path):
    shutil.copytree(finished / "out", tmp_path / "out")
    path = tmp_path / "out" / "manifest.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | {"format": 99}))
    for command in (labelcurve.report, lambda out: labelcurve.run(finished / "sweep.yaml", out)):
        with pytest.raises(labelcurve.InputError, match="newer labelcurve"):
            command(tmp_path / "out")
    assert json.loads(path.read_text())["format"] == 99


def test_faulty_plug_ins_fail_only_their_own_runs(finished, tmp_path):
    class Defined(labelcurve.Strategy):
        def select(self, state, k, rng):
            return state.unlabelled[::3][:k]

    (tmp_path / "strategies.py").write_text(PLUGINS)
    (tmp_path / "sibling.py").write_text("STEP = 3\n")
    ours = [
        f"strategies.py:{name}" for name in ("Vandal", "Raises", "Hangs", "Strided", "DiesOnce")
    ]
    sweep = write_sweep(tmp_path, seeds=1, plugin_timeout=2)
    outcome = labelcurve.run(sweep, tmp_path / "out", strategies=[*ours, Defined(), "badge"])

    assert len(outcome.failures) == 2
    assert any(
        "Raises, seed 0: ValueError: no [red]luck" in failure for failure in outcome.failures
    )
    assert any("Hangs, seed 0: TimeoutError" in failure for failure in outcome.failures)
    assert (tmp_path / "died").exists()

    def scores(rows, strategy):
        return [r["expected_f1"] for r in rows if (r["strategy"], r["seed"]) == (strategy, 0)]

    rows = outcome.curves.to_pylist()
    assert scores(rows, "Raises") == []
    assert scores(rows, "Strided") == scores(rows, "DiesOnce") == scores(rows, "Defined") != []
    assert scores(rows, "badge") == scores(outcome_of(finished / "out")[0], "badge")


def test_resources_that_no_node_has_are_refused(tmp_path):
    with pytest.raises(labelcurve.InputError, match="no node has"):
        labelcurve.run(write_sweep(tmp_path, resources={"gpus_per_trial": 64}), tmp_path / "out")


def test_cost_stopping_initial_set_and_transfer(tmp_path):
    weak = {"name": "linear", "c": 0.01}
    sweep = write_sweep(
        tmp_path,
        seeds=2,
        initial=4,
        budget=150,
        strategies=["random", "margin"],
        cost={"per_row": 1, "per_word": 0.5},
        stopping=["stable-predictions", "plateau"],
        transfer=[{"learner": weak}],
    )
    labelcurve.run(sweep, tmp_path / "out")
    curves, picks = outcome_of(tmp_path / "out")

    def of(rows, learner, strategy):
        return [
            r for r in rows if (r["learner"], r["strategy"], r["seed"]) == (learner, strategy, 1)
        ]

    own, moved = ("linear", "margin"), ("linear(c=0.01)", "margin via linear")
    rows = [pick["row"] for pick in of(picks, *own)]
    assert [pick["row"] for pick in of(picks, *moved)] == rows
    assert of(curves, *moved)[2]["micro_f1"] != of(curves, *own)[2]["micro_f1"]
    assert of(curves, "linear(c=0.01)", "random")
    assert [point["n_labels"] for point in of(curves, *own)][:3] == [4, 14, 24]
    assert of(curves, *own)[-1]["cost"] == sum(1 + 0.5 * (2 + row % 5) for row in rows)
    assert (
        max(
            sum(point[rule] for point in of(curves, *own))
            for rule in ("stop_plateau", "stop_stable_predictions")
        )
        <= 1
    )


def test_picks_transfer_between_learners_with_and_without_a_prior(tmp_path):
    (tmp_path / "mine.py").write_text(
        "from labelcurve.engine.learners.linear import Linear\n"
        "class Primed(Linear):\n"
        "    has_prior = True\n"
    )
    learners = ["mine.py:Primed", "linear"]
    transfer = [{"learner": name} for name in learners]
    sweep = write_sweep(
        tmp_path, seeds=1, strategies=["random", "margin"], learners=learners, transfer=transfer
    )
    assert not labelcurve.run(sweep, tmp_path / "out", workers=1).failures
    curves, picks = outcome_of(tmp_path / "out")

    def of(rows, column, *arm):
        return [row[column] for row in rows if (row["learner"], row["strategy"]) == arm]

    for source, target, start in (("Primed", "linear", 10), ("linear", "Primed", 0)):
        moved = (target, f"margin via {source}")
        assert of(picks, "row", *moved) == of(picks, "row", source, "margin")
        assert of(curves, "n_labels", *moved) == list(range(start, 41, 10))


@pytest.mark.slow
def test_workers_run_a_helper_as_it_is_after_an_edit(tmp_path):
    (tmp_path / "mine.py").write_text(PLUGINS)
    sweep = write_sweep(tmp_path, seeds=1, strategies=["mine.py:Strided"], all_labels=False)
    found = []
    for step in (2, 3):
        (tmp_path / "sibling.py").write_text(f"STEP = {step}\n")
        found.append(labelcurve.run(sweep, tmp_path / "out", workers=1).picks["row"].to_pylist())
    [configuration] = Planner(load_sweep(sweep), LIBRARY).configurations()
    left = [
        row for row in configuration.dataset.pool["row"].to_pylist() if row not in found[0][:10]
    ]
    assert [rows[10:20] for rows in found] == [left[::2][:10], left[::3][:10]]


@pytest.mark.slow
def test_a_folder_keeps_its_precision_on_other_hardware(tmp_path, monkeypatch):
    sweep = {"datasets": "demo", "strategies": "random", "budget": 20, "all_labels": False}

    monkeypatch.setattr(int8, "is_fast", lambda device: False)

    def run_on(fast, seeds):
        monkeypatch.setattr(devices, "has_fast_bfloat16", lambda device: fast)
        stored = labelcurve.dry_run(sweep, tmp_path, seeds=seeds).runs["stored"].to_pylist()
        outcome = labelcurve.run(sweep, tmp_path, seeds=seeds, workers=1)
        return stored, outcome.summary.environment[f"vectors of {DEFAULT_ENCODER}"].split()[0]

    assert run_on(False, 1) == ([0], "float32")  # whatever the actors' own hardware is good at
    assert run_on(True, 2) == ([1], "float32")
    monkeypatch.setattr(Session, "start", lambda self: pytest.fail("Ray was needed"))
    assert run_on(True, 2) == ([2], "float32")


@pytest.mark.slow
def test_the_report_gives_the_precision_of_each_encoder_of_the_latest_sweep(tmp_path):
    sweep = {"datasets": "demo", "strategies": "random", "budget": 20, "seeds": 1}

    def reported(*precisions):
        encoders = [{"name": DEFAULT_ENCODER, "precision": own} for own in precisions]
        found = labelcurve.run(sweep, tmp_path, encoders=encoders).summary.environment
        return {k[-9:-1]: v.split()[0] for k, v in found.items() if k.startswith("vectors of")}

    assert reported("float32") == {"=float32": "float32"}
    assert reported("float32", "bfloat16") == {"=float32": "float32", "bfloat16": "bfloat16"}
    assert reported("float32") == {"=float32": "float32"}


def test_on_a_cluster_the_workers_decide_the_precision(tmp_path, monkeypatch):
    of_workers = fastest_precision()
    monkeypatch.setattr(devices, "has_fast_bfloat16", lambda device: of_workers != "bfloat16")
    sweep = {"datasets": "demo", "strategies": "random", "budget": 20, "seeds": 1}
    # This process has joined its own Ray already, so the address is not looked up.
    outcome = labelcurve.run(sweep, tmp_path, address="auto", workers=1)
    assert outcome.summary.environment[f"vectors of {DEFAULT_ENCODER}"].split()[0] == of_workers


def test_finetune_refuses_a_broken_checkpoint_before_any_run(tmp_path):
    shutil.copytree(locate(DEFAULT_ENCODER)[0], tmp_path / "model")
    config = json.loads((tmp_path / "model/config.json").read_text())
    (tmp_path / "model/config.json").write_text(json.dumps(config | {"num_hidden_layers": 7}))
    sweep = {"datasets": "demo", "learners": "finetune", "strategies": "random"}
    with pytest.raises(labelcurve.InputError, match="Weights missing: 16"):
        labelcurve.run(sweep, tmp_path / "out", encoders=str(tmp_path / "model"))


def test_encoder_actors_give_the_same_bits_whatever_their_number(tmp_path, monkeypatch):
    texts = [f"review {number} says " + "more " * (number % 20) for number in range(420)]
    found = []
    for workers in (1, 2):
        monkeypatch.setenv("LABELCURVE_CACHE", str(tmp_path / f"cache{workers}"))
        found.append(labelcurve.embed(texts, tmp_path / "vectors.parquet", workers=workers))
        assert len(list(tmp_path.glob(f"cache{workers}/embeddings/*/vector/*.arrow"))) > 1
    assert found[0] == found[1]
    assert (
        pq.read_table(tmp_path / "vectors.parquet")["vector"].to_pylist()
        == found[0]["vector"].to_pylist()
    )


def test_tuning_prunes_resumes_ignores_test_labels_and_writes_a_sweep(tmp_path):
    data = write_data(tmp_path) | {
        "test": "test.csv",
        "vectors": {"train": "vectors.npy", "test": "test.npy"},
    }
    (tmp_path / "test.csv").write_text("text,label\nfirst,a\nsecond,b\n")
    np.save(tmp_path / "test.npy", np.eye(2, 12, dtype=np.float32)[::-1])
    learner = {"name": "linear", "c": {"low": 1e-4, "high": 10.0, "log": True}}
    sweep = write_sweep(tmp_path, datasets=[data], learners=[learner], strategies=["random"])

    first = labelcurve.tune(sweep, tmp_path / "study", trials=6, workers=1)
    tuned = labelcurve.tune(sweep, tmp_path / "study", trials=16, workers=1)
    assert tuned.trials.slice(0, 6) == first.trials
    assert len(set(tuned.trials["c"].to_pylist())) == len(tuned.trials) == 16
    assert set(tuned.trials["state"].to_pylist()) == {"complete", "pruned"}
    # The test file's vectors are swapped, so a good model scores nothing there.
    assert tuned.best["c"] > 0.1 and tuned.score > 0.5
    assert yaml.safe_load(Path(tuned.sweep_file).read_text())["learners"] == [
        {"name": "linear", **tuned.best}
    ]
    assert (
        labelcurve.run(tuned.sweep_file, tmp_path / "out").summary.final["micro_f1"][0].as_py()
        < 0.2
    )
