"""What people do with sheets. No label may be lost or misread."""

import json
import shutil
from pathlib import Path

import openpyxl
import pytest
from labelling_team import (
    ASPECTS,
    TEXTS,
    Notes,
    answered,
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
from labelcurve.labelling import handing_out

pytestmark = pytest.mark.usefixtures("first_sheet")


def without(rows, column):
    return [{name: cell for name, cell in row.items() if name != column} for row in rows]


SAVED = {
    "sorted": lambda rows: save("batch1.xlsx", sorted(rows, key=lambda row: row["text"])),
    "renamed": lambda rows: save("done (Anna).xlsx", rows),
    "semicolons": lambda rows: save("batch1.csv", rows, "cp1252", ";"),
    "unicode text": lambda rows: save("batch1.txt", rows, "utf-16", "\t"),
    "garbled texts": lambda rows: save("a.csv", [r | {"text": "ÀÉÎõü"} for r in rows], "cp1252"),
    "no ids": lambda rows: save("batch1.xlsx", without(rows, "id")),
    "no texts": lambda rows: save("batch1.xlsx", without(rows, "text")),
    "capitals": lambda rows: save(
        "batch1.xlsx",
        [{f" {k.upper()}": v and f"{v.upper()} " for k, v in r.items()} for r in rows],
    ),
}


@pytest.mark.parametrize("how", SAVED)
def test_labels_come_back_however_the_sheet_was_saved(how):
    rows = answered("batch1.xlsx")
    SAVED[how](rows)
    assert by_people() == said(rows)


def test_labels_outlive_rows_sheets_and_the_export_they_came_from():
    rows = fill_in("batch1.xlsx")
    assert suggest("batch2.csv").labelled == 10
    save("batch1.xlsx", rows[:4])
    assert by_people() == said(rows)
    Path("batch1.xlsx").unlink()
    export(
        [t for t in TEXTS[::-1] if t != rows[0]["text"]] + [rows[1]["text"].upper(), "Too loud."]
    )
    rest = suggest("batch3.csv", k=1_000)
    assert (rest.labelled, rest.waiting) == (10, 10)
    handed_out = {*said(rows), *said(read("batch2.csv"))}
    assert set(rest.rows["text"].to_pylist()) == {*TEXTS, "Too loud."} - handed_out
    with pytest.raises(InputError, match="every text is labelled, skipped or out"):
        suggest("batch4.csv")


def test_blank_rows_stay_reserved_until_released_and_skipped_rows_never_return():
    rows = answered("batch1.xlsx")
    rows[0]["labels"], rows[1]["labels"], rows[2]["labels"] = "Skip", "", " "
    save("batch1.xlsx", rows)
    second = suggest("batch2.csv", k=1_000)
    assert (second.labelled, second.skipped, second.waiting) == (7, 1, 2)
    assert len(second.rows) == len(TEXTS) - 10
    again = set(suggest("batch3.csv", k=1_000, release=True).rows["text"].to_pylist())
    assert again & said(rows).keys() == {rows[1]["text"], rows[2]["text"]}


def test_colleagues_who_disagree_need_a_majority():
    rows, notes = answered("batch1.xlsx"), Notes()
    for name, label in (("anna.xlsx", "Price"), ("bob.csv", "Noise; Taste")):
        save(name, [rows[0] | {"labels": label}, *rows[1:]])
    assert by_people(progress=notes) == said(rows[1:])
    assert "anna.xlsx, row 2: Price / bob.csv, row 2: Noise; Taste" in notes.text
    assert rows[0]["text"] not in suggest("batch2.csv", k=1_000).rows["text"].to_pylist()
    save("carla.csv", [rows[0] | {"labels": "taste, noise"}])
    assert by_people()[rows[0]["text"]] == "Taste; Noise"


@pytest.mark.parametrize("name", ["batch1.xlsx", "renamed.xlsx"])
def test_a_correction_replaces_what_was_read_before(name):
    rows = fill_in("batch1.xlsx")
    by_people()
    Path("batch1.xlsx").rename(name)
    by_people()
    rows[0]["labels"] = "Price; Taste"
    save(name, [*rows[:-1], rows[-1] | {"labels": "skip"}])
    assert by_people() == said(rows[:-1])


def test_all_slips_are_reported_with_the_nearest_class_and_nothing_changes():
    rows = answered("batch1.xlsx")
    rows[1]["labels"], rows[4]["sentiment"], rows[6]["labels"] = "Pirce", "postive", "skip; Price"
    save("batch1.xlsx", rows)
    state = Path("reviews.labelcurve/log.jsonl").read_bytes()
    with pytest.raises(InputError) as raised:
        suggest("batch2.xlsx")
    lines = str(raised.value).splitlines()
    assert lines[0] == "batch1.xlsx, row 3: Unknown label 'Pirce'. Did you mean 'Price'?"
    assert "row 6" in lines[1] and "'positive'" in lines[1] and "row 8" in lines[2]
    assert Path("reviews.labelcurve/log.jsonl").read_bytes() == state
    assert not Path("batch2.xlsx").exists()


def test_names_that_were_saved_as_question_marks_are_not_skips():
    suggest("batch2.csv", aspects=["贵", "慢"])
    rows = [row | {"labels": "贵"} for row in read("batch2.csv")]
    save("batch2.csv", rows, "cp1252")
    with pytest.raises(InputError, match=r"batch2\.csv: labels such as '贵' have become question"):
        suggest("batch3.csv")
    save("batch2.csv", [rows[0] | {"labels": "?"}, *rows[1:]])
    found = suggest("batch3.csv")
    assert (found.labelled, found.skipped) == (9, 1)


def test_sorting_only_some_columns_is_caught():
    rows = answered("batch1.xlsx")
    save("batch1.xlsx", [a | {"id": b["id"]} for a, b in zip(rows, rows[::-1], strict=True)])
    with pytest.raises(InputError, match="row 2: its id belongs to another row's text"):
        by_people()


def test_a_tab_for_each_colleague_is_read():
    book = openpyxl.load_workbook("batch1.xlsx")
    anna, bob = book["rows"], book.copy_worksheet(book["rows"])
    anna["C2"], bob["C3"] = "Price", "Noise"
    book.save("batch1.xlsx")
    assert by_people() == {anna["B2"].value: "Price", bob["B3"].value: "Noise"}


def test_labels_in_another_column_are_pointed_out():
    save("batch1.xlsx", [row | {"Bob": "Price"} for row in read("batch1.xlsx")])
    assert by_people(progress=(notes := Notes())) == {}
    assert "'Bob' seems to hold labels" in notes.text


def test_only_a_blank_sheet_is_overwritten(first_sheet):
    assert suggest("batch1.xlsx").rows == first_sheet.rows
    save("batch1.xlsx", [row | {"note": "hm"} for row in read("batch1.xlsx")])
    suggest("batch2.csv")
    fill_in("batch2.csv")
    labelcurve.predict("reviews.csv", "out.csv")
    labelcurve.predict("reviews.csv", "out.csv")
    save("out.csv", [row | {"predicted_labels": "Price"} for row in read("out.csv")])
    for name in ("batch1.xlsx", "batch2.csv", "reviews.csv", "out.csv"):
        before = Path(name).read_bytes()
        for command in (labelcurve.suggest, labelcurve.predict):
            with pytest.raises(InputError, match="never overwritten"):
                command("reviews.csv", name)
        assert Path(name).read_bytes() == before


def test_a_crash_while_writing_leaves_everything_as_it_was(monkeypatch):
    def crash(_texts, _asides, _aspects, path, *_):
        path.write_text("half")
        raise KeyboardInterrupt

    fill_in("batch1.xlsx")
    before = sorted(Path().rglob("*"))
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(handing_out, "write_sheet", crash)
        suggest("batch2.xlsx")
    assert sorted(Path().rglob("*")) == before
    again = suggest("batch2.xlsx")
    assert (again.labelled, again.waiting) == (10, 0)


def test_a_renamed_export_does_not_start_afresh():
    fill_in("batch1.xlsx")
    export(path="march.xlsx")
    with pytest.raises(InputError, match=r"--project reviews\.labelcurve"):
        labelcurve.suggest("march.xlsx", "batch2.xlsx", aspects=ASPECTS)
    assert labelcurve.suggest("march.xlsx", "b.csv", project="reviews.labelcurve").labelled == 10


def test_sheets_elsewhere_or_of_a_lost_project_are_read_once_named():
    rows = answered("batch1.xlsx")
    Path("inbox").mkdir()
    save("inbox/a.csv", rows)
    assert by_people() == {}
    assert by_people(sheets=["inbox"]) == by_people() == said(rows)
    shutil.rmtree("reviews.labelcurve")
    shutil.move("inbox/a.csv", "a.csv")
    assert by_people(aspects=ASPECTS, progress=(notes := Notes())) == {}
    assert "a.csv is a sheet of another project" in notes.text
    assert by_people(aspects=ASPECTS, sheets=["a.csv"]) == said(rows)


def test_a_project_of_another_format_is_refused():
    Path("reviews.labelcurve/project.json").write_text('{"format": 4}')
    with pytest.raises(InputError, match="has format 4"):
        suggest("batch2.csv")


def test_label_studio_tasks_go_out_and_come_back():
    def annotation(*labels):
        return {"result": [{"from_name": "labels", "value": {"choices": list(labels)}}]}

    suggest("tasks.json", k=5)
    assert '<Choice value="Noise"/>' in Path("reviews.labelcurve/label_studio.xml").read_text()
    tasks = json.loads(Path("tasks.json").read_text(encoding="utf-8"))
    texts = [task["data"]["text"] for task in tasks]
    tasks[0]["annotations"] = [annotation("Price", "Taste")]
    tasks[1]["annotations"] = [annotation("Noise"), annotation("Taste")]
    tasks[2]["annotations"] = [{"was_cancelled": True, "result": []}]
    tasks[3]["predictions"] = [annotation("Noise")]
    Path("project-1.json").write_text(json.dumps(tasks))
    flat = {**tasks[4]["data"], "id": 5, "labels": {"choices": ["Price", "Noise"]}}
    Path("project-1-min.json").write_text(json.dumps([flat]))
    assert by_people() == {texts[0]: "Price; Taste", texts[4]: "Price; Noise"}
    found = suggest("batch3.csv")
    assert (found.skipped, found.disputed, found.waiting) == (1, 1, 11)


@pytest.mark.parametrize("state", ["visible", "hidden"])
def test_answers_on_an_added_tab_are_read_and_never_replaced(state):
    rows, book = answered("batch1.xlsx"), openpyxl.load_workbook("batch1.xlsx")
    tab = book.create_sheet("mine")
    tab.sheet_state = state
    for cells in [("id", "labels"), *((row["id"], row["labels"]) for row in rows)]:
        tab.append(cells)
    book.save("batch1.xlsx")
    with pytest.raises(InputError, match="never overwritten"):
        suggest("batch1.xlsx")
    assert by_people() == said(rows)


def test_a_tab_of_remarks_is_left_alone():
    book = openpyxl.load_workbook("batch1.xlsx")
    rows, remarks = book["rows"], book.create_sheet("remarks")
    rows["C2"] = "Price"
    remarks.append(["id", "remark", "Bob"])
    remarks.append([rows["A2"].value, "A hard one", "Noise"])
    book.save("batch1.xlsx")
    assert by_people(progress=(notes := Notes())) == {rows["B2"].value: "Price"}
    assert "'Bob' seems to hold labels" in notes.text


def test_a_workbook_with_any_writing_in_it_is_not_blank():
    book = openpyxl.load_workbook("batch1.xlsx")
    book["guide"]["D1"] = "The first row is about price."
    book.save("batch1.xlsx")
    with pytest.raises(InputError, match="never overwritten"):
        suggest("batch1.xlsx")


def test_votes_stay_when_their_sheets_are_moved_away():
    rows = answered("batch1.xlsx")
    save("first.csv", rows)
    save("second.csv", rows)
    by_people()
    Path("done").mkdir()
    for name in ("first.csv", "second.csv"):
        shutil.move(name, "done")
    save("third.csv", [rows[0] | {"labels": "Price; Noise"}, *rows[1:]])
    assert by_people() == said(rows)
    assert by_people(sheets=["done"]) == said(rows) and len(project().answers) == 30


def test_a_named_colleague_never_replaces_another():
    row = read("batch1.xlsx")[0]
    for who, label in (("first", "Price"), ("second", "Noise")):
        save("done.csv", [row | {"labels": label, "annotator": who}])
        found = suggest(f"after {who}.csv")
    assert found.disputed == 1


@pytest.mark.parametrize("name", ["batch1.xlsx", "copy.csv", "saved anew.csv"])
def test_a_skip_takes_a_label_back_from_copies_too(name):
    rows = fill_in("batch1.xlsx")
    save("copy.csv", rows)
    by_people()
    save(name, [rows[0] | {"labels": "skip"}, *rows[1:]])
    assert by_people() == said(rows[1:])


def test_a_colleagues_skip_leaves_a_label_standing():
    rows, notes = fill_in("batch1.xlsx"), Notes()
    save("other.csv", [rows[0] | {"labels": "skip"}, rows[1] | {"labels": "Price; Noise"}])
    assert by_people(progress=notes)[rows[0]["text"]] == rows[0]["labels"]
    assert "one file skips and another labels: 1." in notes.text


def test_disagreeing_on_sentiment_is_a_dispute():
    first, *rest = (row | {"sentiment": "neutral"} for row in answered("batch1.xlsx"))
    save("b.csv", [first | {"sentiment": "negative"}, rest[0] | {"sentiment": ""}])
    save("a.csv", [first | {"sentiment": "positive"}, *rest[:-1], rest[-1] | {"sentiment": "mix"}])
    found = suggest("batch2.csv", progress=(notes := Notes()))
    assert (found.labelled, found.disputed) == (10, 1)
    assert "a.csv, row 2: positive / b.csv, row 2: negative" in notes.text
    rows = predicted()
    disputed, agreed = rows[first["text"]], rows[rest[0]["text"]]
    assert (disputed["labelled_by"], disputed["sentiment_by"]) == ("person and model", "model")
    assert (agreed["labelled_by"], agreed["sentiment_by"]) == ("person", "person")


def test_a_sentiment_beside_a_blank_label_is_kept():
    first, *rest = read("batch1.xlsx")
    save("batch1.xlsx", [first | {"sentiment": "negative"}, *rest])
    row = predicted()[first["text"]]
    assert (row["predicted_sentiment"], row["labelled_by"]) == ("negative", "model")
    found = suggest("batch2.csv")
    assert (found.skipped, found.waiting) == (0, 10)
