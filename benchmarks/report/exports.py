"""Results as Parquet and Markdown. Users' names stay plain text."""

import io
import re

import pyarrow as pa
import pyarrow.parquet as pq

from labelcurve.benchmarks.report.sheets import exported_sheets
from labelcurve.benchmarks.statistics import Summary
from labelcurve.engine.storage.store import FORMAT_VERSION

MARKDOWN_SPECIAL = re.compile(r"[\\`*_\[\]<>|&~$#@]|:(?=//)|(?<=www)\.")
MARKDOWN_LIST_START = re.compile(r"^(\d*)([-+.)])")


def to_parquet(table: pa.Table) -> bytes:
    file = io.BytesIO()
    # Without the Arrow schema, dictionary columns read back as plain strings.
    with pq.ParquetWriter(file, table.schema, compression="zstd", store_schema=False) as writer:
        writer.write_table(table)
        writer.add_key_value_metadata({"labelcurve_format": str(FORMAT_VERSION)})
    return file.getvalue()


def to_markdown(summary: Summary, title: str) -> str:
    blocks = [f"# {_markdown(title)}"]
    for sentences in (summary.verdict, summary.notes):
        items = (MARKDOWN_LIST_START.sub(r"\1\\\2", _markdown(text)) for text in sentences)
        blocks.append("\n\n".join(items))
    for sheet in exported_sheets(summary):
        header, *rows = sheet.as_text(_markdown)
        alignment = [":--", *["--:"] * (len(header) - 1)]
        table = "\n".join(f"| {' | '.join(row)} |" for row in [header, alignment, *rows])
        blocks += [f"## {_markdown(sheet.title)}", _markdown(sheet.caption), table]
    return "\n\n".join(filter(None, blocks)) + "\n"


def _markdown(text: str) -> str:
    return MARKDOWN_SPECIAL.sub(r"\\\g<0>", " ".join(text.split()))
