"""A table's label cells, freed of the ways in which programs write them."""

import re
from collections.abc import Sequence

from labelcurve.engine.data.column_choice import read_flag
from labelcurve.engine.data.formats import doccano, label_studio, sheet
from labelcurve.engine.data.frame import Cell, Frame
from labelcurve.engine.data.labels import label_key, named_classes
from labelcurve.engine.data.missing_labels import without_missing
from labelcurve.engine.data.opinions import SENTIMENTS, opinion, sentiment_named
from labelcurve.engine.data.records import LabelCell, fold
from labelcurve.engine.data.spec import DatasetSpec
from labelcurve.engine.errors import InputError, unknown

NOT_MENTIONED = frozenset({"", "none", "(none)", "unknown", "not mentioned"})
WHOLE_NUMBER = re.compile(r"\s*(-?\d+)\.0+\s*")  # how a column of integers with gaps is exported


def label_cells(frame: Frame, column: str, spec: DatasetSpec) -> list[LabelCell]:
    cells = frame.cells(column)
    meanings = {cell: plain(label_studio.chosen(cell)) for cell in set(cells)}
    if names := frame.classes.get(column):
        by_index = {str(index): name for index, name in enumerate(names)}
        meanings = {cell: _class_names(cell, by_index) for cell in meanings}
    whole = named_classes(spec)
    typed = [c for c in meanings.values() if isinstance(c, str) and label_key(c) not in whole]
    may_split = not spec.label_separator and spec.multilabel is not False
    if sheet.is_sheet(frame):
        meanings |= {cell: None for cell in typed if label_key(cell) in sheet.SKIP_WORDS}
        meanings |= {cell: () for cell in typed if label_key(cell) in sheet.NONE_WORDS}
    elif may_split and doccano.joins_with_hashes(typed):
        meanings |= {cell: tuple(cell.split("#")) for cell in typed if all(cell.partition("#"))}
    return [meanings[cell] for cell in cells]


def flagged_classes(frame: Frame, columns: Sequence[str]) -> list[LabelCell]:
    """A row with every 0/1 cell blank is unlabelled; in any other, a blank cell means no."""
    found: list[LabelCell] = [None] * len(frame.numbers)
    for column in columns:
        cells = frame.cells(column)
        flags = {cell: read_flag(cell, column) for cell in set(cells) if fold(str(cell))}
        for row, cell in enumerate(cells):
            if flags.get(cell) is not None:
                found[row] = (*(found[row] or ()), *([column] if flags[cell] else []))
            elif cell in flags:
                raise InputError(
                    f"{frame.origin}, row {frame.numbers[row]}: the column {column!r} holds "
                    f"{cell[:60]!r}. In a list of label columns, each cell is 1, 0 or blank."
                )
    return found


def opinion_cells(frame: Frame, columns: Sequence[str], spec: DatasetSpec) -> list[LabelCell]:
    """From a column for each aspect, with its sentiment. A `missing` cell unlabels its row."""
    found: list[LabelCell] = [()] * len(frame.numbers)
    for column in columns:
        for row, cell in enumerate(without_missing([*frame.cells(column)], spec)):
            if cell is None or (earlier := found[row]) is None:
                found[row] = None
            elif sentiment := sentiment_named(str(cell)):
                found[row] = (*earlier, opinion(column, sentiment))
            elif fold(str(cell)) not in NOT_MENTIONED:
                problem = unknown("sentiment", str(cell)[:60], SENTIMENTS)
                raise InputError(f"{frame.origin}, row {frame.numbers[row]}: {problem}")
    return found


def plain(cell: Cell) -> LabelCell:
    if isinstance(cell, str) and (number := WHOLE_NUMBER.fullmatch(cell)):
        return number[1]
    return None if cell == "" else cell


def _class_names(cell: Cell, by_index: dict[str, str]) -> LabelCell:
    """An index outside the list (-1 by convention) marks an unlabelled row."""
    indices = [cell] if isinstance(cell, str) else cell
    return tuple(by_index[i] for i in indices) if by_index.keys() >= set(indices) else None
