"""Small made-up tasks for the tests of the neural and scikit-learn learners."""

from pathlib import Path

import numpy as np
import pyarrow as pa
import torch

from labelcurve.engine.decision import Rule
from labelcurve.engine.learners import LEARNERS
from labelcurve.engine.task import Labels
from labelcurve.testing.synthetic import made_up_arrays, made_up_table, mixed_labels

NEURAL = ["mlp", "lstm", "cnn-lstm", "finetune"]


def learner_named(name, **settings):
    return LEARNERS.resolve({"name": name, **settings}, Path.cwd()).instance


def evaluation_for(learner, *, multilabel=False, rows=48, texts=None):
    pool = made_up_table(mixed_labels(len(texts) if texts else rows, multilabel=multilabel), 0)
    if texts:
        pool = pool.set_column(1, pool.field("text"), pa.array(texts, pool.field("text").type))
    return made_up_arrays(pool, learner, multilabel=multilabel).on(torch.device("cpu"))


def fitted(learner, evaluation, ids, seed=0):
    ids = torch.tensor(list(ids), dtype=torch.long)
    learner.fit(
        evaluation.task,
        Labels(ids, evaluation.pool_targets[ids].float()),
        np.random.default_rng(seed),
    )
    return learner


def answers(learner, evaluation):
    return Rule(evaluation.task.multilabel).answers(learner.predict(evaluation.test)).numpy()
