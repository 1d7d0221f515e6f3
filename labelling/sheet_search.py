"""Finding a project's sheets by the ids in them, whatever they have been renamed to."""

import zipfile
from contextlib import suppress
from pathlib import Path

from labelcurve.engine.data.formats.files import ZIP_ERRORS
from labelcurve.engine.data.formats.sheet import ROW_ID
from labelcurve.engine.progress import Progress
from labelcurve.labelling.corpus import Corpus, places
from labelcurve.labelling.ids import as_numbers
from labelcurve.labelling.project import Project

ENDINGS = (".csv", ".tsv", ".txt", ".xlsx", ".xlsm", ".xlsb", ".xls", ".ods", ".json", ".jsonl")
GLANCE_BYTES = 100_000
MAX_MEMBERS = 50


def find_sheets(project: Project, corpus: Corpus, progress: Progress) -> list[Path]:
    """The files that the user named, and those with our ids in any folder that has had a sheet."""
    given = [project.path_of(name) for name in project.sheets]
    written = [project.path_of(batch.file) for batch in project.batches.values()]
    folders = {project.path_of(project.stored_name(corpus.path.parent)), Path()}
    folders |= {path.parent for path in written} | {path for path in given if path.is_dir()}
    found = {path for path in given if path.is_file()}
    for path in sorted({path for folder in folders for path in _tables_in(folder)} - found):
        if path.samefile(corpus.path):
            continue
        ids = ids_at_a_glance(path)
        # Without any id it is still the sheet, if someone deleted that column.
        if any(batch in project.batches for batch, _ in ids) or (not ids and path in written):
            found.add(path)
        elif ids and (places(as_numbers(k for _, k in ids), corpus.keys) >= 0).mean() > 0.5:
            progress.note(
                f"{path} is a sheet of another project, so it is not read. If its labels belong "
                "here, name it with --sheets."
            )
    return sorted(found)


def ids_at_a_glance(path: Path) -> set[tuple[str, str]]:
    """Ids near the start of the file, without parsing it: a folder may hold large exports too."""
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
    return set(ROW_ID.findall(start.replace(b"\0", b"").lower().decode("latin-1")))  # \0: UTF-16


def _tables_in(folder: Path) -> list[Path]:
    return [
        path
        for path in folder.glob("*")
        # The others are hidden, or Excel's lock files.
        if path.suffix.lower() in ENDINGS and not path.name.startswith((".", "~$"))
        if path.is_file()
    ]
