"""What `predict` answers from names alone, or from very few labels."""

import pytest
from labelling_team import DEMO, TEXTS, export, predicted, save

import labelcurve
from labelcurve.benchmarks.catalogue import load
from labelcurve.engine.data.spec import DatasetSpec


def answers(**options):
    return {text: row["predicted_labels"].split("; ") for text, row in predicted(**options).items()}


@pytest.mark.parametrize("multilabel", [True, False])
@pytest.mark.parametrize("general", [[], ["Other"]])
def test_rows_may_be_about_none_of_the_aspects(multilabel, general):
    export()
    found = answers(aspects=["Price", "Parking", *general], multilabel=multilabel)
    assert sum("Parking" in own for own in found.values()) < 0.03 * len(TEXTS)
    about_price = ["Price" in found[text] for text in TEXTS if DEMO[text] == "Price"]
    assert sum(about_price) > 0.4 * len(about_price)
    others = [found[text] == (general or ["(none)"]) for text in TEXTS if DEMO[text] != "Price"]
    assert sum(others) > 0.9 * len(others)


def test_few_rows_get_several_aspects_when_none_has_them():
    export()
    found = answers(aspects=sorted({*DEMO.values()} - {"General"}))
    assert sum(len(own) > 1 for own in found.values()) < 0.05 * len(TEXTS)


def test_a_model_from_a_small_export_finds_aspects_in_words_that_it_lacked():
    aspects = sorted({*DEMO.values()} - {"General"})
    model = labelcurve.predict(TEXTS[::20], aspects=aspects).model
    others = [text for text in TEXTS if text not in TEXTS[::20] and DEMO[text] in aspects]
    found = model.predict(others)["predicted_labels"].to_pylist()
    assert sum(own == DEMO[text] for own, text in zip(found, others, strict=True)) > len(others) / 3


def test_every_row_gets_a_label_if_every_labelled_row_has_one():
    rows = [{"text": text, "labels": str(row % 8)} for row, text in enumerate(TEXTS[:24])]
    rows[0]["labels"] = "0; 6"
    save("reviews.csv", rows + [{"text": text, "labels": ""} for text in TEXTS[24:60]])
    assert ["(none)"] not in answers().values()


@pytest.mark.slow
def test_restaurant_sentences_are_not_about_parking(public_data):
    [data] = load(DatasetSpec(name="semeval2016/en"), public_data)
    export(data.pool["text"].to_pylist()[:600])
    found = answers(aspects="price,parking").values()
    assert sum("parking" in own for own in found) <= 12
    assert 30 <= sum("price" in own for own in found) <= 70
    seven = "food,drinks,service,ambience,price,location,cleanliness"
    found = answers(aspects=seven, project="seven").values()
    assert sum(len(own) > 1 for own in found) < 0.25 * len(found)
