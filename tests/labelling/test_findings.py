"""Shares, opinions, groups, the page of findings, disputes and themes, on the demo's texts."""

import re
import shutil
from pathlib import Path

import numpy as np
import pytest
from labelling_team import ASPECTS, DEMO, TEXTS, Notes, export, fill_in, read, save, suggest
from playwright.sync_api import sync_playwright
from typer.testing import CliRunner

import labelcurve
from labelcurve import InputError
from labelcurve.benchmarks.library import LIBRARY
from labelcurve.benchmarks.shipped import load_sweep
from labelcurve.cli import app
from labelcurve.engine.learners.linear import Linear
from labelcurve.engine.sweeps.local import local_evaluation, run_locally
from labelcurve.engine.sweeps.planning import Planner
from labelcurve.labelling.agreement import _alpha

NOISE = [text for text in TEXTS if DEMO[text] == "Noise"]


def by_aspect(table):
    return {row["aspect"]: row for row in table.to_pylist()}


def answer(path, label):
    save(path, rows := [row | {"labels": label(row["text"])} for row in read(path)])
    return rows


def with_made_up_sentiment(text):
    felt = "negative" if DEMO[text] == "Noise" else "pos"
    return f"{DEMO[text]}: {felt}" if DEMO[text] in ASPECTS else "(none)"


def test_shares_wait_for_labels_then_cover_the_truth_and_travel_with_the_model():
    export()
    suggest("batch1.csv", k=120, aspects=ASPECTS)
    early = labelcurve.predict("reviews.csv")
    assert early.summary["share"].null_count == 3 and "Too few labels" in early.remarks[0]
    fill_in("batch1.csv")
    found = labelcurve.predict("reviews.csv", save_model="model", margin=1)
    assert found.estimate.more_labels_pay != "too few to tell"
    assert any("more labels" in remark for remark in found.remarks)
    saved = by_aspect(labelcurve.predict("reviews.csv", model="model").summary)
    for name, row in by_aspect(found.summary).items():
        truth = np.mean([label == name for label in DEMO.values()])
        assert (
            saved[name]["share_low"] < row["share_low"] <= truth <= row["share_high"] < truth + 0.07
        )
    rows = [row for row in found.rows.to_pylist() if row["labelled_by"] == "model"]
    right = [
        row["predicted_labels"] == (DEMO[row["text"]] if DEMO[row["text"]] in ASPECTS else "(none)")
        for row in rows
    ]
    assert np.mean([row["confidence"] for row in rows]) == pytest.approx(np.mean(right), abs=0.06)


def test_no_row_is_scored_by_a_model_that_saw_it(monkeypatch):
    export()
    suggest("batch1.csv", k=100, aspects=ASPECTS, learner="linear")
    fill_in("batch1.csv")
    taught, scored, fit, predict = {}, [], Linear.fit_together, Linear.predict_together

    def spy_on_fit(lanes, task, labels, rngs):
        taught[id(lanes[0])] = set(task.pool.take(labels[0].ids).texts)
        fit(lanes, task, labels, rngs)

    def spy_on_predict(lanes, rows):
        if len(rows) == 25:
            scored.append(taught[id(lanes[0])] & set(rows.texts))
        return predict(lanes, rows)

    monkeypatch.setattr(Linear, "fit_together", staticmethod(spy_on_fit))
    monkeypatch.setattr(Linear, "predict_together", staticmethod(spy_on_predict))
    found = suggest("batch2.csv").estimate
    assert scored == [set()] * 8 and found.audit_rows == 40
    assert labelcurve.predict("reviews.csv").estimate == found


def test_a_text_counts_as_often_as_it_occurs():
    export([*TEXTS, *["No comment"] * 1_600])
    sheet = suggest("batch1.csv", k=100, aspects=ASPECTS).rows.to_pylist()
    assert [row["audit"] for row in sheet if row["text"] == "No comment"] == [True]
    # A label that no model would give, so it gets most of the rows wrong.
    answer(
        "batch1.csv",
        lambda text: "Taste" if text not in DEMO else DEMO[text] if DEMO[text] in ASPECTS else "-",
    )
    found = labelcurve.predict("reviews.csv")
    assert (
        0.8 < by_aspect(found.summary)["Taste"]["share_low"] < 0.84
        and found.estimate.micro_f1[2] < 0.3
    )


def test_labels_of_reviews_do_not_measure_sentences():
    export([" ".join(TEXTS[start : start + 4]) for start in range(0, 400, 4)])
    suggest("batch1.csv", k=60, aspects=ASPECTS)
    answer(
        "batch1.csv",
        lambda text: (
            "; ".join(a for a in ASPECTS if any(DEMO[t] == a and t in text for t in TEXTS)) or "-"
        ),
    )
    assert labelcurve.predict("reviews.csv").summary["share"].null_count == 0
    found = labelcurve.predict("reviews.csv", sentences=True)
    assert found.summary["share"].null_count == 3 and found.estimate.micro_f1 is None
    assert found.rows["review_number"].to_pylist()[:5] == ["2"] * 4 + ["3"]
    suggest("batch2.csv", sentences=True)
    assert all(
        f"⟦{row['text']}⟧" in row["context"] != f"⟦{row['text']}⟧" for row in read("batch2.csv")
    )


