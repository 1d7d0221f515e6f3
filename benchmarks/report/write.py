"""Write a sweep's tables, summary, page, figure and exports into its folder."""

from collections.abc import Collection
from pathlib import Path

import pyarrow as pa

from labelcurve.benchmarks.report.chart import assign_styles, charts_of
from labelcurve.benchmarks.report.exports import to_csv, to_latex, to_markdown, to_parquet
from labelcurve.benchmarks.report.page import render_page
from labelcurve.benchmarks.statistics import Summary, summarise
from labelcurve.engine.errors import unknown
from labelcurve.engine.storage.outputs import write_outputs
from labelcurve.engine.storage.results import Results

EXPORTS = ("pdf", "csv", "md", "tex")
REPORT_FILES = ("curves.parquet", "picks.parquet", "summary.json", "report.html", "curves.png")


def write_report(
    results: Results, folder: Path, *, target: float | None = None, exports: Collection[str] = ()
) -> Summary:
    """Write `REPORT_FILES`, and the `exports` named from `EXPORTS`."""
    for export in exports:
        if export not in EXPORTS:
            raise unknown("export format", export, EXPORTS)
    summary = summarise(results, target=target)
    title = _title(summary)

    texts = {"summary.json": summary.to_json(), "report.html": render_page(summary, title)}
    if "csv" in exports:
        averaged = [summary.final] if len(summary.scopes) > len(summary.by_dataset) else []
        final = pa.concat_tables([*averaged, summary.final_by_dataset], promote_options="default")
        texts |= {"final.csv": to_csv(final), "mean_curves.csv": to_csv(summary.curves)}
    if "md" in exports:
        texts["report.md"] = to_markdown(summary, title)
    if "tex" in exports:
        texts["report.tex"] = to_latex(summary, title)
    files = {name: text.encode() for name, text in texts.items()}
    files["curves.parquet"] = to_parquet(results.curves)
    files["picks.parquet"] = to_parquet(results.picks)

    # Imported here so that only drawing pays for loading matplotlib.
    from labelcurve.benchmarks.report.figure import figure_files

    charts = charts_of(summary.headline, assign_styles(summary.scopes)) if summary.headline else []
    figures = ["curves.png", "curves.pdf"] if "pdf" in exports else ["curves.png"]
    write_outputs(folder, files | figure_files(title, charts, figures))
    return summary


def _title(summary: Summary) -> str:
    if summary.headline is None:
        return "No finished runs"
    return summary.headline.dataset or f"Mean of {len(summary.by_dataset)} data sets"
