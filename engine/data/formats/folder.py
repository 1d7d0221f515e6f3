"""A folder for each class, with a file for each text."""

from pathlib import Path

from labelcurve.engine.data.decoding import parsing, read_text
from labelcurve.engine.data.frame import Frame, check_size
from labelcurve.engine.data.limits import MAX_FILE_BYTES, check_limit
from labelcurve.engine.errors import InputError

SPLIT_NAMES = frozenset({"train", "test", "validation", "dev"})


def text_files(folder: Path) -> list[Path]:
    """The texts in the folders of the classes. None, if it is some other kind of folder."""
    files = sorted(
        path
        for path in folder.glob("[!.]*/[!.]*")
        if path.suffix.lower() in (".txt", "") and path.is_file()
    )
    return [] if {path.parent.name for path in files} <= SPLIT_NAMES else files


def read_folder(folder: Path, encoding: str | None) -> Frame:
    with parsing(folder, "a folder"):
        files = text_files(folder)
        size = sum(path.stat().st_size for path in files)
    if not files:
        raise InputError(
            f"{folder} is a folder. Give one file in it, or a folder that holds a folder for each "
            "class, with a .txt file for each text."
        )
    check_size(folder, len(files), 3)
    check_limit(folder, size, MAX_FILE_BYTES, "bytes")
    return Frame(
        origin=str(folder),
        columns={
            "file": [path.relative_to(folder).as_posix() for path in files],
            "text": [read_text(path, encoding) for path in files],
            "label": [[path.parent.name] for path in files],
        },
        numbers=range(1, len(files) + 1),
        details={"format": "folder"},
    )
