"""The files that `write_report` leaves, read back by other parsers."""

import csv
import json
import re
import subprocess
import sys
from dataclasses import replace
from html.parser import HTMLParser
from itertools import pairwise
from pathlib import Path

import numpy as np
import pytest
from markdown_it import MarkdownIt
from matplotlib.image import imread
from simulated_results import Corpus, Method, simulate, with_columns

from labelcurve.benchmarks.report import EXPORTS
from labelcurve.benchmarks.report.chart import assign_styles, charts_of
from labelcurve.benchmarks.report.exports import to_markdown
from labelcurve.benchmarks.report.latex import to_latex
from labelcurve.benchmarks.report.page import render_page
from labelcurve.benchmarks.report.write import write_report
from labelcurve.benchmarks.statistics import summarise
from labelcurve.engine.errors import InputError
from labelcurve.engine.metrics import Metric
from labelcurve.engine.storage.results import Results

MARKUP = '"><img src=x> *a* | [b](c)'
FORMULA = "=SUM(A1) & 5%"
DOLLARS = r"$\frac{$ 价格_#1"


class Page(HTMLParser):
    def __init__(self, html: str) -> None:
        super().__init__()
        self.tags: list[str] = []
        self.attributes: set[str] = set()
        self.texts: list[str] = []
        self.feed(html)

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        self.tags.append(tag)
        self.attributes.update(name for name, _ in attrs)

    def handle_data(self, data: str) -> None:
        self.texts.append(data)


@pytest.fixture(scope="module")
def folder(tmp_path_factory: pytest.TempPathFactory) -> Path:
    methods = [Method("random"), Method(MARKUP, 0.5), Method(FORMULA, -0.3), Method(DOLLARS)]
    corpora = [Corpus(MARKUP, classes=(MARKUP, FORMULA, DOLLARS)), Corpus("b", multilabel=True)]
    results = replace(simulate(methods, corpora), failures=(MARKUP,), settings={"x": MARKUP})
    folder = tmp_path_factory.mktemp("report")
    write_report(results, folder, exports=EXPORTS)
    return folder


def test_files_and_their_formats(folder: Path) -> None:
    assert {path.name for path in folder.iterdir()} == {
        *("summary.json", "report.html", "curves.png", "curves.parquet", "picks.parquet", "store"),
        *("curves.pdf", "final.csv", "mean_curves.csv", "report.md", "report.tex"),
        *("panels.pdf", "final.tex"),
    }
    assert (folder / "curves.pdf").read_bytes().startswith(b"%PDF")
    best_colour = np.array([0x00, 0x72, 0xB2]) / 255
    assert np.isclose(imread(folder / "curves.png")[..., :3], best_colour).all(-1).sum() > 500


def test_page_starts_with_the_verdict_loads_nothing_and_keeps_names_as_text(folder: Path) -> None:
    summary = json.loads((folder / "summary.json").read_text("utf-8"))
    page = Page((folder / "report.html").read_text("utf-8"))
    assert summary["format_version"] == 1
    assert page.texts.index(summary["verdict"][0]) < page.texts.index("Learning curves")
    assert not page.attributes & {"src", "href"}
    assert {MARKUP, FORMULA, DOLLARS} <= set(page.texts)
    assert page.tags.count("svg") == 6


def test_csv_keeps_numbers_and_defuses_formulas(folder: Path) -> None:
    with (folder / "final.csv").open(encoding="utf-8", newline="") as file:
        rows = list(csv.DictReader(file))
    assert len(rows) == 12
    assert {row["name"] for row in rows} == {"random", MARKUP, "'" + FORMULA, DOLLARS}
    expected = json.loads((folder / "summary.json").read_text("utf-8"))["final"][-1]["difference"]
    assert float(rows[3]["difference"]) == expected < 0


def test_markdown_renders_names_as_text(folder: Path) -> None:
    page = Page(MarkdownIt().enable("table").render((folder / "report.md").read_text("utf-8")))
    assert {MARKUP, FORMULA, DOLLARS} <= set(page.texts)
    assert set(page.tags) == {"h1", "h2", "p", "table", "thead", "tbody", "tr", "th", "td"}


