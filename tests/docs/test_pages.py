"""Every link leads somewhere, and every example is run.

The tutorial's steps are run in order by tests/labelling/test_tutorial.py, and Ray's own commands by
tests/cluster.
"""

import csv
import re
import shlex
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import datasets
import numpy as np
import openpyxl
import pytest
import typer
import yaml
from typer.testing import CliRunner

import labelcurve
from labelcurve.benchmarks.library import LIBRARY
from labelcurve.benchmarks.shipped import load_sweep
from labelcurve.cli import app
from labelcurve.engine.sweeps.local import local_evaluation, run_locally
from labelcurve.engine.sweeps.planning import Planner

CHECKOUT = Path(__file__).parents[2]
PAGES = {path.stem: path for path in [CHECKOUT / "README.md", *sorted(CHECKOUT.glob("docs/*.md"))]}
# The classes of the reader's own reviews, as each page speaks of them.
CLASSES = {"guided": ("Noise", "Price", "Cleaning", "Other")}
USUAL_CLASSES = ("price", "battery life", "Other")


def blocks(page, language):
    found = re.findall(r"^```(\w*)\n(.*?)^```", PAGES[page].read_text(), re.DOTALL | re.MULTILINE)
    return [text for kind, text in found if re.fullmatch(language, kind)]


def commands(page):
    lines = "".join(blocks(page, "sh")).replace("\\\n", "").splitlines()
    split = (shlex.split(line, comments=True) for line in lines)
    return [words[("=" in words[0]) :] for words in split]  # without a leading VARIABLE=value


def pages_with(language):
    return [page for page in PAGES if page != "tutorial" and blocks(page, language)]


@pytest.fixture
def reader(page, tmp_path, monkeypatch):
    """A working folder with the files that the examples name, made from the demo's texts."""
    monkeypatch.chdir(tmp_path)
    with (CHECKOUT / "benchmarks/samples/demo.csv").open() as file:
        demo = list(csv.DictReader(file))
    classes, known = CLASSES.get(page, USUAL_CLASSES), sorted({row["aspect"] for row in demo})
    header = ["review_id", "review", "aspects"]
    rows = [
        [row["review_id"], row["text"], classes[known.index(row["aspect"]) % len(classes)]]
        for row in demo
    ]
    tables = {
        "reviews": [header, *rows[:300]],
        "held_out": [header, *rows[300:]],
        "unlabelled": [row[:2] for row in (header, *rows)],
        "more_reviews": [["body"], *([f"{row[1]} Really."] for row in rows[:100])],
    }
    for name, table in tables.items():
        with Path(f"{name}.csv").open("w", newline="") as file:
            csv.writer(file).writerows(table)
        np.save(f"{name}.npy", np.random.default_rng(0).normal(size=(len(table) - 1, 8)))
    book = openpyxl.Workbook()
    for row in tables["reviews"]:
        book.active.append(row)
    book.save("reviews.xlsx")
    split = datasets.Dataset.from_list([{"sentence": row[1], "label": row[2]} for row in rows])
    parts = {"train": split.select(range(300)), "validation": split.select(range(300, 400))}
    datasets.DatasetDict(parts).save_to_disk("owner/name")
    Path("seeds.txt").write_text(blocks("seed-words", "text")[0])
    Path("search.yaml").write_text(blocks("tuning", "yaml")[0])


@pytest.mark.parametrize("page", PAGES)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(
        r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", PAGES[page].read_text()
    ):
        path = PAGES[page].parent / target if target else PAGES[page]
        assert path.exists(), target
        if anchor:
            titles = re.findall(r"^#+ (.*)", path.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", t.lower()).replace(" ", "-") for t in titles]


@pytest.mark.parametrize("page", PAGES)
def test_no_example_is_of_a_kind_that_is_not_run(page):
    assert blocks(page, ".*") == blocks(page, "sh|yaml|python|text")
    assert {words[0] for words in commands(page)} <= {"labelcurve", "python", "make", "pip", "ray"}


@pytest.mark.parametrize("page", pages_with("sh"))
def test_commands_name_real_options_and_targets(page):
    for words in commands(page):
        if words[0] == "make":
            subprocess.run([*words, "--dry-run"], cwd=CHECKOUT, check=True, capture_output=True)
        elif "labelcurve" in words or "examples/submit.py" in words:
            name, *arguments = words[
                words.index("labelcurve" if "labelcurve" in words else "--") + 1 :
            ]
            assert typer.main.get_command(app).commands[name].make_context(name, arguments).params


@pytest.mark.parametrize("page", [page for page in pages_with("yaml") if page != "tuning"])
def test_example_sweeps_play_their_first_rounds(page, reader, request):
    for text in blocks(page, "yaml"):
        settings = {"datasets": ["demo"], "all_labels": False} | yaml.safe_load(text)
        if "- oposum" in text:
            request.getfixturevalue("public_data")
        if "reviews.parquet" in text:
            labelcurve.embed("reviews.csv", "reviews.parquet")
        configurations = Planner(load_sweep(settings), LIBRARY).configurations()
        for one in {
            (c.dataset, c.learner.name, c.strategy_name): c for c in configurations
        }.values():
            job = replace(one.job(), schedule=one.schedule[:2], seeds=[0])
            assert 0 < run_locally(local_evaluation(one), job)[0][-1].micro_f1 <= 1


@pytest.mark.parametrize("page", pages_with("python"))
def test_python_examples(page, reader):
    names = {"__name__": __name__}
    exec("\n".join(blocks(page, "python")), names)
    contracts = [value() for name, value in names.items() if name.startswith("Test")]
    assert len(contracts) == (2 if page == "plugins" else 0)
    for contract in contracts:
        for check in (name for name in dir(contract) if name.startswith("test_")):
            getattr(contract, check)()


@pytest.mark.slow
@pytest.mark.parametrize("page", [page for page in pages_with("sh") if page != "cluster"])
def test_commands_run(page, reader, public_data):
    """A benchmark takes up to an hour, so it is only rehearsed, with --dry-run."""
    for program, *arguments in commands(page):
        if program == "python":
            subprocess.run([sys.executable, *arguments], check=True)
        if program != "labelcurve" or arguments[0] == "label":  # it never ends: see tests/page
            continue
        if arguments[0] == "report":
            labelcurve.run("demo", arguments[1], seeds=2, budget=20)
        is_benchmark = arguments[0] == "run" and not re.match("reviews.csv|runs/", arguments[1])
        result = CliRunner().invoke(app, arguments + ["--dry-run"] * is_benchmark)
        assert result.exit_code == 0, (arguments, result.output, result.exception)
        if "--out" in arguments and not is_benchmark:
            out = arguments[arguments.index("--out") + 1]
            assert Path(out).exists() != (f"{out} was not written" in result.output)
