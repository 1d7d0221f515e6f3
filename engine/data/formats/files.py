"""A file's bytes, unpacked if it is a .gz or a .zip."""

import gzip
import zipfile
import zlib
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from labelcurve.engine.data.decoding import decode, reading
from labelcurve.engine.data.limits import MAX_FILE_BYTES, check_limit
from labelcurve.engine.data.reading import Reading
from labelcurve.engine.errors import MAX_NAMES_SHOWN, InputError

GZIP, ZIP = b"\x1f\x8b", b"PK\x03\x04"
ZIP_ERRORS = (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, ValueError)
PARTS_OF_WORKBOOKS = frozenset({"[Content_Types].xml", "mimetype"})


@dataclass(frozen=True)
class File:
    origin: str
    name: str  # of what was unpacked, in lower case
    data: bytes

    def text(self, encoding: str | None) -> str:
        return decode(self.origin, self.data, encoding)[0]


def open_file(path: Path, how: Reading) -> File:
    """Browsers unpack a download and keep its name, so the first bytes decide."""
    name = path.name.lower()
    with reading(path, "a file or an archive", *ZIP_ERRORS):
        with path.open("rb") as file:
            start = file.read(len(ZIP))
        if start == ZIP:
            with zipfile.ZipFile(path) as archive:
                if PARTS_OF_WORKBOOKS.isdisjoint(archive.namelist()):
                    member = _member(path, archive, how.sheet)
                    check_limit(path, member.file_size, MAX_FILE_BYTES, "bytes, unpacked")
                    with archive.open(member) as part:
                        return File(str(path), member.filename.lower(), part.read(member.file_size))
        data = _gunzipped(path) if start.startswith(GZIP) else path.read_bytes()
    return File(str(path), name.removesuffix(".gz"), data)


def _gunzipped(path: Path) -> bytes:
    with gzip.open(path) as file:
        # Measured before any of it is kept.
        check_limit(path, file.seek(MAX_FILE_BYTES + 1), MAX_FILE_BYTES, "bytes, unpacked")
        file.seek(0)
        return file.read()


def _member(path: Path, archive: zipfile.ZipFile, wanted: str | None) -> zipfile.ZipInfo:
    members = [
        member
        for member in archive.infolist()
        if member.file_size and not PurePosixPath(member.filename).name.startswith(".")
    ]
    if not members:
        raise InputError(f"{path}: the archive is empty.")
    named = [m for m in members if wanted in (m.filename, PurePosixPath(m.filename).name)]
    if len(named or members) > 1:
        shown = ", ".join(repr(member.filename) for member in members[:MAX_NAMES_SHOWN])
        raise InputError(
            f"{path}: it holds several files. Unpack it, or choose one of {shown} with --sheet "
            "(`sheet` in a sweep)."
        )
    return (named or members)[0]
