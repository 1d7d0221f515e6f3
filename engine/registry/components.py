"""From a name, a mapping or an object to a strategy or learner, with a name and an identity."""

import dataclasses
import inspect
import json
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from pathlib import Path
from types import ModuleType
from typing import Any, get_type_hints

from pydantic import ConfigDict, TypeAdapter, ValidationError

from labelcurve.engine.errors import InputError, unknown
from labelcurve.engine.learner import Learner
from labelcurve.engine.registry import plugins
from labelcurve.engine.registry.inputs import held_files, input_digest, map_paths
from labelcurve.engine.registry.search_space import is_range
from labelcurve.engine.strategy import Strategy

NEEDS = {
    Learner: ("vectors", "tokens", "encoder", "unlabelled", "seed_words", "optional_seed_words"),
    Strategy: ("model", "vectors", "samples"),
}


@dataclass(frozen=True)
class Component[T: (Learner, Strategy)]:
    name: str  # with the settings that the user gave, as in "linear(c=10)"
    instance: T
    identity: object  # all that decides its results, as JSON
    built_in: bool
    chooses_start: bool = False
    modules: tuple[ModuleType, ...] = ()  # with its code, which workers may not have


@dataclass(frozen=True)
class Registry[T: (Learner, Strategy)]:
    kind: str
    entry_point_group: str
    base: type[T]
    built_in: Mapping[str, str]  # name → "module:Class", imported only when used
    adapter: Callable[[Any], T | None] | None = None  # for objects of another library

    def names(self) -> dict[str, str]:
        return {**plugins.entry_points(self.entry_point_group), **self.built_in}

    def describe(self) -> list[dict[str, object]]:
        rows: list[dict[str, object]] = []
        for name, target in self.names().items():
            cls: Any = plugins.load(target, Path.cwd())
            summary = (inspect.getdoc(cls) or "").partition("\n\n")[0].replace("\n", " ")
            settings = [
                str(p.replace(annotation=p.empty))
                for p in inspect.signature(cls).parameters.values()
            ]
            rows.append({"name": name, "description": summary, "settings": settings})
        return rows

    def resolve(self, spec: object, folder: Path) -> Component[T]:
        """`folder` is where the paths of plug-in files start."""
        settings = dict(spec) if isinstance(spec, Mapping) else {"name": spec}
        if "name" not in settings:
            raise InputError(f"The {self.kind} {settings} needs a 'name'.")
        named, label = settings.pop("name"), settings.pop("label", None)
        shown = dict(settings)
        start = settings.pop("chooses_start", None) if self.base is Strategy else None
        if start is not None and not isinstance(start, bool):
            raise InputError(f"chooses_start must be true or false, not {start!r}.")

        found: object = self._find(named, folder) if isinstance(named, str) else named
        cls = found if isinstance(found, type) else type(found)
        built_in = cls.__module__.startswith("labelcurve.")
        identity: list[object] = [cls.__qualname__, getattr(cls, "version", 1)]
        modules: list[ModuleType] = []
        if not built_in:
            digest, modules = plugins.identify(cls)
            identity.append(digest)
        if found is cls:
            self._require_interface(cls, named)
            found, parts, all_settings = self._construct(cls, settings, folder)
            identity.append(all_settings)
            built_in &= all(part.built_in for part in parts.values())
            modules += [module for part in parts.values() for module in part.modules]
            shown |= {key: part.name for key, part in parts.items() if key in shown}
        elif settings:
            raise InputError(f"A {self.kind} given as an object takes no settings: {settings}.")
        else:
            self._require_interface(cls, named)
            identity += [plugins.object_digest(found), *held_files(found)]
            built_in = False  # it may hold anything

        instance = self._adapt(found)
        self._require_known_needs(instance.needs, cls)
        if start is None:
            start = getattr(instance, "chooses_start", False)
        plain = named if isinstance(named, str) and named in self.names() else cls.__name__
        arguments = ", ".join(f"{key}={value}" for key, value in shown.items())
        name = str(label or (f"{plain}({arguments})" if arguments else plain))
        return Component(name, instance, [*identity, start], built_in, start, tuple(modules))

    def _find(self, name: str, folder: Path) -> object:
        target = self.built_in.get(name) or self.names().get(name)
        if target is None and not any(mark in name for mark in ":."):
            raise unknown(self.kind, name, self.names())
        return plugins.load(target or name, folder)

    def _require_interface(self, cls: type, named: object) -> None:
        methods = ("select",) if self.base is Strategy else ("fit", "predict")
        if inspect.isabstract(cls) or not all(hasattr(cls, method) for method in methods):
            raise InputError(
                f"{named!r} is not a {self.kind}: it needs the method {' and '.join(methods)}."
            )

    def _require_known_needs(self, needs: object, cls: type) -> None:
        if isinstance(needs, str) or not isinstance(needs, Collection):
            raise InputError(f"{cls.__name__}.needs must be a set of names, not {needs!r}.")
        for need in needs:
            if need not in NEEDS[self.base]:
                raise unknown(f"need of {cls.__name__}", need, NEEDS[self.base])

    def _adapt(self, found: Any) -> Any:
        if isinstance(found, self.base):
            return found
        if self.adapter and (adapted := self.adapter(found)):
            return adapted
        raise InputError(
            f"{type(found).__name__} must inherit from labelcurve.{self.base.__name__}."
        )

    def _construct(
        self, cls: type, settings: Mapping[str, Any], folder: Path
    ) -> tuple[object, dict[str, Component[T]], object]:
        """The instance, the components that it wraps, and its settings with their defaults."""
        parameters = inspect.signature(cls).parameters
        named = {
            k: p for k, p in parameters.items() if p.kind not in (p.VAR_KEYWORD, p.VAR_POSITIONAL)
        }
        takes_any = any(p.kind == p.VAR_KEYWORD for p in parameters.values())
        hints = setting_types(cls)
        values = {key: p.default for key, p in named.items() if p.default is not p.empty}
        values |= {k: _as_spec(v) for k, v in values.items() if hints.get(k) is self.base}
        for key, value in settings.items():
            if key not in named and not takes_any:
                raise unknown(f"setting of {cls.__name__}", key, named)
            wraps = hints.get(key) is self.base
            values[key] = value if wraps else _validated(value, hints.get(key, Any), cls, key)
        if missing := [key for key in named if key not in values]:
            raise InputError(f"{cls.__name__} needs the setting {missing[0]!r}.")
        parts = {k: self.resolve(v, folder) for k, v in values.items() if hints.get(k) is self.base}
        values = {
            k: map_paths(v, lambda path: (folder / path).resolve()) for k, v in values.items()
        }
        described = {key: map_paths(value, input_digest) for key, value in values.items()}
        described |= {key: part.identity for key, part in parts.items()}
        try:
            instance = cls(**values | {key: part.instance for key, part in parts.items()})
        except Exception as error:
            raise InputError(f"{cls.__name__} refused its settings: {error}") from error
        return instance, parts, json.loads(json.dumps(described, default=plugins.object_digest))


def _as_spec(default: Any) -> object:
    """A wrapper's default part, as if it had been named: both then have the same identity."""
    if not dataclasses.is_dataclass(default):
        return default
    fields = (field.name for field in dataclasses.fields(default) if field.init)
    return {"name": type(default), **{name: getattr(default, name) for name in fields}}


def setting_types(cls: type) -> dict[str, Any]:
    try:
        annotated = (
            cls if dataclasses.is_dataclass(cls) else inspect.getattr_static(cls, "__init__")
        )
        return get_type_hints(annotated, include_extras=True)
    except NameError:  # annotations that name types imported only for checkers
        return {}


def _validated(value: object, hint: Any, cls: type, key: str) -> object:
    if is_range(value):
        raise InputError(f"Setting {key} of {cls.__name__} is a range. Use `labelcurve tune`.")
    try:
        adapter = TypeAdapter(tuple[hint], config=ConfigDict(arbitrary_types_allowed=True))
        return adapter.validate_python((value,))[0]
    except ValidationError as error:
        problem = error.errors()[0]["msg"]
        raise InputError(f"Setting {key}={value!r} of {cls.__name__}: {problem}.") from None
