"""Examples in the prompt, and what a project makes of a model's answers."""

import json
from pathlib import Path

import numpy as np
import pytest
from scripted_server import (
    ASPECTS,
    DEMO,
    TEXTS,
    completion,
    export,
    read,
    save,
    saying,
    text_in,
)

import labelcurve
from labelcurve.benchmarks.library import LIBRARY
from labelcurve.benchmarks.shipped import load_sweep
from labelcurve.engine.sweeps.planning import Planner
from labelcurve.labelling.gathering import gather
from labelcurve.labelling.ids import as_numbers, text_key
from labelcurve.labelling.llm.guesses import as_probabilities, guesses_of
from labelcurve.labelling.project import Project
from labelcurve.labelling.training import Training

QUIET = labelcurve.Progress()
NEXT = dict(zip(ASPECTS, [*ASPECTS[1:], ASPECTS[0]], strict=True))


def project():
    return Project.load(Path("reviews.labelcurve"))


def training(**options):
    own = project()
    return Training(own, gather(own, "reviews.csv", options, QUIET), options, QUIET)


def examples(body):
    return [json.loads(message["content"])["text"] for message in body["messages"][1:-1:2]]


def wrong(body):
    return saying(NEXT[DEMO[text_in(body)]])


def label_a_sheet(name, **options):
    found = labelcurve.suggest("reviews.csv", name, aspects=ASPECTS, multilabel=True, **options)
    save(name, [row | {"labels": DEMO[row["text"]]} for row in read(name)])
    return found.rows.to_pylist()


def test_examples_are_no_audit_rows_and_stay_as_labels_come_in(server, annotate):
    export(TEXTS[:40])
    rows = label_a_sheet("1.csv", k=10, audit=0.6)
    annotate()
    shown = examples(server.bodies[0])
    assert set(shown) == {row["text"] for row in rows if not row["audit"]}
    assert set(server.texts) == set(TEXTS[:40]) - set(shown)
    label_a_sheet("2.csv", k=10)
    assert annotate().quote.requests == 0
    assert annotate(new_examples=True).quote.requests == 40 - 8


def test_the_prompt_stays_when_labels_show_that_a_row_has_one_aspect(server, annotate):
    export(TEXTS[:30], labelled=10)
    annotate()
    export(TEXTS[:30], labelled=25)
    assert annotate().quote.requests == 0 and not training().consensus.multilabel


def test_a_test_file_is_annotated_without_its_labels_being_read(server, annotate):
    export(TEXTS[:4], labelled=4)
    export(TEXTS[3:9], labelled=6, path="test.csv")
    annotate("answers.csv", test="test.csv")
    assert set(examples(server.bodies[0])) == set(TEXTS[:3])
    assert [row["llm_labels"] for row in read("answers.csv")] == [DEMO[t] for t in TEXTS[3:9]]
    assert len(project().answers) == 4 and not project().guesses


@pytest.mark.parametrize("options", [{}, {"labels": "llm_labels"}, {"weak_labels": "llm_labels"}])
def test_the_output_is_never_read_as_peoples_labels(server, annotate, options):
    save("reviews.csv", [{"text": text, "verified": 1} for text in TEXTS[:12]])
    server.script = lambda _: saying("Price", chances=dict.fromkeys(["Price", *'["]'], 1))
    annotate("out.csv")
    found = labelcurve.predict("out.csv", aspects=ASPECTS, **options)
    assert set(found.rows["labelled_by"].to_pylist()) == {"model"}


def test_a_sweep_reads_the_output_as_the_project_reads_its_log(server, annotate):
    export(TEXTS[:30], labelled=30)
    export(TEXTS[30:50], labelled=20, path="test.csv")
    server.script = lambda body: completion(
        json.dumps({"label": NEXT[DEMO[text_in(body)]]}), chances={"Price": 0.5}
    )
    annotate("out.csv", examples=3)
    annotate("test_out.csv", test="test.csv")
    columns = {"weak_labels": "llm_labels", "weak_confidence": "llm_confidence"}
    sweep = load_sweep({"datasets": [{"train": "out.csv", "test": "test_out.csv", **columns}]})
    swept, own = Planner(sweep, LIBRARY).configurations()[0].dataset, training().setup.dataset

    def said(dataset):
        rows = zip(dataset.pool["text"].to_pylist(), dataset.weak, strict=True)
        return {t: (dataset.classes[w.argmax()], w.max()) for t, w in rows if w.max() > 0}

    assert said(swept) == said(own) and len(said(own)) == 27
    assert not np.isnan(swept.test_weak).any()


def test_a_column_of_guesses_cannot_also_be_peoples():
    export(TEXTS[:12], labelled=12)
    with pytest.raises(labelcurve.InputError, match="people's labels"):
        labelcurve.predict("reviews.csv", weak_labels="labels")


