"""From label cells, as people type them, to one list of classes and each row's indices in it."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial

from labelcurve.engine.data.limits import MAX_CLASS_CHARACTERS, MAX_CLASSES, check_limit
from labelcurve.engine.data.missing_labels import ask_about_markers
from labelcurve.engine.data.opinions import opinion, plain_sentiments, split_opinion
from labelcurve.engine.data.records import LabelCell, Records, fold, tidy
from labelcurve.engine.data.spec import DatasetSpec
from labelcurve.engine.errors import InputError, unknown

NO_ASPECT = "(none)"
SEPARATORS = re.compile(r"[;|,\n]")
JOINERS = re.compile(r"[/+&]")  # usually part of a name, as in "Look & feel"
LIST_ITEM = re.compile(r"""\s*(?:"([^"]*)"|'([^']*)'|([^,;|]+))""")
LOST_NAME = re.compile(r"[?\s;,|]+")
SAVED_AS_MARKS = (
    "A spreadsheet writes ? for each character that its CSV cannot hold. Save the original as "
    "XLSX or as CSV UTF-8."
)
HOW_TO_DECIDE = (
    "Set `label_separator` (--label-separator) to what separates labels, or list the classes in "
    "`aspects`."
)

Cell = str | tuple[str, ...]
Locate = Callable[[Cell], str]


@dataclass(frozen=True, kw_only=True)
class Labelling:
    classes: tuple[str, ...]
    multilabel: bool
    general: str | None
    descriptions: Mapping[str, str]
    indices: Mapping[LabelCell, tuple[int, ...] | None]  # None: the row is unlabelled
    notes: tuple[str, ...]
    # For answers other than the gold ones, which add no class. None: it is no valid label.
    read: Callable[[LabelCell], tuple[int, ...] | None]


def interpret_labels(sources: Sequence[Records], spec: DatasetSpec) -> Labelling:
    """Read the sources' labels together, so that all of them share one list of classes."""
    cells = Counter(cell for source in sources for cell in source.labels if cell is not None)

    if spec.missing is None:
        ask_about_markers(sources, named_classes(spec))
    if len(cells) > 1 and all(isinstance(c, str) and LOST_NAME.fullmatch(c) for c in cells):
        raise InputError(f"{sources[0].origin}: every label is a question mark. {SAVED_AS_MARKS}")

    def locate(cell: Cell) -> str:
        return next(s.where(s.labels.index(cell)) for s in sources if cell in s.labels)

    renamed = {label_key(old): new for old, new in spec.rename.items()}
    ignored = {label_key(name) for name in spec.ignore}

    def current(names: Iterable[str]) -> list[str]:
        kept = (name for name in names if label_key(name) not in ignored)
        return [" ".join(tidy(renamed.get(label_key(name), name)).split()) for name in kept]

    def opinions(cell: Cell, labels: Iterable[str]) -> Iterator[str]:
        for aspect, sentiment in map(split_opinion, labels):
            for name in current([aspect]):
                if sentiment is None:
                    raise InputError(
                        f"{locate(cell)}: {aspect.strip()!r} has no sentiment. With the task "
                        "opinions, a label is written like food:negative."
                    )
                yield from (opinion(name, own) for own in plain_sentiments(sentiment))

    listed = list(spec.aspects or ())
    declared = current(name for source in sources for name in source.classes)
    typed = _split_cells(cells, spec, named_classes(spec) | set(map(label_key, declared)), locate)
    names = {
        cell: list(opinions(cell, labels)) if spec.task == "opinions" else current(labels)
        for cell, labels in typed.items()
        if labels is not None
    }
    if spec.task == "aspects" and not (listed or declared):
        # Where food and food:negative both occur, they are one aspect.
        bare = {label_key(label) for labels in names.values() for label in labels}
        names = {cell: [_aspect_of(one, bare) for one in labels] for cell, labels in names.items()}
    spellings: Counter[str] = Counter()
    for cell, labels in names.items():
        for label in labels:
            if len(label) > MAX_CLASS_CHARACTERS:
                check_limit(locate(cell), len(label), MAX_CLASS_CHARACTERS, "characters in a label")
            spellings[label] += cells[cell]

    if declared or listed:
        classes = _distinct(declared or [*listed, *filter(None, [spec.general])])
    else:
        classes = sorted(
            _distinct(sorted(spellings, key=lambda s: (-spellings[s], s))), key=label_key
        )
        if spec.general and () in typed.values():
            classes = sorted(_distinct([*classes, spec.general]), key=label_key)
    check_limit(sources[0].origin, len(classes), MAX_CLASSES, "classes (is `labels` right?)")
    index = {label_key(name): i for i, name in enumerate(classes)}

    def position(name: str, where: Callable[[], str]) -> int:
        if label_key(name) not in index:
            raise InputError(f"{where()}: {unknown('class', name, classes)}")
        return index[label_key(name)]

    general = position(spec.general, lambda: f"{spec.name}, `general`") if spec.general else None
    described = {position(name, lambda: f"{spec.name}, `aspects`"): name for name in listed}
    indices: dict[LabelCell, tuple[int, ...] | None] = dict.fromkeys([None, *cells])
    for cell, labels in names.items():
        found = sorted({position(label, partial(locate, cell)) for label in labels})
        indices[cell] = tuple(found) if found or general is None else (general,)

    multilabel = spec.multilabel if spec.multilabel is not None else sources[0].multilabel
    if multilabel is None:
        multilabel = any(found is not None and len(found) != 1 for found in indices.values())
    for cell in names:
        if not multilabel and not indices[cell]:
            raise InputError(
                f"{locate(cell)}: a single-label task needs a class for rows with no aspect. "
                "Name it in `general`."
            )
    whole = named_classes(spec) | index.keys()

    def read(cell: LabelCell) -> tuple[int, ...] | None:
        if cell is None or (labels := split_cell(cell, spec, whole)) is None:
            return None
        if spec.task != "opinions":
            own = [n if label_key(n) in index else _aspect_of(n, whole) for n in current(labels)]
        elif all(split_opinion(label)[1] for label in labels):
            own = list(opinions(cell, labels))
        else:
            return None
        if not (keys := set(map(label_key, own))) <= index.keys():
            return None
        found = sorted(index[key] for key in keys) or ([] if general is None else [general])
        return tuple(found) if multilabel or len(found) == 1 else None

    descriptions = spec.aspects if isinstance(spec.aspects, dict) else {}
    return Labelling(
        classes=tuple(classes),
        multilabel=multilabel,
        general=None if general is None else classes[general],
        descriptions={
            classes[i]: text for i, name in described.items() if (text := descriptions.get(name))
        },
        indices=indices,
        read=read,
        notes=tuple(
            f"The label {spelling!r} was read as {classes[index[label_key(spelling)]]!r}."
            for spelling in sorted(spellings)
            if spelling != classes[index[label_key(spelling)]]
        ),
    )


