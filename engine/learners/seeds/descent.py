"""Minibatch training with Adam, for the students and the autoencoders."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from numpy.random import Generator
from pydantic import PositiveFloat, PositiveInt
from torch import Tensor

from labelcurve.engine.data.words import Ids
from labelcurve.engine.learner import Learner

BATCH_ROWS = 256


@dataclass(kw_only=True)
class TrainedOnText(Learner):
    needs = frozenset({"seed_words", "unlabelled"})
    has_prior = True

    learning_rate: PositiveFloat = 0.05
    epochs: PositiveInt = 100
    max_steps: PositiveInt = 400  # ends training before `epochs`, but never within the first

    def descend(
        self, parameters: Sequence[Tensor], loss: Callable[[Ids], Tensor], rows: Ids, rng: Generator
    ) -> None:
        """The rate falls linearly to 0, which settles the weights with no validation labels."""
        if not len(rows):
            return
        per_epoch = -(-len(rows) // BATCH_ROWS)
        steps = max(per_epoch, min(self.epochs * per_epoch, self.max_steps))
        optimiser = torch.optim.Adam([own.requires_grad_() for own in parameters], fused=True)
        batches: list[Ids] = []
        for step in range(steps):
            batches = batches or np.array_split(rng.permutation(rows), per_epoch)
            optimiser.param_groups[0]["lr"] = self.learning_rate * (1 - step / steps)
            optimiser.zero_grad()
            loss(batches.pop()).backward()
            optimiser.step()
        for own in parameters:
            own.requires_grad_(False)
