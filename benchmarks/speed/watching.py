"""The time of a Python command, and the memory of all its processes together."""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import psutil

SAMPLE_SECONDS = 0.5


def watch(
    arguments: Sequence[object], cache: Path | None = None, folder: Path | None = None
) -> dict[str, float]:
    """Memory is the peak of summed proportional set sizes, which count shared pages once."""
    started, peak = time.perf_counter(), 0
    environment = os.environ | ({"LABELCURVE_CACHE": str(cache)} if cache else {})
    with tempfile.TemporaryFile("w+") as log:
        process = psutil.Popen(
            [sys.executable, *map(str, arguments)],
            env=environment,
            cwd=folder,
            stdout=log,
            stderr=log,
        )
        while process.poll() is None:
            with suppress(psutil.Error, subprocess.TimeoutExpired):
                process.communicate(timeout=SAMPLE_SECONDS)
            with suppress(psutil.Error):
                family = [
                    one.memory_full_info() for one in (process, *process.children(recursive=True))
                ]
                peak = max(peak, sum(getattr(own, "pss", own.rss) for own in family))
        if process.returncode:
            log.seek(0)
            raise RuntimeError(f"{arguments} failed:\n{log.read()}")
    return {"seconds": time.perf_counter() - started, "peak GB": peak / 1e9}
