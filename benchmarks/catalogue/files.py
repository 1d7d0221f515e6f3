"""Finding a catalogue entry's files: in the package, in LABELCURVE_DATA, in the cache or online."""

import os
import zipfile
from pathlib import Path

from labelcurve.benchmarks.catalogue.entry import Entry, File
from labelcurve.engine.errors import InputError
from labelcurve.engine.files import atomic_write, cache_root, file_digest

SAMPLES = Path(__file__).parents[1] / "samples"


def local_path(entry: Entry, file: File) -> Path | None:
    if entry.folder is None:
        return SAMPLES / file.name
    root = os.environ.get("LABELCURVE_DATA")
    path = Path(root or "", entry.folder, file.name).expanduser().absolute()
    is_whole = not file.beside or local_path(entry, file.beside)
    return path if root and path.is_file() and is_whole else None


def cached_path(entry: Entry, file: File) -> Path:
    return cache_root().absolute() / "data" / str(entry.folder) / file.name


def fetch(entry: Entry, file: File) -> Path:
    """A path to the file, whose content matches the pinned checksum where there is one."""
    if file.member:
        return _unpacked(entry, fetch(entry, file._replace(member=None)), file.member)
    if file.beside:
        fetch(entry, file.beside)
    if path := local_path(entry, file):
        if file.sha256 and file_digest(path) != file.sha256:
            raise InputError(
                f"{path} is not the published file of {entry.name}: its checksum differs. "
                "Remove it to download the original, or name it in `train` as your own data."
            )
        return path
    by_hand = f"put it in $LABELCURVE_DATA/{entry.folder}/"
    if entry.url is None:
        raise InputError(
            f"The licence of {entry.name} rules out a download. "
            f"Get {file.name} from {entry.obtain} and {by_hand}."
        )
    path = cached_path(entry, file)
    if path.is_file() and file_digest(path) == file.sha256:
        return path

    import pooch  # slow to import, and a rerun has nothing to download

    url = "/".join(filter(None, [entry.url, file.upstream, file.name]))
    try:
        pooch.retrieve(url, f"sha256:{file.sha256}", fname=path.name, path=path.parent)
    except (OSError, ValueError) as error:
        cause = "its checksum differs" if type(error) is ValueError else type(error).__name__
        raise InputError(
            f"Cannot download {url} for {entry.name} ({cause}). Try again, or {by_hand}."
        ) from error
    return path


def _unpacked(entry: Entry, archive: Path, member: str) -> Path:
    if not (path := cached_path(entry, File(member))).is_file():
        with zipfile.ZipFile(archive) as packed, atomic_write(path) as scratch:
            scratch.write_bytes(packed.read(member))
    return path
