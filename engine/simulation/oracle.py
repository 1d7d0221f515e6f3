"""The simulated annotator who makes mistakes."""

import torch
from torch import Tensor

from labelcurve.engine.randomness import stream
from labelcurve.engine.task import Task


class NoisyOracle:
    """Gives a share `noise` of the rows a wrong answer, the same one whichever strategy asks.

    A wrong answer is another class, or in a multi-label task has one label flipped.
    """

    def __init__(self, targets: Tensor, task: Task, noise: float, seed: int) -> None:
        self._targets, self._multilabel = targets, task.multilabel
        (rows, classes), rng = targets.shape, stream(seed, "oracle")
        self._wrong = torch.tensor(rng.random(rows) < noise).to(task.device)
        shifts = rng.integers(0 if task.multilabel else 1, classes, rows)
        self._shifts = torch.tensor(shifts).to(task.device)

    def answer(self, ids: Tensor) -> Tensor:
        answers, shift = self._targets.index_select(0, ids), self._shifts[ids, None]
        classes = torch.arange(answers.shape[1], device=answers.device)
        if self._multilabel:
            mistaken = answers ^ (classes == shift)
        else:
            mistaken = answers.gather(1, (classes + shift) % len(classes))
        return torch.where(self._wrong[ids, None], mistaken, answers)
