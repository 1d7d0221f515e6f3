"""A project's aspects as they are added, renamed, merged and dropped, and reading their names."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from functools import cache
from itertools import islice
from typing import Literal

from pydantic import BaseModel

from labelcurve.engine.data.formats.sheet import NONE_WORDS, SKIP, SKIP_WORDS
from labelcurve.engine.data.labels import NO_ASPECT, Cell, label_key, split_cell
from labelcurve.engine.data.limits import MAX_CLASS_CHARACTERS, MAX_CLASSES, check_limit
from labelcurve.engine.data.opinions import SENTIMENTS, split_opinion
from labelcurve.engine.data.records import tidy
from labelcurve.engine.data.spec import DatasetSpec
from labelcurve.engine.errors import InputError, unknown

AT_SEMICOLONS, AT_ANY_MARK = (DatasetSpec(name="cell", label_separator=s) for s in (";", None))


class Aspect(BaseModel):
    id: int  # what answers store
    name: str
    description: str | None = None
    seeds: dict[str, float] = {}
    dropped: bool = False
    # A merge makes a new aspect. Its parts keep their own answers, so it can be undone.
    merged_into: int | None = None
    split_into: list[int] = []  # its parts, once that merge is undone
    from_export: bool = False  # nobody named it


class Aspects(BaseModel):
    fact: Literal["aspects"] = "aspects"
    all: list[Aspect] = []
    ids: dict[str, int] = {}  # by `label_key`: every name there has been, and what it last meant
    last_renames: list[tuple[str, str]] = []

    @property
    def current(self) -> list[Aspect]:
        return [aspect for aspect in self.all if not aspect.dropped and aspect.merged_into is None]

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(aspect.name for aspect in self.current)

    @property
    def current_ids(self) -> list[int]:
        return [aspect.id for aspect in self.current]

    def whole(self, number: int) -> Aspect:
        """The aspect with this id, or the one that it has become part of."""
        aspect = self._with_id(number)
        return aspect if aspect.merged_into is None else self.whole(aspect.merged_into)

    def parts(self, aspect: Aspect) -> list[Aspect]:
        return [part for part in self.all if part.merged_into == aspect.id]

    def is_among(self, aspect: Aspect, asked: Collection[int]) -> bool:
        """A merged aspect was also asked about where all its parts were."""
        if aspect.id in asked:
            return True
        parts = self.parts(aspect)
        return bool(parts) and all(self.is_among(part, asked) for part in parts)

    def former_parts(self, number: int) -> Iterator[int]:
        """Those of a merge that was undone, and theirs in turn."""
        for part in self._with_id(number).split_into:
            yield from (part, *self.former_parts(part))

    def find(self, name: str) -> Aspect:
        if label_key(name) not in self.ids:
            raise unknown("aspect", name, self.names)
        return self.whole(self.ids[label_key(name)])

    def add(self, names: Sequence[str], *, from_export: bool = False) -> list[str]:
        """The names that were new."""
        check_limit("The aspects", len({*self.names, *names}), MAX_CLASSES, "classes")
        added = []
        for name in map(_checked, names):
            if label_key(name) not in self.ids:
                self.ids[label_key(name)] = len(self.all)
                self.all.append(Aspect(id=len(self.all), name=name))
                added.append(name)
            aspect = self.find(name)
            aspect.dropped, aspect.from_export = False, from_export
        return added

    def rename(self, renames: Mapping[str, str]) -> list[Aspect]:
        """All at once, so names can be swapped. Returns the merges of those that share a name."""
        pairs = [(label_key(old), label_key(new)) for old, new in renames.items()]
        if not pairs or pairs == self.last_renames:  # the same command again changes nothing
            return []
        self.last_renames = pairs
        wanted = {self.find(old).id: _checked(new) for old, new in renames.items()}
        for aspect in self.all:
            if aspect.id in wanted:
                aspect.dropped = False
            elif aspect.dropped and label_key(aspect.name) in dict(pairs).values():
                self._name(aspect, f"{aspect.name} (dropped {aspect.id})")
        groups: dict[str, list[Aspect]] = {}
        for aspect in sorted(self.current, key=lambda aspect: aspect.id in wanted):
            groups.setdefault(label_key(wanted.get(aspect.id, aspect.name)), []).append(aspect)
        merges = [self._merge(group) for group in groups.values() if len(group) > 1]
        for number, name in wanted.items():
            self._name(self.whole(number), name)
        return merges

    def unmerge(self, name: str) -> None:
        """A yes to the whole does not say which part it means, and is unused."""
        whole = self.find(name)
        if not (parts := self.parts(whole)):
            raise InputError(f"{whole.name!r} was not made by a merge that can be undone.")
        whole.dropped, whole.split_into = True, [part.id for part in parts]
        for part in parts:
            taken = label_key(part.name) in map(label_key, self.names)
            self._name(part, f"{part.name} ({part.id})" if taken else part.name)
            part.merged_into, self.last_renames = None, []

    def _with_id(self, number: int) -> Aspect:
        return next(aspect for aspect in self.all if aspect.id == number)

    def _name(self, aspect: Aspect, name: str) -> None:
        aspect.name, self.ids[label_key(name)] = name, aspect.id

    def _merge(self, parts: Sequence[Aspect]) -> Aspect:
        whole = Aspect(
            id=len(self.all),
            name=parts[0].name,
            description=parts[0].description,
            seeds={word: weight for part in parts for word, weight in part.seeds.items()},
        )
        self.all.insert(self.all.index(parts[0]), whole)
        for part in parts:
            part.merged_into = whole.id
        return whole


class LabelReader:
    """From a cell as someone typed it to the ids of its aspects."""

    def __init__(self, ids: Mapping[str, int], offered: Sequence[str]) -> None:
        self._known, self._whole, self._names = ids, set(ids), offered
        self.read, self.opinions = cache(self._read), cache(self._opinions)

    def pieces(self, cell: Cell) -> list[str] | None:
        """The names in a cell, without their sentiments."""
        return None if (pairs := self._pairs(cell)) is None else [name for name, _ in pairs]

    def _opinions(self, cell: Cell) -> dict[int, str] | None:
        """By aspect, for a cell that has been read. Two sentiments for one are mixed feelings."""
        found: dict[int, str] = {}
        for name, sentiment in self._pairs(cell) or ():
            if (
                sentiment
                and found.setdefault(own := self._known[label_key(name)], sentiment) != sentiment
            ):
                found[own] = "mixed"
        return found or None

    def _pairs(self, cell: Cell) -> list[tuple[str, str | None]] | None:
        def apart(piece: str) -> tuple[str, str | None]:
            name, sentiment = split_opinion(piece)
            is_opinion = label_key(name) in self._whole and label_key(piece) not in self._whole
            return (name, sentiment) if is_opinion else (piece, None)

        # In two steps, so that a name with a comma in it can stand beside others.
        if (first := split_cell(cell, AT_SEMICOLONS, self._whole)) is None:
            return None
        return [
            apart(piece)
            for part in first
            for piece in (
                [part] if apart(part)[1] else split_cell(part, AT_ANY_MARK, self._whole) or ()
            )
        ]

    def knows_any(self, cells: Iterable[Cell]) -> bool:
        return any(label_key(p) in self._known for cell in cells for p in self.pieces(cell) or ())

    def knows_most(self, cells: Iterable[Cell]) -> bool:
        values = list(islice(filter(None, dict.fromkeys(cells)), 50))
        return sum(self.knows_any([value]) for value in values) > len(values) / 2

    def _read(self, cell: Cell) -> tuple[int, ...] | str | None:
        """Ids (none: no aspect), `SKIP`, or None for a blank cell."""
        if (pieces := self.pieces(cell)) is None:
            return None
        strange = [piece for piece in pieces if label_key(piece) not in self._known]
        if not strange:
            return tuple(sorted({self._known[label_key(piece)] for piece in pieces}))
        if label_key(strange[0]) not in SKIP_WORDS | NONE_WORDS:
            typed = strange[0].strip()[:MAX_CLASS_CHARACTERS]
            name, _, sentiment = typed.rpartition(":")
            if label_key(name) in self._known:
                raise unknown("sentiment", sentiment.strip(), SENTIMENTS)
            raise unknown("label", split_opinion(typed)[0], (*self._names, NO_ASPECT, SKIP))
        if len(pieces) > 1:
            raise InputError(f"{strange[0].strip()!r} cannot stand beside other labels.")
        return SKIP if label_key(strange[0]) in SKIP_WORDS else ()


def listed_names(given: str | Sequence[str]) -> list[str]:
    """A string is cut at semicolons or, if it has none, at commas."""
    names = given.split(";" if ";" in given else ",") if isinstance(given, str) else given
    return [name for name in names if name.strip()]


def _checked(name: str) -> str:
    name = " ".join(tidy(name).split())
    check_limit(f"The aspect {name[:30]!r}", len(name), MAX_CLASS_CHARACTERS, "characters")
    if label_key(name) in ("", NO_ASPECT) or ";" in name:
        raise InputError(f"An aspect cannot be called {name!r}.")
    return name
