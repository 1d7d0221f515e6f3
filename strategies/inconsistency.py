"""Rows whose predicted labels are unlike the label sets seen so far.

Li and Guo, "Active Learning with Multi-Label SVM Classification" (2013).
Reyes, Morell and Ventura, "Effective Active Learning Strategy for Multi-Label Learning" (2018).
"""

from dataclasses import dataclass

import torch
from numpy.random import Generator
from torch import Tensor

from labelcurve.engine.geometry import blocks
from labelcurve.engine.strategy import ScoreStrategy, State
from labelcurve.strategies.multilabel import MultiLabelStrategy

BITS_AT_ONCE = 31


@dataclass(frozen=True, kw_only=True)
class CardinalityInconsistency(MultiLabelStrategy, ScoreStrategy):
    """Multi-label: rows predicted to have an unusual number of labels (Li and Guo, 2013)."""

    def scores(self, state: State, rng: Generator) -> Tensor:
        usual = state.labels.targets.sum() / max(len(state.labels), 1)
        return (state.rule.answers(state.probabilities).sum(1) - usual).abs_()


@dataclass(frozen=True, kw_only=True)
class Cvirs(MultiLabelStrategy, ScoreStrategy):
    """Multi-label: uncertain rows with an unusual set of predicted labels (Reyes et al., 2018)."""

    def scores(self, state: State, rng: Generator) -> Tensor:
        probabilities = state.probabilities.T[:, state.unlabelled].T
        scores = borda_uncertainty(state.rule.centred(probabilities))
        if len(state.labels):
            answers = state.rule.answers(probabilities)
            scores *= inconsistency(answers, state.labels.targets.bool())
        return scores.new_zeros(len(state.vectors)).index_copy_(0, state.unlabelled, scores)


def borda_uncertainty(probabilities: Tensor) -> Tensor:
    """[rows]: the share of other rows with a wider margin, over all labels. A tie counts half."""
    rows, labels = probabilities.shape
    points = probabilities.new_zeros(rows)
    for own in probabilities.T:
        # Floats that are not negative sort as their bits do, and integers sort in linear time.
        margins, order = (own - 0.5).abs_().view(torch.int32).sort(stable=True)
        _, run, lengths = margins.unique_consecutive(return_inverse=True, return_counts=True)
        points[order] += (rows - lengths.cumsum(0) + (lengths - 1) / 2)[run]
    return points / (labels * max(rows - 1, 1))


def inconsistency(answers: Tensor, known: Tensor) -> Tensor:
    """[answers]: the mean entropy distance to the known label sets. Each set is compared once."""
    answer_sets, answer_kind = _distinct(answers)
    known_sets, known_kind = _distinct(known)
    shares = torch.bincount(known_kind) / len(known)
    parts = blocks(len(answer_sets), 4 * len(known_sets))
    means = [entropy_distance(answer_sets[part], known_sets) @ shares for part in parts]
    return torch.cat(means)[answer_kind]


def entropy_distance(first: Tensor, second: Tensor) -> Tensor:
    """[first, second]: 2 − (H(a) + H(b)) / H(a, b) between 0/1 vectors, but 1 between opposites."""
    labels = first.shape[1]

    def entropy(*counts: Tensor) -> Tensor:
        return torch.stack([torch.special.entr(count / labels) for count in counts]).sum(0)

    both, in_first, in_second = first @ second.T, first.sum(1, keepdim=True), second.sum(1)
    neither = labels - in_first - in_second + both
    joint = entropy(both, in_first - both, in_second - both, neither)
    apart = entropy(in_first, labels - in_first) + entropy(in_second, labels - in_second)
    distance = torch.where(joint > 0, 2 - apart / joint, 0).clamp_min_(0)
    return distance.masked_fill_(both + neither == 0, 1)


def _distinct(marks: Tensor) -> tuple[Tensor, Tensor]:
    """The distinct Boolean rows as floats, and which of them each row is. Faster than `unique`."""
    kind = torch.zeros(len(marks), dtype=torch.long, device=marks.device)
    for bits in marks.T.split(BITS_AT_ONCE):
        for bit in bits:
            kind.mul_(2).add_(bit)
        codes, order = kind.sort(stable=True)
        _, ranks, counts = codes.unique_consecutive(return_inverse=True, return_counts=True)
        kind[order] = ranks
    return marks[order[counts.cumsum(0) - 1]].float(), kind
