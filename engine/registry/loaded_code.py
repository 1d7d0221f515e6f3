"""What a module holds in memory, which after an edit is not what its file says."""

from functools import cached_property
from types import CodeType, FunctionType, ModuleType


def as_loaded(module: ModuleType) -> object:
    """Its code and constants as JSON, the same in every process."""
    entered: list[object] = []

    def describe(value: object) -> object:
        if isinstance(value, str | bytes | int | float | None):
            return repr(value)
        if any(value is outer for outer in entered):
            return None
        entered.append(value)
        parts = [describe(part) for part in _parts(value, module)]
        entered.pop()
        return sorted(parts, key=str) if isinstance(value, set | frozenset) else parts

    return describe(module)


def _parts(value: object, module: ModuleType) -> list[object]:
    if value is module or (isinstance(value, type) and value.__module__ == module.__name__):
        return [item for item in vars(value).items() if callable(item[1]) or item[0][:2] != "__"]
    match value:
        case list() | tuple() | set() | frozenset():
            return list(value)
        case dict():
            return list(value.items())
        case CodeType():
            return [value.co_code, value.co_names, value.co_consts]
        case FunctionType() if not hasattr(value, "__wrapped__"):
            return [value.__code__, value.__defaults__, value.__kwdefaults__]
        case property():
            return [value.fget]
        case cached_property():
            return [value.func]
    return (
        [getattr(value, "__wrapped__", None)]
        if callable(value) or isinstance(value, classmethod)
        else []
    )
