"""`Reading` as keyword arguments with their help. Apart from it, `--help` stays quick."""

from collections.abc import Sequence
from typing import Annotated, TypedDict

OneOrMore = str | Sequence[str]


class ReadingOptions(TypedDict, total=False):
    """How to read a file. Every command and call that reads one takes all of these."""

    text: Annotated[str, "The column that holds the text, by name or by position from 1."]
    labels: Annotated[OneOrMore, "The column that holds the labels; repeat for 0/1 columns."]
    group: Annotated[str, "The column that holds the review's id."]
    label_separator: Annotated[str, "What separates the labels in a cell."]
    missing: Annotated[OneOrMore, "A label that means 'not labelled', such as NA; may repeat."]
    header: Annotated[int, "The row that holds the column names, or 0 if there is none."]
    delimiter: Annotated[str, "What separates the cells in a row, such as ; or tab."]
    encoding: Annotated[str, "The file's text encoding, such as cp1252."]
    sheet: Annotated[str, "The worksheet to read, or the file in a .zip."]
    format: Annotated[str, "The kind of file, such as table, lines, fasttext or label-first."]
