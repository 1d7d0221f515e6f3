"""Learning from a recorded teacher, as far as people's labels bear it out.

A judge, fitted on the labels, says what class a row has given its text and the teacher's answer.
The student learns the judge's verdicts from the text alone, so it needs no teacher to predict.
"""

from dataclasses import dataclass

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn.functional import normalize, softplus

from labelcurve.engine.learners.guided.correction import Correction
from labelcurve.engine.learners.guided.prior import USUAL_TRUST, probabilities
from labelcurve.engine.learners.guided.spreading import balancing
from labelcurve.engine.learners.guided.teacher import Hearing, Teacher
from labelcurve.engine.task import Labels

# Of the prior, what the teacher's other answers imply, and its own answer: their weights before
# any label, and how strongly those resist the labels.
WEIGHTS, FIRMNESS = (0.7, 0.5, 3.0), (20.0, 20.0, 5.0)
FLOOR = 0.1  # of implied probability, so that a class that the teacher never gives stays possible
# As features of the judge, the answers give it a weight for each pair of said and true class.
CONFUSION_SCALE = 0.5
# The teacher counts in full while it keeps this share of its weights, and below that fades out.
FULL_SAY = 0.3
# A teacher has pet classes. Until labels show which, the classes' shares move this far towards
# those that the prior finds.
SHARES_PULL, LABELS_FOR_HALF_PULL = 0.5, 100
PRIOR_SHARE = 0.5  # the student needs less of it than a fit to the labels alone


@dataclass(frozen=True)
class Student:
    correction: Correction
    doubts: Tensor  # [the teacher's lessons]: the chance that its answer is wrong

    @classmethod
    def of(
        cls, teacher: Teacher, labels: Labels, alone: Correction, *, trust: float, c: float
    ) -> Student | None:
        """`alone` is the fit to the labels, and `trust` the prior's weight before any.

        None if the teacher is of no use.
        """
        if not teacher.coherence:
            return None
        lessons, labelled, multilabel = teacher.lessons, teacher.hear(labels.ids), alone.multilabel
        expected = np.array(WEIGHTS) * [trust / USUAL_TRUST, 1, 1]
        weights = _fit_weights(_signals(labelled, multilabel), labels.targets, expected, multilabel)
        say = teacher.coherence * min((weights[1:] / expected[1:]).mean() / FULL_SAY, 1)
        if not say:
            return None

        def as_read(own: Hearing) -> tuple[Tensor, Tensor]:
            logits = _signals(own, multilabel) @ own.said.new_tensor(weights)
            answers = CONFUSION_SCALE * torch.cat([own.said, own.implied], 1)
            return logits / USUAL_TRUST, torch.cat([own.reading[1], answers], 1)

        judge = Correction.of(
            as_read(labelled), labels.targets, trust=USUAL_TRUST, c=c, multilabel=multilabel
        )
        verdicts = judge(*as_read(lessons))
        targets = verdicts
        if not multilabel:
            pull = SHARES_PULL / (1 + len(labels) / LABELS_FOR_HALF_PULL) * bool(alone.trust)
            shares = verdicts.mean(0).lerp(alone(*lessons.reading).mean(0), pull)
            targets = normalize((verdicts * balancing(verdicts, shares)).square(), p=1)
        unlabelled = ~torch.isin(teacher.ids, labels.ids)

        def joined(of_lessons: Tensor, of_labels: Tensor) -> Tensor:
            return torch.cat([of_lessons[unlabelled], of_labels])

        prior, features = map(joined, lessons.reading, labelled.reading, strict=True)
        taught = Correction.of(
            (prior, features),
            joined(targets, labels.targets),
            trust=PRIOR_SHARE * alone.trust,
            c=c,
            multilabel=multilabel,
        )
        doubts = _chance_of_error(lessons.said, verdicts, multilabel)
        return cls(alone.towards(taught, float(say)), float(say) * doubts)


def _signals(rows: Hearing, multilabel: bool) -> Tensor:
    """[rows, classes, 3] logits, in the order of `WEIGHTS`."""
    floor = FLOOR / rows.said.shape[1]
    implied = (rows.implied + floor).log()
    if multilabel:
        implied -= (1 - rows.implied + floor).log()
    return torch.stack([rows.reading[0], implied, rows.said - 0.5], 2)


def _fit_weights(
    signals: Tensor, targets: Tensor, expected: NDArray[np.float64], multilabel: bool
) -> NDArray[np.float64]:
    """As `fit_trust`, for several signals. It stays right whichever rows a strategy asked for."""
    from scipy.optimize import minimize  # slow to import, and most tasks have no teacher

    _, classes, count = signals.shape
    signals, targets = signals.cpu().double(), targets.cpu().double()
    centre, penalty = np.r_[expected, np.zeros(classes)], np.r_[FIRMNESS, np.ones(classes)]

    def loss(point: NDArray[np.float64]) -> tuple[float, NDArray[np.float64]]:
        logits = signals @ torch.tensor(point[:count]) + torch.tensor(point[count:])
        normaliser = softplus(logits) if multilabel else logits.logsumexp(1)
        errors = probabilities(logits, multilabel=multilabel) - targets
        gradient = torch.cat([errors.flatten() @ signals.flatten(0, 1), errors.sum(0)]).numpy()
        value = float(normaliser.sum() - (logits * targets).sum())
        return value + penalty @ (point - centre) ** 2 / 2, gradient + penalty * (point - centre)

    bounds = [(0, None)] * count + [(None, None)] * classes
    return np.array(minimize(loss, centre, jac=True, bounds=bounds, tol=1e-5).x[:count])


def _chance_of_error(said: Tensor, verdicts: Tensor, multilabel: bool) -> Tensor:
    if multilabel:
        return (verdicts - said.round()).abs().amax(1)
    return 1 - verdicts.gather(1, said.argmax(1, keepdim=True))[:, 0]
