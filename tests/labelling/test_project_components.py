"""Projects take the learners, strategies and languages that sweeps take."""

import json
import shutil
from pathlib import Path

import pytest
import torch
from labelling_team import ASPECTS, TEXTS, export, fill_in, predicted, project, read, suggest

import labelcurve
from labelcurve import InputError
from labelcurve.engine.encoding.model import DEFAULT_ENCODER, locate

PLUG_IN = """
import torch
from labelcurve import Strategy
from labelcurve.engine.learners.linear import Linear

class ByLength(Strategy):
    needs = frozenset()
    chooses_start = True

    def __init__(self, sign: int = 1):
        self.sign = sign

    def select(self, state, k, rng):
        return state.top(torch.tensor([self.sign * len(t) for t in state.task.pool.texts]), k)

class Mine(Linear):
    pass
"""
LENGTHS = sorted(map(len, TEXTS))
VERBS = ["payé trop cher", "patienté très longtemps"]


class First(labelcurve.Strategy):
    chooses_start = True

    def select(self, state, k, rng):
        return state.top(torch.tensor([-len(text) for text in state.task.pool.texts]), k)


def lengths(sheet):
    return sorted(len(row["text"]) for row in read(sheet))


@pytest.fixture
def plug_in(own_folder):
    export()
    Path("mine.py").write_text(PLUG_IN)


def test_a_plug_in_with_settings_chooses_the_rows_and_is_remembered(plug_in):
    suggest("1.csv", aspects=ASPECTS, audit=0, strategy="{name: 'mine.py:ByLength', sign: -1}")
    suggest("2.csv", audit=0)
    assert lengths("1.csv") + lengths("2.csv") == LENGTHS[:20]


def test_a_tuned_sweep_gives_both_components(plug_in):
    tuned = {
        "datasets": ["demo"],
        "learners": [{"name": "linear", "c": 1e-6}],
        "strategies": ["random", {"name": "mine.py:ByLength", "sign": 1}],
    }
    Path("tuned.yaml").write_text(json.dumps(tuned))
    suggest("1.csv", k=30, aspects=ASPECTS, audit=0, learner="tuned.yaml", strategy="tuned.yaml")
    assert lengths("1.csv") == LENGTHS[-30:]
    fill_in("1.csv")

    def spread(**options):
        rows = predicted(**options).values()
        chances = [row["p_Price"] for row in rows if row["labelled_by"] == "model"]
        return max(chances) - min(chances)

    assert spread() < 0.01 < 0.3 < spread(learner="linear")


def test_an_object_serves_for_one_call(plug_in):
    suggest("1.csv", aspects=ASPECTS, audit=0, strategy=First())
    assert lengths("1.csv") == LENGTHS[:10]
    assert project().settings.strategy == "auto"


def test_a_colleagues_plug_in_runs_only_once_it_is_named(plug_in, monkeypatch, tmp_path):
    suggest("1.csv", k=30, aspects=ASPECTS, learner="mine.py:Mine")
    fill_in("1.csv")
    labelcurve.predict("reviews.csv", save_model="model")
    monkeypatch.setenv("LABELCURVE_CACHE", str(tmp_path / "their cache"))
    for options in ({}, {"model": "model"}):
        with pytest.raises(InputError, match="name it yourself with --learner"):
            predicted(**options)
    assert len(predicted(model="model", learner="mine.py:Mine")) == len(TEXTS)


@pytest.mark.parametrize("learner", ["linear", "sklearn.linear_model.LogisticRegression"])
@pytest.mark.parametrize("multilabel", [True, False])
def test_a_learner_that_needs_labels_never_answers_an_aspect_without_any(learner, multilabel):
    export()
    suggest("1.csv", k=60, aspects=ASPECTS, learner=learner, multilabel=multilabel)
    fill_in("1.csv")
    before = [row["predicted_labels"] for row in predicted().values()]
    assert set(ASPECTS) <= set(before)
    assert [row["predicted_labels"] for row in predicted(aspects="Warranty").values()] == before


def test_an_aspect_without_labels_stays_unanswered_in_a_saved_model(first_sheet):
    fill_in("batch1.xlsx")
    labelcurve.predict("reviews.csv", aspects="Warranty", learner="linear", save_model="model")
    assert set(labelcurve.load_model("model").predict(TEXTS)["p_Warranty"].to_pylist()) == {0}


def test_a_saved_model_goes_on_splitting_reviews(first_sheet):
    labelcurve.predict("reviews.csv", sentences=True, save_model="model")
    review = ["It was far too dear. The grinder wakes the house."]
    assert len(labelcurve.predict(review, model="model").rows) == 2
    assert len(labelcurve.predict(review, model="model", sentences=False).rows) == 1


def test_a_model_that_was_saved_after_its_local_encoder_changed_loads():
    shutil.copytree(locate(DEFAULT_ENCODER)[0], "encoder")
    export(TEXTS[:30])
    suggest("1.csv", aspects=ASPECTS, encoder="encoder")
    revision, config = project().encoder.revision, Path("encoder/config.json")
    config.write_text(json.dumps(json.loads(config.read_text()) | {"layer_norm_eps": 1e-3}))
    fitted = labelcurve.predict("reviews.csv", save_model="model").model
    assert fitted.encoder.revision != revision
    assert labelcurve.load_model("model").predict(TEXTS[:5]) == fitted.predict(TEXTS[:5])


def test_a_language_without_a_stemmer_is_refused(first_sheet):
    with pytest.raises(InputError, match="french"):
        suggest("2.csv", language="frensh")
    assert project().settings.language is None


def test_french_texts_are_stemmed_as_french():
    dishes = ["la soupe", "le poisson", "les crêpes", "la tarte", "les huîtres", "le fromage"]
    texts = [f"Nous avons {verb} pour {dish} hier soir." for dish in dishes for verb in VERBS]
    Path("seeds.txt").write_text("prix: payer\nservice: patienter\n")

    def answers(**options):
        options |= {"learner": "teacher", "encoder": DEFAULT_ENCODER, "multilabel": False}
        found = labelcurve.predict(texts, seed_words="seeds.txt", **options)
        return found.rows["predicted_labels"].to_pylist()

    assert answers() == answers(language="French") == ["prix", "service"] * len(dishes)
    assert answers(language="english") != answers()