def test_each_aspect_has_its_own_sentiment_before_any_label():
    texts = ["It's a quiet machine.", "The coffee tastes wonderful, but the noise is unbearable."]
    rows = labelcurve.predict([*texts, *TEXTS], aspects=ASPECTS, opinions=True).rows
    assert rows["predicted_opinions"].to_pylist()[:2] == [
        "Noise:positive",
        "Taste:positive; Noise:negative",
    ]


def test_sentiments_are_read_corrected_renamed_and_saved():
    export()
    suggest("a.csv", k=4, aspects=ASPECTS)
    cells = iter(["price:neg; Taste - Positive", "Noise=+, noise (neg)", "Price", "Taste"])
    texts = [row["text"] for row in answer("a.csv", lambda _: next(cells))]

    def said(*arguments, **options):
        rows = labelcurve.predict("reviews.csv", *arguments, **options).rows.to_pylist()
        return {row["text"]: row["predicted_opinions"] for row in rows}

    found = said("out.csv", save_model="model", rename={"Price": "Cost"})
    assert [found[text] for text in texts[:2]] == ["Cost:negative; Taste:positive", "Noise:mixed"]
    others = [text for text in TEXTS if text not in texts]
    assert labelcurve.load_model("model").predict(others)["predicted_opinions"].to_pylist() == [
        found[t] for t in others
    ]
    changes = {
        others[0]: {"predicted_opinions": "Noise:neutral"},
        texts[0]: {"predicted_labels": "Cost"},
    }
    save("out.csv", [row | changes.get(row["text"], {}) for row in read("out.csv")])
    assert [said()[text] for text in changes] == ["Noise:neutral", "Cost:negative"]
    answer("a.csv", lambda _: "Cost:awful")
    with pytest.raises(InputError, match="row 2: Unknown sentiment 'awful'"):
        said()


def test_marking_only_complaints_gives_no_share_of_them():
    export()
    suggest("a.csv", k=150, aspects=ASPECTS)
    answer("a.csv", lambda text: with_made_up_sentiment(text).removesuffix(": pos"))
    found = labelcurve.predict("reviews.csv", progress=(notes := Notes()))
    assert "Give every aspect one" in notes.text and found.summary["negative_share"].null_count == 3


def test_stars_teach_sentiment():
    def complaints(stars):
        rows = [{"text": text, "stars": stars(text)} for text in TEXTS]
        return by_aspect(labelcurve.predict(rows, aspects=ASPECTS, stars="stars").summary)["Noise"][
            "negative"
        ]

    assert (
        complaints(lambda t: "★" if t in NOISE else "★★★★")
        > complaints(lambda t: f"{4 if t in NOISE else 1}.0 of 5") + 3
    )
    with pytest.raises(InputError, match="no ratings"):
        complaints(str)


def test_more_rows_of_one_aspect():
    export()
    rows = suggest("a.csv", k=15, aspects=ASPECTS, more="noise", audit=0).rows
    assert np.mean([text in NOISE for text in rows["text"].to_pylist()]) > 0.8
    rows = suggest("b.csv", k=10, complaints=True, audit=0).rows
    found = labelcurve.predict("reviews.csv", opinions=True).rows.to_pylist()
    negative = {row["text"] for row in found if "negative" in row["predicted_opinions"]}
    assert set(rows["text"].to_pylist()) <= negative and len(negative) < 150


@pytest.fixture
def reported():
    def row(number, text):
        product = (
            "<b>Loud</b>"
            if (text in NOISE) != (number % 9 == 0)
            else ("Calm", " calm", "Calm")[number % 3]
        )
        return {
            "text": text,
            "product": product,
            "when": f"{1 + number % 28}/{1 + number % 12}/2024 9:30 PM",
        }

    save("reviews.csv", [row(*own) for own in enumerate(TEXTS)])
    suggest("a.csv", k=150, aspects=ASPECTS)
    answer("a.csv", with_made_up_sentiment)
    command = (
        "predict reviews.csv --by product --date when --report findings.html --shares shares.csv"
    )
    return CliRunner().invoke(app, command.split(), catch_exceptions=False).output


