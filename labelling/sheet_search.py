"""Finding a project's sheets by the ids in them, whatever they are now called, and their tables."""

import zipfile
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from python_calamine import CalamineError, CalamineWorkbook

from labelcurve.engine.data.decoding import UnclearEncoding
from labelcurve.engine.data.formats.files import ZIP_ERRORS, open_file
from labelcurve.engine.data.formats.header import HEADER_ROWS
from labelcurve.engine.data.formats.sheet import ROW_ID
from labelcurve.engine.data.formats.tables import WORKBOOK_ENDINGS, read_frame
from labelcurve.engine.data.formats.workbook import SeveralSheets, check_unpacked_size
from labelcurve.engine.data.frame import Frame, header_key
from labelcurve.engine.data.reading import Reading
from labelcurve.engine.progress import Progress
from labelcurve.labelling.corpus import Corpus, places
from labelcurve.labelling.corrections import STAMP
from labelcurve.labelling.ids import as_numbers
from labelcurve.labelling.project import Project
from labelcurve.labelling.sheet_writing import GUIDE_TAB

ENDINGS = (".csv", ".tsv", ".txt", ".xlsx", ".xlsm", ".xlsb", ".xls", ".ods", ".json", ".jsonl")
GLANCE_BYTES = 100_000
MAX_MEMBERS = 50


def find_sheets(project: Project, corpus: Corpus, progress: Progress) -> list[Path]:
    """The files that the user named, and those with our ids in any folder that has had a sheet."""
    given = [project.path_of(name) for name in project.setup.sheets]
    written = [project.path_of(own.file) for own in project.batches.values() if not own.on_page]
    beside = project.stored_name((corpus.path or project.folder).parent)
    folders = {Path(), *map(project.path_of, [beside, *project.setup.outputs])}
    folders |= {path.parent for path in written} | {path for path in given if path.is_dir()}
    found = {path for path in given if path.is_file()}
    for path in sorted({path for folder in folders for path in _tables_in(folder)} - found):
        if corpus.path and path.samefile(corpus.path):
            continue
        start = _glance(path)
        ids, tags = set(ROW_ID.findall(start)), {stamp[3] for stamp in STAMP.finditer(start)}
        # Without any id it is still the sheet, if someone deleted that column.
        is_ours = project.setup.tag in tags or any(batch in project.batches for batch, _ in ids)
        if is_ours or (not ids and not tags and path in written):
            found.add(path)
        elif ids and (places(as_numbers(k for _, k in ids), corpus.keys) >= 0).mean() > 0.5:
            progress.note(
                f"{path} is a sheet of another project, so it is not read. If its labels belong "
                "here, name it with --sheets."
            )
    return sorted(found)


def read_tabs(path: Path) -> list[Frame]:
    """The file's table or, in a workbook, each one with our ids or columns, even if hidden."""

    def read(**how: Any) -> Frame:
        return read_frame(path, Reading(**how), ["labels"] if tabs else ["text", "labels"])

    tabs = _tabs_with_answers(path) if path.suffix.lower() in WORKBOOK_ENDINGS else []
    try:
        if len(tabs) <= 1:
            return [read(sheet=tabs[0] if tabs else None)]
    except UnclearEncoding as unclear:
        # Ids are ASCII, and a misread label is reported, so either reading will do.
        return [read(encoding=unclear.likely)]
    except SeveralSheets as found:
        tabs = [name for name in found.names if name != GUIDE_TAB]
    return [replace(read(sheet=name), origin=f"{path}, tab {name!r}") for name in tabs]


def _tabs_with_answers(path: Path) -> list[str]:
    def has_answers(rows: list[list[Any]]) -> bool:
        cells = {header_key(str(cell)) for row in rows for cell in row}
        has_ids = any(ROW_ID.search(cell) or STAMP.search(cell) for cell in cells)
        return has_ids or cells >= {"text", "labels"}

    # What cannot be read is reported by `read_frame`.
    with suppress(OSError, CalamineError, *ZIP_ERRORS):
        check_unpacked_size(open_file(path, Reading()))
        with CalamineWorkbook.from_path(path) as book:
            tabs = (book.get_sheet_by_name(n, load_merged_cells=False) for n in book.sheet_names)
            return [
                t.name for t in tabs if t.height and has_answers(t.to_python(nrows=HEADER_ROWS))
            ]
    return []


def _glance(path: Path) -> str:
    """The start of the file, without parsing it: a folder may hold large exports too."""
    start = b""
    with suppress(OSError, *ZIP_ERRORS):
        if zipfile.is_zipfile(path):
            with zipfile.ZipFile(path) as archive:
                for member in archive.infolist()[:MAX_MEMBERS]:
                    with archive.open(member) as part:
                        start += part.read(GLANCE_BYTES)
        else:
            with path.open("rb") as file:
                start = file.read(GLANCE_BYTES)
    return start.replace(b"\0", b"").lower().decode("latin-1")  # \0: UTF-16


def _tables_in(folder: Path) -> list[Path]:
    return [
        path
        for path in folder.glob("*")
        # The others are hidden, or Excel's lock files.
        if path.suffix.lower() in ENDINGS and not path.name.startswith((".", "~$"))
        if path.is_file()
    ]
