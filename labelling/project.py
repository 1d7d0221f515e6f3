"""A project: what its log adds up to, and the folder in which that is kept."""

import copy
import json
import os
from collections import ChainMap
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout
from pydantic import BaseModel

from labelcurve.engine.data.decoding import reading
from labelcurve.engine.data.settings_file import validate
from labelcurve.engine.errors import InputError
from labelcurve.engine.files import atomic_write, content_key, file_digest
from labelcurve.labelling.aspects import Aspects
from labelcurve.labelling.facts import (
    Answer,
    AnswerSource,
    Batch,
    Fact,
    Guesses,
    ProjectSetup,
    Recheck,
    Release,
    Withdrawal,
)
from labelcurve.labelling.log import Log, share_like_folder
from labelcurve.labelling.migration import Format1, migrated
from labelcurve.labelling.settings import PinnedEncoder, Settings

HEADER_FILE, LOG_FILE, LOCK_FILE = "project.json", "log.jsonl", "lock"
FORMAT_1_FILE = "project.format1.json"
# The page's rows by key. They are held only while its server has the lock, so a crash frees them.
HELD_FILE, PAGE_LOCK_FILE = "page.held", "page.lock"


class Header(BaseModel):
    format: int = 3
    lines: int = 0  # the log has at least this many, so one that was cut short is noticed


class Project:
    """Facts are added in memory, and `save` appends them to the log, all or none.

    `setup` and `aspects` are changed in place, and become facts if they differ from the last ones.
    """

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.setup = ProjectSetup(tag=content_key(folder.resolve().name)[:6])
        self.aspects = Aspects()
        self.namings: list[Aspects] = []  # the aspects as they have been, oldest first
        self.batches: dict[str, Batch] = {}
        self.releases: dict[str, Release] = {}  # by batch
        self.sources: dict[int, AnswerSource] = {}
        self.history: list[Answer] = []  # by id, with those that were withdrawn
        self.guesses: list[Guesses] = []  # oldest first
        self.is_saved = False
        self._withdrawn: set[int] = set()
        self._logged_setup: ProjectSetup | None = None
        self._unsaved: list[Fact] = []
        self._log, self._migrating = Log(folder / LOG_FILE), False

    @classmethod
    def load(cls, folder: Path) -> Project:
        project, path = cls(folder), folder / HEADER_FILE
        header = _read_header(path) if path.exists() else None
        if header and header.format == 1:
            project.add(*migrated(read_versioned(path, Format1), project.setup.tag))
            project._migrating = True
            project._take_up_logged()
        else:
            project.catch_up()
        return project

    def catch_up(self) -> bool:
        """Whether other commands have saved anything. All of this one's must have been saved."""
        path = self.folder / HEADER_FILE
        if facts := self._log.read(_read_header(path).lines if path.exists() else None):
            self.add(*facts)
            self._unsaved.clear()
            self._take_up_logged()
        return bool(facts)

    def snapshot(self) -> Project:
        """For another thread to read while this one goes on. It is not to be saved."""
        other = copy.copy(self)
        vars(other).update({name: copy.copy(value) for name, value in vars(self).items()})
        other.setup, other.aspects = copy.deepcopy((self.setup, self.aspects))
        return other

    @property
    def settings(self) -> Settings:
        return self.setup.settings

    @settings.setter
    def settings(self, settings: Settings) -> None:
        self.setup.settings = settings

    @property
    def encoder(self) -> PinnedEncoder | None:
        return self.setup.encoder

    @encoder.setter
    def encoder(self, encoder: PinnedEncoder | None) -> None:
        self.setup.encoder = encoder

    @property
    def answers(self) -> list[Answer]:
        """Each source's last word."""
        return [answer for answer in self.history if answer.id not in self._withdrawn]

    def add(self, *facts: Fact) -> None:
        self._unsaved += facts
        for fact in facts:
            match fact:
                case Answer():
                    self.history.append(fact)
                case Guesses():
                    self.guesses.append(fact)
                case Withdrawal():
                    self._withdrawn.update(fact.answers)
                case AnswerSource():
                    self.sources[fact.id] = fact
                case Batch():
                    self.batches[fact.name] = fact
                    self.releases.pop(fact.name, None)
                case Release():
                    self.releases[fact.batch] = fact
                case Recheck():
                    self._recheck(fact)
                case Aspects():
                    self.namings.append(fact)
                case ProjectSetup():
                    self._logged_setup = fact

    def naming(self) -> int:
        """Where today's aspects are among the `namings`."""
        if self.namings[-1:] != [self.aspects]:
            self.add(self.aspects.model_copy(deep=True))
        return len(self.namings) - 1

    def names_since(self, naming: int) -> Mapping[str, int]:
        """A name means what it meant then or, if it came later, what it meant first."""
        return dict(ChainMap(*(then.ids for then in self.namings[naming:]), self.aspects.ids))

    def waiting(self) -> dict[str, set[str]]:
        """By batch: the keys that are out for labelling."""
        answered = self.answered()
        out = (batch for batch in self.batches.values() if batch.name not in self.releases)
        return {batch.name: keys for batch in out if (keys := batch.texts.keys() - answered)}

    def held_by_page(self) -> set[str]:
        """The keys that a running page has shown or is about to."""
        if not (path := self.folder / HELD_FILE).exists():
            return set()
        try:
            with _reported(self.folder), FileLock(self.folder / PAGE_LOCK_FILE, timeout=0):
                return set()
        except InputError as error:
            if not isinstance(error.__cause__, Timeout):
                raise
        with reading(path, "a file of labelcurve's", ValueError):
            return set(json.loads(path.read_bytes()))

    def answered(self) -> set[str]:
        """The keys that have labels or were skipped."""
        return {answer.key for answer in self.answers if not answer.sentiment}

    def save(self) -> None:
        self.naming()
        if self.setup != self._logged_setup:
            self.add(self.setup.model_copy(deep=True))
        if not self._unsaved:
            return
        header = self.folder / HEADER_FILE
        if not header.exists():
            with writing(header) as scratch:
                _write_header(scratch, self._log.lines)
        with writing(header, self._log.path) as scratch:
            _write_header(scratch, self._log.lines + 1)  # first, in case the disk is full
            if self._migrating:
                self._keep_format_1()
            self._log.append(self._unsaved)
        self._unsaved, self.is_saved, self._migrating = [], True, False

    def stored_name(self, path: str | Path) -> str:
        return _relative(Path(path).resolve(), self.folder.resolve()).as_posix()

    def path_of(self, stored: str) -> Path:
        return _relative((self.folder.resolve() / stored).resolve(), Path.cwd())

    def source_name(self, source: int) -> str:
        if who := self.sources[source].who:
            return f"{who}'s page"
        file = self.sources[source].file
        return "the export" if file is None else str(self.path_of(file))

    def _take_up_logged(self) -> None:
        if self._logged_setup:
            self.setup, self.is_saved = self._logged_setup.model_copy(deep=True), True
        if self.namings:
            self.aspects = self.namings[-1].model_copy(deep=True)

    def _recheck(self, recheck: Recheck) -> None:
        for answer in self.answers:
            if answer.source == recheck.source:
                self.history[answer.id] = answer.model_copy(update={"asked": tuple(recheck.asked)})
                if name := answer.batch:
                    update = {"asked": recheck.asked}
                    self.batches[name] = self.batches[name].model_copy(update=update)

    def _keep_format_1(self) -> None:
        with writing(self.folder / FORMAT_1_FILE) as scratch:
            scratch.write_bytes((self.folder / HEADER_FILE).read_bytes())
        if (log := self._log.path).exists():  # of a migration that was interrupted or undone
            log.replace(log.with_suffix(f".{file_digest(log)[:8]}.jsonl"))