def test_latex_has_no_active_character_from_a_name(folder: Path) -> None:
    _preamble, text = (folder / "report.tex").read_text("utf-8").split("\n\n", 1)
    assert r"\$\textbackslash{}frac\{\$ \labelcurveletter{价}" in text
    assert not re.search(r"(?<!\\)[$%#_]", text)
    tables = re.findall(r"\\begin\{tabular\}\{(\w+)\}(.*?)\\end\{tabular\}", text, re.DOTALL)
    assert tables
    for columns, body in tables:
        cells = {len(re.split(r"(?<!\\)&", row)) for row in body.split("\\\\\n")[:-1]}
        assert cells == {len(columns)}


def test_no_finished_runs(tmp_path: Path) -> None:
    results = replace(simulate([]), runs_planned=4, failures=("out of memory",))
    summary = write_report(results, tmp_path, exports=EXPORTS)
    assert summary.verdict == ["No run has finished."]
    assert len(summary.final) == len(summary.curves) == 0
    assert "out of memory" in Page((tmp_path / "report.html").read_text("utf-8")).texts


def test_an_unknown_export_is_refused_before_any_file(tmp_path: Path) -> None:
    with pytest.raises(InputError, match="Did you mean 'tex'"):
        write_report(simulate([]), tmp_path, exports=["latex"])
    assert not list(tmp_path.iterdir())


def test_importing_loads_nothing_heavy() -> None:
    code = "import sys, labelcurve.benchmarks.report.write; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"torch", "ray", "matplotlib", "scipy.stats"} & set(loaded)


def ragged_sweep(world: int) -> Results:
    """Any mixture of arms, budgets, seeds and data sets, with runs missing."""
    rng = np.random.default_rng(world)
    methods = {}
    for _ in range(rng.integers(1, 7)):
        strategy = str(rng.choice(["random", "random", "margin", "badge", "none"]))
        learner, batch = str(rng.choice(["linear", "guided"])), int(rng.choice([20, 20, 50]))
        start = int(rng.choice([0, 20, 70]))
        budgets = [0] if strategy == "none" else start + batch * np.arange(rng.integers(1, 12))
        seeds = rng.choice(5, rng.integers(1, 5), replace=False).tolist()
        methods[strategy, learner, batch] = Method(
            strategy, rng.normal(0, 0.8), learner, batch_size=batch, budgets=budgets, seeds=seeds
        )
    corpora = [
        Corpus(
            f"set/fold{number}",
            reviews=int(rng.choice([1, 2, 30])),
            multilabel=rng.random() < 0.5,
            pool_rows=int(rng.choice([15, 75, 1000, 1000])),
            second_gold_share=0.1,
        )
        for number in range(rng.integers(1, 4))
    ]
    results = simulate(list(methods.values()), corpora, world=world, ceilings=rng.random() < 0.5)
    runs = list(zip(*(results.curves[key].to_pylist() for key in ("config", "seed")), strict=True))
    kept = {run: rng.random() < 0.8 for run in runs}
    results = with_columns(results, {"stop_rule": rng.random(len(runs)) < 0.1})
    return replace(results, curves=results.curves.filter([kept[run] for run in runs]))


@pytest.mark.parametrize("world", range(60))
def test_any_ragged_sweep_gives_a_consistent_report(world: int) -> None:
    metric = Metric(["micro_f1", "mcc", "macro_f1", "accuracy"][world % 4])
    summary = summarise(
        ragged_sweep(world).scored_by(metric), target=0.6 if world % 3 == 0 else None
    )
    texts = [summary.to_json(), to_markdown(summary, ""), to_latex(summary, "")]
    texts += [render_page(summary, "")] if world < 25 else []
    assert not re.search(r"\b(nan|inf|None)\b", " ".join(texts))
    names = summary.final["name"].to_pylist()
    assert len(set(names)) == len(names)
    for row in summary.final.to_pylist() + summary.final_by_dataset.to_pylist():
        for column in ("micro_f1", "score", "difference", "labels_needed", "labels_saved"):
            ordered = [row[f"{column}_low"], row[column], row[f"{column}_high"]]
            known = [value for value in ordered if value is not None]
            assert known == sorted(known)
        if row["significant"]:
            assert row["difference_low"] > 0 or row["difference_high"] < 0
    for standings in summary.scopes:
        for chart in charts_of(standings, assign_styles(summary.scopes)):
            bottom, top = chart.y_range
            heights = [(label.height - bottom) / (top - bottom) for label in chart.end_labels(20)]
            assert heights[0] > -1e-9 and heights[-1] < 1 + 1e-9
            assert all(upper - lower > 0.0499 for lower, upper in pairwise(heights))
