"""Initial sets that are given, or drawn class by class."""

from collections import Counter
from dataclasses import replace

import numpy as np
import pytest

from labelcurve import InputError
from labelcurve.benchmarks.library import LIBRARY
from labelcurve.benchmarks.shipped import load_sweep
from labelcurve.engine.progress import Progress
from labelcurve.engine.runner.tuning import Tuning
from labelcurve.engine.storage.store import Store, rounds_table
from labelcurve.engine.sweeps.dry_run import rehearse
from labelcurve.engine.sweeps.ledger import Ledger
from labelcurve.engine.sweeps.local import local_evaluation, run_locally
from labelcurve.engine.sweeps.planning import Planner

LABELS = ["price"] * 30 + ["sound"] * 12 + ["smell"] * 2
TEXTS = [f"Remark {number} about the {label}." for number, label in enumerate(LABELS)]
SETTINGS = {
    "datasets": {"train": "pool.csv", "test": "test.csv"},
    "strategies": "margin",
    "batch_size": 5,
    "budget": 20,
    "seeds": 2,
    "all_labels": False,
}


def write(path, texts, labels):
    rows = (f"{text},{label}" for text, label in zip(texts, labels, strict=True))
    path.write_text("\n".join(["text,label", *rows]))


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write(tmp_path / "pool.csv", TEXTS, LABELS)
    write(tmp_path / "test.csv", [f"What a {label}!" for label in LABELS[::21]], LABELS[::21])
    return tmp_path


def planned(initial, **settings):
    sweep = load_sweep(SETTINGS | {"initial": initial} | settings)
    return Planner(sweep, LIBRARY).configurations()


def first_rows(configuration, seed=0):
    ids = configuration.job().known_picks[seed][-1]
    return configuration.dataset.pool["row"].take(ids).to_pylist()


def test_each_class_gives_its_share_or_all_that_it_has():
    (one,) = planned({"per_class": 3})
    drawn = [first_rows(one, seed) for seed in (0, 1)]
    for rows in drawn:
        assert Counter(LABELS[row] for row in set(rows)) == {"price": 3, "sound": 3, "smell": 2}
    assert set(drawn[0]) != set(drawn[1])
    assert one.schedule == (8, 13, 18, 20)
    assert "1 of 3 classes have fewer than 3 pool rows" in one.dataset.notes[-1]


def test_with_several_labels_a_row_every_seed_covers_each_class_at_one_size(folder):
    labels = ["price;sound"] * 3 + ["price;smell"] * 2 + ["price"] * 39
    write(folder / "pool.csv", TEXTS, labels)
    (one,) = planned({"per_class": 3}, seeds=20)
    for seed in range(20):
        rows = first_rows(one, seed)
        counts = Counter(label for row in rows for label in labels[row].split(";"))
        assert len(set(rows)) == len(rows) == 8
        assert (counts["sound"], counts["smell"]) == (3, 2) and counts["price"] >= 3


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("seq.in", "\n".join(TEXTS[row].lower().rstrip(".") for row in (43, 2, 31))),
        ("shots.csv", "label,text\n" + "\n".join(f"x,{TEXTS[row]}" for row in (2, 31, 43))),
        ("rows.txt", "31\n2\n43\n"),
    ],
)
def test_a_file_stands_for_the_same_runs_as_its_rows(folder, name, content):
    (folder / name).write_text(content)
    (from_file,), (listed,) = planned({"file": name}), planned({"rows": [2, 31, 43]})
    assert first_rows(from_file) == [2, 31, 43]
    assert from_file.key == listed.key


def test_sets_of_one_size_have_keys_of_their_own():
    sets = [3, {"per_class": 1}, {"rows": [1, 2, 3]}, {"rows": [1, 2, 4]}]
    assert len({planned(initial)[0].key for initial in sets}) == 4