@contextmanager
def opened(folder: Path) -> Iterator[Project]:
    """One command at a time, whoever runs it, or two would hand out the same rows."""
    lock, is_new = folder / LOCK_FILE, not folder.exists()
    with ExitStack() as stack:
        with _reported(folder):
            folder.mkdir(parents=True, exist_ok=True)
            stack.enter_context(FileLock(lock))
        share_like_folder(lock)
        try:
            yield Project.load(folder)
        finally:
            if is_new and not (folder / HEADER_FILE).exists():
                with suppress(OSError):
                    lock.unlink()
                    folder.rmdir()


@contextmanager
def writing(path: Path, reported_as: Path | None = None) -> Iterator[Path]:
    with _reported(reported_as or path), atomic_write(path) as scratch:
        yield scratch


def read_versioned[M: BaseModel](path: Path, model: type[M]) -> M:
    with reading(path, "a file of labelcurve's", ValueError, RecursionError):
        content = json.loads(path.read_bytes())
    version = content.get("format") if isinstance(content, dict) else None
    latest = model.model_fields["format"].default
    if version not in range(1, latest + 1):
        raise InputError(
            f"{path} has format {version}, and this version of labelcurve reads up to {latest}."
        )
    return validate(model, content, str(path))


@contextmanager
def _reported(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror or error}.") from error


def _relative(path: Path, start: Path) -> Path:
    """On Windows, no relative path leads to another drive."""
    return Path(os.path.relpath(path, start)) if path.drive == start.drive else path


def _read_header(path: Path) -> Header:
    try:
        return read_versioned(path, Header)
    except InputError as error:
        if isinstance(error.__cause__, ValueError) and path.with_name(LOG_FILE).exists():
            raise InputError(f"{path} is damaged. Delete it: the log holds everything.") from error
        raise


def _write_header(path: Path, lines: int) -> None:
    with path.open("w", encoding="utf-8") as file:
        file.write(Header(lines=lines).model_dump_json())
        file.flush()
        os.fsync(file.fileno())
