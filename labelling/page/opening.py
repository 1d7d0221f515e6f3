"""Opening a project for the page, which one server at a time may do."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from labelcurve.engine.errors import InputError
from labelcurve.engine.learners import LEARNERS
from labelcurve.engine.progress import Progress
from labelcurve.engine.randomness import stream
from labelcurve.labelling.choosing import AUDIT_SHARE
from labelcurve.labelling.components import resolve
from labelcurve.labelling.consensus import agree
from labelcurve.labelling.corpus import Corpus
from labelcurve.labelling.embedder import pin_encoder
from labelcurve.labelling.gathering import gather
from labelcurve.labelling.location import needed_folder, refuse_to_fork
from labelcurve.labelling.log import share_like_folder
from labelcurve.labelling.options import Options
from labelcurve.labelling.page.dealing import Dealer
from labelcurve.labelling.page.desk import Desk
from labelcurve.labelling.project import PAGE_LOCK_FILE, Project, opened
from labelcurve.strategies import STRATEGIES

ABOUT_ASPECTS = {
    "aspects",
    "seed_words",
    "labels",
    "sheets",
    "describe",
    "rename",
    "drop",
    "unmerge",
}


@contextmanager
def open_desk(
    file: Path,
    options: Options,
    progress: Progress,
    *,
    audit: float = AUDIT_SHARE,
    overlap: float = 0,
    guesses: bool = True,
) -> Iterator[Desk]:
    if not (0 <= audit <= 1 and 0 <= overlap <= 1):
        raise InputError("--audit and --overlap are shares, from 0 to 1.")
    folder = needed_folder(file, options)
    running = FileLock(folder / PAGE_LOCK_FILE, timeout=0, thread_local=False)
    try:
        with opened(folder) as project:
            corpus, settings = _read(project, file, options, progress), project.settings
            resolve(LEARNERS, settings.learner)
            resolve(STRATEGIES, settings.strategy)
            if project.aspects.names:
                agree(project)  # it refuses labels that do not suit the settings
            pin_encoder(project, corpus.records.texts, progress)
            try:
                running.acquire()
            except Timeout:
                raise InputError(
                    f"{folder} already has a page. Use its link, or stop it and add --people."
                ) from None
            share_like_folder(folder / PAGE_LOCK_FILE)
            project.save()
            dealer = Dealer(
                stream(settings.seed, "initial set", len(project.history)), audit, guesses
            )
            desk = Desk(project, corpus, dealer, overlap)
        yield desk
    finally:
        running.release()


def _read(project: Project, file: Path, options: Options, progress: Progress) -> Corpus:
    """Unlike a sheet, the page can begin without aspects, and asks for them."""
    try:
        return gather(project, file, options, progress)
    except InputError:
        if project.aspects.all or ABOUT_ASPECTS & options.keys():
            raise
        corpus = Corpus.read(file, project.settings, options.get("encoding"))
        if not project.is_saved and "project" not in options:
            refuse_to_fork(project, corpus)
        if not project.setup.export:  # it failed before it came to the aspects
            raise
        return corpus
