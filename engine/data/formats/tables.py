"""Choosing the reader for a table, by the file's content and then by its name."""

import re
from collections.abc import Collection
from dataclasses import replace
from pathlib import Path

from labelcurve.engine.data.decoding import decode, parsing
from labelcurve.engine.data.formats.delimited import read_delimited
from labelcurve.engine.data.formats.fasttext import is_fasttext, read_fasttext
from labelcurve.engine.data.formats.files import ZIP, File, open_file
from labelcurve.engine.data.formats.json_records import STARTS_AS_JSON, read_json
from labelcurve.engine.data.formats.lines import ask_about_leading_labels, is_prose, read_lines
from labelcurve.engine.data.formats.parquet import PARQUET, read_parquet
from labelcurve.engine.data.formats.refusals import refuse_other_formats
from labelcurve.engine.data.formats.workbook import read_workbook
from labelcurve.engine.data.frame import Frame
from labelcurve.engine.data.reading import Reading

WORKBOOK_ENDINGS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
CODE_FENCE = re.compile(r"\A```\w*(?=\n)|\n```\s*\Z")
JSON_ENDINGS = (".json", ".jsonl", ".ndjson")


def read_frame(path: Path, how: Reading | None = None, wanted: Collection[str] = ()) -> Frame:
    """`wanted` names columns, to help find the header."""
    how = how or Reading()
    return frame_from_file(open_file(path, how), how, wanted)


def frame_from_file(file: File, how: Reading, wanted: Collection[str]) -> Frame:
    if file.data.startswith(ZIP) or file.name.endswith(WORKBOOK_ENDINGS):
        return read_workbook(file, how, wanted)
    if file.data[:4] == file.data[-4:] == PARQUET or file.name.endswith((".parquet", ".pq")):
        return read_parquet(file)
    text, encoding = decode(file.origin, file.data, how.encoding)
    if text.startswith("```"):  # as copied from a chat
        text = CODE_FENCE.sub("", text)
    frame = _frame_from_text(file, text, how, wanted)
    return replace(frame, details={**frame.details, "encoding": encoding})


def _frame_from_text(file: File, text: str, how: Reading, wanted: Collection[str]) -> Frame:
    if how.format == "lines":
        return read_lines(file.origin, text)
    if how.format == "fasttext" or (not how.format and is_fasttext(text)):
        return read_fasttext(file.origin, text)
    if file.name.endswith(JSON_ENDINGS) or STARTS_AS_JSON.match(text):
        with parsing(file.origin, "JSON", RecursionError):
            return read_json(file.origin, text, how)
    if not how.format:
        refuse_other_formats(file.origin, text)
    said_to_be_a_table = how.format or how.delimiter or how.header is not None
    if said_to_be_a_table or file.name.endswith((".csv", ".tsv")) or not is_prose(text, wanted):
        return read_delimited(file.origin, text, how, wanted)
    ask_about_leading_labels(file.origin, text)
    return read_lines(file.origin, text)
