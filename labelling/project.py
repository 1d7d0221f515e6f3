"""What is remembered between commands: settings, aspects, batches and every answer ever read."""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeVar

from filelock import FileLock
from pydantic import BaseModel, Field, PrivateAttr

from labelcurve.engine.data.decoding import reading
from labelcurve.engine.data.reading import Reading
from labelcurve.engine.data.settings_file import validate
from labelcurve.engine.errors import InputError
from labelcurve.engine.files import atomic_write, cache_root, content_key
from labelcurve.labelling.aspects import Aspects

FORMAT_VERSION = 1
ENDING, STATE_FILE = ".labelcurve", "project.json"
EXPORT = ""  # stands for the export in `Answer.file`, since a later export may have another name

M = TypeVar("M", bound=BaseModel)


class Settings(Reading):
    sentiment: str | None = None
    sentences: bool = False
    subject: str | None = None
    multilabel: bool | None = None
    encoder: str | None = None
    learner: str | dict[str, Any] = "guided"
    strategy: str | dict[str, Any] = "auto"
    language: str | None = None
    candidates: int = Field(default=20_000, ge=100)
    seed: int = Field(default=0, ge=0)


class PinnedEncoder(BaseModel):
    name: str
    revision: str
    folder: str | None = None
    whole: bool = False  # the folder was seen to hold all of the model's files
    truncate_dim: int | None = None  # pinned too, since saved weights fit only one width
    language: str | None = None  # for stemming
    texts: int = 0  # how many the export had when its language was checked


class Batch(BaseModel):
    number: int
    file: str
    texts: dict[str, str]  # by key
    audit: list[str]
    asked: list[str]  # the aspects that there were: a row says nothing about later ones
    released: bool = False  # its unanswered rows may be suggested again
    replaced: bool = False  # its blank sheet was written anew


class Answer(BaseModel):
    file: str
    row: int
    key: str
    text: str
    labels: list[str] | None  # None: skipped
    asked: list[str]
    sentiment: str | None = None
    batch: str | None = None


class Project(BaseModel):
    """Paths are relative to the project's folder, so that all can be moved together."""

    format: int = FORMAT_VERSION
    settings: Settings = Settings()
    encoder: PinnedEncoder | None = None
    aspects: Aspects = Field(default_factory=Aspects)
    sheets: list[str] = []  # files and folders that the user named
    batches: dict[str, Batch] = {}
    answers: list[Answer] = []
    superseded: list[Answer] = []

    _folder: Path = PrivateAttr()

    @classmethod
    def load(cls, folder: Path) -> "Project":
        path = folder / STATE_FILE
        project = read_versioned(path, cls) if path.exists() else cls()
        project._folder = folder
        return project

    @property
    def folder(self) -> Path:
        return self._folder

    @property
    def is_saved(self) -> bool:
        return (self.folder / STATE_FILE).exists()

    def save(self) -> None:
        with writing(self.folder / STATE_FILE) as scratch:
            scratch.write_text(self.model_dump_json(indent=1), encoding="utf-8")

    def stored_name(self, path: str | Path) -> str:
        return Path(os.path.relpath(Path(path).resolve(), self.folder.resolve())).as_posix()

    def path_of(self, stored: str) -> Path:
        return Path(os.path.relpath((self.folder.resolve() / stored).resolve()))

    def waiting(self) -> dict[str, set[str]]:
        """By batch: the keys that are out for labelling."""
        answered = {answer.key for answer in self.answers}
        blank = {n: b.texts.keys() - answered for n, b in self.batches.items() if not b.released}
        return {name: keys for name, keys in blank.items() if keys}


def usual_folder(export: Path) -> Path:
    """Beside the export or, if nothing may be written there, in the working folder."""
    beside, parent = export.with_name(export.stem + ENDING), export.parent
    writable = os.access(parent, os.W_OK) and parent.stat().st_mode & 0o222
    return beside if beside.exists() or writable else Path(beside.name)


@contextmanager
def opened(folder: Path) -> Iterator[Project]:
    """One command at a time, or two would hand out the same rows."""
    with FileLock(cache_root() / "locks" / content_key(str(folder.resolve()))):
        yield Project.load(folder)


@contextmanager
def writing(path: Path) -> Iterator[Path]:
    try:
        with atomic_write(path) as scratch:
            yield scratch
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror or error}.") from error


def read_versioned(path: Path, model: type[M]) -> M:
    with reading(path, "a file of labelcurve's", ValueError, RecursionError):
        content = json.loads(path.read_bytes())
    version = content.get("format") if isinstance(content, dict) else None
    latest = model.model_fields["format"].default
    if version not in range(1, latest + 1):
        raise InputError(
            f"{path} has format {version}, and this version of labelcurve reads up to {latest}."
        )
    return validate(model, content, str(path))
