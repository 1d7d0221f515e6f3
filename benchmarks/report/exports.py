"""Results as Parquet, CSV, Markdown and LaTeX. In each, users' names stay plain text."""

import csv
import io
import re
from collections.abc import Callable, Iterator, Sequence

import pyarrow as pa
import pyarrow.parquet as pq

from labelcurve.benchmarks.report.sheets import Sheet, decision_sheets, supporting_sheets
from labelcurve.benchmarks.statistics import Summary
from labelcurve.engine.data.formulas import guarded
from labelcurve.engine.storage.store import FORMAT_VERSION

MARKDOWN_SPECIAL = re.compile(r"[\\`*_\[\]<>|&~$#@]|:(?=//)|(?<=www)\.")
MARKDOWN_LIST_START = re.compile(r"^(\d*)([-+.)])")
LATEX_SPECIAL = str.maketrans(
    {
        **{sign: "\\" + sign for sign in "&%$#_{}"},
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        # At the start of a row, these would be read as arguments of the line break before it.
        "[": "{[}",
        "*": "{*}",
    }
)


def to_parquet(table: pa.Table) -> bytes:
    file = io.BytesIO()
    # Without the Arrow schema, dictionary columns read back as plain strings.
    with pq.ParquetWriter(file, table.schema, compression="zstd", store_schema=False) as writer:
        writer.write_table(table)
        writer.add_key_value_metadata({"labelcurve_format": str(FORMAT_VERSION)})
    return file.getvalue()


def to_csv(table: pa.Table) -> str:
    """A leading apostrophe keeps a spreadsheet from running a name as a formula."""
    text = io.StringIO()
    writer = csv.writer(text)
    writer.writerow(table.column_names)
    writer.writerows(
        [guarded(cell) if isinstance(cell, str) else cell for cell in row]
        for row in map(dict.values, table.to_pylist())
    )
    return text.getvalue()


def to_markdown(summary: Summary, title: str) -> str:
    blocks = [f"# {_markdown(title)}"]
    for sentences in (summary.verdict, summary.notes):
        items = (MARKDOWN_LIST_START.sub(r"\1\\\2", _markdown(text)) for text in sentences)
        blocks.append("\n\n".join(items))
    for sheet in _headline_sheets(summary):
        header, *rows = _escaped_rows(sheet, _markdown)
        alignment = [":--", *["--:"] * (len(header) - 1)]
        table = "\n".join(f"| {' | '.join(row)} |" for row in [header, alignment, *rows])
        blocks += [f"## {_markdown(sheet.title)}", _markdown(sheet.caption), table]
    return "\n\n".join(filter(None, blocks)) + "\n"


def to_latex(summary: Summary, title: str) -> str:
    """A fragment to `\\input` in a document that loads booktabs and adjustbox."""
    blocks = [r"% Needs \usepackage{booktabs,adjustbox}", rf"\section*{{{_latex(title)}}}"]
    blocks += ["\n".join(map(_latex, sentences)) for sentences in (summary.verdict, summary.notes)]
    for sheet in _headline_sheets(summary):
        header, *rows = (" & ".join(row) + r" \\" for row in _escaped_rows(sheet, _latex))
        lines = [
            r"\begin{table}[htbp]\centering",
            rf"\caption{{{_latex(sheet.title)}. {_latex(sheet.caption)}}}",
            r"\begin{adjustbox}{max width=\linewidth}",
            rf"\begin{{tabular}}{{l{'r' * (len(sheet.header) - 1)}}}",
            *(r"\toprule", header, r"\midrule", *rows, r"\bottomrule"),
            r"\end{tabular}\end{adjustbox}\end{table}",
        ]
        blocks.append("\n".join(lines))
    return "\n\n".join(filter(None, blocks)) + "\n"


def _headline_sheets(summary: Summary) -> Sequence[Sheet]:
    if summary.headline is None:
        return []
    return decision_sheets(summary, summary.headline) + supporting_sheets(summary, summary.headline)


def _escaped_rows(sheet: Sheet, escape: Callable[[str], str]) -> Iterator[list[str]]:
    yield [escape(name) for name in sheet.header]
    for row in sheet.rows:
        yield [escape(cell.text + f" ({cell.interval})" * bool(cell.interval)) for cell in row]


def _markdown(text: str) -> str:
    return MARKDOWN_SPECIAL.sub(r"\\\g<0>", " ".join(text.split()))


def _latex(text: str) -> str:
    return " ".join(text.split()).translate(LATEX_SPECIAL)