def test_all_arms_start_from_the_set_even_those_that_choose_their_start():
    arms = planned(
        {"per_class": 2}, strategies=["random", "typiclust"], learners=["linear", "guided"]
    )
    starts = set()
    for one in arms:
        rounds = run_locally(local_evaluation(one), one.job())[1]
        assert [r.n_labels for r in rounds if r.n_labels] == [6, 11, 16, 20]
        assert len({row for r in rounds for row in r.picks}) == 20
        starts.add(next(tuple(r.picks) for r in rounds if r.n_labels))
    assert len(arms) == 4 and len(starts) == 1


@pytest.mark.parametrize("stored", [1, 2, 3])
def test_a_run_resumes_from_any_round(folder, stored):
    (one,) = planned({"per_class": 2}, learners="guided", seeds=1)
    evaluation, store = local_evaluation(one), Store(folder)
    whole = run_locally(evaluation, one.job())[0]
    store.add(one.key, rounds_table(whole[:stored], {}))
    job, _ = Ledger([one], store, Progress()).remaining_job(one)
    rest = run_locally(evaluation, job)[0]
    assert whole[0].n_labels == 0
    assert [r.picks.tolist() for r in rest] == [r.picks.tolist() for r in whole[stored:]]


@pytest.mark.parametrize("budget", ["initial", 6])
def test_a_budget_of_the_set_alone_runs_no_strategy(budget):
    arms = planned(
        {"per_class": 2},
        budget=budget,
        strategies=["random", "badge"],
        transfer={"learner": "guided"},
    )
    assert [(c.strategy_name, c.schedule) for c in arms] == [("none", (6,)), ("none", (0, 6))]
    assert first_rows(arms[0]) == first_rows(arms[1])


def test_given_rows_are_in_every_folds_pool_also_in_tuning():
    rows = [0, 1, 35, 43]
    learner = {"name": "linear", "c": {"low": 1.0, "high": 9.0}}
    tuning = Tuning(
        load_sweep(SETTINGS | {"initial": {"rows": rows}, "learners": learner}), LIBRARY
    )
    folds = planned({"rows": rows}, cross_validate=3)
    assert all(first_rows(fold) == rows for fold in [*folds, *tuning.samples])
    held = np.concatenate([fold.dataset.test["row"] for fold in folds])
    assert sorted([*held, *rows]) == list(range(len(TEXTS)))


def test_the_ceiling_and_the_dry_run_are_not_bound_by_the_set(folder):
    run, ceiling = planned({"per_class": 2}, all_labels=True)
    assert ceiling.key == planned(None, all_labels=True)[1].key
    assert rehearse([replace(run, seeds=(0,))], folder, 1).runs["core_seconds"][0].as_py() > 0


@pytest.mark.parametrize(
    ("initial", "settings", "message"),
    [
        ({"per_clas": 2}, {}, "Did you mean 'per_class'"),
        ({"per_class": 0}, {}, "greater than 0"),
        ({"per_class": 2, "rows": [1]}, {}, "one of per_class, rows and file"),
        ({"rows": []}, {}, "at least 1"),
        ({"rows": [1, 44]}, {}, "the first being 44"),
        ({"rows": [1]}, {"imbalance": 3}, "imbalance"),
        ({"file": "gone.txt"}, {}, "gone.txt"),
        ({"file": "other.txt"}, {}, "lacks the text 'Not one of ours'"),
        ({"file": "test.csv"}, {}, "no row of the initial set"),
        ({"per_class": 5}, {"budget": 10}, "budget: initial"),
        (5, {"budget": "inital"}, "should be 'initial'"),
        (5, {"metric": "f1:taste"}, "Unknown class 'taste'"),
        (5, {"metric": "f1:sound"}, "no test row has the class"),
        (5, {"metric": "acuracy"}, "Did you mean 'accuracy'"),
    ],
)
def test_bad_settings_are_refused(folder, initial, settings, message):
    (folder / "other.txt").write_text("Not one of ours")
    with pytest.raises(InputError, match=message):
        planned(initial, **settings)
