"""Headers, quotes and columns that a name or a first parse would get wrong."""

from pathlib import Path
from typing import Any

import pytest
import typer
from data_files import REVIEWS, Rows, column, csv_text, write
from typer.testing import CliRunner

from labelcurve import InputError, inspect
from labelcurve.benchmarks.shipped import load_sweep, with_data_options
from labelcurve.cli import app
from labelcurve.engine.data.columns import read_texts
from labelcurve.engine.data.reading import Reading
from labelcurve.engine.data.reading_options import ReadingOptions

TEXTS = [text for text, _ in REVIEWS]
DATED = [[f"2026/01/0{n + 1} 10:00", text] for n, text in enumerate(TEXTS)]
STARS = [[text, n % 5 + 1] for n, text in enumerate(TEXTS)]
LAYOUTS: dict[str, Rows] = {
    "no header": REVIEWS,
    "no header, numbers": STARS,
    "no header, dates": DATED,
    "a question": [["Timestamp", "What should we change about the toaster?"], *DATED],
    "a request": [["Timestamp", "Please tell us about your order."], *DATED],
    "only a question": [["What should we change about the toaster?"], *([t] for t in TEXTS)],
    "numbers as names": [["text", 2025], *STARS],
    "numbered by pandas": [[0, 1], *STARS],
    "an unnamed column": [["Meinung", "Sterne", ""], *([*row, "seen"] for row in STARS)],
    "an unnamed label": [["text", ""], *REVIEWS],
    "a repeated header": [["Meinung", "Thema"], *REVIEWS[:4], ["Meinung", "Thema"], *REVIEWS[4:]],
    "units": [["Meinung", "Sterne"], ["", "points"], *STARS],
    "totals": [["text", "stars"], *STARS, ["Total", 16], ["Average:", "2,7"]],
    "a flag called feedback": [["opinion", "feedback"], *([t, len(t) % 2] for t in TEXTS)],
    "a choice called comment": [["opinion", "comment"], *REVIEWS],
}


@pytest.mark.parametrize("delimiter", ",;\t")
@pytest.mark.parametrize("layout", LAYOUTS)
def test_every_layout_gives_the_same_texts(layout: str, delimiter: str, tmp_path: Path) -> None:
    path = write(tmp_path / "a.csv", csv_text(LAYOUTS[layout], delimiter))
    assert column(read_texts(path), "text") == TEXTS


@pytest.mark.parametrize("first", [["Great", "NA"], ["[deleted]", 3], ["Total rubbish", 1]])
def test_short_reviews_are_neither_units_nor_totals(first: list[Any], tmp_path: Path) -> None:
    path = write(tmp_path / "a.csv", [["text", "stars"], first, *STARS, first, ["Average", 3]])
    assert column(read_texts(path), "text") == [first[0], *TEXTS, first[0], "Average"]


@pytest.mark.parametrize(
    "below",
    [
        [["Total", 3, 2], [], ["Source: the guest survey of last spring"]],
        [["Total", 3, 2], ["Share", 0.75, 0.5]],
        [["", 3, 2]],
    ],
)
def test_sums_and_what_stands_below_them_are_no_records(below: list[Any], tmp_path: Path) -> None:
    rows = [[text, int(row < 3), row % 2] for row, text in enumerate(TEXTS[:4])]
    found = inspect(write(tmp_path / "a.csv", [["text", "noise", "price"], *rows, *below]))
    assert (found["rows"], found["classes"]) == (4, {"noise": 3, "price": 2})


def test_a_text_that_was_taken_for_a_header_is_not_quoted(tmp_path: Path) -> None:
    notes = inspect(write(tmp_path / "a.csv", [["Mail sam@example.com"], *zip(TEXTS)]))["notes"]
    assert notes[0] == "the text was taken from column 1."


def test_columns_go_by_position(tmp_path: Path) -> None:
    path = write(
        tmp_path / "a.tsv", csv_text([("This one is the odd one out.", "noise"), *REVIEWS], "\t")
    )
    with pytest.raises(InputError, match="--header 0"):
        inspect(path)
    for options in ({"text": "1"}, {"header": 0}):
        found = inspect(path, labels="2", **options)
        assert found["classes"] == {"delivery": 3, "noise": 1, "price": 3}
    assert inspect(path, header=2, text="1")["rows"] == 5


@pytest.mark.parametrize("delimiter", ",;\t")
@pytest.mark.parametrize(
    "odd", [['"Express" took a month'], ['"Next day they said', "ok", 'Small for 24"']]
)
def test_stray_quotes_stay_in_their_rows(odd: list[str], delimiter: str, tmp_path: Path) -> None:
    rows = "".join(f"{text}{delimiter}a\n" for text in odd)
    path = write(tmp_path / "a.csv", csv_text([("text", "label"), *REVIEWS], delimiter) + rows)
    assert column(read_texts(path), "text") == [*TEXTS, *odd]


def test_a_letter_stays_one_text(tmp_path: Path) -> None:
    rows = [("text", "label"), ("Dear Sam,\nthanks", "a"), ("Late", "b")]
    assert column(read_texts(write(tmp_path / "a.csv", rows)), "text") == [
        "Dear Sam,\nthanks",
        "Late",
    ]


@pytest.mark.parametrize(
    "command", ["inspect", "run", "tune", "embed", "suggest", "predict", "advise-seeds"]
)
def test_every_command_has_every_reading_option(command: str) -> None:
    names = {option.name for option in typer.main.get_command(app).commands[command].params}
    assert names >= Reading.model_fields.keys() == ReadingOptions.__annotations__.keys()


def test_options_reach_the_reader_and_a_sweep(tmp_path: Path) -> None:
    path = write(tmp_path / "a.txt", "a~1\nb~-1\nc~NA\nd~0\n")
    options = ["--header", "0", "--delimiter", "~", "--text", "1", "--labels", "2"]
    result = CliRunner().invoke(
        app, ["inspect", str(path), *options, "--missing", "-1", "--missing", "na"]
    )
    assert "unlabelled: 2" in result.output
    sweep = write(tmp_path / "a.yaml", "datasets: [{train: a.txt, text: 1, missing: [-1]}]")
    loaded = load_sweep(with_data_options(sweep, {"header": 0}))
    (spec,) = loaded.datasets
    assert (spec.text, spec.missing, spec.header, loaded.folder) == ("1", ("-1",), 0, tmp_path)
    with pytest.raises(InputError, match="Did you mean 'header'"):
        inspect(path, headers=0)
