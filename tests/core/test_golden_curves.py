"""Runs that a refactoring must reproduce. `python tests/core/test_golden_curves.py` records them.

A change that is meant to alter them must also raise a version, or stored runs would mix with new
ones. The versions are recorded too.
"""

import json
from pathlib import Path

import numpy as np
import pytest
import torch

from labelcurve.engine.data.dataset import Dataset
from labelcurve.engine.learners.linear import Linear
from labelcurve.engine.simulation.loop import Job
from labelcurve.engine.simulation.world import Materials, Part
from labelcurve.engine.sweeps.configuration import LOOP_VERSION
from labelcurve.engine.sweeps.local import run_locally
from labelcurve.strategies import STRATEGIES
from labelcurve.strategies.multilabel import MultiLabelStrategy
from labelcurve.testing.synthetic import made_up_table, mixed_labels

GOLDEN = Path(__file__).with_name("golden_curves.json")


def run_of(name, rounding=0.0):
    """`rounding` stands for another machine's."""
    strategy = STRATEGIES.resolve(name, Path()).instance
    multilabel, rng = isinstance(strategy, MultiLabelStrategy), np.random.default_rng(0)
    pool, test = (made_up_table(mixed_labels(n, multilabel=multilabel), n) for n in (400, 200))
    dataset = Dataset(
        name="golden", classes=tuple("abc"), multilabel=multilabel, pool=pool, test=test
    )
    centres, parts = rng.normal(size=(3, 8)), {}
    for part, table in (("pool", pool), ("test", test)):
        vectors = dataset.targets(table) @ centres + 1.5 * rng.normal(size=(len(table), 8))
        vectors *= 1 + rounding * np.random.default_rng(1).normal(size=vectors.shape)
        parts[part] = Part.of(table, vectors.astype(np.float32))
    job = Job(learner=Linear(), strategy=strategy, schedule=(10, 14, 18), seeds=[0])
    rounds = run_locally(Materials.of(dataset, parts).on(torch.device("cpu")), job)[0]
    return {
        "versions": [LOOP_VERSION, Linear.version, strategy.version],
        "picks": [sorted(one.picks.tolist()) for one in rounds[1:]],
        "micro_f1": [round(one.micro_f1, 4) for one in rounds],
    }


@pytest.mark.parametrize("rounding", [0, 1e-6])
@pytest.mark.parametrize("name", STRATEGIES.built_in)
def test_a_run_is_as_recorded(name, rounding):
    assert run_of(name, rounding) == json.loads(GOLDEN.read_bytes())[name]


if __name__ == "__main__":
    lines = [f"{json.dumps(name)}: {json.dumps(run_of(name))}" for name in STRATEGIES.built_in]
    GOLDEN.write_text("{\n" + ",\n".join(lines) + "\n}\n")
