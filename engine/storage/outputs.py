"""Writing into a results folder, where only what we wrote, as we wrote it, may be replaced."""

import hashlib
from collections.abc import Iterable, Mapping
from pathlib import Path

from labelcurve.engine.errors import InputError
from labelcurve.engine.files import atomic_write, file_digest

# An empty file for each content that a name has had. Like the rest of the store it is only added
# to, so that commands need no lock for it and an interruption cannot make it wrong.
RECEIPTS = "store/written"
KEY = "[0-9a-f]" * 24
STORE_MARKS = (f"written/*/{KEY}*", f"datasets/{KEY}.npz", f"study-{KEY}.log", "precision")
# Folders from before there were receipts: what shows that one of their files is ours.
SIGNATURES = {
    "manifest.json": b'"encoding_notes"',
    "summary.json": b'"runs_planned"',
    "report.html": b"<title>labelcurve: ",
    "curves.png": b"Matplotlib",
    "curves.parquet": b"labelcurve_format",
    "picks.parquet": b"labelcurve_format",
    "tuned.yaml": b"# Written by labelcurve tune.",
}


def require_replaceable(folder: Path, names: Iterable[str]) -> None:
    store = folder / "store"
    has_store = any(any(store.glob(mark)) for mark in STORE_MARKS)
    if not has_store and any(
        path.is_file() and path.stat().st_size for path in store.rglob("[!.]*")
    ):
        raise InputError(
            f"{folder} has a store folder that is not labelcurve's. Choose another --out."
        )
    for name in names:
        if (folder / name).exists() and not (has_store and _is_ours(folder, name)):
            raise InputError(
                f"{folder} has a {name} that labelcurve did not write, or that has been changed "
                "since. Rename or delete it, or use another folder."
            )


def _is_ours(folder: Path, name: str) -> bool:
    path, receipts = folder / name, folder / RECEIPTS / name
    if not path.is_file():
        return False
    if any(receipts.glob("[!.]*")):
        return (receipts / file_digest(path)).exists()
    return name in SIGNATURES and SIGNATURES[name] in path.read_bytes()


def write_outputs(folder: Path, files: Mapping[str, bytes]) -> None:
    """Writes none of them unless it may write all."""
    changed = [name for name, content in files.items() if not _holds(folder / name, content)]
    require_replaceable(folder, changed)
    for name, content in files.items():
        digests = [hashlib.sha256(content).hexdigest()]
        if name in changed and (folder / name).exists():
            digests.insert(
                0, file_digest(folder / name)
            )  # still ours if we stop before replacing it
        for receipt in (folder / RECEIPTS / name / digest for digest in digests):
            if not receipt.exists():
                with atomic_write(receipt) as scratch:
                    scratch.touch()
        with atomic_write(folder / name) as scratch:
            scratch.write_bytes(content)


def _holds(path: Path, content: bytes) -> bool:
    return path.is_file() and path.read_bytes() == content
