"""Where cached files live, and how files are named and written safely."""

import hashlib
import json
import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import platformdirs


def is_uri(location: str | Path) -> bool:
    return "://" in str(location)


def cache_root() -> Path:
    """The cache, or its local copy if it is a URI."""
    chosen, usual = os.environ.get("LABELCURVE_CACHE"), platformdirs.user_cache_path("labelcurve")
    if chosen and is_uri(chosen):
        return usual / "copies" / content_key(chosen)
    return Path(chosen).expanduser() if chosen else usual


def content_key(description: object) -> str:
    """A short, stable name for anything that JSON can hold."""
    canonical = json.dumps(description, sort_keys=True, separators=(",", ":"))
    return hashlib.sha256(canonical.encode()).hexdigest()[:24]


def file_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


@contextmanager
def atomic_write(path: Path) -> Iterator[Path]:
    """Yield a scratch path that replaces `path` once it is complete, so readers see all or none."""
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch = path.with_name(f".{uuid.uuid4().hex}.partial")
    try:
        yield scratch
        scratch.replace(path)
    finally:
        scratch.unlink(missing_ok=True)
