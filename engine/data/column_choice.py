"""Which of a table's columns hold the text and the labels: as named, or where it is evident."""

from collections.abc import Collection, Sequence

from labelcurve.engine.data.formats import label_studio
from labelcurve.engine.data.formats.header import is_name
from labelcurve.engine.data.formats.refusals import holds_spans, span_refusal
from labelcurve.engine.data.frame import (
    LABEL_NAMES,
    SAMPLE_ROWS,
    SENTIMENT_NAMES,
    TEXT_NAMES,
    Cell,
    Frame,
    header_key,
)
from labelcurve.engine.data.labels import SEPARATORS
from labelcurve.engine.data.records import fold
from labelcurve.engine.data.spec import DatasetSpec
from labelcurve.engine.errors import InputError, unknown

SPAN_NAMES = frozenset({"annotations", "entities", "ner tags", "pos tags", "spans"})
FLAG_WORDS = {
    **dict.fromkeys(["true", "yes", "y", "x", "✓"], True),
    **dict.fromkeys(["false", "no", "n"], False),
}
MAX_NAME_CHARACTERS = 60
MAX_CODES = 10  # a column that repeats so few values holds no free text
PROSE_WORDS = 3
MIN_ROWS_TO_JUDGE = 100


def find_column(frame: Frame, name: str) -> str:
    """The column called `name`, whatever its letter case and spacing, or else at that position."""
    found = [c for c in frame.columns if fold(c) == fold(name)] or named(frame, {header_key(name)})
    if not found and name.isdecimal():
        at_position = [c for position, c in enumerate(frame.columns, 1) if str(position) == name]
        found = named(frame, {f"column {name}"}) or at_position
    if not found:
        problem = unknown("column", name, (c[:MAX_NAME_CHARACTERS] for c in frame.columns))
        raise InputError(f"{frame.origin}: {problem}")
    if len(found) > 1 or found[0] in frame.repeated:
        raise InputError(f"{frame.origin}: the header has more than one column {name!r}.")
    return found[0]


def named(frame: Frame, keys: Collection[str]) -> list[str]:
    return [column for column in frame.columns if header_key(column) in keys]


def text_column(frame: Frame, spec: DatasetSpec) -> str:
    """The named column, one with a usual name that holds text, or the one with by far the most."""
    if spec.text:
        return find_column(frame, spec.text)
    usual = named(frame, TEXT_NAMES)
    candidates = [name for name in usual if not _holds_codes(frame, name)]
    if not candidates:
        others = [
            c for c in frame.columns if c not in frame.annotated and not holds_spans(frame, c)
        ]
        free = [name for name in others if not _holds_codes(frame, name)]
        has_prose = any(max(_words(frame, name)) > PROSE_WORDS for name in free)
        candidates = free if has_prose else usual or others or list(frame.columns)
    sizes = {name: sum(_words(frame, name)) for name in candidates}
    longest, *others = sorted(sizes, key=lambda name: -sizes[name])
    if not (frame.sure_of_header or is_name(longest) or _is_a_question(frame, longest)):
        row = frame.details["header_row"]
        raise InputError(
            f"{frame.origin}: row {row} does not look like a header. If the file has none, add "
            f"--header 0, and if this is it, --header {row} (`header` in a sweep)."
        )
    if others and sizes[longest] <= 2 * sizes[others[0]]:
        raise _ask(frame, "text", [longest, *others])
    return find_column(frame, longest)


def label_columns(frame: Frame, spec: DatasetSpec, *, required: bool) -> str | list[str] | None:
    """One column of labels, or a list of 0/1 columns."""
    names = spec.labels
    if isinstance(names, str) and "," in names and not named(frame, {header_key(names)}):
        names = tuple(names.split(","))  # a list, as typed on the command line
    if isinstance(names, str):
        if holds_spans(frame, column := find_column(frame, names)):
            raise span_refusal(frame, column)
        return column
    if names:
        return list(dict.fromkeys(find_column(frame, name) for name in names))
    suspects = [*frame.annotated, *named(frame, LABEL_NAMES | SPAN_NAMES)]
    spans = [column for column in suspects if holds_spans(frame, column)]
    usual = _likely_labels(frame, spec, [column for column in frame.columns if column not in spans])
    if len(usual) == 1:
        return find_column(frame, usual[0])
    if spans and not usual and (required or not spec.text):
        raise span_refusal(frame, spans[0])
    # A column that is mostly flags may be a class with a slip in it, or a count: we must ask.
    shares = {column: _share_of_flags(frame, column) for column in frame.columns}
    flags = [column for column, share in shares.items() if share > 0.75]
    if not usual and len(flags) > 1 and all(shares[column] == 1 for column in flags):
        return [find_column(frame, column) for column in flags]
    if required:
        raise _ask(frame, "labels", usual or list(frame.columns))
    return None


