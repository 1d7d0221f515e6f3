"""Small tasks for the seed-word tests."""

from pathlib import Path

import numpy as np
import pyarrow as pa
import torch

from labelcurve.benchmarks.library import LIBRARY
from labelcurve.benchmarks.shipped import load_sweep
from labelcurve.engine.learners import LEARNERS
from labelcurve.engine.sweeps.planning import Planner
from labelcurve.engine.task import Labels, Rows, Task

CLASSES = ("price", "sound", "general")
WORDS = (
    ("cheap", "cost", "dollar", "money", "bargain", "wallet"),
    ("loud", "bass", "treble", "audio", "volume", "speaker"),
    ("gift", "uncle", "ordered", "tuesday", "arrived", "parcel"),
)
SEEDS = {name: dict.fromkeys(own[:2], 1.0) for name, own in zip(CLASSES, WORDS, strict=True)}


def rows_of(texts):
    """A text's vector counts its words."""
    counts = [[text.split().count(word) for own in WORDS for word in own] for text in texts]
    groups = pa.nulls(len(texts), pa.large_string())
    table = pa.table({"text": pa.array(texts, pa.large_string()), "group": groups})
    return Rows(table, torch.tensor(counts, dtype=torch.float32).reshape(len(texts), 18))


def topical_texts(count, seed=0):
    """Row i is about class i % 3."""
    rng = np.random.default_rng(seed)
    return [" ".join(rng.choice(WORDS[row % 3], 4, replace=False)) for row in range(count)]


def task_of(texts, **facts):
    usual = {"classes": CLASSES, "multilabel": False, "general": "general", "seed_words": SEEDS}
    return Task(pool=rows_of(texts), **usual | facts)


def fitted(name, task, labels=None, seed=0, **settings):
    learner = LEARNERS.resolve({"name": name, **settings}, Path.cwd()).instance
    learner.check(task)
    nothing = Labels(torch.empty(0, dtype=torch.long), torch.empty(0, len(task.classes)))
    learner.fit(task, labels or nothing, np.random.default_rng(seed))
    return learner


def answers(learner, texts):
    return learner.predict(rows_of(texts)).argmax(1).tolist()


def planned(dataset, **settings):
    """The data sets of a sweep."""
    sweep = load_sweep({"datasets": [dataset], **settings})
    return Planner(sweep, LIBRARY).datasets(sweep.datasets[0])
