"""The learner or strategy that a user gives, and that a project, model or state file remembers."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import yaml

from labelcurve.engine.data.settings_file import read_settings, validate
from labelcurve.engine.errors import InputError
from labelcurve.engine.files import cache_root, content_key
from labelcurve.engine.registry.components import Component, Registry
from labelcurve.engine.sweeps.schema import Sweep
from labelcurve.labelling.project import writing

Choice = str | dict[str, Any]
"""As in a sweep, a name or a mapping with settings. `FOLDER` in it says where its paths start."""

FOLDER = "paths_from"


def accept(registry: Registry[Any], given: Any) -> Any:
    """What the user has just given, as a `Choice` unless it holds a Python object.

    Besides what a sweep takes, it may be a mapping written as text, or the result of `tune`.
    """
    given, folder = getattr(given, "sweep_file", given), Path.cwd()
    if isinstance(given, str | Path) and Path(given).suffix in (".yaml", ".yml"):
        given, folder = _from_sweep(registry, Path(given))
    elif isinstance(given, str) and given.lstrip().startswith("{"):
        try:
            given = yaml.safe_load(given)
        except yaml.YAMLError:
            raise InputError(f"Write a {registry.kind} like '{{name: NAME, key: 5}}'.") from None
    if is_storable(given) and _may_name_code(given):
        given = {FOLDER: str(folder), **(given if isinstance(given, Mapping) else {"name": given})}
        with writing(_receipt(given)) as scratch:
            scratch.touch()
    return dict(given) if isinstance(given, Mapping) else given


def resolve(registry: Registry[Any], choice: Any) -> Component[Any]:
    """Someone else may have written the file that holds `choice`, so its code needs consent."""
    if is_storable(choice) and _may_name_code(choice) and not _receipt(choice).exists():
        name = choice.get("name") if isinstance(choice, dict) else choice
        raise InputError(
            f"The {registry.kind} {name!r} may run code from a file. If you trust it, name it "
            f"yourself with --{registry.kind} (`{registry.kind}=` in Python)."
        )
    if not isinstance(choice, dict):
        return registry.resolve(choice, Path())
    settings = {key: value for key, value in choice.items() if key != FOLDER}
    return registry.resolve(settings, Path(str(choice.get(FOLDER, ""))))


def is_storable(value: object) -> bool:
    if isinstance(value, Mapping):
        return all(isinstance(key, str) and is_storable(item) for key, item in value.items())
    if isinstance(value, list):
        return all(map(is_storable, value))
    return isinstance(value, str | int | float | None)


def _may_name_code(value: object) -> bool:
    """The name of what is installed has no dot or colon, and every other has one."""
    if isinstance(value, Mapping | list):
        return any(map(_may_name_code, value.values() if isinstance(value, Mapping) else value))
    return isinstance(value, str) and ("." in value or ":" in value)


def _receipt(choice: Choice) -> Path:
    """An empty file that shows that this user has named this choice."""
    return cache_root() / "consent" / content_key(choice)


def _from_sweep(registry: Registry[Any], path: Path) -> tuple[Any, Path]:
    """The sweep's only one, leaving aside `random` and, beside one with settings, bare names."""
    sweep = validate(Sweep, read_settings(path), str(path))
    listed = sweep.learners if registry.kind == "learner" else sweep.strategies
    found = [one for one in listed if isinstance(one, Mapping)]
    found = found or [one for one in listed if one != "random"] or listed
    if len(found) > 1 or sweep.grids:
        raise InputError(f"{path} has more than one {registry.kind}. Name the one that you want.")
    return found[0], (path.parent / sweep.paths_from).resolve()
