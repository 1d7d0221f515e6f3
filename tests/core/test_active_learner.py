"""The ask/tell loop for programs, against sweeps and against starting afresh."""

import csv
import json
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from sklearn.naive_bayes import GaussianNB

from labelcurve import ActiveLearner, InputError
from labelcurve.benchmarks import shipped
from labelcurve.benchmarks.library import LIBRARY
from labelcurve.engine.simulation.rounds import unpack_predictions
from labelcurve.engine.sweeps.local import local_evaluation, run_locally
from labelcurve.engine.sweeps.planning import Planner

with (shipped.FOLDER.parent / "samples" / "demo.csv").open(encoding="utf-8") as file:
    ROWS = list(csv.DictReader(file))[:150]
TEXTS, LABELS = [row["text"] for row in ROWS], [row["aspect"] for row in ROWS]
CLASSES = sorted(set(LABELS))
PLUGIN = """
from labelcurve import Strategy

class Last(Strategy):
    def __init__(self, step: int = 1):
        self.step = step

    def select(self, state, k, rng):
        return state.unlabelled.flip(0)[:: self.step][:k]
"""


@pytest.fixture(autouse=True)
def in_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def played(loop, rounds, k=10):
    for _ in range(rounds):
        ids = loop.ask(k)
        loop.tell(ids, [LABELS[i] for i in ids])
    return loop


@pytest.mark.parametrize("multilabel", [False, True])
@pytest.mark.parametrize(
    ("learner", "strategy", "seed"),
    [
        ("linear", "margin", 0),
        ({"name": "linear", "c": 3}, "badge", 13),
        ("linear", {"name": "power", "strategy": "bald"}, 2),
        ("linear", "maxherding", 1),
        ("guided", "auto", 0),
        ("guided", "random", 4),
        ({"name": "lstm", "hidden": 8, "epochs": 1}, "coreset", 3),
        ("sklearn.naive_bayes.GaussianNB", "typiclust", 0),
    ],
)
def test_it_picks_and_answers_as_a_sweep_does(learner, strategy, seed, multilabel):
    sweep = {"learners": [learner], "strategies": [strategy], "seeds": [seed], "budget": 60}
    sweep["datasets"] = [{"name": "demo", "multilabel": multilabel}]
    configuration = Planner(shipped.load_sweep(sweep), LIBRARY).configurations()[0]
    data, evaluation = configuration.dataset, local_evaluation(configuration)
    loop = ActiveLearner(
        data.pool.select(["text", "group"]),
        data.classes,
        learner=learner,
        strategy=strategy,
        seed=seed,
        multilabel=multilabel,
        group="group",
        subject=data.subject,
        general=data.general,
    )
    truth = [[data.classes[i] for i in own] for own in data.pool["labels"].to_pylist()]
    for simulated in run_locally(evaluation, configuration.job())[seed]:
        if simulated.n_labels:
            ids = loop.ask(20)
            assert ids == simulated.picks.tolist()
            loop.tell(ids, [truth[i] for i in ids])
        cells = loop.predict(data.test, text="text", group="group")["predicted_labels"].to_pylist()
        answers = [[name in cell.split("; ") for name in data.classes] for cell in cells]
        [expected] = unpack_predictions([simulated.predictions], *evaluation.test_targets.shape)
        assert (np.array(answers) == expected).all()


@pytest.mark.parametrize("learner", ["linear", "guided"])
@pytest.mark.parametrize("seed", range(4))
def test_after_any_history_it_is_as_if_only_the_final_labels_had_been_told(learner, seed):
    rng, said, out = np.random.default_rng(seed), {}, set()
    loop = played(ActiveLearner(TEXTS, CLASSES, learner=learner, seed=seed), 1)
    said |= {row: LABELS[row] for row in loop.labels}
    for action in rng.choice(["ask", "tell", "correct", "withdraw", "save", "predict"], 25):
        some = rng.permutation(len(TEXTS))[:6].tolist()
        if action == "ask":
            asked = loop.ask(5)
            assert len(set(asked) - out - said.keys()) == 5
            out.update(asked)
        elif action in ("tell", "correct"):
            rows = sorted(out) if action == "tell" else [*some[:1], *list(said)[-3:]]
            told = dict(zip(rows, rng.choice(CLASSES, len(rows)).tolist(), strict=True))
            loop.tell(list(told), list(told.values()))
            said, out = said | told, out - told.keys()
        elif action == "withdraw":
            rows = {*some, *list(said)[:1]} if len(said) > 6 else set()
            loop.withdraw(rows)
            said, out = {row: said[row] for row in said if row not in rows}, out - rows
        elif action == "save":
            loop.save("state.json")
            loop = ActiveLearner.load("state.json")
        else:
            loop.predict()
        assert loop.labels == {row: [name] for row, name in said.items()}
        assert loop.waiting == sorted(out)
    loop.save("state.json")
    again = ActiveLearner.load("state.json")
    assert again.predict() == loop.predict() and again.ask(8) == loop.ask(8)
    fresh = ActiveLearner(TEXTS, CLASSES, learner=learner)
    fresh.tell(list(said), list(said.values()))
    for name in CLASSES:  # the solver stops near the optimum, from wherever it started
        assert np.allclose(fresh.predict()[f"p_{name}"], loop.predict()[f"p_{name}"], atol=0.03)


