"""A fitted learner with its classes and its rule, and its answers as columns."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import torch
from numpy.typing import NDArray

from labelcurve.engine.core.stack import Stack
from labelcurve.engine.data.labels import NO_ASPECT
from labelcurve.engine.decision import Rule
from labelcurve.engine.learner import Learner, checked_probabilities
from labelcurve.engine.metrics import Marks
from labelcurve.engine.task import Rows

Chances = NDArray[np.float32]


@dataclass(frozen=True)
class Head:
    classes: tuple[str, ...]
    learner: Learner
    rule: Rule

    @classmethod
    def of(cls, stack: Stack) -> "Head":
        """From the latest fit of a lone run."""
        [run] = stack.runs
        return cls(stack.task.classes, stack.learners[run.lane], stack.rules[run.lane])

    @torch.no_grad()
    def chances(self, rows: Rows) -> Chances:
        return checked_probabilities([self.learner], len(self.classes), rows)[0].cpu().numpy()

    def answers(self, chances: Chances) -> Marks:
        return self.rule.answers(torch.from_numpy(chances)).numpy()

    def confidence(self, chances: Chances) -> Chances:
        """The answer's probability. With several labels, that of the least likely yes or no."""
        if not self.rule.multilabel:
            return np.asarray(chances.max(1))
        return np.asarray(np.where(self.answers(chances), chances, 1 - chances).min(1))

    def names(self, answers: Marks) -> pa.Array:
        """Each row's classes as a label cell."""
        distinct, which = np.unique(np.packbits(answers, 1), axis=0, return_inverse=True)
        cells = [
            "; ".join(self.classes[i] for i in np.flatnonzero(np.unpackbits(bits))) or NO_ASPECT
            for bits in distinct
        ]
        return pa.array(cells, pa.string()).take(which.ravel())

    def by_class(self, chances: Chances) -> dict[str, NDArray[np.float64]]:
        return {
            f"p_{name}": rounded(own) for name, own in zip(self.classes, chances.T, strict=True)
        }

    def columns(self, rows: Rows) -> dict[str, Any]:
        """predicted_labels, confidence, and a probability for each class."""
        chances = self.chances(rows)
        return {
            "predicted_labels": self.names(self.answers(chances)),
            "confidence": rounded(self.confidence(chances)),
            **self.by_class(chances),
        }


def rounded(chances: Chances) -> NDArray[np.float64]:
    return chances.astype(np.float64).round(3)
