"""Files that a component's settings name. Their content decides its results, not their place."""

from collections.abc import Callable, Iterable
from pathlib import Path

from labelcurve.engine.errors import InputError
from labelcurve.engine.files import file_digest


def map_paths(value: object, change: Callable[[Path], object]) -> object:
    """`value` with each path in it changed, however deep in lists, sets and dicts."""
    if isinstance(value, Path):
        return change(value)
    if type(value) is dict:
        return {key: map_paths(item, change) for key, item in value.items()}
    if isinstance(value, Iterable) and type(value) in (list, tuple, set, frozenset):
        return type(value)(map_paths(item, change) for item in value)  # type: ignore[call-arg]
    return value


def input_digest(path: Path) -> str:
    if not path.is_file():
        raise InputError(f"The file {path} does not exist.")
    return file_digest(path)


def held_files(instance: object) -> list[str]:
    """The digests of the files that a ready object's attributes name."""
    paths: list[Path] = []
    map_paths(getattr(instance, "__dict__", None), paths.append)
    return [file_digest(path) for path in sorted(paths) if path.is_file()]
