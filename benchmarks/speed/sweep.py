"""A shipped sweep from an empty cache, Ray's start included, against a script of the peers."""

import json
import tempfile
from collections.abc import Sequence
from pathlib import Path
from statistics import fmean
from typing import Any

import numpy as np
import pyarrow.compute as pc
import pyarrow.parquet as pq

from labelcurve.benchmarks.library import LIBRARY
from labelcurve.benchmarks.shipped import load_sweep
from labelcurve.benchmarks.speed.watching import watch
from labelcurve.engine.learners.linear import Linear
from labelcurve.engine.sweeps.configuration import Configuration
from labelcurve.engine.sweeps.planning import Planner

SCRIPT = f"{__package__}.peers.sweep_script"


def measure(
    sweep: str = "oposum", encoder: str = "google-bert/bert-base-uncased"
) -> list[dict[str, Any]]:
    settings = {"encoders": encoder, "all_labels": False}
    plan = _plan_for_script(Planner(load_sweep(sweep, settings), LIBRARY).configurations())
    with tempfile.TemporaryDirectory() as scratch:
        plan_file, scores, out, cache = (Path(scratch, name) for name in ("a", "b", "c", "d"))
        plan_file.write_text(json.dumps(plan))
        theirs = watch(["-m", SCRIPT, plan_file, scores])
        ours = watch(["-m", "labelcurve", "run", sweep, "--encoder", encoder, "--out", out], cache)
        curves = pq.read_table(out / "curves.parquet")
        final = curves.filter(pc.equal(curves["n_labels"], pc.max(curves["n_labels"])))
        their_f1 = fmean(json.loads(scores.read_bytes()).values())
    return [
        {"side": "the script", **theirs, "final F1": 100 * their_f1},
        {
            "side": "labelcurve",
            **ours,
            "final F1": 100 * pc.mean(final["micro_f1"]).as_py(),
            "ratio": theirs["seconds"] / ours["seconds"],
        },
    ]


def _plan_for_script(configurations: Sequence[Configuration]) -> dict[str, Any]:
    first = configurations[0]
    assert first.encoder is not None
    return {
        "encoder": str(first.encoder.folder),
        "c": Linear.c,
        "seeds": first.seeds,
        "datasets": [
            {
                "pool": dataset.pool["text"].to_pylist(),
                "targets": dataset.targets(dataset.pool).tolist(),
                "test": dataset.test["text"].to_pylist(),
                "answers": dataset.targets(dataset.test).argmax(1).tolist(),
            }
            for dataset in dict.fromkeys(one.dataset for one in configurations)
        ],
        "arms": [
            {
                "strategy": one.strategy_name,
                "settings": vars(one.job().strategy),
                "chooses_start": one.job().chooses_start,
                "batches": np.diff(one.schedule, prepend=0).tolist(),
            }
            for one in configurations
            if one.dataset is first.dataset
        ],
    }
