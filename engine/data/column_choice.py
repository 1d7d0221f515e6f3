"""Which of a table's columns hold the text and the labels: as named, or where it is evident."""

from collections.abc import Collection, Sequence

from labelcurve.engine.data.formats import label_studio
from labelcurve.engine.data.formats.header import is_name
from labelcurve.engine.data.formats.refusals import holds_spans, span_refusal
from labelcurve.engine.data.grid import (
    LABEL_NAMES,
    SAMPLE_ROWS,
    SENTIMENT_NAMES,
    TEXT_NAMES,
    Cell,
    Grid,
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


def find_column(grid: Grid, name: str) -> str:
    """The column called `name`, whatever its letter case and spacing, or else at that position."""
    found = [c for c in grid.columns if fold(c) == fold(name)] or named(grid, {header_key(name)})
    if not found and name.isdecimal():
        at_position = [c for position, c in enumerate(grid.columns, 1) if str(position) == name]
        found = named(grid, {f"column {name}"}) or at_position
    if not found:
        problem = unknown("column", name, (c[:MAX_NAME_CHARACTERS] for c in grid.columns))
        raise InputError(f"{grid.origin}: {problem}")
    if len(found) > 1 or found[0] in grid.repeated:
        raise InputError(f"{grid.origin}: the header has more than one column {name!r}.")
    return found[0]


def named(grid: Grid, keys: Collection[str]) -> list[str]:
    return [column for column in grid.columns if header_key(column) in keys]


def text_column(grid: Grid, spec: DatasetSpec) -> str:
    """The named column, one with a usual name that holds text, or the one with by far the most."""
    if spec.text:
        return find_column(grid, spec.text)
    usual = named(grid, TEXT_NAMES)
    candidates = [name for name in usual if not _holds_codes(grid, name)]
    if not candidates:
        others = [c for c in grid.columns if c not in grid.annotated and not holds_spans(grid, c)]
        free = [name for name in others if not _holds_codes(grid, name)]
        has_prose = any(max(_words(grid, name)) > PROSE_WORDS for name in free)
        candidates = free if has_prose else usual or others or list(grid.columns)
    sizes = {name: sum(_words(grid, name)) for name in candidates}
    longest, *others = sorted(sizes, key=lambda name: -sizes[name])
    if not (grid.sure_of_header or is_name(longest) or _is_a_question(grid, longest)):
        row = grid.details["header_row"]
        raise InputError(
            f"{grid.origin}: row {row} does not look like a header. If the file has none, add "
            f"--header 0, and if this is it, --header {row} (`header` in a sweep)."
        )
    if others and sizes[longest] <= 2 * sizes[others[0]]:
        raise _ask(grid, "text", [longest, *others])
    return find_column(grid, longest)


def label_columns(grid: Grid, spec: DatasetSpec, *, required: bool) -> str | list[str] | None:
    """One column of labels, or a list of 0/1 columns."""
    names = spec.labels
    if isinstance(names, str) and "," in names and not named(grid, {header_key(names)}):
        names = tuple(names.split(","))  # a list, as typed on the command line
    if isinstance(names, str):
        if holds_spans(grid, column := find_column(grid, names)):
            raise span_refusal(grid, column)
        return column
    if names:
        return list(dict.fromkeys(find_column(grid, name) for name in names))
    suspects = [*grid.annotated, *named(grid, LABEL_NAMES | SPAN_NAMES)]
    spans = [column for column in suspects if holds_spans(grid, column)]
    usual = _likely_labels(grid, spec, [column for column in grid.columns if column not in spans])
    if len(usual) == 1:
        return find_column(grid, usual[0])
    if spans and not usual and (required or not spec.text):
        raise span_refusal(grid, spans[0])
    # A column that is mostly flags may be a class with a slip in it, or a count: we must ask.
    shares = {column: _share_of_flags(grid, column) for column in grid.columns}
    flags = [column for column, share in shares.items() if share > 0.75]
    if not usual and len(flags) > 1 and all(shares[column] == 1 for column in flags):
        return [find_column(grid, column) for column in flags]
    if required:
        raise _ask(grid, "labels", usual or list(grid.columns))
    return None


def read_flag(cell: Cell, column: str) -> bool | None:
    """What a cell of a 0/1 column says, if anything. Surveys write the name of a ticked choice."""
    word = fold(str(cell))
    try:
        return {1.0: True, 0.0: False}.get(float(word.replace(",", ".")))
    except ValueError:
        return word == fold(column) or FLAG_WORDS.get(word)


def _likely_labels(grid: Grid, spec: DatasetSpec, columns: Sequence[str]) -> list[str]:
    """By their names. Where the format tells which columns hold answers, only among those."""
    answers = [column for column in columns if column in grid.annotated]
    if spec.task == "sentiment":
        preferred = [SENTIMENT_NAMES, frozenset({"class", "label", "labels"})]
    else:
        preferred = [LABEL_NAMES, SENTIMENT_NAMES]
    for names in preferred:
        found = [column for column in answers or columns if header_key(column) in names]
        if found := [column for column in found if not _never_repeats(grid, column)]:
            return found
    return answers or [c for c in columns if c in grid.classes or _holds_choices(grid, c)]


def _never_repeats(grid: Grid, name: str) -> bool:
    """As ids and free text do, and classes do not."""
    cells = grid.cells(name, SAMPLE_ROWS)
    labels = [
        part for c in cells for part in (SEPARATORS.split(c) if isinstance(c, str) else c) if part
    ]
    return len(labels) >= MIN_ROWS_TO_JUDGE and len(set(labels)) > 0.95 * len(labels)


def _holds_choices(grid: Grid, name: str) -> bool:
    return any(label_studio.chosen(cell) != cell for cell in grid.cells(name, SAMPLE_ROWS))


def _share_of_flags(grid: Grid, name: str) -> float:
    filled = [cell for cell in grid.cells(name, SAMPLE_ROWS) if fold(str(cell))]
    return sum(read_flag(cell, name) is not None for cell in filled) / max(len(filled), 1)


def _holds_codes(grid: Grid, name: str) -> bool:
    """Numbers, dates, or a few values over and over."""
    filled = [cell for cell in grid.cells(name, SAMPLE_ROWS) if cell]
    is_short = max(_words(grid, name)) <= PROSE_WORDS
    repeats = is_short and len(set(filled)) <= min(MAX_CODES, len(filled) / 3)
    starts = "".join("".join(cell)[:MAX_NAME_CHARACTERS] for cell in filled)
    is_numeric = sum(map(str.isalpha, starts)) <= 2 * sum(map(str.isdigit, starts))
    return bool(filled) and (repeats or is_numeric)


def _words(grid: Grid, name: str) -> list[int]:
    # Counting words keeps long ids and links from winning. Some scripts have no spaces.
    texts = (c if isinstance(c, str) else " ".join(c) for c in grid.cells(name, SAMPLE_ROWS))
    return [len(text.split()) if text.isascii() else len(text.encode()) // 6 for text in texts]


def _is_a_question(grid: Grid, name: str) -> bool:
    """Whether a column's name asks something, and its cells answer."""
    marks = ("?", "？", ":")
    asking = [str(cell).endswith(marks) for cell in grid.cells(name, SAMPLE_ROWS)]
    return name.endswith(marks) and sum(asking) < len(asking) / 10


def _ask(grid: Grid, key: str, candidates: Sequence[str]) -> InputError:
    shown = ", ".join(repr(name[:MAX_NAME_CHARACTERS]) for name in candidates[:20])
    return InputError(
        f"{grid.origin}: which column holds the {key}? Name one of {shown} "
        f"with --{key} (`{key}` in a sweep)."
    )
