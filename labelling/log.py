"""The file of facts. It only grows, by one line for each save, which counts whole or not at all."""

import os
import zlib
from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path

from pydantic import BaseModel, ValidationError

from labelcurve.engine.data.decoding import reading
from labelcurve.engine.errors import InputError
from labelcurve.labelling.facts import Fact

OPENING = b'{"crc32":"%08x",'
OPENING_BYTES = len(OPENING % 0)


class Line(BaseModel):
    time: str
    facts: Sequence[Fact]


class Log:
    def __init__(self, path: Path) -> None:
        self.path, self.lines = path, 0
        self._end = self._size = 0  # of the whole lines, and of the file

    def read(self, promised: int | None) -> list[Fact]:
        """The facts that this has not yet read or written.

        A crash may have cut off a last line beyond the `promised` number. All else is damage.
        """
        lines: list[bytes] = []
        if self.path.exists():
            with reading(self.path, "a log", max_bytes=None), self.path.open("rb") as file:
                file.seek(max(self._end - 1, 0))
                if self._end and file.read(1) != b"\n":  # whoever came next has ended that line
                    self._end += len(file.read(1))
                lines = file.readlines()
        self._size, expected = self._end + sum(map(len, lines)), self.lines + len(lines)
        facts: list[Fact] = []
        for line in lines:
            if (found := _parse(line)) is None:
                break
            facts += found.facts
            self.lines, self._end = self.lines + 1, self._end + len(line)
        if self.lines < (expected if promised is None else max(promised, expected - 1)):
            raise InputError(
                f"{self.path}, line {self.lines + 1}: damaged or missing. Nothing was changed. "
                "Restore the project's folder from a backup, or move it away and name the "
                "filled-in sheets with --sheets."
            )
        return facts

    def append(self, facts: Sequence[Fact]) -> None:
        """The facts are on disk when this returns."""
        line = Line(time=now(), facts=facts).model_dump_json(exclude_none=True).encode()[1:]
        with self.path.open("a+b") as file:
            if file.tell() != self._size:
                raise InputError(f"Another command has changed {self.path}. Run this one again.")
            share_like_folder(self.path)
            file.truncate(self._end)
            file.seek(max(self._end - 1, 0))
            if file.read(1) not in (b"", b"\n"):
                file.write(b"\n")
            file.write(OPENING % zlib.crc32(line) + line + b"\n")
            file.flush()
            os.fsync(file.fileno())
            self.lines, self._end, self._size = self.lines + 1, file.tell(), file.tell()


def now() -> str:
    return datetime.now(UTC).isoformat(timespec="seconds")


def share_like_folder(path: Path) -> None:
    """Whoever may write in the project's folder must be able to write this file too."""
    with suppress(OSError):  # it is a colleague's, who has done this
        path.chmod(path.stat().st_mode | path.parent.stat().st_mode & 0o066)


def _parse(line: bytes) -> Line | None:
    if line.startswith(OPENING % zlib.crc32(line[OPENING_BYTES:].rstrip())):
        with suppress(ValidationError):
            return Line.model_validate_json(line)
    return None