def weak_after(*changes, classes=None, multilabel=True):
    own = project()
    for options in changes:
        corpus = gather(own, "reviews.csv", options, QUIET)
    keys, names = as_numbers(map(text_key, "abcd")), classes or own.aspects.names
    weak = as_probabilities(guesses_of(own, corpus, QUIET), keys, own.aspects, names, multilabel)
    return ["".join("?" if np.isnan(p) else str(round(p)) for p in row.tolist()) for row in weak]


def test_guesses_follow_the_aspects(server, annotate):
    export("abcd")
    replies = {"a": saying("Price"), "b": saying("Noise"), "c": saying(), "d": completion("?")}
    server.script = lambda body: replies[text_in(body)]
    annotate()
    merge, with_none = {"rename": {"Noise": "Price"}}, {"multilabel": False}
    assert weak_after({"rename": {"Price": "Cost"}}) == ["100", "001", "000", "???"]
    assert weak_after(merge) == ["10", "10", "00", "??"]
    assert weak_after({"drop": ["Price"]}) == ["00", "01", "00", "??"]
    assert weak_after({"aspects": ["Size"]}) == ["100?", "001?", "000?", "????"]
    assert weak_after({}, **with_none) == ["100", "001", "???", "???"]
    assert weak_after({}, classes=[*ASPECTS, "(none)"], **with_none)[2:] == ["0001", "????"]
    assert weak_after({"teacher": False}) == ["???"] * 4

    replies["b"] = saying("Taste")
    annotate(aspects=[], **merge)
    assert weak_after({"unmerge": ["Price"]}) == ["?0?", "010", "000", "???"]


@pytest.mark.parametrize("multilabel", [True, False])
def test_a_later_aspect_leaves_the_guesses_of_use(annotate, multilabel):
    annotate()
    found = training(aspects=["Cleaning"], multilabel=multilabel)
    weak = found.task.weak.numpy()
    assert not np.isnan(weak).any() and (multilabel or np.allclose(weak.sum(1), 1))
    assert [ASPECTS[i] for i in weak[:, :3].argmax(1)] == [DEMO[t] for t in found.task.pool.texts]


def test_a_column_teaches_with_its_confidence_and_all_its_rows_are_in_the_pool():
    texts = list(DEMO)[:150]
    cells = [("Price", "0,5"), ("Taste; Noise", ""), ("Smell", "1"), ("", "")]
    rows = zip(texts, cells * 38, strict=False)
    save("reviews.csv", [{"text": text, "rule": cell, "p": p} for text, (cell, p) in rows])
    options = {"aspects": ASPECTS, "weak_labels": "rule", "candidates": 100}
    found = training(weak_confidence="p", **options)
    weak = dict(zip(found.task.pool.texts, found.setup.dataset.weak.tolist(), strict=True))
    assert [weak[text] for text in texts[::4]] == [[0.75, 0, 0]] * 38  # halfway from a toss-up
    assert [weak[text] for text in texts[1::4]] == [[0, 1, 1]] * 38
    assert np.isnan(found.setup.dataset.weak).all(1).sum() == len(weak) - 76
    with pytest.raises(labelcurve.InputError, match="from 0 to 1"):
        training(weak_confidence="text", **options)


def test_k_counts_over_calls_and_held_out_rows_are_guessed_as_seldom_as_others(server, annotate):
    export(TEXTS[:108], labelled=8)
    annotate(k=32, examples=0)
    assert len(server.bodies) == 32 and set(server.texts) >= set(TEXTS[:8])
    annotate(k=32)
    assert annotate(k=33).answered == len(set(server.texts)) == len(server.bodies) == 33
    found = training()
    guessed = [~found.fit(np.arange(n)).task.weak.isnan().any(1) for n in (8, 4)]
    assert [int(own.sum()) for own in guessed] == [33, 33 - 3]


@pytest.mark.slow
def test_answers_teach_but_are_no_votes_and_stay_out_of_the_audit_and_shares(server, annotate):
    export(TEXTS)
    labelcurve.suggest("reviews.csv", "blank.csv", k=1, aspects=ASPECTS)
    server.script = wrong
    annotate()
    rows = labelcurve.predict("reviews.csv").rows.to_pylist()
    assert np.mean([row["predicted_labels"] == NEXT[DEMO[row["text"]]] for row in rows]) > 0.6
    assert {row["labelled_by"] for row in rows} == {"model"} and not project().answers

    server.script = lambda body: saying("Price", DEMO[text_in(body)])
    annotate(model=f"{server.model} that always sees a price")
    people = {row["text"] for row in label_a_sheet("1.csv", k=60, audit=1)}
    found = labelcurve.predict("reviews.csv")
    own = {
        r["text"]: r["predicted_labels"]
        for r in found.rows.to_pylist()
        if r["labelled_by"] != "model"
    }
    assert own == {text: DEMO[text] for text in people}
    assert found.estimate.audit_rows == 60 and not labelcurve.settle("reviews.csv").disputed
    [price] = [row for row in found.summary.to_pylist() if row["aspect"] == "Price"]
    truth = np.mean([DEMO[text] == "Price" for text in TEXTS])
    assert price["share_low"] < truth < price["share_high"] < truth + 0.2
