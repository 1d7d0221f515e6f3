"""Tasks embedded with the real MiniLM, and small ones made by hand."""

import pyarrow as pa
import torch

from labelcurve.benchmarks.planning import Planner
from labelcurve.benchmarks.shipped import load_sweep
from labelcurve.engine.decision import Rule
from labelcurve.engine.randomness import stream
from labelcurve.engine.sweeps.local import local_world
from labelcurve.engine.task import Labels, Rows


def worlds(dataset, **keys):
    sweep = load_sweep({"datasets": [dataset], "learners": ["guided"], "budget": 0, **keys})
    return [local_world(c, torch.device("cpu")) for c in Planner(sweep).configurations()]


def first_labels(world, count):
    ids = torch.from_numpy(stream(0, "initial set").permutation(len(world.task.pool))[:count])
    return Labels(ids, world.pool_targets[ids].float())


def fitted(learner, world, count=0):
    learner.fit(world.task, first_labels(world, count), stream(0, "learner"))
    return learner


def accuracy(learner, world, count=0):
    answers = Rule(multilabel=False).answers(fitted(learner, world, count).predict(world.test))
    return (answers.numpy() & world.test_targets).sum() / len(world.test)


def rows_of(vectors, texts=None, groups=None, positions=None):
    count = len(vectors)
    table = pa.table(
        {
            "row": range(count),
            "text": pa.array(texts or ["text"] * count, pa.large_string()),
            "group": pa.array(groups or [None] * count, pa.large_string()),
            "position": pa.array(positions or [None] * count, pa.int32()),
        }
    )
    return Rows(table, vectors)
