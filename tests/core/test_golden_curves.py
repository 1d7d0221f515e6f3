"""Runs that a refactoring must reproduce. `python tests/core/test_golden_curves.py` records them.

A change that is meant to alter them must also raise a version, or stored runs would mix with new
ones. The versions are recorded too.
"""

import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import torch

from labelcurve.benchmarks.library import LIBRARY
from labelcurve.benchmarks.shipped import load_sweep
from labelcurve.engine.data.dataset import Dataset
from labelcurve.engine.encoding.model import DEFAULT_ENCODER, METHOD_VERSION
from labelcurve.engine.learners.linear import Linear
from labelcurve.engine.preparation.arrays import Part, TaskArrays
from labelcurve.engine.simulation.loop import Job
from labelcurve.engine.sweeps.configuration import LOOP_VERSION
from labelcurve.engine.sweeps.local import local_arrays, run_locally
from labelcurve.engine.sweeps.planning import Planner
from labelcurve.strategies import STRATEGIES
from labelcurve.strategies.multilabel import MultiLabelStrategy
from labelcurve.testing.synthetic import made_up_table, mixed_labels

GOLDEN = Path(__file__).with_name("golden_curves.json")
# On so small a pool and batch, their defaults would make them plain `margin`.
SETTINGS = {
    "cluster-margin": {"shortlist_factor": 5, "cluster_size": 40},
    "subsample": {"candidates": 60},
    "anchoral": {"neighbours": 10, "candidates": 60},
}
ON_REAL_VECTORS = [
    f"{learner} {strategy} {task}"
    for learner, strategy in (("linear", "margin"), ("guided", "random"), ("guided", "auto"))
    for task in ("single-label", "multi-label")
]
CASES = [*STRATEGIES.built_in, *ON_REAL_VECTORS]


def made_up(name):
    strategy = STRATEGIES.resolve({"name": name, **SETTINGS.get(name, {})}, Path()).instance
    multilabel, rng = isinstance(strategy, MultiLabelStrategy), np.random.default_rng(0)
    pool, test = (made_up_table(mixed_labels(n, multilabel=multilabel), n) for n in (400, 200))
    dataset = Dataset(
        name="golden", classes=tuple("abc"), multilabel=multilabel, pool=pool, test=test
    )
    centres, parts = rng.normal(size=(3, 8)), {}
    for part, table in (("pool", pool), ("test", test)):
        vectors = dataset.targets(table) @ centres + 1.5 * rng.normal(size=(len(table), 8))
        parts[part] = Part.of(table, vectors.astype(np.float32))
    job = Job(learner=Linear(), strategy=strategy, schedule=(10, 14, 18), seeds=[0])
    return TaskArrays.of(dataset, parts), job, []


def on_real_vectors(learner, strategy, task):
    sweep = {
        "datasets": [{"name": "demo", "multilabel": task == "multi-label"}],
        "encoders": [{"name": DEFAULT_ENCODER, "precision": "float32"}],
        "learners": [learner],
        "strategies": [strategy],
    }
    sizes = {"batch_size": 8, "budget": 24, "seeds": 1, "all_labels": False}
    [configuration] = Planner(load_sweep(sweep | sizes), LIBRARY).configurations()
    return local_arrays(configuration), configuration.job(), [METHOD_VERSION]


def run_of(case, rounding=0.0):
    """`rounding` stands for another machine's."""
    arrays, job, versions = on_real_vectors(*case.split()) if " " in case else made_up(case)
    parts = {}
    for name, part in arrays.parts.items():
        noise = np.random.default_rng(1).normal(size=part.vectors.shape)
        parts[name] = replace(part, vectors=(part.vectors * (1 + rounding * noise)).astype("f4"))
    rounds = run_locally(replace(arrays, parts=parts).on(torch.device("cpu")), job)[0]
    return {
        "versions": [LOOP_VERSION, job.learner.version, job.strategy.version, *versions],
        "picks": [sorted(one.picks.tolist()) for one in rounds[1:]],
        "micro_f1": [round(one.micro_f1, 4) for one in rounds],
    }


@pytest.mark.parametrize("rounding", [0, 1e-6])
@pytest.mark.parametrize("case", CASES)
def test_a_run_is_as_recorded(case, rounding):
    assert run_of(case, rounding) == json.loads(GOLDEN.read_bytes())[case]


def test_the_records_tell_all_strategies_apart():
    recorded = json.loads(GOLDEN.read_bytes())
    picks = [str(recorded[name]["picks"]) for name in STRATEGIES.built_in]
    assert len(set(picks)) == len(picks)


if __name__ == "__main__":
    lines = [f"{json.dumps(case)}: {json.dumps(run_of(case))}" for case in CASES]
    GOLDEN.write_text("{\n" + ",\n".join(lines) + "\n}\n")
