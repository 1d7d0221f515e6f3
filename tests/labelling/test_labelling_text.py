"""Text stays text, and the parsers take anything."""

import json
from contextlib import suppress
from pathlib import Path

import openpyxl
import pyarrow as pa
import pytest
from hypothesis import HealthCheck, example, given, settings
from hypothesis import strategies as st
from labelling_team import Notes, read, save
from typer.testing import CliRunner

import labelcurve
from labelcurve import InputError
from labelcurve.cli import app
from labelcurve.engine.data.formats.tables import read_frame
from labelcurve.engine.data.formulas import guarded, unguarded
from labelcurve.labelling.aspects import Aspects, LabelReader
from labelcurve.labelling.table_writing import write_table

quickly = settings(
    max_examples=60,
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
AWKWARD = [
    "=1+1",
    "+49 is fine",
    "@all",
    "'=kept",
    "<script>x</script>",
    "[red]a[/red]",
    "<r>&</r>",
]


@pytest.mark.parametrize("ending", ["xlsx", "csv"])
def test_awkward_texts_and_names_come_back_unchanged(ending):
    def run(*arguments):
        result = CliRunner().invoke(app, arguments, catch_exceptions=False)
        assert result.exit_code == 0, result.output
        return result.output

    save("reviews.csv", [{"text": text} for text in AWKWARD])
    sheet = f"batch.{ending}"
    assert "[red]" in run("suggest", "reviews.csv", "--aspects", "[red],007,None", "--out", sheet)
    rows = read(sheet)
    if ending == "xlsx":
        assert {cell.data_type for cell in openpyxl.load_workbook(sheet)["rows"]["B"]} == {"s"}
        assert sorted(row["text"] for row in rows) == sorted(AWKWARD)
    else:
        assert not any(row["text"].startswith(("=", "+", "@")) for row in rows)
    save("done.csv", [row | {"labels": "none; 007; [red]"} for row in rows])
    assert "[red]" in run("predict", "reviews.csv", "--out", f"out.{ending}")
    found = read(f"out.{ending}")
    if ending == "csv":
        assert not any(row["text"].startswith(("=", "+", "@")) for row in found)
        found = [row | {"text": unguarded(row["text"])} for row in found]
    assert [row["text"] for row in found] == AWKWARD
    assert {row["predicted_labels"] for row in found} == {"[red]; 007; None"}


def test_json_output_keeps_the_exports_values():
    records = [
        {"id": 7, "text": "Too dear", "ok": True, "zip": "007", "any": 1, "tags2": [{"n": 1}]},
        {"id": 2**70, "text": "Late", "ok": None, "zip": "8", "any": "1", "tags2": []},
    ]
    scored = [record | {"score": s} for record, s in zip(records, [0.5, float("nan")], strict=True)]
    Path("reviews.json").write_text(json.dumps(scored))
    labelcurve.predict("reviews.json", "out.json", aspects=["price", "delivery"])
    found = json.loads(Path("out.json").read_text(), parse_constant=pytest.fail)
    assert json.dumps([{key: row[key] for key in records[0]} for row in found]) == json.dumps(
        records
    )
    assert [row["score"] for row in found] == [0.5, None]
    for ending in ("csv", "xlsx", "parquet"):
        labelcurve.predict("reviews.json", f"out.{ending}", aspects=["price", "delivery"])
        assert read_frame(Path(f"out.{ending}")).cells("score") == ["0.5", ""]


def test_json_output_keeps_a_workbooks_numbers():
    save(
        "reviews.xlsx",
        [
            {"text": "Too dear", "stars": 2, "zip": "007"},
            {"text": "Late", "stars": None, "zip": "8"},
        ],
    )
    labelcurve.predict("reviews.xlsx", "out.jsonl", aspects=["price", "delivery"])
    assert '"stars": 2, "zip": "007"' in Path("out.jsonl").read_text()
    assert '"stars": null, "zip": "8"' in Path("out.jsonl").read_text()


def test_a_sentiment_column_that_holds_the_labels_gets_one_note():
    cells = {"Lovely": "1", "It leaks": "0", "Works well": "1", "Broken": "0", "Fine": ""}
    save("reviews.csv", [{"text": text, "sentiment": cell} for text, cell in cells.items()])
    labelcurve.predict("reviews.csv", progress=(notes := Notes()))
    assert notes.text.count("'sentiment'") == notes.text.count("were taken from 'sentiment'") == 1


def test_naming_a_label_as_missing_takes_it_back():
    cells = {"Too dear": "a", "Late": "b", "Slow": "unsure", "Loud": "unsure", "Fine": ""}
    save("reviews.csv", [{"text": text, "label": cell} for text, cell in cells.items()])
    assert labelcurve.suggest("reviews.csv", "a.csv", k=1).labelled == 4
    again = labelcurve.suggest("reviews.csv", "b.csv", k=1, missing="unsure", drop=["unsure"])
    assert again.labelled == 2


def test_a_project_remembers_how_its_export_is_read():
    Path("reviews.tsv").write_text("Too dear\ta/b\nLate\tb\nCheap\ta\nSlow\tNA\nLoud\tNA\n")
    options = {"header": 0, "text": "1", "labels": "2", "missing": "NA", "label_separator": "/"}
    assert labelcurve.suggest("reviews.tsv", "a.csv", k=1, **options).labelled == 3
    rows = labelcurve.predict("reviews.tsv").rows.to_pylist()
    assert [row["predicted_labels"] for row in rows[:3]] == ["a; b", "b", "a"]


@quickly
@given(st.text("'=+-@a \t"))
def test_guarding_can_be_undone(text):
    assert unguarded(guarded(text)) == text
    assert not guarded(text).startswith(tuple("=+-@\t"))


@quickly
@example("007", ".xlsx")
@example("1.50", ".xlsx")
@example("_x0041_", ".xlsx")
@given(
    st.text(st.characters(exclude_categories=["Cs", "Cn"], exclude_characters="\0\r")),
    st.sampled_from([".xlsx", ".csv", ".jsonl", ".parquet"]),
)
def test_written_cells_are_read_back_as_they_were(text, ending):
    path, text = Path(f"table{ending}"), text.strip()
    write_table(pa.table({"text": [text], "labels": ["a"]}), path, ending, ",")
    assert read_frame(path).cells("text") == [text]


@quickly
@given(
    st.lists(st.sampled_from(["price", "Shipping, returns", "007", "skip"]), min_size=1),
    st.sampled_from([";", " ; "]),
    st.text("price,;|[]'\"()?-\n "),
)
def test_label_cells_are_read_or_refused(chosen, separator, noise):
    aspects = Aspects()
    aspects.add(["price", "Shipping, returns", "007", "skip"])
    reader = LabelReader(aspects.ids, aspects.names)
    assert {aspects.names[i] for i in reader.read(separator.join(chosen).upper())} == set(chosen)
    with suppress(InputError):
        assert reader.read(noise) in (None, "skip", (), (0,))
