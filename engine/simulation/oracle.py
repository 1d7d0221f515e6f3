"""The simulated annotator."""

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from labelcurve.engine.randomness import stream
from labelcurve.engine.task import Labels, Task


class Oracle:
    """Gives a share `noise` of the rows a wrong answer, the same one whichever strategy asks.

    A wrong answer is another class, or in a multi-label task has one label flipped.
    """

    def __init__(self, targets: Tensor, task: Task, noise: float, seed: int) -> None:
        self._targets, self._multilabel = targets, task.multilabel
        self._slips: tuple[Tensor, Tensor] | None = None
        if noise:
            rows, classes = targets.shape
            rng = stream(seed, "oracle")
            wrong = rng.random(rows) < noise
            shift = rng.integers(0 if task.multilabel else 1, classes, rows)
            self._slips = (torch.tensor(wrong).to(task.device), torch.tensor(shift).to(task.device))

    def nothing(self) -> Labels:
        ids = torch.zeros(0, dtype=torch.long, device=self._targets.device)
        return Labels(ids, self._targets[ids].float())

    def extend(self, labels: Labels, ids: NDArray[np.int64]) -> Labels:
        batch = torch.from_numpy(ids).to(self._targets.device)
        answers = self._targets.index_select(0, batch)
        if self._slips:
            wrong, shift = (part[batch, None] for part in self._slips)
            classes = torch.arange(answers.shape[1], device=answers.device)
            if self._multilabel:
                mistaken = answers ^ (classes == shift)
            else:
                mistaken = answers.gather(1, (classes + shift) % len(classes))
            answers = torch.where(wrong, mistaken, answers)
        return Labels(torch.cat([labels.ids, batch]), torch.cat([labels.targets, answers.float()]))
