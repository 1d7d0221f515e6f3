"""Aspects that change midway, the audit, predictions and saved models."""

from pathlib import Path

import numpy as np
import pytest
from labelling_team import (
    ASPECTS,
    DEMO,
    TEXTS,
    Notes,
    by_people,
    export,
    fill_in,
    predicted,
    read,
    save,
    suggest,
)  # fmt: skip

import labelcurve
from labelcurve import InputError


def labelled_export(count, label=DEMO.get, **more):
    rows = [
        {"text": text, "aspect": label(text), **{name: of(text) for name, of in more.items()}}
        for text in TEXTS
    ]
    save(
        "reviews.csv",
        rows[:count] + [dict.fromkeys(r, "") | {"text": r["text"]} for r in rows[count:]],
    )


def recall(rows, aspect):
    unseen = [r for t, r in rows.items() if DEMO[t] == aspect and r["labelled_by"] == "model"]
    return np.mean([aspect in row["predicted_labels"] for row in unseen])


@pytest.mark.parametrize("multilabel", [True, False])
def test_old_rows_are_not_negatives_for_a_new_aspect(multilabel):
    labelled_export(250, lambda text: DEMO[text] if DEMO[text] in ("Price", "Taste") else "(none)")
    # At random, since a strategy would leave too few rows about noise to measure on.
    suggest("batch1.csv", k=60, aspects=ASPECTS, multilabel=multilabel, strategy="random")
    fill_in("batch1.csv")
    counts = {row["aspect"]: row["of"] for row in suggest("batch2.csv").counts.to_pylist()}
    assert (counts["Price"], counts["Noise"]) == (310, 60)
    sound, as_negatives = predicted(), predicted(rechecked=["reviews.csv"])
    assert recall(sound, "Noise") > recall(as_negatives, "Noise") + 0.3
    if not multilabel:
        for row in sound.values():
            assert sum(v for k, v in row.items() if k[:2] == "p_") == pytest.approx(1, abs=0.01)


def test_old_sheets_are_read_after_renaming_merging_and_dropping(first_sheet):
    rows = read("batch1.xlsx")[:3]
    save("batch1.xlsx", [row | {"labels": name} for row, name in zip(rows, ASPECTS, strict=True)])
    texts = [row["text"] for row in rows]
    for _ in range(2):  # the same command again changes nothing
        found = by_people(aspects=ASPECTS, rename={"price": "Value", "Taste": "Noise"})
        assert [found[text] for text in texts] == ["Value", "Noise", "Noise"]
    assert by_people(drop=["Value"])[texts[0]] == "(none)"
    assert by_people(aspects="Value")[texts[0]] == "Value"
    # Nobody was asked about Cleaning, so only a yes for Noise settles the merged aspect.
    merged = suggest("batch2.csv", aspects="Cleaning", rename={"Cleaning": "Noise"})
    assert merged.counts.to_pydict() == {"aspect": ["Value", "Noise"], "rows": [1, 2], "of": [3, 2]}


def test_predictions_keep_columns_and_own_labels_and_sum_up_sentiment():
    def feeling(text):  # made up: it only has to be learnable
        return "neg" if DEMO[text] == "Noise" else "Positive"

    labelled_export(200, sentiment=feeling, code=lambda _: "007")
    found = labelcurve.predict("reviews.csv", "out.xlsx")
    before, after = read("reviews.csv"), read("out.xlsx")
    assert [{name: row[name] or "" for name in before[0]} for row in after] == before
    assert all(row["predicted_labels"] == row["aspect"] for row in after[:200])
    assert np.mean([row["predicted_labels"] == DEMO[row["text"]] for row in after[200:]]) > 0.7
    summary = {row["aspect"]: row for row in found.summary.to_pylist()}
    assert sum(row["rows"] for row in summary.values()) == len(TEXTS)
    assert summary["Noise"]["negative"] > summary["Noise"]["positive"]
    assert summary["Price"]["negative"] < summary["Price"]["positive"]
    assert not Path("reviews.labelcurve").exists()


