"""Loading users' classes, telling when they change, and getting them to remote workers."""

import importlib
import importlib.metadata
import inspect
import sys
from functools import cache
from pathlib import Path
from types import ModuleType

from labelcurve.engine.errors import InputError, unknown
from labelcurve.engine.files import content_key, file_digest

# Modules that workers may not have, whose code is therefore sent along with their objects.
travelling_modules: dict[str, ModuleType] = {}


@cache
def entry_points(group: str) -> dict[str, str]:
    return {point.name: point.value for point in importlib.metadata.entry_points(group=group)}


def load(target: str, folder: Path) -> object:
    """`target` is "file.py:Class", "package.module:Class" or "package.module.Class"."""
    source, _, name = target.rpartition(":" if ":" in target else ".")
    if target.endswith(".py"):
        raise InputError(f"Name the class too, as in {target}:MyClass.")
    is_file = source.endswith(".py")
    if is_file and not (folder / source).is_file():
        raise InputError(f"The plug-in file {folder / source} does not exist.")
    try:
        module = (
            _run_file((folder / source).resolve()) if is_file else importlib.import_module(source)
        )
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


def source_digest(cls: type) -> object:
    """Changes with the class's code and with the user's own modules that it draws on."""
    home = sys.modules[cls.__module__]
    if hasattr(cls, "get_params") and _is_installed(home):
        return getattr(sys.modules[home.__name__.partition(".")[0]], "__version__", None)
    found = {home.__name__: home}
    waiting = [home]
    while waiting:
        for value in list(vars(waiting.pop()).values()):
            is_code = inspect.ismodule(value) or inspect.isclass(value) or inspect.isfunction(value)
            module = inspect.getmodule(value) if is_code else None
            if module and module.__name__ not in found and not _is_installed(module):
                found[module.__name__] = module
                waiting.append(module)
    # The rest of a script or notebook changes all the time, so only the class itself counts.
    in_script = object_digest(cls) if found.pop("__main__", None) is home else None
    files = {
        name: module
        for name, module in found.items()
        if Path(getattr(module, "__file__", None) or "").is_file()
    }
    travelling_modules.update(files)
    return [
        in_script,
        *sorted(file_digest(Path(str(module.__file__))) for module in files.values()),
    ]


def _is_installed(module: ModuleType) -> bool:
    package = module.__name__.partition(".")[0]
    path = Path(getattr(module, "__file__", None) or "")
    if (
        path.suffix != ".py"
        or not path.is_file()
        or package in ("labelcurve", *sys.stdlib_module_names)
    ):
        return True
    depth = module.__name__.count(".") + (path.stem == "__init__")
    return any(path.resolve().parents[depth].glob("*.dist-info"))


def object_digest(value: object) -> str:
    """The same in every process, also for code defined in a notebook."""
    from datasets.fingerprint import Hasher

    try:
        return str(Hasher.hash(value))
    except Exception as error:
        raise InputError(f"{value!r} cannot be sent to workers: {error}") from error


def input_digest(path: Path) -> str:
    if not path.is_file():
        raise InputError(f"The file {path} does not exist.")
    return file_digest(path)
