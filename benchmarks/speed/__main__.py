"""python -m labelcurve.benchmarks.speed [SUITE ...]: measure, print, and save as JSON."""

import argparse
import importlib
import json
from pathlib import Path

from labelcurve.benchmarks.speed.printing import describe_machine, print_table

SUITES = (
    "simulation",
    "wide",
    "sweep",
    "encoding",
    "pipeline",
    "int8",
    "training",
    "selection",
    "learners",
    "distillation",
    "commands",
    "labelling",
    "page",
    "annotating",
    "scale",
)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("suites", nargs="*", help=f"any of {', '.join(SUITES)}; all by default")
    parser.add_argument("--out", type=Path, default=Path("runs/speed"))
    arguments = parser.parse_args()
    if stray := set(arguments.suites) - set(SUITES):
        parser.error(f"unknown suite {stray.pop()}")
    machine = describe_machine()
    print(machine)
    arguments.out.mkdir(parents=True, exist_ok=True)
    for suite in arguments.suites or SUITES:
        rows = importlib.import_module(f"{__package__}.{suite}").measure()
        (arguments.out / f"{suite}.json").write_text(
            json.dumps({"machine": machine, "rows": rows}, indent=1)
        )
        print_table(suite, rows)


if __name__ == "__main__":
    main()
