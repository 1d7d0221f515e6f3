"""Folders on any pyarrow file system, such as S3, used through a local copy.

Stored files never change once they are written, so a copy stays true by fetching the files that it
lacks and sending those that it adds.
"""

import os
import shutil
import tempfile
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import urlsplit

from labelcurve.engine.errors import InputError
from labelcurve.engine.files import atomic_write, cache_root, is_uri


def without_secrets(location: str | Path) -> str:
    """A URI may hold a key before its host, or in its query."""
    if not is_uri(location):
        return str(location)
    parts = urlsplit(str(location))
    return f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{parts.path.rstrip('/')}"


class Folder:
    """A folder on this machine. Whoever writes to it calls `publish`, in case it is a copy."""

    def __init__(self, path: Path) -> None:
        self.path = path

    def publish(self, file: Path | None = None) -> None:
        """Let others see `file`, or else all that has changed."""


class Mirror(Folder):
    """`path` is the copy of `uri`. What it lacks of `part`, a folder in it, is fetched at once."""

    def __init__(self, uri: str, path: Path, part: Path) -> None:
        from pyarrow import ArrowException, fs

        super().__init__(path)
        try:
            self.system, root = fs.FileSystem.from_uri(uri)
        except (ArrowException, OSError) as error:
            cause = str(error).replace(uri, without_secrets(uri))
            raise InputError(f"Cannot use {without_secrets(uri)}: {cause}") from None
        self.root = root.rstrip("/")
        self._in_step: dict[Path, object] = {}  # each file's stamp when it was fetched or sent
        selector = fs.FileSelector(self._remote(part), allow_not_found=True, recursive=True)
        files = [found.path for found in self.system.get_file_info(selector) if found.is_file]
        with ThreadPoolExecutor(16) as threads:
            list(threads.map(self._fetch, files))

    def publish(self, file: Path | None = None) -> None:
        files = [file] if file else list(filter(_is_content, self.path.rglob("*")))
        # The deepest first, so that a result never arrives before its receipt or its data.
        for path in sorted(files, key=lambda path: -len(path.parts)):
            if self._in_step.get(path) != _stamp(path):
                self._send(path)

    def _remote(self, path: Path) -> str:
        return "/".join([self.root, *path.relative_to(self.path).parts])

    def _fetch(self, remote: str) -> None:
        target = self.path / remote.removeprefix(f"{self.root}/")
        if ".." not in target.parts and not target.exists():
            with (
                atomic_write(target) as scratch,
                self.system.open_input_stream(remote, compression=None) as source,
                scratch.open("wb") as file,
            ):
                shutil.copyfileobj(source, file)
            self._in_step[target] = _stamp(target)

    def _send(self, path: Path) -> None:
        if self.system.type_name not in ("s3", "gcs"):  # object stores have no folders
            self.system.create_dir(self._remote(path.parent))
        with (
            path.open("rb") as file,
            self.system.open_output_stream(self._remote(path), compression=None) as target,
        ):
            shutil.copyfileobj(file, target)
        self._in_step[path] = _stamp(path)


def _is_content(path: Path) -> bool:
    return path.is_file() and not path.name.endswith(("lock", ".partial"))


def _stamp(path: Path) -> object:
    status = path.stat()
    return status.st_ino, status.st_mtime_ns, status.st_size


def shared_cache(part: Path) -> Folder:
    """The cache. If it is a URI, `part`, a folder under `cache_root()`, is fetched first."""
    chosen = os.environ.get("LABELCURVE_CACHE", "")
    return Mirror(chosen, cache_root(), part) if is_uri(chosen) else Folder(cache_root())


@contextmanager
def results_folder(location: str | Path) -> Iterator[Folder]:
    """The folder itself, or a scratch copy of a URI, which is published once more at the end."""
    if not is_uri(location):
        yield Folder(Path(location).expanduser().resolve())
        return
    with tempfile.TemporaryDirectory() as scratch:
        mirror = Mirror(str(location), Path(scratch), Path(scratch))
        try:
            yield mirror
        finally:
            mirror.publish()
