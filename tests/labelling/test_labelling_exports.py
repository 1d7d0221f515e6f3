"""Which export a project belongs to, and which of its columns are people's labels."""

import json
from pathlib import Path

import datasets
import pandas as pd
import pyarrow as pa
import pytest
from labelling_team import (
    ASPECTS,
    TEXTS,
    Notes,
    by_people,
    export,
    fill_in,
    predicted,
    read,
    said,
    save,
    suggest,
)  # fmt: skip
from typer.testing import CliRunner

import labelcurve
from labelcurve import InputError
from labelcurve.cli import app


def with_column(name, cells):
    cells = [*cells, *[""] * len(TEXTS)]
    save("reviews.csv", [{"text": text, name: cells[i]} for i, text in enumerate(TEXTS)])


def test_two_rows_with_one_label_each_do_not_make_the_task_single_label():
    with_column("labels", ["Price", "Taste"])
    assert labelcurve.predict("reviews.csv", aspects=ASPECTS).model.aspects.rule.multilabel


def test_a_product_category_that_shares_a_name_with_an_aspect_is_no_label():
    with_column("category", ["Kitchen", "Garden", "Taste"] * 20)
    assert suggest("a.csv", aspects=ASPECTS).labelled == 0


def test_no_labels_takes_back_a_column_and_the_aspects_that_came_from_it():
    with_column("category", ["Kitchen", "Garden"] * 20)
    assert suggest("a.csv", progress=(notes := Notes())).labelled == 40
    assert "add --no-labels" in notes.text
    command = ["suggest", "reviews.csv", "--out", "b.csv", "--no-labels", "--aspects", "Price"]
    assert "Labelled: 0." in CliRunner().invoke(app, command, catch_exceptions=False).output
    later = suggest("c.csv")
    assert (later.labelled, later.counts["aspect"].to_pylist()) == (0, ["Price"])
    assert suggest("d.csv", labels="category", aspects="Kitchen,Garden").labelled == 40


def test_an_unrelated_file_of_the_same_stem_gets_its_own_project():
    export(TEXTS[:200])
    suggest("batch1.csv", aspects=ASPECTS)
    fill_in("batch1.csv")
    save("reviews.tsv", [{"nr": "1", "text": text} for text in TEXTS[200:]], delimiter="\t")
    for out in ("a.csv", "b.csv"):
        other = labelcurve.suggest("reviews.tsv", out, aspects=["Size"])
        assert (other.project.name, other.labelled) == ("reviews.tsv.labelcurve", 0)
    export(TEXTS[:200], "reviews.xlsx")
    same = labelcurve.suggest("reviews.xlsx", "c.csv")
    assert (same.labelled, same.counts["aspect"].to_pylist()) == (10, ASPECTS)


@pytest.mark.parametrize("typeset", ["It’s “dear” – & loud…", 'It&#39;s "dear" - &amp; loud...'])
def test_labels_stay_with_a_text_that_is_typeset_anew(typeset):
    export(['It\'s "dear" - & loud...'])
    suggest("batch1.csv", aspects=ASPECTS)
    save("batch1.csv", [row | {"labels": "Price"} for row in read("batch1.csv")])
    export([typeset, "It's dear :)"])
    assert by_people() == {typeset: "Price"}


@pytest.mark.parametrize("kind", [list, pd.DataFrame, pa.table, datasets.Dataset.from_dict])
def test_tables_in_memory_are_exports_too(kind):
    table = TEXTS if kind is list else kind({"text": TEXTS, "nr": list(range(len(TEXTS)))})
    assert len(labelcurve.predict(table, aspects=ASPECTS).rows) == len(TEXTS)
    with pytest.raises(InputError, match="project="):
        labelcurve.suggest(table, "a.csv", aspects=ASPECTS)
    assert not list(Path().iterdir())
    labelcurve.suggest(table, "a.csv", k=10, aspects=ASPECTS, project="kept")
    people = said(fill_in("a.csv"))
    rows = labelcurve.predict(table, "out.csv", project="kept").rows.to_pylist()
    assert {r["text"]: r["predicted_labels"] for r in rows if r["labelled_by"] != "model"} == people
    export()
    assert predicted(project="kept").keys() == set(TEXTS)


def test_a_task_with_several_annotations_counts_once_in_the_summary():
    def summary(annotators):
        answer = {"result": [{"from_name": "labels", "value": {"choices": ["Price"]}}]}
        tasks = [{"data": {"text": text}, "annotations": []} for text in TEXTS[:30]]
        tasks[0]["annotations"] = [answer] * annotators
        Path("tasks.json").write_text(json.dumps(tasks))
        return labelcurve.predict("tasks.json", aspects=ASPECTS).summary

    assert summary(3) == summary(1)
