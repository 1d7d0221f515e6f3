"""Seed words as people write them down: lines of text, a mapping, or a table."""

import math
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from labelcurve.engine.data.decoding import read_text
from labelcurve.engine.data.formats.tables import read_frame
from labelcurve.engine.data.records import fold, tidy
from labelcurve.engine.data.settings_file import read_settings
from labelcurve.engine.data.words import words_in
from labelcurve.engine.errors import InputError, unknown

Seeds = dict[str, dict[str, float]]

MAPPING_ENDINGS = (".yaml", ".yml", ".json")
TABLE_ENDINGS = (".csv", ".tsv", ".xlsx", ".xls", ".ods", ".parquet")
NUMBER = r"[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?"
WEIGHT = rf"\s*[:=]\s*{NUMBER}|\s*\(\s*{NUMBER}\s*\)"
SEPARATOR = r"[,;|，、；]"
SPACED_ITEM = re.compile(rf'(?:"[^"]*"|[^\s":=(]+)(?:{WEIGHT})(?!\S)|"[^"]*"|\S+')
WEIGHTED_ITEM = re.compile(rf"(.*?)(?:\s*[:=]\s*({NUMBER})|\s*\(\s*({NUMBER})\s*\))", re.DOTALL)
NAMED_LINE = re.compile(r"(.+?)\s*(?:[:：=]|\t)(.*)")
COMMENT = re.compile(r"(?:^|\s)#(?:\s.*|$)|^\s*#.*")
BULLET = re.compile(r"^(?:[-*•–]|\d+[.)])\s+")
MAX_LINE_CHARACTERS = 100_000


class Listing(NamedTuple):
    """Some of one aspect's seeds, as written."""

    where: str
    aspect: str
    items: Iterable[str]


def read_seed_file(path: Path, classes: Sequence[str]) -> Seeds:
    """Class → seed → weight, with the classes spelled and ordered as in `classes`."""
    if path.suffix.lower() in MAPPING_ENDINGS:
        return seeds_from_mapping(read_settings(path), classes, str(path))
    in_table = path.suffix.lower() in TABLE_ENDINGS
    return _collect(_table(path) if in_table else _lines(path, classes), classes, str(path))


def aspects_named_in(path: Path) -> list[str]:
    """For when the file is all that is known of the classes."""
    if path.suffix.lower() in MAPPING_ENDINGS:
        return [str(name) for name in read_settings(path)]
    listings = _table(path) if path.suffix.lower() in TABLE_ENDINGS else _lines(path, ())
    return list(dict.fromkeys(listing.aspect for listing in listings))


def seeds_from_mapping(given: Mapping[str, object], classes: Sequence[str], origin: str) -> Seeds:
    """Each value is a line of seeds, a list of them, or a mapping of seeds to weights."""

    def items(value: object) -> list[str]:
        if isinstance(value, Mapping):
            return [f"{term}:{weight}" for term, weight in value.items()]
        if isinstance(value, list | tuple):
            return [
                i for own in value for i in (items(own) if isinstance(own, dict) else [str(own)])
            ]
        return [] if value is None else _items(str(value), origin, _has_separator(str(value)))

    listings = (Listing(f"{origin}, {k}", str(k), items(value)) for k, value in given.items())
    return _collect(listings, classes, origin)


def _lines(path: Path, classes: Sequence[str]) -> Iterator[Listing]:
    numbered = enumerate(read_text(path).split("\n"), 1)
    lines = {
        f"{path}, line {number}": text
        for number, line in numbered
        if words_in(text := COMMENT.sub("", line).rstrip())
    }
    if lines and _names_no_aspect(lines.values()):
        if len(lines) != len(classes):
            raise InputError(
                f"{next(iter(lines))}: expected `aspect: word, word`. Without names, the file "
                f"needs one line for each of the {len(classes)} classes, but it has {len(lines)}."
            )
        for (where, line), own_class in zip(lines.items(), classes, strict=True):
            yield Listing(where, own_class, _items(line, where, _has_separator(line)))
        return
    # One comma in the file makes spaces part of phrases on every line.
    separated = any(_has_separator(line.partition(":")[2] or line) for line in lines.values())
    known = {_class_key(name) for name in classes}
    aspect, listed_below, wraps = None, False, False
    for where, line in lines.items():
        body = BULLET.sub("", line.strip())
        name, rest = _split_name(body, known)
        set_in = body != line  # indented, or after a bullet
        continues = aspect is not None and (listed_below or wraps or set_in)
        # "charge: 2" under a heading is a weighted seed; at the margin, "price: 100" is a heading.
        weighted = continues and re.match(rf"\s*{NUMBER}(?!\w)", rest)
        if name is not None and (not weighted or (_class_key(name) in known and not set_in)):
            aspect, listed_below = name, not rest.strip()
            yield Listing(where, name, _items(rest, where, separated))
        elif aspect is not None and continues:
            yield Listing(where, aspect, _items(body, where, separated or listed_below))
        else:
            raise InputError(f"{where}: expected `aspect: word, word`, not {body[:60]!r}.")
        wraps = line.endswith(",")


