"""A fitted learner with its classes and its rule, and its answers as columns."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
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
from labelcurve.labelling.findings.beliefs import calibrate
from labelcurve.labelling.findings.calibration import Curve, Numbers
from labelcurve.labelling.staged import Staged, stages_of

Chances = NDArray[np.float32]


@dataclass(frozen=True)
class Head:
    classes: tuple[str, ...]
    learner: Learner
    rule: Rule
    # From cross-validation: for each class, and for the probability of a whole answer.
    curves: Sequence[Curve | None] = ()
    sureness: Curve | None = None

    @classmethod
    def of(cls, stack: Stack) -> Head:
        """From the latest fit of a lone run."""
        [run] = stack.runs
        return cls(stack.task.classes, stack.learners[run.lane], stack.rules[run.lane])

    def frozen(self) -> Head:
        """Without the costly part of a learner that has one. This is what the curves are for."""
        stages = stages_of(self.learner, len(self.classes))
        if all(stage.learner.for_choosing() is stage.learner for stage in stages):
            return self
        stages = [replace(stage, learner=stage.learner.for_choosing()) for stage in stages]
        return replace(self, learner=Staged(stages, multilabel=self.rule.multilabel))

    @torch.no_grad()
    def chances(self, rows: Rows) -> Chances:
        return checked_probabilities([self.learner], len(self.classes), rows)[0].cpu().numpy()

    def both_chances(self, rows: Rows) -> tuple[Chances, Chances]:
        """Its own, and those of its frozen part."""
        chances, frozen = self.chances(rows), self.frozen()
        return chances, chances if frozen is self else frozen.chances(rows)

    def calibrated(self, frozen_chances: Numbers) -> Numbers:
        if not any(self.curves):
            return frozen_chances
        return calibrate(frozen_chances, self.curves, exclusive=not self.rule.multilabel)

    def answers(self, chances: Chances) -> Marks:
        return self.rule.answers(torch.from_numpy(chances)).numpy()

    def confidence(
        self, frozen_chances: Chances, answers: Marks, known: Marks | None = None
    ) -> Numbers:
        """That a row's answer is right in every class. A person has answered the `known` ones."""
        chances = self.calibrated(frozen_chances)
        if known is not None:
            chances = np.where(known, answers, chances)
        found = whole_answer(chances, answers, self.rule.multilabel)
        return np.where(found < 1, self.sureness.chances(found), 1) if self.sureness else found

    def names(self, answers: Marks) -> pa.Array:
        """Each row's classes as a label cell."""
        return label_cells(answers.view(np.int8), lambda column, _: self.classes[column])

    def by_class(self, chances: Chances) -> dict[str, NDArray[np.float64]]:
        return {
            f"p_{name}": rounded(own) for name, own in zip(self.classes, chances.T, strict=True)
        }

    def columns(self, rows: Rows) -> tuple[dict[str, Any], Marks]:
        """predicted_labels, confidence and a probability for each class; and the answers."""
        chances, frozen = self.both_chances(rows)
        answers = self.answers(chances)
        columns = {
            "predicted_labels": self.names(answers),
            "confidence": rounded(self.confidence(frozen, answers)),
        }
        return columns | self.by_class(chances), answers


def whole_answer(chances: Numbers, answers: Marks, multilabel: bool) -> Numbers:
    others = 1 - chances if multilabel else 1
    return np.asarray(np.where(answers, chances, others).prod(1))


def label_cells(codes: NDArray[np.int8], label: Callable[[int, int], str]) -> pa.Array:
    """From [rows, classes] codes, of which 0 is no label, and the label of a column and a code."""
    width, buffers = pa.binary(codes.shape[1]), [None, pa.py_buffer(codes.tobytes())]
    found = pa.Array.from_buffers(width, len(codes), buffers).dictionary_encode()
    cells = [
        "; ".join(label(column, code) for column, code in enumerate(row) if code) or NO_ASPECT
        for row in found.dictionary.to_pylist()
    ]
    return pa.array(cells, pa.string()).take(found.indices)


def rounded(chances: Numbers) -> NDArray[np.float64]:
    return chances.astype(np.float64).round(3)
