"""Text stays text, and the parsers take anything."""

from contextlib import suppress
from pathlib import Path

import openpyxl
import pyarrow as pa
import pytest
from hypothesis import HealthCheck, example, given, settings
from hypothesis import strategies as st
from labelling_team import read, save
from typer.testing import CliRunner

from labelcurve import InputError
from labelcurve.cli import app
from labelcurve.engine.data.formulas import guarded, unguarded
from labelcurve.engine.data.tables import read_table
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
    assert read_table(path)["text"].to_pylist() == [text]


@quickly
@given(
    st.lists(st.sampled_from(["price", "Shipping, returns", "007", "skip"]), min_size=1),
    st.sampled_from([";", " ; "]),
    st.text("price,;|[]'\"()?-\n "),
)
def test_label_cells_are_read_or_refused(chosen, separator, noise):
    aspects = Aspects()
    aspects.add(["price", "Shipping, returns", "007", "skip"])
    reader = LabelReader(aspects)
    assert reader.read(separator.join(chosen).upper()) == sorted(set(chosen))
    with suppress(InputError):
        assert reader.read(noise) in (None, "skip", [], ["price"])
