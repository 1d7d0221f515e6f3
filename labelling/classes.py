"""The classes that a program names, and reading the labels that it gives."""

from collections.abc import Iterable, Mapping
from functools import cached_property
from typing import Any

from pydantic import BaseModel

from labelcurve.engine.data.formats.in_memory import values_of
from labelcurve.engine.data.frame import as_text
from labelcurve.engine.data.labels import NO_ASPECT, label_key
from labelcurve.engine.data.limits import MAX_CLASSES, check_limit
from labelcurve.engine.errors import InputError, unknown


class Classes(BaseModel):
    names: tuple[str, ...]
    multilabel: bool
    general: str | None = None
    descriptions: dict[str, str] = {}
    seed_words: dict[str, dict[str, float]] = {}

    @classmethod
    def of(
        cls,
        given: Iterable[Any] | Mapping[str, str | None],
        multilabel: bool,
        general: str | None,
        seed_words: Mapping[str, Any],
    ) -> Classes:
        described = given if isinstance(given, Mapping) else {}
        names = tuple(map(as_text, described or values_of(given)))
        check_limit("The classes", len(names), MAX_CLASSES, "classes")
        keys = set(map(label_key, names))
        if "" in keys or len(keys) < max(len(names), 1 if multilabel else 2):
            raise InputError("`classes` needs distinct names, and two unless it is multi-label.")
        classes = cls(names=names, multilabel=bool(multilabel))
        classes.general = None if general is None else classes._find(general)
        classes.descriptions = {as_text(name): text for name, text in described.items() if text}
        for name, words in seed_words.items():
            weights = words if isinstance(words, Mapping) else dict.fromkeys(values_of(words), 1.0)
            classes.seed_words[classes._find(name)] = dict(weights)
        return classes

    def read(self, label: Any, row: int) -> list[str]:
        """The names in a label, in the order of the classes."""
        if label is None:
            raise InputError(f"The label of id {row} is missing. Leave out ids without an answer.")
        if isinstance(label, str) and label_key(label) not in self._by_key:
            label = [] if label_key(label) == NO_ASPECT else label.split(";")
        parts = label if isinstance(label, list | tuple | set) else [label]
        found = set(map(self._find, parts)) or {self.general or NO_ASPECT}
        names = [name for name in self.names if name in found]
        if len(names) != 1 and not self.multilabel:
            raise InputError(
                f"Id {row} has {len(names)} classes, not one. For that, set multilabel=True."
            )
        return names

    @cached_property
    def _by_key(self) -> dict[str, str]:
        return {label_key(name): name for name in self.names}

    def _find(self, label: object) -> str:
        if name := self._by_key.get(label_key(as_text(label))):
            return name
        raise unknown("class", as_text(label), self.names)
