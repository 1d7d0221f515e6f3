"""What a recorded teacher says of the pool, and what its other answers imply. No label counts."""

import zlib
from dataclasses import dataclass

import torch
from torch import Tensor

from labelcurve.engine.learners.guided.correction import Correction
from labelcurve.engine.learners.guided.reader import Reader, Reading
from labelcurve.engine.task import Task, spaced

MAX_LESSONS = 12_000
FOLDS, C, PRIOR_SHARE = 4, 5.0, 0.5
# By how many standard errors the answers must follow the texts to count at all, and in full.
BEYOND_CHANCE = (2.0, 4.0)
# So few answers could not show that, and are believed.
FEW_ANSWERS = 50


@dataclass(frozen=True)
class Hearing:
    """Some pool rows, with the evidence on their classes."""

    reading: Reading
    said: Tensor  # [rows, classes] by the teacher; undecided where it gave no answer
    implied: Tensor  # [rows, classes] by a model of its answers for other texts


class Teacher:
    """`trust` is the weight of guided's prior."""

    def __init__(self, task: Task, reader: Reader, trust: float) -> None:
        assert task.weak is not None
        self._pool, self._weak, self._reader = task.pool, task.weak, reader
        answered = (~task.weak.isnan().any(1)).nonzero()[:, 0]
        self.ids = answered[spaced(len(answered), MAX_LESSONS)]
        prior, features = reading = reader.read(task.pool.take(self.ids))
        said, folds = self._said(self.ids), self._folds(self.ids)
        self._models = [
            Correction.of(
                (prior[rest], features[rest]),
                said[rest],
                trust=PRIOR_SHARE * trust,
                c=C,
                multilabel=task.multilabel,
            )
            for rest in (folds != fold for fold in range(FOLDS))
        ]
        self.lessons = self._hearing(self.ids, reading)
        self.coherence = _coherence(self.lessons)

    def hear(self, ids: Tensor) -> Hearing:
        return self._hearing(ids, self._reader.read(self._pool.take(ids)))

    def _hearing(self, ids: Tensor, reading: Reading) -> Hearing:
        said, folds = self._said(ids), self._folds(ids)
        implied = torch.empty_like(said)
        for fold, model in enumerate(self._models):
            implied[folds == fold] = model(*(part[folds == fold] for part in reading))
        return Hearing(reading, said, implied)

    def _said(self, ids: Tensor) -> Tensor:
        said = self._weak[ids].float()
        if self._reader.multilabel:
            return said.nan_to_num(0.5)
        said = said.nan_to_num(0)
        total = said.sum(1, keepdim=True)  # what confidence leaves over goes to all classes
        return said / total.clamp_min(1) + (1 - total).clamp_min(0) / said.shape[1]

    def _folds(self, ids: Tensor) -> Tensor:
        """Copies of a text share a fold, or they would vouch for each other."""
        texts = self._pool.table["text"].take(ids.cpu().numpy()).to_pylist()
        return ids.new_tensor([zlib.crc32(text.encode()) % FOLDS for text in texts])


def _coherence(lessons: Hearing) -> float:
    """0 if the answers have nothing to do with the texts, as random or constant ones; up to 1."""
    if not (count := len(lessons.said)):
        return 0.0
    said, implied = (own - own.mean(0) for own in (lessons.said, lessons.implied))
    agreement = (said * implied).sum(1)
    errors = float(agreement.sum() / agreement.norm().clamp_min(1e-3))
    low, high = BEYOND_CHANCE
    return min(max((errors + high * FEW_ANSWERS / count - low) / (high - low), 0), 1)
