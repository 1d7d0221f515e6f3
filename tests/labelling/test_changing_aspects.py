"""Names are a view: no rename or merge changes what people said."""

from pathlib import Path

import pytest
from labelling_team import ASPECTS, TEXTS, by_people, read, save, suggest

from labelcurve import InputError


@pytest.fixture(params=["sheet", "export"])
def names(request, first_sheet):
    """Labels three rows Price, Taste and Noise. Gives a function for what those are called now."""
    rows = read("batch1.xlsx")[:3]
    cells = {row["text"]: name for row, name in zip(rows, ASPECTS, strict=True)}
    if request.param == "sheet":
        save("batch1.xlsx", [row | {"labels": cells[row["text"]]} for row in rows])
    else:
        save("reviews.csv", [{"text": text, "labels": cells.get(text, "")} for text in TEXTS])
    return lambda **options: list(map(by_people(**options).get, cells))


def test_a_name_that_was_given_up_can_be_used_again(names):
    assert names(rename={"Price": "Value"}) == ["Value", "Taste", "Noise"]
    assert names(rename={"Taste": "Price"}) == names() == ["Value", "Price", "Noise"]


def test_names_can_be_swapped_and_a_new_sheet_uses_the_new_ones(names):
    for _ in range(2):  # the same command again changes nothing
        assert names(rename={"Price": "Taste", "Taste": "Price"}) == ["Taste", "Price", "Noise"]
    suggest("batch2.csv", k=1)
    save("batch2.csv", [row := read("batch2.csv")[0] | {"labels": "Price"}])
    assert by_people()[row["text"]] == "Price"
    assert names(rename={"Taste": "Price", "Price": "Taste"}) == ASPECTS


def test_a_merge_can_be_undone(names):
    assert names(rename={"Price": "Noise"}) == ["Noise", "Taste", "Noise"]
    suggest("batch2.csv", k=1)
    save("batch2.csv", [read("batch2.csv")[0] | {"labels": "Noise"}])
    assert names(unmerge=["Noise"]) == ASPECTS
    # The later row does not say which of the two it has.
    assert suggest("batch3.csv").counts["of"].to_pylist() == [3, 4, 3]
    with pytest.raises(InputError, match="not made by a merge"):
        names(unmerge=["Taste"])


def test_a_no_to_a_merged_aspect_is_a_no_to_its_parts(first_sheet):
    suggest("batch2.csv", k=1, rename={"Price": "Noise"})
    save("batch2.csv", [row := read("batch2.csv")[0] | {"labels": "Taste"}])
    assert by_people(unmerge=["Noise"]) == {row["text"]: "Taste"}


def test_taking_a_dropped_aspects_name_does_not_merge_with_it(names):
    names(drop=["Price"])
    assert names(rename={"Taste": "Price"}) == ["(none)", "Price", "Noise"]
    assert names(aspects=["Price (dropped 0)"])[0] == "Price (dropped 0)"


def test_a_file_of_ones_own_keeps_its_meaning_when_it_is_moved(first_sheet):
    save("own.csv", [{"text": TEXTS[i], "labels": name} for i, name in enumerate(ASPECTS)])
    before = by_people(sheets=["own.csv"], rename={"Price": "Taste", "Taste": "Price"})
    Path("own.csv").rename("moved.csv")
    assert by_people(sheets=["moved.csv"]) == before and before[TEXTS[0]] == "Taste"
