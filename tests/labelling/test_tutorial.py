"""The tutorial's own commands, on MAMS. Sheets are filled in with its published training labels."""

import re
import shlex
from pathlib import Path

import numpy as np
import openpyxl
import pytest
from defusedxml import ElementTree
from labelling_team import read, save
from typer.testing import CliRunner

from labelcurve.cli import app
from labelcurve.engine.metrics import best_constant_answer, micro_macro_f1

TUTORIAL = (Path(__file__).parents[2] / "docs" / "tutorial.md").read_text(encoding="utf-8")
COMMANDS = [shlex.split(line) for line in re.findall(r"```sh\nlabelcurve (.*)\n```", TUTORIAL)]
RENAMED = {"place": "location"}


@pytest.fixture
def gold(public_data):
    """Each text's aspects. It also writes the files that the tutorial's reader has."""
    found = {
        " ".join(sentence.findtext("text").split()): [
            (mark.get("category"), mark.get("polarity")) for mark in sentence.iter("aspectCategory")
        ]
        for sentence in ElementTree.parse(public_data / "mams_acsa" / "train.xml").iter("sentence")
    }
    found = {text: dict(pairs) for text, pairs in found.items()}
    rows = [{"nr": str(number), "review": text} for number, text in enumerate(found)]
    save("reviews.csv", rows)
    save("april.csv", rows[:20])
    save("pilot.csv", [row | {"aspects": "; ".join(found[row["review"]])} for row in rows[:300]])
    return found


def run(command):
    result = CliRunner().invoke(app, command, catch_exceptions=False)
    assert result.exit_code == 0, result.output
    print(result.output)
    return result.output


def fill_in_as_offered(path, gold):
    book = openpyxl.load_workbook(path)
    offered = [cell.value for cell in book["guide"]["A"]]
    for _, text, labels, *_ in book["rows"].iter_rows(min_row=2):
        pairs = gold[text.value].items()
        spellings = ((name, felt) for old, felt in pairs for name in (old, RENAMED.get(old, "?")))
        labels.value = "; ".join(f"{a}:{felt}" for a, felt in spellings if a in offered) or "(none)"
    book.save(path)
    return {row["text"] for row in read(path)}


@pytest.mark.slow
def test_three_rounds_label_the_corpus(gold):
    assert len(COMMANDS) == TUTORIAL.count("```sh")
    sheets, printed = [], ""
    for command in (command for command in COMMANDS if command[0] != "run"):
        printed += run(command)
        if command[0] == "suggest":
            sheets.append(fill_in_as_offered(command[-1], gold))
    assert len(set.union(*sheets)) == 300 and len(sheets) == 3

    rows = read("labelled.xlsx")
    assert [row["review"] for row in rows] == list(gold)
    source = np.array([row["labelled_by"] for row in rows])
    assert ((source == "person").sum(), (source == "person and model").sum()) == (100, 200)
    names = sorted({name for marks in gold.values() for name in marks})
    truth = np.array([[name in marks for name in names] for marks in gold.values()])
    answers = np.array(
        [[RENAMED.get(name, name) in row["predicted_labels"] for name in names] for row in rows]
    )
    assert (answers == truth)[source == "person"].all()
    answers, truth = answers[source == "model"], truth[source == "model"]
    score = micro_macro_f1(answers, truth)[0]
    constant = np.broadcast_to(best_constant_answer(truth, multilabel=True), truth.shape)
    print(f"Micro-F1 on the rows that nobody labelled: {score:.3f}")
    assert score > micro_macro_f1(constant, truth)[0] + 0.15
    low, high = re.search(r"on 120 audit rows: \S+ \(95%: (\S+) to (\S+)\)", printed).groups()
    assert float(low) - 0.03 < score < float(high) + 0.03  # one such interval in 20 just misses

    complaints = np.mean([marks.get("staff") == "negative" for marks in gold.values()])
    page = Path("findings.html").read_text(encoding="utf-8")
    low, high = re.search(r"complaints are about staff, in \S+ \((\d+)% to (\d+)%", page).groups()
    assert int(low) <= 100 * complaints <= int(high)
    assert len(read("sentences.csv")) >= len(rows) and len(read("april_labelled.csv")) == 20
    exec(re.search(r"```python\n(.*?)```", TUTORIAL, re.DOTALL)[1], scope := {})
    assert "staff" in str(scope["model"].predict(["The waiter was rude."])["predicted_labels"])


@pytest.mark.slow
def test_the_pilot_sweep_writes_its_report(gold):
    [command] = [command for command in COMMANDS if command[0] == "run"]
    run(command)
    assert "margin" in Path("runs/pilot/report.html").read_text(encoding="utf-8")
