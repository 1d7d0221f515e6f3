"""Bringing a project up to date with the options, the export and the sheets."""

from collections import Counter
from collections.abc import Sequence
from difflib import get_close_matches
from pathlib import Path

from labelcurve.engine.data.formats.sheet import SKIP_WORDS
from labelcurve.engine.data.labels import interpret_labels, label_key
from labelcurve.engine.data.settings_file import validate
from labelcurve.engine.data.spec import DatasetSpec
from labelcurve.engine.errors import InputError, unknown
from labelcurve.engine.progress import Progress
from labelcurve.labelling.answer_reading import AnswerReader, columns_of_labels
from labelcurve.labelling.aspects import Aspects, listed_names
from labelcurve.labelling.corpus import Corpus, places
from labelcurve.labelling.ids import as_numbers
from labelcurve.labelling.ledger import mark_rechecked, record
from labelcurve.labelling.options import Options
from labelcurve.labelling.project import ENDING, EXPORT, Answer, Project, Settings, usual_folder
from labelcurve.labelling.sheet_search import find_sheets


def project_folder(export: Path, options: Options) -> Path:
    for name in options.keys() - Options.__annotations__.keys():
        raise unknown("option", name, Options.__annotations__)
    if not export.exists():
        raise InputError(f"{export}: no such file.")
    return Path(options.get("project") or usual_folder(export if export.stem else export.resolve()))


def with_options(settings: Settings, options: Options) -> Settings:
    given = {name: value for name, value in options.items() if name in Settings.model_fields}
    given.pop("encoding", None)  # the next export may have another
    if (encoder := options.get("encoder")) and Path(encoder).expanduser().is_dir():
        given["encoder"] = str(Path(encoder).expanduser().resolve())
    return validate(Settings, settings.model_dump() | given, "The options")


def gather(project: Project, export: Path, options: Options, progress: Progress) -> Corpus:
    """Nothing is saved here, so bad input leaves the project as it was."""
    earlier, project.settings = project.settings, with_options(project.settings, options)
    if (project.settings.labels, project.settings.missing) != (earlier.labels, earlier.missing):
        project.superseded += [answer for answer in project.answers if answer.file == EXPORT]
        project.answers = [answer for answer in project.answers if answer.file != EXPORT]
    corpus = Corpus.read(export, project.settings, options.get("encoding"))
    if not project.is_saved:
        if "project" not in options:
            _refuse_to_fork(project, corpus)
        for guess in corpus.records.guesses:
            progress.note(f"{export}: {guess}")
    _update_aspects(project, corpus, options, progress)
    for path in _paths(options.get("sheets", ())):
        if not path.exists():
            raise InputError(f"{path}: no such file or folder.")
        if not path.samefile(export) and project.stored_name(path) not in project.sheets:
            project.sheets.append(project.stored_name(path))

    reader = AnswerReader(project, progress)
    answers = _answers_in_export(reader, corpus, progress)
    for path in find_sheets(project, corpus, progress):
        answers += reader.from_sheet(path)
    reader.raise_problems()
    record(project, answers, progress)
    for path in _paths(options.get("rechecked", ())):
        file = EXPORT if path.resolve() == export.resolve() else project.stored_name(path)
        if not mark_rechecked(project, file):
            raise InputError(f"--rechecked: no labels were read from {path}.")
    return corpus


def _paths(given: str | Path | Sequence[str | Path]) -> list[Path]:
    return [Path(given)] if isinstance(given, str | Path) else list(map(Path, given))


def _answers_in_export(reader: AnswerReader, corpus: Corpus, progress: Progress) -> list[Answer]:
    """A column that the user did not name may only sound like labels, as "category" often does."""
    records, cells = corpus.records, {cell for cell in corpus.records.labels if cell is not None}
    if reader.project.settings.labels or reader.labels.knows_any(cells):
        return reader.from_records(records)
    if cells:
        column = records.label_columns or "its markup"
        progress.note(
            f"{corpus.path}: {column} has none of the aspects, and is not read as labels."
        )
    if corpus.frame:
        for column in columns_of_labels(
            corpus.frame, reader.labels, [records.details["text_column"]]
        ):
            progress.note(
                f'{corpus.path}: if {column!r} holds your labels, add --labels "{column}".'
            )
    return []


def _refuse_to_fork(project: Project, corpus: Corpus) -> None:
    """A renamed export would start afresh, and its labelled rows would be handed out again."""
    for folder in sorted(project.folder.parent.glob(f"*{ENDING}")):
        keys = {key for batch in Project.load(folder).batches.values() for key in batch.texts}
        if keys and (places(as_numbers(keys), corpus.keys) >= 0).mean() > 0.2:
            raise InputError(
                f"{corpus.path} has rows of the project {folder}. Continue that one with "
                f"--project {folder}, or start another with --project {project.folder}."
            )


def _update_aspects(project: Project, corpus: Corpus, options: Options, progress: Progress) -> None:
    aspects, had_some = project.aspects, bool(project.aspects.root)
    # An aspect that is about to be renamed may already be listed under its new name.
    renames = options.get("rename", {})
    coming = {label_key(new) for old, new in renames.items() if label_key(old) in aspects.by_key()}
    listed = listed_names(options.get("aspects", ()))
    added = aspects.add([name for name in listed if label_key(name) not in coming])
    if not aspects.root and "seed_words" not in options:
        aspects.add(_classes_in_export(corpus, project.settings, progress))
    if "seed_words" in options:
        _add_seed_words(aspects, Path(options["seed_words"]))
    for old, new in renames.items():
        aspects.rename(old, new)
    for name, description in options.get("describe", {}).items():
        aspects.find(name).description = description
    for name in listed_names(options.get("drop", ())):
        aspects.find(name).dropped = True
    if not aspects.names:
        raise InputError(
            f'{corpus.path}: name the aspects (--aspects "price,battery"), a file of seed words '
            "(--seed-words) or the column that has labels (--labels)."
        )
    if had_some and added:
        progress.note(f"New aspects, unknown for rows labelled so far: {', '.join(added)}.")
    wanted = {aspects.find(name).name for name in listed}
    if wanted - set(added) and (others := [name for name in aspects.names if name not in wanted]):
        progress.note(f"Still among the aspects (--drop removes one): {', '.join(others)}.")


def _classes_in_export(corpus: Corpus, settings: Settings, progress: Progress) -> list[str]:
    spec = DatasetSpec(name=str(corpus.path), **settings.reading_options())
    labelling = interpret_labels([corpus.records], spec)
    counts = Counter(i for cell in corpus.records.labels for i in labelling.indices[cell] or ())
    common = [labelling.classes[index] for index, count in counts.items() if count > 2]
    for name in (labelling.classes[index] for index, count in counts.items() if count <= 2):
        for nearest in get_close_matches(name, common, n=1, cutoff=0.8):
            progress.note(f'Is {name!r} a slip for {nearest!r}? Then --rename "{name}={nearest}".')
    return [name for name in labelling.classes if label_key(name) not in SKIP_WORDS]


def _add_seed_words(aspects: Aspects, path: Path) -> None:
    from labelcurve.engine.learners.seeds.seed_file import aspects_named_in, read_seed_file

    if not aspects.root:
        aspects.add(aspects_named_in(path))
    names = [name for aspect in aspects.root for name in (aspect.name, *aspect.earlier_names)]
    seeds = read_seed_file(path, names)
    for name in seeds:
        aspects.find(name).seeds = {}
    for name, words in seeds.items():
        aspects.find(name).seeds |= words
