"""Changed cells in `predict`'s output are people's answers, and nothing else in it is."""

from pathlib import Path

import pytest
from labelling_team import (
    ASPECTS,
    TEXTS,
    Notes,
    by_people,
    export,
    fill_in,
    predicted,
    project,
    read,
    said,
    save,
    suggest,
)  # fmt: skip

import labelcurve
from labelcurve import InputError

ALL = "Price; Taste; Noise"


@pytest.fixture
def people(first_sheet):
    return said(fill_in("batch1.xlsx"))


def output(path="out.csv", **options):
    labelcurve.predict("reviews.csv", path, **options)
    rows = read(path)
    return rows, *(next(r for r in rows if r["labelled_by"] == by) for by in ("model", "person"))


@pytest.mark.parametrize("path", ["out.csv", "elsewhere/out.xlsx"])
def test_only_changed_cells_are_read(people, path):
    rows, guessed, labelled = output(path)
    guessed["predicted_labels"] = labelled["predicted_labels"] = ALL
    save(path, [row | {"predicted_labels": row["predicted_labels"].upper()} for row in rows[::-1]])
    assert by_people() == people | {guessed["text"]: ALL, labelled["text"]: ALL}
    assert [answer.reason for answer in project().answers[10:]] == ["correction"] * 2
    assert suggest("batch2.csv").estimate.audit_rows == 4


def test_a_correction_can_be_undone_overruled_or_a_skip(people):
    rows, guessed, labelled = output()
    guess, guessed["predicted_labels"] = guessed["predicted_labels"], ALL
    labelled["predicted_labels"] = "skip"
    save("out.csv", rows)
    assert by_people().keys() == people.keys() - {labelled["text"]} | {guessed["text"]}
    later, *_ = output("later.csv")
    later[rows.index(labelled)]["predicted_labels"] = ALL
    guessed["predicted_labels"] = guess
    save("later.csv", later)
    save("out.csv", rows)
    assert by_people() == people | {labelled["text"]: ALL}


def test_a_new_name_for_the_same_aspect_is_no_correction(people):
    rows, *_ = output()
    for row in rows:
        row["predicted_labels"] = row["predicted_labels"].replace("Price", "Value")
    save("out.csv", rows)
    assert by_people(rename={"Price": "Value"}).keys() == people.keys()


def test_a_changed_sentiment_leaves_the_labels_to_the_model(first_sheet):
    rows = fill_in("batch1.xlsx")
    save("batch1.xlsx", [row | {"sentiment": "+-"[i % 2]} for i, row in enumerate(rows)])
    rows, guessed, _ = output()
    guessed["predicted_sentiment"] = "mixed"
    save("out.csv", rows)
    row = predicted()[guessed["text"]]
    assert (row["predicted_sentiment"], row["sentiment_by"]) == ("mixed", "person")
    assert row["labelled_by"] == "model"


@pytest.mark.parametrize("stamped", [True, False])
def test_the_output_as_an_export_turns_no_guess_into_a_label(people, stamped):
    rows, guessed, _ = output()
    guessed["predicted_labels"] = ALL
    save("out.csv", [{k: v for k, v in r.items() if stamped or "stamp" not in k} for r in rows])
    for more in ({}, {"labels": "predicted_labels"}):
        notes = Notes()
        labelcurve.predict("out.csv", project="reviews.labelcurve", progress=notes, **more)
        assert "--labels" not in notes.text
    assert by_people() == people | ({guessed["text"]: ALL} if stamped else {})
    assert len(suggest("batch2.csv").rows) == 10


def test_sorting_only_some_columns_is_caught(people):
    rows, *_ = output()
    stamps = [row["labelcurve_stamp"] for row in rows[::-1]]
    save("out.csv", [row | {"labelcurve_stamp": s} for row, s in zip(rows, stamps, strict=True)])
    with pytest.raises(InputError, match="only some columns were sorted"):
        by_people()


def test_corrections_need_no_project():
    export()
    labelcurve.predict("reviews.csv", "out.csv", aspects=ASPECTS)
    first, *rest = read("out.csv")
    save("out.csv", [first | {"predicted_labels": ALL}, *rest])
    assert by_people(aspects=ASPECTS) == {TEXTS[0]: ALL}
    assert not Path("reviews.labelcurve").exists()


def test_a_disputed_audit_row_that_a_correction_settles_stays_out_of_the_audit():
    export()
    suggest("ann.csv", k=5, audit=1, aspects=ASPECTS)
    disputed, *rest = fill_in("ann.csv")
    save("bob.csv", [disputed | {"labels": "Price; Noise"}, *rest])
    assert labelcurve.predict("reviews.csv", "out.csv").estimate.audit_rows == 4
    change = {"predicted_labels": "Price; Taste; Noise"}
    both = (disputed["text"], rest[0]["text"])
    save("out.csv", [row | change if row["text"] in both else row for row in read("out.csv")])
    assert by_people()[disputed["text"]] == "Price; Taste; Noise"
    assert labelcurve.predict("reviews.csv").estimate.audit_rows == 4