def label_key(name: str) -> str:
    """Equal for spellings of one class: in another case, spaced out or with a full stop."""
    return fold(name).rstrip(". ") or fold(name)


def named_classes(spec: DatasetSpec) -> set[str]:
    """The keys of the labels that a spec mentions. Each is one class, however it looks."""
    names = (*(spec.aspects or ()), spec.general or "", *spec.rename, *spec.ignore)
    return set(map(label_key, names))


def _aspect_of(label: str, among: set[str]) -> str:
    aspect, _ = split_opinion(label)
    return aspect if label_key(aspect) in among else label


def _distinct(names: Iterable[str]) -> list[str]:
    """Each class once, in its first spelling."""
    first: dict[str, str] = {}
    for name in names:
        first.setdefault(label_key(name), name.strip())
    return list(first.values())


def _split_cells(
    cells: Iterable[Cell], spec: DatasetSpec, whole: set[str], locate: Locate
) -> dict[Cell, tuple[str, ...] | None]:
    typed = {cell: split_cell(cell, spec, whole) for cell in cells}
    if spec.label_separator or spec.aspects or spec.multilabel is False:
        return typed
    # Commas and slashes occur inside names too. The other cells show which they are here.
    sets = {frozenset(map(label_key, labels)) for labels in typed.values() if labels}
    company = Counter(label for labels in sets for label in labels)
    for cell, labels in typed.items():
        if not isinstance(cell, str) or not labels or label_key(cell) in whole:
            continue
        never_apart = len(labels) > 1 and all(company[label_key(label)] == 1 for label in labels)
        if never_apart and "," in cell and not _is_list(cell) and not spec.multilabel:
            raise InputError(f"{locate(cell)}: is {cell!r} one class or several? {HOW_TO_DECIDE}")
        if all(cell.partition("#")) and any(label_key(p) in company for p in cell.split("#")):
            raise InputError(f"{locate(cell)}: is {cell!r} one class or several? {HOW_TO_DECIDE}")
        for label in labels:
            pieces = JOINERS.split(label)
            if len(pieces) > 1 and all(label_key(piece) in company for piece in pieces):
                raise InputError(
                    f"{locate(cell)}: is {label!r} one class or several? {HOW_TO_DECIDE}"
                )
    return typed


def split_cell(cell: Cell, spec: DatasetSpec, whole: set[str]) -> tuple[str, ...] | None:
    """The labels in a cell; None if it is blank. Names keyed in `whole` are never cut."""
    pieces: Sequence[str]
    if isinstance(cell, tuple):
        pieces = cell
    elif label_key(cell) in whole:
        pieces = [cell]
    elif _is_list(cell):
        pieces = ["".join(groups) for groups in LIST_ITEM.findall(cell.strip()[1:-1])]
    elif spec.label_separator:
        pieces = cell.split(spec.label_separator)
    else:
        pieces = [cell] if spec.multilabel is False else SEPARATORS.split(cell)
    labels = [piece for piece in pieces if label_key(piece)]
    if not labels and isinstance(cell, str) and not _is_list(cell):
        return None
    return tuple(label for label in labels if label_key(label) != NO_ASPECT)


def _is_list(cell: str) -> bool:
    """Whether a program printed a list here: ["a", "b"], ['a' 'b'], [a, b] or []."""
    return re.fullmatch(r"\[[^\[\]]*\]", cell.strip()) is not None
