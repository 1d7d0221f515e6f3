"""Temperature scaling by expected calibration error, as uncertainty herding uses it."""

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor

from labelcurve.engine.learner import checked_probabilities
from labelcurve.engine.strategy import State
from labelcurve.engine.task import Labels
from labelcurve.strategies.uncertainty import SMALLEST

HELD_OUT_SHARE = 0.2
BINS = 15
MAX_TEMPERATURE = 20.0
TEMPERATURES = 32


def with_temperature(probabilities: Tensor, temperature: float, *, multilabel: bool) -> Tensor:
    if multilabel:
        return probabilities.logit(eps=1e-7).div_(temperature).sigmoid_()
    return probabilities.clamp_min(SMALLEST).log_().div_(temperature).softmax(1)


def calibration_error(probabilities: Tensor, targets: Tensor, *, multilabel: bool) -> float:
    """The gap between confidence and accuracy, within bins. Each label counts as an answer."""
    if multilabel:
        confidence = torch.maximum(probabilities, 1 - probabilities).flatten()
        correct = ((probabilities > 0.5) == targets.bool()).flatten().float()
    else:
        confidence, answers = probabilities.max(1)
        correct = targets.gather(1, answers[:, None])[:, 0]
    bins = (confidence * BINS).long().clamp_max_(BINS - 1)
    return float(torch.bincount(bins, confidence - correct).abs().sum()) / len(bins)


def best_temperature(probabilities: Tensor, targets: Tensor, *, multilabel: bool) -> float:
    # Few rows; and on a GPU, weighted counts would add in no fixed order.
    probabilities, targets = probabilities.cpu(), targets.cpu()

    def error(temperature: float) -> float:
        scaled = with_temperature(probabilities, temperature, multilabel=multilabel)
        return calibration_error(scaled, targets, multilabel=multilabel)

    return float(min(np.geomspace(1, MAX_TEMPERATURE, TEMPERATURES), key=error))


def held_out_temperature(state: State, rng: Generator) -> float:
    """The best one on a random part of the labels, for a model that is fitted on the others."""
    task, labels = state.task, state.labels
    count = int(HELD_OUT_SHARE * len(labels))
    if not count:
        return 1.0
    order = torch.from_numpy(rng.permutation(len(labels))).to(task.device)
    held, kept = order[:count], order[count:]
    model = state.refit(Labels(labels.ids[kept], labels.targets[kept]), rng)
    probabilities = checked_probabilities(
        [model], len(task.classes), task.pool.take(labels.ids[held])
    )[0]
    centred = state.rule.centred(probabilities)
    return best_temperature(centred, labels.targets[held], multilabel=task.multilabel)