def test_the_pool_runs_out_and_blank_texts_are_never_asked():
    loop = ActiveLearner([*TEXTS[:5], None, " "], CLASSES)
    assert sorted(loop.ask(3) + loop.ask(9)) == [0, 1, 2, 3, 4]
    assert loop.ask(1) == []
    loop.tell([0, 1], LABELS[:2])
    found = loop.predict([f" {TEXTS[0]} ", None])
    assert found["text"][0].as_py() == f" {TEXTS[0]} "
    assert found["predicted_labels"].to_pylist() == [LABELS[0], None]


def test_tables_and_files_give_what_a_list_gives():
    frame = pd.DataFrame({"review": TEXTS, "stars": 5}, index=range(900, 1050))
    frame.to_csv("reviews.csv", index=False)
    expected = played(ActiveLearner(TEXTS, CLASSES), 2)
    for source in (frame, frame["review"], pa.table(frame), "reviews.csv", np.array(TEXTS)):
        loop = ActiveLearner(source, pd.Series(CLASSES))
        for _ in range(2):
            ids = np.array(loop.ask(10))
            loop.tell(ids, pd.Series(LABELS).iloc[ids])
        assert loop.labels == expected.labels


def test_labels_are_read_as_people_write_them():
    loop = ActiveLearner(TEXTS, {"Price": "what it costs", "Noise": None, 3: None}, multilabel=True)
    loop.tell([0, 1, 2, 3, 4], [" price ", "noise; Price", [], "(none)", (3.0,)])
    loop.tell(5, ["Noise"])
    assert list(loop.labels.values()) == [["Price"], ["Price", "Noise"], [], [], ["3"], ["Noise"]]


@pytest.mark.parametrize(
    ("ids", "labels", "cause"),
    [
        ([0, 1], ["Price", "Prise"], "Did you mean 'Price'"),
        ([0, 1], ["Price"], "2 ids and 1 labels"),
        ([0, 1], ["Price", float("nan")], "id 1 is missing"),
        ([0, 1], ["Price", ["Price", "Noise"]], "multilabel=True"),
        ([0, -1], ["Price", "Price"], "-1 is not an id"),
        ([0, 0], ["Price", "Noise"], "twice"),
        ([True, False], ["Price", "Noise"], "True is not an id"),
    ],
)
def test_a_bad_answer_names_its_cause_and_changes_nothing(ids, labels, cause):
    loop = ActiveLearner(TEXTS, CLASSES)
    with pytest.raises(InputError, match=cause):
        loop.tell(ids, labels)
    assert loop.labels == {}


def test_it_makes_the_checks_that_a_sweep_makes():
    with pytest.raises(InputError, match="multi-label tasks"):
        ActiveLearner(TEXTS, CLASSES, strategy="cvirs")
    with pytest.raises(InputError, match="seed_words"):
        ActiveLearner(TEXTS, CLASSES, learner="teacher")
    taught = ActiveLearner(
        TEXTS, ["Price", "Noise"], learner="teacher", seed_words={"noise": ["loud"]}
    )
    assert taught.predict("So loud.")["predicted_labels"].to_pylist() == ["Noise"]


def test_it_takes_the_settings_in_a_tuned_sweep_with_its_plug_in():
    Path("job/tuned").mkdir(parents=True)
    Path("job/mine.py").write_text(PLUGIN)
    sweep = {"datasets": ["demo"], "paths_from": "..", "learners": [{"name": "linear", "c": 0.01}]}
    sweep["strategies"] = ["random", {"name": "mine.py:Last", "step": 2}]
    Path("job/tuned/tuned.yaml").write_text(json.dumps(sweep))
    tuned = "job/tuned/tuned.yaml"
    loop = played(ActiveLearner(TEXTS, CLASSES, learner=tuned, strategy=tuned), 1)
    assert loop.ask(2) == [149, 147]
    plain = played(ActiveLearner(TEXTS, CLASSES, learner="{name: linear, c: 0.01}"), 1)
    assert loop.predict() == plain.predict() != played(ActiveLearner(TEXTS, CLASSES), 1).predict()


def test_a_state_from_someone_else_runs_no_code_until_it_is_named(monkeypatch, tmp_path):
    Path("mine.py").write_text(PLUGIN)
    played(ActiveLearner(TEXTS, CLASSES, strategy="mine.py:Last"), 1).save("state.json")
    expected = ActiveLearner.load("state.json").ask(2)
    monkeypatch.setenv("LABELCURVE_CACHE", str(tmp_path / "another user"))
    with pytest.raises(InputError, match="may run code"):
        ActiveLearner.load("state.json")
    assert ActiveLearner.load("state.json", strategy="mine.py:Last").ask(2) == expected


def test_an_object_is_given_again_and_only_a_state_is_replaced():
    loop = played(ActiveLearner(TEXTS, CLASSES, learner=GaussianNB()), 3)
    loop.save("state.json")
    with pytest.raises(InputError, match="Give it again"):
        ActiveLearner.load("state.json")
    assert ActiveLearner.load("state.json", learner=GaussianNB()).predict() == loop.predict()
    Path("mine.json").write_text('{"format": 1}')
    with pytest.raises(InputError, match="not a saved ActiveLearner"):
        loop.save("mine.json")
