"""Excel and OpenDocument workbooks."""

import re
import zipfile
from collections.abc import Collection, Iterable
from functools import partial
from io import BytesIO
from itertools import chain, pairwise

from python_calamine import (
    CalamineError,
    CalamineSheet,
    CalamineWorkbook,
    SheetTypeEnum,
    SheetVisibleEnum,
)

from labelcurve.engine.data.decoding import parsing
from labelcurve.engine.data.formats.files import ZIP_ERRORS, File
from labelcurve.engine.data.formats.header import HEADER_ROWS
from labelcurve.engine.data.formats.rows import frame_from_rows
from labelcurve.engine.data.frame import (
    TEXT_NAMES,
    Frame,
    as_text,
    check_size,
    header_key,
)
from labelcurve.engine.data.limits import MAX_FILE_BYTES, check_limit
from labelcurve.engine.data.reading import Reading
from labelcurve.engine.data.records import fold
from labelcurve.engine.errors import InputError, unknown

LAST_CELL = re.compile(rb'<dimension ref="\w+:([A-Z]{1,3})(\d{1,9})"')
FILLED_CELL = re.compile(rb'<c r="([A-Z]{1,3})(\d{1,9})"[^<>/]*>\s*<')
CHUNK_BYTES = 1_000_000


class SeveralSheets(InputError):
    def __init__(self, message: str, names: Collection[str] = ()) -> None:
        super().__init__(message)
        self.names = names


def read_workbook(file: File, how: Reading, wanted: Collection[str]) -> Frame:
    with parsing(file.origin, "a workbook", CalamineError, *ZIP_ERRORS):
        check_unpacked_size(file)
        with CalamineWorkbook.from_filelike(BytesIO(file.data)) as book:
            name = how.sheet
            chosen = _named_sheet(file, book, name) if name else _only_table(file, book, wanted)
            cells = chosen.to_python(skip_empty_area=False)
            merged = chosen.merged_cell_ranges or []
    # A label or review id that is merged over several rows belongs to each of them.
    for (top, left), (bottom, _) in merged:
        for row in cells[top + 1 : bottom + 1]:
            row[left : left + 1] = cells[top][left : left + 1]
    rows = enumerate(([as_text(value) for value in row] for row in cells), 1)
    details = {"format": "workbook", "sheet": chosen.name}
    return frame_from_rows(
        file.origin, rows, wanted, how.header, details, lambda r, c: _as_typed(cells[r - 1][c])
    )


def _as_typed(value: object) -> object:
    if isinstance(value, float) and value.is_integer():
        return int(value)
    return None if value == "" else value


def _named_sheet(file: File, book: CalamineWorkbook, name: str) -> CalamineSheet:
    for candidate in book.sheet_names:
        if fold(candidate) == fold(name):
            return _load_sheet(file, book, candidate)
    raise InputError(f"{file.origin}: {unknown('sheet', name, book.sheet_names)}")


def _only_table(file: File, book: CalamineWorkbook, wanted: Collection[str]) -> CalamineSheet:
    """The one visible sheet with content, or else the one that has the columns we want."""
    sheets = [
        _load_sheet(file, book, sheet.name)
        for sheet in book.sheets_metadata
        if sheet.visible == SheetVisibleEnum.Visible and sheet.typ == SheetTypeEnum.WorkSheet
    ]
    sheets = [sheet for sheet in sheets if sheet.height]
    if not sheets:
        raise InputError(f"{file.origin}: the workbook is empty.")
    if len(sheets) > 1:
        sheets = [sheet for sheet in sheets if _has_columns(sheet, wanted)] or sheets
    if len(sheets) > 1:
        names = [sheet.name for sheet in sheets]
        shown = ", ".join(map(repr, names))
        raise SeveralSheets(
            f"{file.origin}: choose one of the sheets {shown} with --sheet or `sheet`.", names
        )
    return sheets[0]


def _load_sheet(file: File, book: CalamineWorkbook, name: str) -> CalamineSheet:
    return book.get_sheet_by_name(name, load_merged_cells=not file.name.endswith(".ods"))


def _has_columns(sheet: CalamineSheet, wanted: Collection[str]) -> bool:
    found = {header_key(as_text(v)) for row in sheet.to_python(nrows=HEADER_ROWS) for v in row}
    return found.issuperset(map(header_key, wanted)) if wanted else bool(found & TEXT_NAMES)


def check_unpacked_size(file: File) -> None:
    """A small file can unpack to gigabytes, and one far-off cell makes a sheet as large."""
    if not zipfile.is_zipfile(BytesIO(file.data)):
        return
    with zipfile.ZipFile(BytesIO(file.data)) as archive:
        members = archive.infolist()
        size = sum(member.file_size for member in members)
        check_limit(file.origin, size, MAX_FILE_BYTES, "bytes, unpacked")
        for member in members:
            with archive.open(member) as part:
                chunks = iter(partial(part.read, CHUNK_BYTES), b"")
                first = next(chunks, b"")
                try:
                    _check_extent(file, LAST_CELL.findall(first))
                except InputError:  # the stated size counts blank cells that are only formatted
                    joined = map(b"".join, pairwise(chain([b"", first], chunks)))
                    _check_extent(file, chain.from_iterable(map(FILLED_CELL.findall, joined)))


def _check_extent(file: File, cells: Iterable[tuple[bytes, bytes]]) -> None:
    rows = columns = 0
    for letters, number in cells:
        rows = max(rows, int(number))
        columns = max(columns, sum((c - 64) * 26**i for i, c in enumerate(letters[::-1])))
        check_size(file.origin, rows, columns)