def read_flag(cell: Cell, column: str) -> bool | None:
    """What a cell of a 0/1 column says, if anything. Surveys write the name of a ticked choice."""
    word = fold(str(cell))
    try:
        return {1.0: True, 0.0: False}.get(float(word.replace(",", ".")))
    except ValueError:
        return word == fold(column) or FLAG_WORDS.get(word)


def _likely_labels(frame: Frame, spec: DatasetSpec, columns: Sequence[str]) -> list[str]:
    """By their names. Where the format tells which columns hold answers, only among those."""
    answers = [column for column in columns if column in frame.annotated]
    if spec.task == "sentiment":
        preferred = [SENTIMENT_NAMES, frozenset({"class", "label", "labels"})]
    else:
        preferred = [LABEL_NAMES, SENTIMENT_NAMES]
    for names in preferred:
        found = [column for column in answers or columns if header_key(column) in names]
        if found := [column for column in found if not _never_repeats(frame, column)]:
            return found
    return answers or [c for c in columns if c in frame.classes or _holds_choices(frame, c)]


def _never_repeats(frame: Frame, name: str) -> bool:
    """As ids and free text do, and classes do not."""
    cells = frame.cells(name, SAMPLE_ROWS)
    labels = [
        part for c in cells for part in (SEPARATORS.split(c) if isinstance(c, str) else c) if part
    ]
    return len(labels) >= MIN_ROWS_TO_JUDGE and len(set(labels)) > 0.95 * len(labels)


def _holds_choices(frame: Frame, name: str) -> bool:
    return any(label_studio.chosen(cell) != cell for cell in frame.cells(name, SAMPLE_ROWS))


def _share_of_flags(frame: Frame, name: str) -> float:
    filled = [cell for cell in frame.cells(name, SAMPLE_ROWS) if fold(str(cell))]
    return sum(read_flag(cell, name) is not None for cell in filled) / max(len(filled), 1)


def _holds_codes(frame: Frame, name: str) -> bool:
    """Numbers, dates, or a few values over and over."""
    filled = [cell for cell in frame.cells(name, SAMPLE_ROWS) if cell]
    is_short = max(_words(frame, name)) <= PROSE_WORDS
    repeats = is_short and len(set(filled)) <= min(MAX_CODES, len(filled) / 3)
    starts = "".join("".join(cell)[:MAX_NAME_CHARACTERS] for cell in filled)
    is_numeric = sum(map(str.isalpha, starts)) <= 2 * sum(map(str.isdigit, starts))
    return bool(filled) and (repeats or is_numeric)


def _words(frame: Frame, name: str) -> list[int]:
    # Counting words keeps long ids and links from winning. Some scripts have no spaces.
    texts = (c if isinstance(c, str) else " ".join(c) for c in frame.cells(name, SAMPLE_ROWS))
    return [len(text.split()) if text.isascii() else len(text.encode()) // 6 for text in texts]


def _is_a_question(frame: Frame, name: str) -> bool:
    """Whether a column's name asks something, and its cells answer."""
    marks = ("?", "？", ":")
    asking = [str(cell).endswith(marks) for cell in frame.cells(name, SAMPLE_ROWS)]
    return name.endswith(marks) and sum(asking) < len(asking) / 10


def _ask(frame: Frame, key: str, candidates: Sequence[str]) -> InputError:
    shown = ", ".join(repr(name[:MAX_NAME_CHARACTERS]) for name in candidates[:20])
    return InputError(
        f"{frame.origin}: which column holds the {key}? Name one of {shown} "
        f"with --{key} (`{key}` in a sweep)."
    )
