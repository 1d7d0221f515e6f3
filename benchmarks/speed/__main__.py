"""python -m labelcurve.benchmarks.speed [SUITE ...]: measure, print, and save as JSON."""

import argparse
import importlib
import json
from pathlib import Path

import torch
from rich.console import Console
from rich.table import Table

from labelcurve.engine.devices import default_device, has_fast_bfloat16
from labelcurve.engine.storage.manifest import describe_environment

SUITES = (
    "simulation",
    "wide",
    "sweep",
    "encoding",
    "training",
    "selection",
    "learners",
    "distillation",
    "commands",
    "labelling",
    "scale",
    "gpu",
)


def shown(value: object) -> str:
    if isinstance(value, float):
        return f"{value:,.0f}" if abs(value) >= 1_000 else f"{value:.4g}"
    return "" if value is None else str(value)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("suites", nargs="*", help=f"any of {', '.join(SUITES)}; all by default")
    parser.add_argument("--out", type=Path, default=Path("runs/speed"))
    arguments = parser.parse_args()
    if stray := set(arguments.suites) - set(SUITES):
        parser.error(f"unknown suite {stray.pop()}")
    machine = describe_environment() | {
        "instructions": torch.backends.cpu.get_cpu_capability(),
        "bfloat16": str(has_fast_bfloat16(default_device())),
        "gpu": torch.cuda.get_device_name() if torch.cuda.is_available() else "none",
    }
    console = Console(markup=False, width=None if Console().is_terminal else 220)
    console.print(machine)
    arguments.out.mkdir(parents=True, exist_ok=True)
    for suite in arguments.suites or SUITES:
        rows = importlib.import_module(f"{__package__}.{suite}").measure()
        (arguments.out / f"{suite}.json").write_text(
            json.dumps({"machine": machine, "rows": rows}, indent=1)
        )
        columns = list(dict.fromkeys(name for row in rows for name in row))
        table = Table(*columns, title=suite, box=None)
        for row in rows:
            table.add_row(*(shown(row.get(name)) for name in columns))
        console.print(table)


if __name__ == "__main__":
    main()
