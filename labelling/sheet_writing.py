"""The sheet that colleagues fill in, as XLSX, CSV or Label Studio tasks."""

import json
from collections.abc import Mapping, Sequence
from html import escape
from pathlib import Path

import pyarrow as pa

from labelcurve.engine.data.formats.sheet import SKIP
from labelcurve.engine.data.labels import NO_ASPECT
from labelcurve.engine.data.opinions import SENTIMENTS
from labelcurve.labelling.aspects import Aspect
from labelcurve.labelling.table_writing import (
    EXCEL_CELL_CHARACTERS,
    workbook,
    write_table,
    write_text,
)

SHEET_ENDINGS = (".xlsx", ".csv", ".tsv", ".json")
GUIDE_TAB = "guide"
# The model's guess is left out on purpose: people tend to accept it, which would flatter the audit.
WIDTHS = {"id": 8, "text": 90, "labels": 30, "sentiment": 12, "note": 30}
# Columns that some sheets have after those, and that are only there to be read.
ASIDES = CONTEXT, DOUBT = "context", "why it is asked again"
ASIDE_WIDTH = 70
INSTRUCTIONS = (
    "Under 'labels', write every aspect that the text is about, with ; between them.",
    "To count complaints, give every aspect its sentiment, as in food:negative; staff:positive.",
    "If all of a text has one sentiment, you can write that under 'sentiment' instead.",
    "Sort, rename or copy this file as you like, but keep the ids.",
)


def write_sheet(
    texts: Mapping[str, str],
    asides: Mapping[str, Sequence[str]],
    aspects: Sequence[Aspect],
    path: Path,
    ending: str,
    delimiter: str,
) -> None:
    """`texts` are by row id, and `asides` by column."""
    if ending == ".xlsx":
        _write_workbook(texts, asides, aspects, path)
    elif ending == ".json":
        # Label Studio's flat export overwrites a field called "id".
        tasks = [{"data": {"labelcurve_id": i, "text": text}} for i, text in texts.items()]
        for row, task in enumerate(tasks):
            task["data"] |= {name: cells[row] for name, cells in asides.items()}
        path.write_text(json.dumps(tasks, ensure_ascii=False, indent=1), encoding="utf-8")
    else:
        filled = {"id": list(texts), "text": list(texts.values())}
        columns = {name: filled.get(name, [""] * len(texts)) for name in WIDTHS}
        write_table(pa.table({**columns, **asides}), path, ending, delimiter)


def label_studio_interface(aspects: Sequence[Aspect], has_context: bool = False) -> str:
    def choices(name: str, kind: str, values: Sequence[str]) -> list[str]:
        opening = f'  <Choices name="{name}" toName="text" choice="{kind}" showInline="true">'
        return [opening, *(f'    <Choice value="{escape(v)}"/>' for v in values), "  </Choices>"]

    lines = [
        "<View>",
        '  <Text name="text" value="$text"/>',
        *[f'  <Header value="${CONTEXT}" size="5"/>'] * has_context,
        *choices("labels", "multiple", [*(aspect.name for aspect in aspects), NO_ASPECT]),
        *choices("sentiment", "single", SENTIMENTS),
        "</View>\n",
    ]
    return "\n".join(lines)


def _write_workbook(
    texts: Mapping[str, str],
    asides: Mapping[str, Sequence[str]],
    aspects: Sequence[Aspect],
    path: Path,
) -> None:
    answers = {aspect.name: aspect.description or ", ".join(aspect.seeds) for aspect in aspects}
    answers |= {NO_ASPECT: "It is about none of these.", SKIP: "I cannot tell."}
    with workbook(path) as book:
        sheet, guide = book.add_worksheet("rows"), book.add_worksheet(GUIDE_TAB)
        bold = book.add_format({"bold": True})
        # In cells formatted as text, a typed 007 or 1/2 stays as typed.
        as_typed = book.add_format({"num_format": "@", "valign": "top"})
        wrapped = book.add_format({"text_wrap": True, "valign": "top"})
        for column, (name, width) in enumerate(WIDTHS.items()):
            sheet.set_column(column, column, width, as_typed)
            write_text(sheet, 0, column, name, bold)
        for row, (row_id, text) in enumerate(texts.items(), 1):
            write_text(sheet, row, 0, row_id, as_typed)
            write_text(sheet, row, 1, text[: EXCEL_CELL_CHARACTERS // 2], wrapped)
        for column, (name, cells) in enumerate(asides.items(), len(WIDTHS)):
            sheet.set_column(column, column, ASIDE_WIDTH, as_typed)
            write_text(sheet, 0, column, name, bold)
            for row, cell in enumerate(cells, 1):
                write_text(sheet, row, column, cell[: EXCEL_CELL_CHARACTERS // 2], wrapped)
        sheet.freeze_panes(1, 0)
        sheet.autofilter(0, 0, len(texts), len(WIDTHS) + len(asides) - 1)

        guide.set_column(0, 1, 40)
        for row, line in enumerate(INSTRUCTIONS):
            write_text(guide, row, 0, line, bold)
        top = len(INSTRUCTIONS) + 1
        for row, (name, meaning) in enumerate(answers.items(), top):
            write_text(guide, row, 0, name)
            write_text(guide, row, 1, meaning[:EXCEL_CELL_CHARACTERS])
        lists = (f"={GUIDE_TAB}!$A${top + 1}:$A${top + len(answers)}", list(SENTIMENTS))
        for column, source in enumerate(lists, list(WIDTHS).index("labels")):
            # Only an offer, since a cell may hold several aspects.
            rule = {"validate": "list", "source": source, "show_error": False}
            sheet.data_validation(1, column, len(texts), column, rule)
