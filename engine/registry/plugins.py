"""Loading users' classes, and telling when they change."""

import importlib
import importlib.metadata
import sys
from functools import cache
from pathlib import Path
from types import ModuleType

from labelcurve.engine.errors import InputError, unknown
from labelcurve.engine.files import content_key, file_digest
from labelcurve.engine.registry.modules import (
    code_digest,
    code_modules,
    fresh_imports,
    is_installed,
)


@cache
def entry_points(group: str) -> dict[str, str]:
    return {point.name: point.value for point in importlib.metadata.entry_points(group=group)}


def load(target: str, folder: Path) -> object:
    """`target` is "file.py:Class", "package.module:Class" or "package.module.Class"."""
    source, _, name = target.rpartition(":" if ":" in target else ".")
    if target.endswith(".py"):
        raise InputError(f"Name the class too, as in {target}:MyClass.")
    path = (folder / source).resolve() if source.endswith(".py") else None
    if path and not path.is_file():
        raise InputError(f"The plug-in file {folder / source} does not exist.")
    try:
        if source.startswith("labelcurve."):
            module = importlib.import_module(source)
        else:
            with fresh_imports(path and path.parent):
                module = _run_file(path) if path else importlib.import_module(source)
    except Exception as error:
        raise InputError(f"Loading {source} failed: {type(error).__name__}: {error}") from error
    if not hasattr(module, name):
        classes = [key for key, value in vars(module).items() if isinstance(value, type)]
        raise unknown(f"class in {source}", name, classes)
    return getattr(module, name)


def _run_file(path: Path) -> ModuleType:
    """Under a name of its own, so that a user's `strategies.py` or `random.py` shadows nothing."""
    name = f"labelcurve_plugin_{content_key([str(path), file_digest(path)])}"
    if name not in sys.modules:
        module = ModuleType(name)
        module.__file__ = str(path)
        sys.modules[name] = module
        sys.path.append(str(path.parent))  # for the files beside it that it imports
        try:
            exec(compile(path.read_bytes(), path, "exec"), vars(module))
        except BaseException:
            del sys.modules[name]
            raise
        finally:
            sys.path.pop()
    return sys.modules[name]


def identify(cls: type) -> tuple[object, list[ModuleType]]:
    """A digest of the class's code and of the user's modules that it draws on, and those."""
    home = sys.modules.get(cls.__module__)
    # Its module was edited and forgotten, or it was made by `type(...)`, which names `abc`.
    if home is None or home.__name__ in sys.stdlib_module_names:
        return object_digest(cls), []
    if hasattr(cls, "get_params") and is_installed(home):
        return getattr(sys.modules[home.__name__.partition(".")[0]], "__version__", None), []
    # The rest of a script or notebook changes all the time, so only the class itself counts.
    in_script = object_digest(cls) if home.__name__ == "__main__" else None
    return [in_script, *code_digest(home)], code_modules(home)


def object_digest(value: object) -> str:
    """The same in every process, also for code defined in a notebook."""
    from datasets.fingerprint import Hasher

    try:
        return str(Hasher.hash(value))
    except Exception as error:
        raise InputError(f"{value!r} cannot be sent to workers: {error}") from error
