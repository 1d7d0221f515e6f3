"""Which folder holds an export's project."""

import os
from contextlib import AbstractContextManager, nullcontext
from glob import escape
from pathlib import Path

from labelcurve.engine.errors import InputError, unknown
from labelcurve.labelling.corpus import Corpus, places
from labelcurve.labelling.ids import as_numbers
from labelcurve.labelling.options import Options, with_options
from labelcurve.labelling.project import Project, opened

ENDING = ".labelcurve"


def project_folder(export: Path | None, options: Options) -> Path | None:
    """None for a table in memory, unless a project is named."""
    for name in options.keys() - Options.__annotations__.keys():
        raise unknown("option", name, Options.__annotations__)
    if export and not export.exists():
        raise InputError(f"{export}: no such file.")
    if folder := options.get("project"):
        return Path(folder)
    if export is None:
        return None
    export = export if export.stem else export.resolve()
    usual, own = _beside(export, export.stem), _beside(export, export.name)
    return own if own.exists() or _is_of_a_namesake(usual, export, options) else usual


def opened_if_any(folder: Path | None) -> AbstractContextManager[Project]:
    """Without a project on disk, one that is neither locked nor kept."""
    if folder and folder.exists():
        return opened(folder)
    return nullcontext(Project(folder or Path(ENDING)))


def needed_folder(export: Path | None, options: Options) -> Path:
    if (folder := project_folder(export, options)) is None:
        raise InputError('A table in memory needs a folder for its answers: project="NAME".')
    return folder


def refuse_to_fork(project: Project, corpus: Corpus) -> None:
    """A renamed export would start afresh, and its labelled rows would be handed out again."""
    for folder in sorted(project.folder.parent.glob(f"*{ENDING}")):
        if _shares_rows(Project.load(folder), corpus):
            raise InputError(
                f"{corpus.path} has rows of the project {folder}. Continue that one with "
                f"--project {folder}, or start another with --project {project.folder}."
            )


def _beside(export: Path, name: str) -> Path:
    """Beside the export or, if nothing may be written there, in the working folder."""
    beside, parent = export.with_name(name + ENDING), export.parent
    writable = os.access(parent, os.W_OK) and parent.stat().st_mode & 0o222
    return beside if beside.exists() or writable else Path(beside.name)


def _is_of_a_namesake(folder: Path, export: Path, options: Options) -> bool:
    """As the project of reviews.csv is to an unrelated reviews.tsv."""
    has_namesakes = len(list(export.parent.glob(f"{escape(export.stem)}.*"))) > 2
    if not folder.exists() or (not has_namesakes and folder.parent == export.parent):
        return False
    project = Project.load(folder)
    if not project.is_saved or project.setup.export == project.stored_name(export):
        return False
    try:
        settings = with_options(project.settings, options)
        return not _shares_rows(project, Corpus.read(export, settings, options.get("encoding")))
    except InputError:  # it lacks that project's columns
        return True


def _shares_rows(project: Project, corpus: Corpus) -> bool:
    keys = {key for batch in project.batches.values() for key in batch.texts}
    keys |= {answer.key for answer in project.answers if answer.batch}  # the page lists no texts
    return bool(keys) and bool((places(as_numbers(keys), corpus.keys) >= 0).mean() > 0.2)
