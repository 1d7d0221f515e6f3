"""SetFit (Tunstall et al., "Efficient Few-Shot Learning Without Prompts", 2022)."""

import math
from dataclasses import dataclass

import numpy as np
import torch
from numpy.random import Generator
from numpy.typing import NDArray
from pydantic import PositiveFloat, PositiveInt
from torch import Tensor
from torch.nn.functional import cosine_similarity, mse_loss

from labelcurve.engine.learners.neural.learner import DropoutRate, NeuralLearner
from labelcurve.engine.learners.neural.network import Network
from labelcurve.engine.learners.neural.training import descend
from labelcurve.engine.learners.neural.tunable import (
    TunedEncoder,
    pretrained_for,
    share_for_training,
)
from labelcurve.engine.task import Rows, Task


@dataclass(kw_only=True)
class SetFit(NeuralLearner):
    """The encoder trained on pairs of labelled rows, under a logistic regression."""

    version = 2
    needs = frozenset({"encoder"})
    gpu_share, gpu_from_rows = 1.0, 0
    usual_epochs = 1
    usual_min_steps = 0

    pairs: PositiveInt = 20  # for each row, so many of its own class and as many of others
    batch_size: PositiveInt = 16  # pairs
    learning_rate: PositiveFloat = 2e-5
    dropout: DropoutRate = 0.0  # only for the samples that `bald` needs
    c: PositiveFloat = 1.0

    def gpu_share_on(self, task: Task) -> float:
        return share_for_training(task)

    def build(self, task: Task, labelled: Rows) -> Network:
        pretrained = pretrained_for(task)
        return TunedEncoder(pretrained, pretrained.words_in(labelled), len(task.classes))

    def _train(self, labelled: Rows, targets: Tensor, rng: Generator) -> None:
        network, inputs = self.network.train(), self.network.read(labelled)
        pairs, alike = draw_pairs(targets.bool().cpu().numpy(), self.pairs, rng)

        def loss(batch: NDArray[np.int64]) -> Tensor:
            # With few rows, most are in several pairs of a batch, and are read only once.
            ids, places = torch.from_numpy(pairs[batch].ravel()).unique(return_inverse=True)
            order = inputs.lengths[ids].argsort(stable=True)
            with network.training_precision():
                vectors = network.features(inputs.take(ids[order])).float()
            vectors = vectors[order.argsort()[places]]
            wanted = torch.from_numpy(alike[batch]).to(vectors)
            return mse_loss(cosine_similarity(vectors[0::2], vectors[1::2]), wanted)

        if not alike.all():  # with one class, there is nothing to tell apart
            count = math.ceil(len(pairs) / self.batch_size)
            epochs = (rng.permutation(len(pairs)) for _ in range(self.epochs_for(count)))
            batches = [batch for epoch in epochs for batch in np.array_split(epoch, count)]
            descend(
                network, map(loss, batches), len(batches), self.learning_rate, self.weight_decay
            )
        features = network.eval().features_of(labelled)
        network.fit_head(features, targets, self.c, multilabel=self._multilabel)


def draw_pairs(
    targets: NDArray[np.bool_], count: int, rng: Generator
) -> tuple[NDArray[np.int64], NDArray[np.bool_]]:
    """[pairs, 2] rows, and whether they share a class. Having none counts as a class."""
    classes = np.column_stack([targets, ~targets.any(1)])
    pairs, alike = [], []
    for row, own in enumerate(classes):
        shares = classes[:, own].any(1)
        for wanted in (True, False):
            if len(partners := np.flatnonzero(shares == wanted)):
                pairs += [(row, partner) for partner in rng.choice(partners, count)]
                alike += [wanted] * count
    return np.array(pairs), np.array(alike)