def _names_no_aspect(lines: Iterable[str]) -> bool:
    """OPOSUM's format: a line a class, of `word:weight` items or of bare words."""
    weighted = re.compile(rf"[^\s:]+:{NUMBER}")
    return all(
        not re.search("[:：=\t]", line.strip()) or all(map(weighted.fullmatch, line.split()))
        for line in lines
    )


def _split_name(line: str, known: set[str]) -> tuple[str | None, str]:
    """A class's name may itself hold a colon."""
    for colon in re.finditer(":", line[:200]):
        if _class_key(line[: colon.start()]) in known:
            return line[: colon.start()], line[colon.end() :]
    found = NAMED_LINE.fullmatch(line)
    return (found[1], found[2]) if found else (None, line)


def _table(path: Path) -> Iterator[Listing]:
    """Columns of aspect, seeds and perhaps weight; or else a column of seeds for each aspect."""
    frame = read_frame(path)
    by_role = {
        role: name
        for name in frame.columns
        for role, names in (
            ("aspect", "aspect|class|label|category|topic"),
            ("seeds", "(seed|key)?(word|term|phrase)s?|seeds?"),
            ("weight", "weight|score|clarity"),
        )
        if re.fullmatch(names, _class_key(name))
    }
    by_row = {"aspect", "seeds"} <= by_role.keys()
    cells = {name: frame.cells(name) for name in frame.columns}
    for row, number in enumerate(frame.numbers):
        where = f"{path}, row {number}"
        record = {name: str(column[row]).strip() for name, column in cells.items()}
        if not by_row:
            yield from (Listing(where, k, _items(v, where, True)) for k, v in record.items())
            continue
        items = _items(record[by_role["seeds"]], where, True)
        if weight := record.get(by_role.get("weight", "")):
            items = [f"{item}:{weight.replace(',', '.')}" for item in items]
        yield Listing(where, record[by_role["aspect"]], items)


def _has_separator(text: str) -> bool:
    return re.search(SEPARATOR, text.strip().rstrip(",;")) is not None


def _items(text: str, where: str, separated: bool) -> list[str]:
    if len(text) > MAX_LINE_CHARACTERS:
        raise InputError(f"{where}: more than the limit of {MAX_LINE_CHARACTERS:,} characters.")
    if found := re.search(r"[:=(] ?\d+,\d+", text):
        raise InputError(f"{where}: write the weight in {found[0]!r} with a decimal point.")
    text = re.sub("[“”„«»]", '"', re.sub(r"[^\S\t]+", " ", text)).strip().strip("[]{},;")
    return re.split(rf"{SEPARATOR}|\t", text) if separated else SPACED_ITEM.findall(text)


def _collect(listings: Iterable[Listing], classes: Sequence[str], origin: str) -> Seeds:
    # A name as it is typed wins over one that only differs from it in punctuation.
    names = {_class_key(name): name for name in classes} | {fold(name): name for name in classes}
    seeds: Seeds = {name: {} for name in classes}
    for where, aspect, items in listings:
        name = names.get(fold(aspect)) or names.get(_class_key(aspect))
        if name is None:
            raise InputError(f"{where}: {unknown('aspect', aspect.strip()[:60], classes)}")
        for item in filter(words_in, items):
            term, weight = _weighted(item.strip(), where)
            seeds[name][term] = max(weight, seeds[name].get(term, 0))
    if not any(seeds.values()):
        raise InputError(f"{origin}: no seed words. Write lines like `price: cheap, good value`.")
    return {name: own for name, own in seeds.items() if own}


def _weighted(item: str, where: str) -> tuple[str, float]:
    found = WEIGHTED_ITEM.fullmatch(item)
    term, weight = (found[1], float(found[2] or found[3])) if found else (item, 1.0)
    if re.search("[:=]", term) or not words_in(term):
        raise InputError(f"{where}: expected a seed or `seed:weight`, not {item[:60]!r}.")
    if not 0 < weight < math.inf:
        raise InputError(f"{where}: the weight in {item[:60]!r} must be above 0.")
    return fold(tidy(term).replace("_", " ")).strip("\"'‘’. "), weight


def _class_key(name: str) -> str:
    return "".join(words_in(name))
