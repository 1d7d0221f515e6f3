"""Applying the options that add and change aspects."""

from collections import Counter
from collections.abc import Sequence
from difflib import get_close_matches
from pathlib import Path

from labelcurve.engine.data.formats.sheet import SKIP_WORDS
from labelcurve.engine.data.labels import interpret_labels, label_key
from labelcurve.engine.data.opinions import split_opinion
from labelcurve.engine.data.spec import DatasetSpec
from labelcurve.engine.errors import InputError
from labelcurve.engine.progress import Progress
from labelcurve.labelling.aspects import Aspects, listed_names
from labelcurve.labelling.corpus import Corpus
from labelcurve.labelling.options import Options
from labelcurve.labelling.project import Project
from labelcurve.labelling.settings import Settings


def add_aspects(
    project: Project, corpus: Corpus, options: Options, progress: Progress
) -> list[str]:
    """The names that are new."""
    aspects, had_some = project.aspects, bool(project.aspects.all)
    if options.get("no_labels"):  # the column's values were no aspects either
        used = {part for answer in project.answers for part in answer.labels or ()}
        for aspect in aspects.current:
            aspect.dropped = aspect.from_export and aspect.id not in used
    # An aspect that is about to be renamed may already be listed under its new name.
    renames = options.get("rename", {})
    coming = {label_key(new) for old, new in renames.items() if label_key(old) in aspects.ids}
    listed = listed_names(options.get("aspects", ()))
    added = aspects.add([name for name in listed if label_key(name) not in coming])
    if not aspects.all and "seed_words" not in options:
        aspects.add(_classes_in_export(corpus, project.settings, progress), from_export=True)
    if "seed_words" in options:
        _add_seed_words(aspects, Path(options["seed_words"]))
    if had_some and added:
        progress.note(f"New aspects, unknown for rows labelled so far: {', '.join(added)}.")
    return added


def change_aspects(
    project: Project, corpus: Corpus, options: Options, added: Sequence[str], progress: Progress
) -> None:
    aspects = project.aspects
    for name in listed_names(options.get("unmerge", ())):
        aspects.unmerge(name)
    for whole in aspects.rename(options.get("rename", {})):
        parts = " and ".join(repr(part.name) for part in aspects.parts(whole))
        progress.note(f'Merged {parts}. To undo this, use --unmerge "{whole.name}".')
    for name, description in options.get("describe", {}).items():
        aspects.find(name).description = description
    for name in listed_names(options.get("drop", ())):
        aspects.find(name).dropped = True
    if not aspects.names:
        raise InputError(
            f'{corpus.records.origin}: name the aspects (--aspects "price,battery"), a file of '
            "seed words (--seed-words) or the column that has labels (--labels)."
        )
    wanted = {aspects.find(name).name for name in listed_names(options.get("aspects", ()))}
    if wanted - set(added) and (others := [name for name in aspects.names if name not in wanted]):
        progress.note(f"Still among the aspects (--drop removes one): {', '.join(others)}.")


def _classes_in_export(corpus: Corpus, settings: Settings, progress: Progress) -> list[str]:
    spec = DatasetSpec(name=corpus.records.origin, **settings.reading_options())
    labelling = interpret_labels([corpus.records], spec)
    counts = Counter(i for cell in corpus.records.labels for i in labelling.indices[cell] or ())
    common = [labelling.classes[index] for index, count in counts.items() if count > 2]
    for name in (labelling.classes[index] for index, count in counts.items() if count <= 2):
        for nearest in get_close_matches(name, common, n=1, cutoff=0.8):
            progress.note(f'Is {name!r} a slip for {nearest!r}? Then --rename "{name}={nearest}".')
    names = (split_opinion(name)[0] for name in labelling.classes)
    return [name for name in names if label_key(name) not in SKIP_WORDS]


def _add_seed_words(aspects: Aspects, path: Path) -> None:
    from labelcurve.engine.learners.seeds.seed_file import aspects_named_in, read_seed_file

    if not aspects.all:
        aspects.add(aspects_named_in(path))
    earlier = aspects.ids.keys() - map(label_key, aspects.names)
    seeds = read_seed_file(path, [*aspects.names, *sorted(earlier)])
    for name in seeds:
        aspects.find(name).seeds = {}
    for name, words in seeds.items():
        aspects.find(name).seeds |= words