def test_reviews_split_into_sentences():
    reviews = [" ".join(TEXTS[start : start + 4]) for start in range(0, 40, 4)]
    rows = [{"text": t, "labels": "" if i else "Taste"} for i, t in enumerate([*reviews, " "])]
    save("reviews.csv", [row | {"nr": i} for i, row in enumerate(rows)])
    found = labelcurve.predict("reviews.csv", aspects=ASPECTS, sentences=True).rows.to_pylist()
    assert [row["sentence"] for row in found] == [*TEXTS[:40], ""]
    assert [row["review_labels"] for row in found[:5]] == ["Taste"] * 4 + [None]
    assert found[4]["text"] == reviews[1] and found[-1]["predicted_labels"] is None
    sheet = suggest("batch1.csv", aspects=ASPECTS, sentences=True, k=100).rows
    assert set(sheet["text"].to_pylist()) == set(TEXTS[:40])


@pytest.mark.parametrize("learner", ["guided", "linear"])
def test_a_saved_model_answers_as_the_fitted_one(learner):
    labelled_export(100, sentiment=lambda text: "+" if len(text) % 2 else "-")
    options = {"learner": learner, "aspects": [*sorted(set(DEMO.values())), "Size"]}
    fitted = labelcurve.predict("reviews.csv", save_model="model", **options).rows.slice(100)
    assert len({path.stat().st_mode for path in Path("model").iterdir()}) == 1
    loaded = labelcurve.load_model("model").predict(TEXTS[100:])
    np.testing.assert_allclose(loaded["p_Price"], fitted["p_Price"], atol=0.002)
    for name in ("predicted_labels", "predicted_sentiment"):
        assert loaded[name].to_pylist() == fitted[name].to_pylist()
    again = labelcurve.predict("reviews.csv", model="model").rows.slice(100)
    assert again["predicted_labels"] == fitted["predicted_labels"]

    description = Path("model/model.json")
    description.write_text(description.read_text().replace(f'"{learner}"', '"mine.py:Mine"'))
    with pytest.raises(InputError, match="may run code"):
        labelcurve.load_model("model")
    Path("model/weights.safetensors").write_bytes(b"cut short")
    with pytest.raises(InputError, match="damaged"):
        labelcurve.load_model("model", learner=learner)


def test_seed_words_alone_name_the_aspects():
    export()
    Path("seeds.txt").write_text("first: loud, noise, quiet\nsecond: price, cheap, expensive\n")
    rows = predicted(seed_words="seeds.txt")
    noisy = [row for text, row in rows.items() if DEMO[text] == "Noise"]
    assert np.mean([row["p_first"] > row["p_second"] for row in noisy]) > 0.8


def test_the_choice_does_not_depend_on_the_order_of_the_export():
    export()
    first = suggest("a.csv", aspects=ASPECTS, candidates=100)
    export(TEXTS[::-1])
    assert suggest("b.csv", aspects=ASPECTS, candidates=100, project="other").rows == first.rows


def test_a_column_that_only_sounds_like_labels_is_left_alone():
    save("reviews.csv", [{"text": text, "category": "Kitchen"} for text in TEXTS])
    assert suggest("a.csv", aspects=ASPECTS, progress=(notes := Notes())).labelled == 0
    assert "not read as labels" in notes.text


def test_labels_under_an_unusual_name_are_pointed_out():
    save(
        "reviews.csv",
        [{"text": t, "Thema": "" if i < 390 else "Price"} for i, t in enumerate(TEXTS)],
    )
    suggest("a.csv", aspects=ASPECTS, progress=(notes := Notes()))
    assert '--labels "Thema"' in notes.text
    assert suggest("b.csv", labels="Thema").labelled == len(TEXTS) - 390
