"""Tasks embedded with the real MiniLM, and small ones made by hand."""

import pyarrow as pa
import torch

from labelcurve.benchmarks.library import LIBRARY
from labelcurve.benchmarks.shipped import load_sweep
from labelcurve.engine.decision import Rule
from labelcurve.engine.randomness import stream
from labelcurve.engine.sweeps.local import local_evaluation
from labelcurve.engine.sweeps.planning import Planner
from labelcurve.engine.task import Labels, Rows


def evaluations(dataset, **keys):
    sweep = load_sweep({"datasets": [dataset], "learners": ["guided"], "budget": 0, **keys})
    return [
        local_evaluation(c, torch.device("cpu")) for c in Planner(sweep, LIBRARY).configurations()
    ]


def first_labels(evaluation, count):
    ids = torch.from_numpy(stream(0, "initial set").permutation(len(evaluation.task.pool))[:count])
    return Labels(ids, evaluation.pool_targets[ids].float())


def fitted(learner, evaluation, count=0):
    learner.fit(evaluation.task, first_labels(evaluation, count), stream(0, "learner"))
    return learner


def accuracy(learner, evaluation, count=0):
    answers = Rule(multilabel=False).answers(
        fitted(learner, evaluation, count).predict(evaluation.test)
    )
    return (answers.numpy() & evaluation.test_targets).sum() / len(evaluation.test)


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
