"""Write a sweep's tables, summary, page, figure and exports into its folder."""

from collections.abc import Collection
from functools import partial
from pathlib import Path

import pyarrow as pa

from labelcurve.benchmarks.report import EXPORTS
from labelcurve.benchmarks.report.chart import assign_styles, charts_of
from labelcurve.benchmarks.report.exports import to_markdown, to_parquet
from labelcurve.benchmarks.report.latex import final_scores_to_latex, to_latex
from labelcurve.benchmarks.report.page import render_page
from labelcurve.benchmarks.statistics import Summary, summarise
from labelcurve.engine.errors import unknown
from labelcurve.engine.storage.csv_tables import to_csv
from labelcurve.engine.storage.outputs import write_outputs
from labelcurve.engine.storage.results import Results

REPORT_FILES = ("curves.parquet", "picks.parquet", "summary.json", "report.html", "curves.png")


def write_report(
    results: Results, folder: Path, *, target: float | None = None, exports: Collection[str] = ()
) -> Summary:
    """Write `REPORT_FILES`, and the `exports` named from `EXPORTS`."""
    for export in exports:
        if export not in EXPORTS:
            raise unknown("export format", export, EXPORTS)
    summary = summarise(results, target=target)
    title = summary.title

    texts = {"summary.json": summary.to_json(), "report.html": render_page(summary, title)}
    if "csv" in exports:
        averaged = [summary.final] if len(summary.scopes) > len(summary.by_dataset) else []
        final = pa.concat_tables([*averaged, summary.final_by_dataset], promote_options="default")
        texts |= {"final.csv": to_csv(final), "mean_curves.csv": to_csv(summary.curves)}
    if "md" in exports:
        texts["report.md"] = to_markdown(summary, title)
    if "tex" in exports:
        texts["report.tex"] = to_latex(summary, title)
        texts["final.tex"] = final_scores_to_latex(summary)
    files = {name: text.encode() for name, text in texts.items()}
    files["curves.parquet"] = to_parquet(results.curves)
    files["picks.parquet"] = to_parquet(results.picks)
    write_outputs(folder, files | _figures(summary, as_pdf="pdf" in exports))
    return summary


def _figures(summary: Summary, *, as_pdf: bool) -> dict[str, bytes]:
    # Imported here so that only drawing pays for loading matplotlib.
    from labelcurve.benchmarks.report.figure import draw_headline, figure_files
    from labelcurve.benchmarks.report.panels import draw_panels

    styles = assign_styles(summary.scopes)
    charts = charts_of(summary.headline, styles) if summary.headline else []
    by_dataset = {name: charts_of(own, styles)[0] for name, own in summary.by_dataset.items()}
    headline, panels = (
        partial(draw_headline, summary.title, charts),
        partial(draw_panels, by_dataset),
    )
    names = ["curves.png", "curves.pdf"] if as_pdf else ["curves.png"]
    files = figure_files(panels if len(summary.judged) > 1 else headline, names)
    return files | figure_files(panels, ["panels.pdf"]) if as_pdf and by_dataset else files
