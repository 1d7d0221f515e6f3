"""Whole runs of `linear` on a GPU, against the same runs on one core of the same machine."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import torch

from labelcurve.benchmarks.speed.simulation import CASES, our_runs
from labelcurve.engine.devices import use_threads
from labelcurve.engine.sweeps.local import local_arrays

STRATEGIES = ("random", "margin", "coreset", "badge", "maxherding", "auto")
PATIENCE = 1.0


def measure(strategies: Sequence[str] = STRATEGIES) -> list[dict[str, Any]]:
    if not torch.cuda.is_available():
        return []
    rows, (large, small, _) = [], CASES
    for case in (replace(small, data="oposum/tv"), large):
        for name in strategies:
            [configuration] = case.configurations(name)
            arrays = local_arrays(configuration)
            use_threads(1)
            on_gpu, on_core = (
                our_runs(configuration, arrays, PATIENCE, torch.device(kind))[0]
                for kind in ("cuda", "cpu")
            )
            times = {"seconds a run": on_gpu, "on one core": on_core, "ratio": on_core / on_gpu}
            rows.append({"data": case.data, "strategy": name, **times})
    return rows
