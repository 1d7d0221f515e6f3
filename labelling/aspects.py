"""A project's aspects as they are added, renamed, merged and dropped, and reading their names."""

from collections.abc import Iterable, Sequence

from pydantic import BaseModel, RootModel

from labelcurve.engine.data.formats.sheet import NONE_WORDS, SKIP, SKIP_WORDS
from labelcurve.engine.data.labels import NO_ASPECT, Cell, label_key, split_cell
from labelcurve.engine.data.limits import MAX_CLASS_CHARACTERS, MAX_CLASSES, check_limit
from labelcurve.engine.data.records import tidy
from labelcurve.engine.data.spec import DatasetSpec
from labelcurve.engine.errors import InputError, unknown

AT_SEMICOLONS, AT_ANY_MARK = (DatasetSpec(name="cell", label_separator=s) for s in (";", None))


class Aspect(BaseModel):
    name: str
    # What answers store: the name it was added under or, after a merge, those of all its parts.
    parts: list[str]
    earlier_names: list[str] = []
    description: str | None = None
    seeds: dict[str, float] = {}
    dropped: bool = False


class Aspects(RootModel[list[Aspect]]):
    root: list[Aspect] = []

    @property
    def current(self) -> list[Aspect]:
        return [aspect for aspect in self.root if not aspect.dropped]

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(aspect.name for aspect in self.current)

    @property
    def parts(self) -> list[str]:
        return [part for aspect in self.current for part in aspect.parts]

    def by_key(self) -> dict[str, Aspect]:
        """Old sheets stay readable, since every name that an aspect has had still means it."""
        return {label_key(name): a for a in self.root for name in (*a.earlier_names, a.name)}

    def find(self, name: str) -> Aspect:
        if aspect := self.by_key().get(label_key(name)):
            return aspect
        raise unknown("aspect", name, self.names)

    def add(self, names: Sequence[str]) -> list[str]:
        """The names that were new."""
        check_limit("The aspects", len({*self.names, *names}), MAX_CLASSES, "classes")
        known, added = self.by_key(), []
        for name in map(_checked, names):
            if label_key(name) not in known:
                known[label_key(name)] = Aspect(name=name, parts=[name])
                self.root.append(known[label_key(name)])
                added.append(name)
            known[label_key(name)].dropped = False
        return added

    def rename(self, old: str, new: str) -> None:
        """Renaming to another aspect's name merges the two."""
        aspect, new = self.find(old), _checked(new)
        other = self.by_key().get(label_key(new), aspect)
        if other is not aspect:
            other.parts += aspect.parts
            other.earlier_names += [*aspect.earlier_names, aspect.name]
            other.seeds |= aspect.seeds
            self.root.remove(aspect)
        other.earlier_names = sorted({*other.earlier_names, other.name} - {new})
        other.name, other.dropped = new, False


class LabelReader:
    """From a cell as someone typed it to the stored names of its aspects."""

    def __init__(self, aspects: Aspects) -> None:
        self._names, self._known = aspects.names, aspects.by_key()
        self._whole = set(self._known)

    def pieces(self, cell: Cell) -> list[str] | None:
        # In two steps, so that a name with a comma in it can stand beside others.
        first = split_cell(cell, AT_SEMICOLONS, self._whole)
        if first is None:
            return None
        return [p for piece in first for p in split_cell(piece, AT_ANY_MARK, self._whole) or ()]

    def knows_any(self, cells: Iterable[Cell]) -> bool:
        return any(label_key(p) in self._known for cell in cells for p in self.pieces(cell) or ())

    def read(self, cell: Cell) -> list[str] | str | None:
        """A list (empty: no aspect), `SKIP`, or None for a blank cell."""
        if (pieces := self.pieces(cell)) is None:
            return None
        strange = [piece for piece in pieces if label_key(piece) not in self._known]
        if not strange:
            return sorted({self._known[label_key(piece)].parts[0] for piece in pieces})
        if label_key(strange[0]) not in SKIP_WORDS | NONE_WORDS:
            typed = strange[0].strip()[:MAX_CLASS_CHARACTERS]
            raise unknown("label", typed, (*self._names, NO_ASPECT, SKIP))
        if len(pieces) > 1:
            raise InputError(f"{strange[0].strip()!r} cannot stand beside other labels.")
        return SKIP if label_key(strange[0]) in SKIP_WORDS else []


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
