"""A user's own modules: which ones a plug-in draws on, and whether what is loaded is on disk."""

import ast
import importlib
import importlib.util
import inspect
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from types import ModuleType

from labelcurve.engine.files import content_key, file_digest
from labelcurve.engine.registry.loaded_code import as_loaded

# For each module that a plug-in has used: itself and what it draws on, with their files' digests.
_seen: dict[ModuleType, dict[ModuleType, str | None]] = {}
# Those that we imported, and so know to have been loaded from the files with those digests.
_imported: set[ModuleType] = set()


@contextmanager
def fresh_imports(folder: Path | None) -> Iterator[None]:
    """Imports in here read edited files again, and prefer `folder`'s to another plug-in's."""
    for module, sources in list(_seen.items()):
        if any(_digest(m) != digest or _hides(m, folder) for m, digest in sources.items()):
            _forget(module)
    importlib.invalidate_caches()
    before = set(sys.modules)
    try:
        yield
    finally:
        new = [sys.modules[name] for name in set(sys.modules) - before]
        for module in (module for module in new if not is_installed(module)):
            _seen[module] = _sources(module)
            _imported.add(module)


def _hides(module: ModuleType, folder: Path | None) -> bool:
    package = module.__name__.partition(".")[0]
    if folder is None or module not in _imported or _root(module) == folder:
        return False
    return (folder / f"{package}.py").is_file() or (folder / package).is_dir()


def _forget(module: ModuleType) -> None:
    del _seen[module]
    if sys.modules.get(module.__name__) is module:
        for name in [name for name in sys.modules if f"{name}.".startswith(f"{module.__name__}.")]:
            del sys.modules[name]  # a package imported anew would not have its old submodules
        package, _, name = module.__name__.rpartition(".")
        if package in sys.modules:  # or `from package import module` would find it there
            vars(sys.modules[package]).pop(name, None)
    if compiled := getattr(module, "__cached__", None):
        with suppress(OSError):  # Python takes an edit within the same second for none
            Path(compiled).unlink()


def code_modules(home: ModuleType) -> list[ModuleType]:
    """`home` and the user's modules that it draws on, where they are files other than a script."""
    return [m for m in _drawn_on(home) if m.__name__ != "__main__" and _file(m).is_file()]


def code_digest(home: ModuleType) -> list[str]:
    """Changes with the code that runs in `code_modules(home)`."""
    digests = []
    for module in code_modules(home):
        digest, sources = file_digest(_file(module)), _sources(module)
        # Its file may have been edited since the program imported it.
        known = _seen.setdefault(module, sources) == sources and module in _imported
        digests.append(digest if known else content_key([digest, as_loaded(module)]))
    return sorted(digests)


def _sources(home: ModuleType) -> dict[ModuleType, str | None]:
    return {module: _digest(module) for module in _drawn_on(home)}


def _drawn_on(home: ModuleType) -> list[ModuleType]:
    found = [home]
    for module in found:
        used = dict.fromkeys([*_homes_of_members(module), *_imports(module)])
        found += [
            other for other in used if other and other not in found and not is_installed(other)
        ]
    return found


def _homes_of_members(module: ModuleType) -> Iterator[ModuleType | None]:
    for value in list(vars(module).values()):
        if inspect.ismodule(value) or inspect.isclass(value) or inspect.isfunction(value):
            yield inspect.getmodule(value)


def _imports(module: ModuleType) -> Iterator[ModuleType | None]:
    """From the source, since an imported constant does not say where it came from."""
    if module.__name__ == "__main__":
        return
    with suppress(OSError, SyntaxError, ImportError):
        nodes: list[ast.AST] = [ast.parse(_file(module).read_bytes())]
        for node in nodes:
            if isinstance(node, ast.Import):
                yield from (sys.modules.get(alias.name) for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                name = "." * node.level + (node.module or "")
                yield sys.modules.get(importlib.util.resolve_name(name, module.__package__))
            elif not isinstance(node, ast.FunctionDef | ast.expr):
                nodes += ast.iter_child_nodes(node)


def is_installed(module: ModuleType) -> bool:
    path, package = _file(module), getattr(module, "__name__", "").partition(".")[0]
    if (
        path.suffix != ".py"
        or not path.is_file()
        or package in ("labelcurve", *sys.stdlib_module_names)
    ):
        return True
    return _holds_distributions(_root(module))


@cache
def _holds_distributions(folder: Path) -> bool:
    return any(folder.glob("*.dist-info"))


def _root(module: ModuleType) -> Path:
    """The folder from which it was imported."""
    path = _file(module).resolve()
    depth = module.__name__.count(".") + (path.stem == "__init__")
    return path.parents[min(depth, len(path.parents) - 1)]


def _file(module: ModuleType) -> Path:
    return Path(getattr(module, "__file__", None) or "")


def _digest(module: ModuleType) -> str | None:
    return file_digest(_file(module)) if _file(module).is_file() else None
