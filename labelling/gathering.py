"""Bringing a project up to date with the options, the export and the sheets."""

from collections.abc import Sequence
from pathlib import Path

from labelcurve.engine.data.decoding import reading
from labelcurve.engine.data.formats.in_memory import Source
from labelcurve.engine.data.frame import LABEL_NAMES, header_key
from labelcurve.engine.errors import InputError
from labelcurve.engine.files import file_digest
from labelcurve.engine.progress import Progress
from labelcurve.labelling.answer_reading import AnswerReader, columns_of_labels
from labelcurve.labelling.aspect_options import add_aspects, change_aspects
from labelcurve.labelling.corpus import Corpus
from labelcurve.labelling.correction_reading import read_corrections
from labelcurve.labelling.corrections import STAMP_COLUMN, guess_columns, our_columns, receipt
from labelcurve.labelling.facts import Answer, AnswerSource, Recheck, Through, Withdrawal
from labelcurve.labelling.location import refuse_to_fork
from labelcurve.labelling.options import Options, with_options
from labelcurve.labelling.project import Project
from labelcurve.labelling.recording import Contents, record
from labelcurve.labelling.sheet_search import find_sheets, read_tabs

LABEL_OPTIONS = ("labels", "missing", "no_labels")
# Other names that can mean labels, such as "category" and "tags", often describe the product.
PLAIN_LABEL_NAMES = frozenset({"aspect", "aspects", "label", "labels"})


def gather(project: Project, export: Source, options: Options, progress: Progress) -> Corpus:
    """Nothing is saved here, so bad input leaves the project as it was."""
    earlier, project.settings = project.settings, with_options(project.settings, options)
    corpus = Corpus.read(export, project.settings, options.get("encoding"))
    if _leave_out_guesses(corpus, progress):
        project.settings.labels = earlier.labels
    if any(getattr(project.settings, name) != getattr(earlier, name) for name in LABEL_OPTIONS):
        _withdraw_export(project)
    if not project.is_saved:
        if corpus.path and "project" not in options:
            refuse_to_fork(project, corpus)
        for guess in corpus.records.guesses:
            progress.note(f"{corpus.records.origin}: {guess}")
    if corpus.path and not (project.setup.export and "project" in options):
        project.setup.export = project.stored_name(corpus.path)
    for path in _paths(options.get("sheets", ())):
        if not path.exists():
            raise InputError(f"{path}: no such file or folder.")
        if project.stored_name(path) not in (*project.setup.sheets, _export_name(project, corpus)):
            project.setup.sheets.append(project.stored_name(path))

    added = add_aspects(project, corpus, options, progress)
    naming = project.naming()  # a file that is new to us was written before today's renames
    change_aspects(project, corpus, options, added, progress)

    reader = AnswerReader(project, progress)
    source = _source(project, "export", None, naming)
    files = [Contents(source, _answers_in_export(reader, corpus, source.naming, progress))]
    if corpus.frame and our_columns(corpus.frame, STAMP_COLUMN):
        source = _source(project, "predictions", corpus.path, naming)
        files.append(read_corrections(reader, corpus, [corpus.frame], source))
    for path in find_sheets(project, corpus, progress):
        files += _read_file(reader, corpus, path, naming)
    reader.raise_problems()
    record(project, files, progress)
    for path in _paths(options.get("rechecked", ())):
        _recheck(project, corpus, path)
    return corpus


def _export_name(project: Project, corpus: Corpus) -> str | None:
    return project.stored_name(corpus.path) if corpus.path else None


def _source(project: Project, through: Through, path: Path | None, naming: int) -> AnswerSource:
    """A file keeps the naming that it was first read with, and so do its copies."""
    file = project.stored_name(path) if path else None
    digest = file_digest(path) if path and path.is_file() else None
    known = [source for source in project.sources.values() if source.through == through]
    same = [s for s in known if s.file == file] or [s for s in known if s.digest == digest]
    naming = same[0].naming if same else naming
    return AnswerSource(id=-1, through=through, file=file, digest=digest, naming=naming)


def _read_file(reader: AnswerReader, corpus: Corpus, path: Path, naming: int) -> list[Contents]:
    project, name = reader.project, reader.project.stored_name(path)
    with reading(path, "a sheet"):
        if receipt(path).exists() and all(s.file != name for s in project.sources.values()):
            return []  # predictions that nobody has touched
    frames = read_tabs(path)
    if stamped := [frame for frame in frames if our_columns(frame, STAMP_COLUMN)]:
        source = _source(project, "predictions", path, naming)
        return [read_corrections(reader, corpus, stamped, source)]
    source = _source(project, "sheet", path, naming)
    return [Contents(source, reader.from_tabs(frames, source.naming))]


def _leave_out_guesses(corpus: Corpus, progress: Progress) -> bool:
    """Whether the column of labels is one that `predict` wrote."""
    records = corpus.records
    if not corpus.frame or set(records.label_columns).isdisjoint(guess_columns(corpus.frame)):
        return False
    records.labels = [None] * len(records)
    progress.note(
        f"{records.origin}: {records.label_columns[0]!r} holds a model's guesses, which are not "
        "read as people's labels. If people have checked all of it, give it another name."
    )
    return True


def _withdraw_export(project: Project) -> None:
    if ids := [a.id for a in project.answers if project.sources[a.source].through == "export"]:
        project.add(Withdrawal(answers=ids))


def _recheck(project: Project, corpus: Corpus, path: Path) -> None:
    name = project.stored_name(path)
    files = {name, None} if name == _export_name(project, corpus) else {name}
    sources = {a.source for a in project.answers if project.sources[a.source].file in files}
    if not sources:
        raise InputError(f"--rechecked: no labels were read from {path}.")
    project.add(*(Recheck(source=n, asked=project.aspects.current_ids) for n in sorted(sources)))


def _paths(given: str | Path | Sequence[str | Path]) -> list[Path]:
    return [Path(given)] if isinstance(given, str | Path) else list(map(Path, given))


def _answers_in_export(
    reader: AnswerReader, corpus: Corpus, naming: int, progress: Progress
) -> list[Answer]:
    """A column that the user did not name is read only if its content confirms it."""
    records, project = corpus.records, reader.project
    if project.settings.no_labels:
        return []
    cells, origin = [cell for cell in records.labels if cell is not None], records.origin
    was_read = any(project.sources[a.source].through == "export" for a in project.answers)
    is_hint = not was_read and any(
        header_key(column) in LABEL_NAMES - PLAIN_LABEL_NAMES for column in records.label_columns
    )
    confirms = reader.today.knows_most if is_hint else reader.today.knows_any
    column = ", ".join(map(repr, records.label_columns)) or "its markup"
    if project.settings.labels:
        return reader.from_records(records, naming)
    if confirms(dict.fromkeys(cells)):
        if is_hint:
            progress.note(f"{origin}: {column} is read as labels. If it is not, add --no-labels.")
        return reader.from_records(records, naming)
    if cells:
        progress.note(
            f"{origin}: {column} does not fit the aspects, and is not read as labels unless you "
            "name it with --labels."
        )
    if frame := corpus.frame:
        besides = [records.details["text_column"], project.settings.weak_labels]
        for other in columns_of_labels(frame, reader.today, besides):
            progress.note(f'{origin}: if {other!r} holds your labels, add --labels "{other}".')
    return []
