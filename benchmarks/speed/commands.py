"""Every command as users run it, and as a Python call, on a small file and on a large one."""

import json
import shutil
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.csv

from labelcurve.benchmarks import catalogue
from labelcurve.benchmarks.speed.watching import watch
from labelcurve.engine.data.spec import DatasetSpec

DATA = ("demo", "banking77")
LABELLED_ROWS = 300  # of the export that `suggest` and `predict` read
# The command line and the Python call. `out` is a new name each time. They run in this order.
COMMANDS = {
    "list": ("list strategies", "listing('strategies')"),
    "inspect": ("inspect all.csv", "inspect('all.csv')"),
    "embed": ("embed all.csv --out {out}.parquet", "embed('all.csv', '{out}.parquet')"),
    "run": ("run sweep.yaml --out {out}", "run('sweep.yaml', '{out}')"),
    "run, nothing missing": ("run sweep.yaml --out run-0", "run('sweep.yaml', 'run-0')"),
    "run --dry-run": ("run sweep.yaml --out {out} --dry-run", "dry_run('sweep.yaml', '{out}')"),
    "report": ("report run-0", "report('run-0')"),
    "tune": ("tune search.yaml --out {out}", "tune('search.yaml', '{out}')"),
    "suggest": ("suggest some.csv -k 20 --out {out}.csv", "suggest('some.csv', '{out}.csv', k=20)"),
    "predict": ("predict some.csv --out {out}.parquet", "predict('some.csv', '{out}.parquet')"),
    "advise-seeds": ("advise-seeds all.csv", "advise_seeds('all.csv')"),
}
ALSO_COLD = ("embed", "run", "suggest")
# The first call pays for the imports.
TIMED_CALL = """
import labelcurve, pathlib, timeit
labelcurve.{}
pathlib.Path("seconds").write_text(str(timeit.timeit(lambda: labelcurve.{}, number=1)))
"""


def measure(data: Sequence[str] = DATA, names: Sequence[str] = ()) -> list[dict[str, Any]]:
    """Cold is with an empty vector cache. The Python call is timed after its imports."""
    rows: list[dict[str, Any]] = []
    for source in data:
        with tempfile.TemporaryDirectory() as scratch:
            folder = Path(scratch)
            _write_inputs(source, folder)
            for name in names or COMMANDS:
                rows.append({"data": source, "command": name, **_costs(name, folder)})
    baselines = {"--help": ["-m", "labelcurve", "--help"], "import torch": ["-c", "import torch"]}
    return rows + [{"command": name, **watch(line)} for name, line in baselines.items()]


def _costs(name: str, folder: Path) -> dict[str, float]:
    (line, call), cache, costs = COMMANDS[name], folder / "cache", {}
    outs = [f"{name.replace(' ', '')}-{number}" for number in range(4)]

    def on_command_line() -> dict[str, float]:
        return watch(["-m", "labelcurve", *line.format(out=outs.pop(0)).split()], cache, folder)

    if name in ALSO_COLD:
        shutil.rmtree(cache, ignore_errors=True)
        costs["cold seconds"] = on_command_line()["seconds"]
    costs |= on_command_line()
    watch(["-c", TIMED_CALL.format(*(call.format(out=out) for out in outs))], cache, folder)
    return costs | {"Python seconds": float((folder / "seconds").read_text())}


def _write_inputs(source: str, folder: Path) -> None:
    [dataset] = catalogue.load(DatasetSpec(name=source), Path())
    texts = dataset.pool["text"]
    labels = [
        "; ".join(dataset.classes[c] for c in own) for own in dataset.pool["labels"].to_pylist()
    ]
    step = max(2, len(labels) // LABELLED_ROWS)
    some = ["" if row % step else label for row, label in enumerate(labels)]
    for name, column in (("all.csv", labels), ("some.csv", some)):
        pyarrow.csv.write_csv(pa.table({"text": texts, "labels": column}), folder / name)
    sweep: dict[str, Any] = {"datasets": ["all.csv"]}
    (folder / "sweep.yaml").write_text(json.dumps(sweep))
    learner = {"name": "linear", "c": {"low": 1.0, "high": 100.0, "log": True}}
    search = {"learners": [learner], "strategies": ["random"], "seeds": 3, "trials": 8}
    (folder / "search.yaml").write_text(json.dumps(sweep | search))
