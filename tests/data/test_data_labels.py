"""What label cells mean, and what `inspect` says about them."""

import json
from pathlib import Path

import pytest
from data_files import column, label_names, load_unsplit, write

from labelcurve.engine.data.inspection import inspect_file
from labelcurve.engine.errors import InputError


def labelled(folder: Path, *cells: str) -> Path:
    rows = [[f"text {i}", cell] for i, cell in enumerate(cells)]
    return write(folder / "a.csv", [["text", "label"], *rows])


def test_blank_is_unlabelled_and_none_in_brackets_is_a_negative(tmp_path: Path) -> None:
    dataset = load_unsplit(labelled(tmp_path, "a", "", "(None)", "[]", " ", "b"))
    assert label_names(dataset) == [["a"], [], [], ["b"]]
    assert column(dataset.unlabelled, "row") == [1, 4]
    assert dataset.multilabel


def test_with_a_general_class_no_aspect_is_that_class(tmp_path: Path) -> None:
    path = labelled(tmp_path, "a", "(none)")
    dataset = load_unsplit(path, general="Other")
    assert (label_names(dataset), dataset.multilabel) == ([["a"], ["Other"]], False)
    with pytest.raises(InputError, match=r"row 3.*`general`"):
        load_unsplit(path, multilabel=False)


def test_the_commonest_spelling_names_a_class(tmp_path: Path) -> None:
    dataset = load_unsplit(labelled(tmp_path, "PRICE", "price", " price", "Taste", "2.0", "2"))
    assert dataset.classes == ("2", "price", "Taste")
    assert "The label 'PRICE' was read as 'price'." in dataset.notes


def test_listed_aspects_set_the_order_and_catch_slips(tmp_path: Path) -> None:
    aspects = {"Taste": "how it tastes", "Price": None, "Noise": None}
    dataset = load_unsplit(labelled(tmp_path, "price", "taste"), aspects=aspects)
    assert dataset.classes == ("Taste", "Price", "Noise")
    assert dataset.descriptions == {"Taste": "how it tastes"}
    with pytest.raises(InputError, match=r"a.csv, row 3: .*'Prize'. Did you mean 'Price'"):
        load_unsplit(labelled(tmp_path, "taste", "Prize"), aspects=aspects)


def test_a_comma_that_may_be_part_of_a_name_is_not_guessed(tmp_path: Path) -> None:
    path = labelled(tmp_path, "Price", "Shipping, returns")
    with pytest.raises(InputError, match=r"row 3.*one class or several"):
        load_unsplit(path)
    for keys in ({"multilabel": False}, {"aspects": ["Price", "Shipping, returns"]}):
        assert load_unsplit(path, **keys).classes == ("Price", "Shipping, returns")
    assert load_unsplit(path, label_separator=",").classes == ("Price", "returns", "Shipping")


def test_a_slash_is_part_of_a_name_unless_it_joins_classes(tmp_path: Path) -> None:
    assert load_unsplit(labelled(tmp_path, "a", "b/c")).classes == ("a", "b/c")
    with pytest.raises(InputError, match=r"row 4.*one class or several"):
        load_unsplit(labelled(tmp_path, "a", "b", "a/b"))


@pytest.mark.parametrize("labels", [None, ["taste", "PRICE"], "Taste, Price"])
def test_flag_columns(labels: object, tmp_path: Path) -> None:
    path = write(tmp_path / "a.csv", "text,Taste,Price\nv,1,0\nw,TRUE,1.0\nu,0,0\ns,,\nt,,x\n")
    dataset = load_unsplit(path, labels=labels)
    assert label_names(dataset) == [["Taste"], ["Price", "Taste"], [], ["Price"]]
    assert column(dataset.unlabelled, "text") == ["s"]


def test_a_slip_in_a_flag_column_does_not_lose_the_class(tmp_path: Path) -> None:
    path = write(tmp_path / "a.csv", "text,a,b,c\n" + "t,1,0,1\n" * 9 + "u,0,1,2\n")
    with pytest.raises(InputError, match="which column holds the labels"):
        load_unsplit(path)
    with pytest.raises(InputError, match="row 11: the column 'c' holds '2'"):
        load_unsplit(path, labels=["a", "b", "c"])


def test_the_task_chooses_the_column(tmp_path: Path) -> None:
    path = write(tmp_path / "a.csv", "text,aspect,sentiment\nx,a,good\ny,b,bad\n")
    assert load_unsplit(path).classes == ("a", "b")
    assert load_unsplit(path, task="sentiment").classes == ("bad", "good")


@pytest.mark.parametrize("marker", ["-1", "NA", "NaN", "#N/A"])
def test_a_marker_that_may_be_a_class_is_asked_about(marker: str, tmp_path: Path) -> None:
    path = labelled(tmp_path, "0", "1", marker)
    with pytest.raises(InputError, match=f'row 4.*--missing="{marker}"'):
        load_unsplit(path)
    assert load_unsplit(path, missing=marker).classes == ("0", "1")
    for keys in ({"missing": ""}, {"missing": []}, {"aspects": ["0", "1", marker]}):
        assert marker in load_unsplit(path, **keys).classes


@pytest.mark.parametrize("cells", [("-1", "1"), ("-2", "-1", "0"), ("-1", "0", "1", "")])
def test_a_file_can_show_that_minus_one_is_a_class(cells: tuple[str, ...], tmp_path: Path) -> None:
    assert "-1" in load_unsplit(labelled(tmp_path, *cells)).classes


def test_a_hash_is_part_of_a_name_unless_it_joins_classes(tmp_path: Path) -> None:
    names = ("C", "C#", "FOOD#PRICES", "FOOD#QUALITY")
    assert load_unsplit(labelled(tmp_path, *names)).classes == names
    assert load_unsplit(labelled(tmp_path, "a", "b", "a#b", "a#c")).classes == ("a", "b", "c")
    with pytest.raises(InputError, match=r"row 3.*one class or several"):
        load_unsplit(labelled(tmp_path, "a", "a#b"))


def test_skip_is_a_class_only_outside_our_sheets(tmp_path: Path) -> None:
    cells = ["a", "b", "Skip", "?", "none"]
    rows = [[f"b1xabcdef-{n:016}", f"text {n}", cell] for n, cell in enumerate(cells)]
    dataset = load_unsplit(write(tmp_path / "sheet.csv", [["id", "text", "labels"], *rows]))
    assert (dataset.classes, label_names(dataset)) == (("a", "b"), [["a"], ["b"], []])
    assert load_unsplit(labelled(tmp_path, "play", "skip")).classes == ("play", "skip")


def test_labels_that_became_question_marks_are_refused(tmp_path: Path) -> None:
    with pytest.raises(InputError, match="CSV UTF-8"):
        load_unsplit(labelled(tmp_path, "??", "???", "??; ?"))


def test_inspection_counts(tmp_path: Path) -> None:
    content = "Title\ntext;label\nGood;a\ngood ;b\nBad;a|b\nBad;\n;a\nFine;(none)\n"
    found = json.loads(json.dumps(inspect_file(write(tmp_path / "a.csv", content))))
    expected = {
        "delimiter": ";",
        "header_row": 2,
        "rows": 6,
        "labelled": 4,
        "unlabelled": 1,
        "empty": 1,
        "no_aspect": 1,
        "multilabel": True,
        "classes": {"a": 2, "b": 2},
        "duplicates": 2,
        "conflicts": 1,
        "conflict_rows": [[3, 4]],
    }
    assert {key: found[key] for key in expected} == expected
