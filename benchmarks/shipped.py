"""Finding a sweep: a shipped one by name, a YAML file, or settings given in Python."""

from collections.abc import Mapping
from os import PathLike
from pathlib import Path
from typing import Any

from labelcurve.engine.data.formats.in_memory import Source
from labelcurve.engine.data.held_table import is_table
from labelcurve.engine.data.settings_file import read_settings, validate
from labelcurve.engine.errors import InputError, unknown
from labelcurve.engine.sweeps.schema import Sweep

SweepLike = Sweep | Mapping[str, Any] | str | Path
FOLDER = Path(__file__).parent / "sweeps"


def shipped_sweeps() -> dict[str, Path]:
    return {path.stem: path for path in sorted(FOLDER.glob("*.yaml"))}


def describe_sweep(path: Path) -> str:
    """A shipped sweep's first line is a comment that says what it is."""
    return path.read_text(encoding="utf-8").partition("\n")[0].removeprefix("# ")


def sweep_for_argument(argument: str, data_options: Mapping[str, Any]) -> SweepLike:
    """A data file stands for the default sweep on it."""
    path = Path(argument)
    is_data = path.is_dir() or (path.exists() and path.suffix.lower() not in (".yaml", ".yml", ""))
    if is_data and argument not in shipped_sweeps():
        return {"datasets": [{"train": argument, **data_options}]}
    return with_data_options(argument, data_options)


def with_data_options(given: str | Path, data_options: Mapping[str, Any]) -> SweepLike:
    """A sweep with these keys set for its data set, if it has only one."""
    if not data_options:
        return given
    sweep = load_sweep(given)
    if sweep.grids or len(sweep.datasets) > 1:
        option = next(iter(data_options)).replace("_", "-")
        raise InputError(f"--{option} goes with one data set. Set it for each in the sweep.")
    keys = sweep.datasets[0].model_dump(exclude_unset=True) | dict(data_options)
    return load_sweep(sweep, {"datasets": [keys]})


def load_sweep(given: SweepLike | Source, overrides: Mapping[str, Any] | None = None) -> Sweep:
    """A table stands for the default sweep on it."""
    if is_table(given):
        given = {"datasets": [given]}
    if isinstance(given, Sweep):
        settings = {key: getattr(given, key) for key in given.model_fields_set}
        folder, source = given._folder, "The sweep"
    elif isinstance(given, Mapping):
        settings, folder, source = dict(given), Path.cwd(), "The sweep"
    elif isinstance(given, str | PathLike):
        path = _find(Path(given))
        settings, folder, source = read_settings(path), path.resolve().parent, str(given)
    else:
        raise InputError(f"A sweep is a name, a file, a dict or a table, not {given!r:.80}.")
    sweep = validate(Sweep, settings | dict(overrides or {}), source)
    sweep._folder = folder
    if not all(grid.datasets for grid in sweep.all_grids()):
        raise InputError(f"{source} needs `datasets`, such as `datasets: [demo]`.")
    return sweep


def _find(path: Path) -> Path:
    if path.is_file():
        return path
    shipped = shipped_sweeps()
    if str(path) in shipped:
        return shipped[str(path)]
    if path.suffix or len(path.parts) > 1:
        raise InputError(f"The file {path} does not exist.")
    raise unknown("sweep", str(path), shipped)
