"""What goes into a paper: the LaTeX, compiled by pdfLaTeX, and the figure of panels."""

import os
import re
import shutil
import subprocess
from dataclasses import replace

import numpy as np
import pytest
from simulated_results import Corpus, Method, simulate

from labelcurve.benchmarks.report.chart import assign_styles, charts_of
from labelcurve.benchmarks.report.latex import final_scores_to_latex, to_latex
from labelcurve.benchmarks.report.page import render_page
from labelcurve.benchmarks.report.panels import draw_panels
from labelcurve.benchmarks.report.sheets import final_scores
from labelcurve.benchmarks.statistics import summarise
from labelcurve.engine.metrics import Metric

NAMES = [r"[a]*b \input{x} 5% & $_#^~", "价格 čaj «é» 🙂\x07", '--<a|b>`"!`']
DOCUMENT = r"""\documentclass{article}
\usepackage[T1]{fontenc}\usepackage{booktabs,graphicx}
\begin{document}\input{fragment}\end{document}
"""


def apart():
    """Two data sets, each with a learner of its own."""
    methods = [Method(s, learner=name) for name in ("p", "q") for s in ("random", "margin")]
    results = simulate(methods, [Corpus("p"), Corpus("q")], seeds=3)
    rows = results.curves.to_pylist()
    curves = results.curves.filter([row["dataset"] == row["learner"] for row in rows])
    return replace(results, curves=curves, runs_planned=12)


@pytest.mark.skipif(
    not shutil.which("pdflatex") and not os.environ.get("CI"), reason="needs pdflatex"
)
@pytest.mark.parametrize("whole", [True, False], ids=["report", "final"])
def test_latex_compiles_whatever_the_names(whole, tmp_path):
    corpora = [Corpus(name, classes=NAMES) for name in NAMES]
    results = simulate([Method("random"), *map(Method, NAMES)], corpora, seeds=2)
    summary = summarise(results.scored_by(Metric(f"f1:{NAMES[1]}")))
    text = to_latex(summary, NAMES[0]) if whole else final_scores_to_latex(summary)
    (tmp_path / "fragment.tex").write_text(text, "utf-8")
    (tmp_path / "paper.tex").write_text(DOCUMENT)
    command = ["pdflatex", "-halt-on-error", "-interaction=nonstopmode", "paper.tex"]
    for _ in range(2):  # the second pass reads the captions that the first wrote
        done = subprocess.run(command, cwd=tmp_path, capture_output=True)
        assert done.returncode == 0, done.stdout.decode(errors="replace")[-1500:]
    assert rb"\newlabel{tab:final-scores}{{1}" in (tmp_path / "paper.aux").read_bytes()


def test_the_final_table_has_each_data_set_and_their_mean():
    results = simulate([Method("random")], [Corpus("a"), Corpus("b")], seeds=3)
    last = [row for row in results.curves.to_pylist() if row["n_labels"] == 200]
    means = np.reshape([row["micro_f1"] for row in last], (2, 3)).mean(1)
    header, row = final_scores(summarise(results)).as_text(str)
    assert header == ["Arm", "a", "b", "Mean"]
    assert [cell[:7] for cell in row[1:]] == [f"{x:.3f} ±" for x in (*means, means.mean())]


def test_a_wide_table_is_folded_and_loses_no_column():
    corpora = [Corpus(f"set{number}") for number in range(14)]
    text = final_scores_to_latex(summarise(simulate([Method("random")], corpora, seeds=1)))
    assert text.count(r"\begin{tabular}") == 1 < text.count("Arm & ")
    assert re.findall(r"set\d+|Mean", text) == [*(corpus.name for corpus in corpora), "Mean"]
    assert text.count(r"\pm") == 1 + 15  # the caption, and each cell


def test_data_sets_that_share_no_arm_each_get_a_verdict_and_a_ranking():
    summary = summarise(apart())
    for name, paragraph in zip("pq", summary.verdict, strict=True):
        assert re.match(rf"{name}: .*{name} \+ \w+ ranks first", paragraph)
        assert f"Ranking on {name}." in to_latex(summary, "")
    assert render_page(summary, "").count("<svg") == 4


def test_each_data_set_has_a_panel_with_its_own_curves():
    summary = summarise(apart())
    styles = assign_styles(summary.scopes)
    figure = draw_panels({n: charts_of(own, styles)[0] for n, own in summary.by_dataset.items()})
    assert [axes.get_title() for axes in figure.axes] == ["p", "q"]
    for row in summary.final_by_dataset.to_pylist():
        ends = [line.get_ydata()[-1] for line in figure.axes["pq".index(row["dataset"])].lines]
        assert row["score"] in ends
        assert row["name"] in [text.get_text() for text in figure.legends[0].texts]