def test_groups_periods_and_the_page(reported):
    rows = read("shares.csv")
    assert {r["group"] for r in rows} == {
        "",
        "Calm",
        "<b>Loud</b>",
        *(f"2024 Q{n}" for n in range(1, 5)),
    }
    assert {r["by"] for r in rows if r["differs"] == "True"} == {"product"}
    assert "Where product is <b>Loud</b>, there are more complaints about Noise" in reported
    page = Path("findings.html").read_text(encoding="utf-8")
    assert "<b>Loud" not in page and "The commonest complaints are about Noise" in page
    Path("findings.html").write_text("mine")
    with pytest.raises(InputError, match="never overwritten"):
        labelcurve.predict("reviews.csv", report="findings.html")


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("chromium"), reason="needs chromium on PATH")
def test_the_page_fits_a_phone_and_loads_nothing(reported):
    with sync_playwright() as driver:
        page = driver.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        requests = []
        page.on("request", lambda request: requests.append(request.url))
        page.set_viewport_size({"width": 380, "height": 700})
        page.goto(Path("findings.html").resolve().as_uri())
        assert page.evaluate("document.documentElement.scrollWidth") <= 380 and len(requests) == 1
        assert page.locator("#answer li").first.bounding_box()["y"] < 400
        assert page.locator("svg polyline").first.bounding_box()["width"] > 200


def test_alpha_is_krippendorffs_own_example():
    first, second = np.array([[0, 1, 0, 0, 0, 0, 0, 0, 1, 0], [1, 1, 1, 0, 0, 1, 0, 0, 0, 0]])
    assert _alpha(first + second, np.full(10, 2)) == pytest.approx(0.095, abs=0.001)


def test_disputes_and_slips_are_listed_and_settled():
    export()
    suggest("ann.csv", k=200, aspects=ASPECTS)
    rows = fill_in("ann.csv")
    plain = [row for row in rows if re.search("loud|quiet|nois", row["text"])]
    slips = [row["text"] for row in plain if row["labels"] == "Noise"][:2]
    assert len(slips) == 2
    save(
        "ann.csv",
        rows := [row | {"labels": "Price"} if row["text"] in slips else row for row in rows],
    )
    save("copy of ann.csv", rows[-5:])
    disputed = next(row for row in rows[:20] if row["labels"] == "(none)")
    save("bob.csv", [row | {"labels": "Taste"} if row is disputed else row for row in rows[:20]])
    found = labelcurve.settle("reviews.csv", "settle.xlsx")
    assert (found.agreement.texts, found.agreement.exact, found.disputed) == (20, 0.95, 1)
    listed = found.rows["text"].to_pylist()
    assert listed[0] == disputed["text"] and set(slips) <= set(listed) and len(listed) < 15
    answer("settle.xlsx", lambda text: DEMO[text] if DEMO[text] in ASPECTS else "(none)")
    after = suggest("next.csv")
    assert (after.disputed, after.labelled, after.estimate.audit_rows) == (0, 200, 80)
    assert set(listed).isdisjoint(labelcurve.settle("reviews.csv").rows["text"].to_pylist())


def test_themes_become_aspects_and_later_only_the_rest_is_shown():
    def members(found):
        return [
            np.mean([TEXTS[row] in NOISE for row in rows]) for rows in found["rows"].to_pylist()
        ]

    export()
    found = labelcurve.discover("reviews.csv", "themes.txt", k=8)
    assert max(members(found)) > 0.6 and not Path("reviews.labelcurve").exists()
    counts = suggest("a.csv", seed_words="themes.txt", project="other").counts
    assert counts["aspect"].to_pylist() == found["name"].to_pylist()
    suggest("b.csv", k=80, aspects=ASPECTS, project="ours")
    fill_in("b.csv")
    assert max(members(labelcurve.discover("reviews.csv", k=8, project="ours"))) < 0.3


def test_links_and_markup_name_no_theme():
    texts = [f"Loud noise {n}<br />https://shop.example.com/item?ref={n}" for n in range(15)]
    texts += [f"High price {n} &amp; sales@example.org" for n in range(15)]
    found = labelcurve.discover(texts, k=2).to_pylist()
    assert sorted(sorted(row["words"]) for row in found) == [["high", "price"], ["loud", "noise"]]
    assert all(len(row["rows"]) == 15 and set(row["examples"]) < set(texts) for row in found)


def test_opinions_are_a_task_for_sweeps():
    save("pairs.csv", [{"text": text, "labels": with_made_up_sentiment(text)} for text in TEXTS])
    sweep = {
        "datasets": [{"train": "pairs.csv", "task": "opinions"}],
        "learners": "opinions",
        "strategies": "auto",
    }
    [one] = Planner(
        load_sweep(sweep | {"budget": 60, "seeds": 1, "all_labels": False}), LIBRARY
    ).configurations()
    assert one.dataset.classes == ("Noise:negative", "Price:positive", "Taste:positive")
    curve = [point.micro_f1 for point in run_locally(local_evaluation(one), one.job())[0]]
    assert 0.2 < curve[0] < curve[-1] > 0.65
