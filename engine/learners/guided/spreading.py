"""Learning from unlabelled rows: answers spread along the graph, as far as classes form clusters.

Label spreading (Zhou et al., 2004) starts from the labels and the model's probabilities. With one
label a row, its result is then sharpened and spread again, which settles whole clusters.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn.functional import embedding_bag

from labelcurve.engine.learners.guided.graph import MIN_NODES, Graph, Nodes
from labelcurve.engine.task import Rows

Model = Callable[[Tensor, Tensor], Tensor]  # from a reading to [rows, classes] probabilities

# How alike neighbours' probabilities are where spreading starts to help, and where it counts fully.
# Aspects and sentiments, which share their sentences' topics, stay under the first.
COHESION = (0.76, 0.9)
LABEL_WEIGHT = 20.0  # beside an unlabelled row's 1
REACH, STEPS, ROUNDS = 0.85, 6, 3
# The shares that classes are expected to have: the labels', with the model's as so many a class.
MODEL_LABELS_A_CLASS = 2.0
BALANCING, BALANCING_STEPS = 0.8, 5
NEIGHBOURS_SHARE, NEIGHBOURS_SHARPNESS = 0.5, 20.0
TINY = 1e-12


@dataclass(frozen=True)
class Spreading:
    nodes: Nodes
    answers: Tensor  # [nodes, classes]
    factors: Tensor  # [classes], by which the model's odds are corrected
    strength: Tensor  # from 0 to 1

    @classmethod
    def of(
        cls, graph: Graph, model: Model, labelled: Rows, targets: Tensor, *, multilabel: bool
    ) -> Spreading | None:
        low, high = COHESION
        strength = min((cohesion(graph, model) - low) / (high - low), 1)
        if not strength > 0:
            return None
        # A labelled row that is no node speaks through the nearest one.
        hosts, own = graph.nodes.nearest(labelled)[1][:, 0], model(*graph.reading)
        votes = torch.zeros_like(own).index_add_(0, hosts, targets * LABEL_WEIGHT * strength)
        weights = 1 + LABEL_WEIGHT * strength * hosts.bincount(minlength=len(own))[:, None]
        reached = _diffused(graph.steps, weights.to(own))
        shares = targets.sum(0) + MODEL_LABELS_A_CLASS * own.shape[1] * own.mean(0)
        answers, factors = own, torch.ones_like(shares)
        for _ in range(1 if multilabel else ROUNDS):
            answers = own.lerp(_diffused(graph.steps, answers + votes) / reached, strength)
            if not multilabel:
                factors = balancing(answers, shares / shares.sum()) ** strength
                answers = _normalised((answers * factors) ** (1 + strength))
        return cls(graph.nodes, answers, factors, own.new_tensor(strength))

    def blend(self, rows: Rows, probabilities: Tensor, *, multilabel: bool) -> Tensor:
        """The model's probabilities for any rows, with their nearest nodes' answers."""
        cosines, nodes = self.nodes.nearest(rows)
        weights = (NEIGHBOURS_SHARPNESS * cosines).softmax(1)
        nearby = embedding_bag(nodes, self.answers, per_sample_weights=weights, mode="sum")
        own = probabilities if multilabel else _normalised(probabilities * self.factors)
        return own.lerp(nearby, NEIGHBOURS_SHARE * self.strength)

    def tensors(self) -> dict[str, Tensor]:
        own = {"answers": self.answers, "factors": self.factors, "strength": self.strength}
        own |= {"mean": self.nodes.mean, "points": self.nodes.points}
        return {f"spreading.{name}": tensor for name, tensor in own.items()}

    @classmethod
    def from_tensors(cls, tensors: Mapping[str, Tensor]) -> Spreading | None:
        if "spreading.answers" not in tensors:
            return None
        names = ("mean", "points", "answers", "factors", "strength")
        mean, points, *rest = (tensors[f"spreading.{name}"] for name in names)
        return cls(Nodes(mean, points), *rest)


def cohesion(graph: Graph, model: Model) -> float:
    """The correlation between rows' probabilities and their neighbours'."""
    if len(graph) < MIN_NODES:
        return 0.0
    reading, places = graph.probes
    found = model(*reading)[places]
    found -= found[:, 0].mean(0)
    own, others = found[:, :1], found[:, 1:]
    spreads = own.square().mean() * others.square().mean()
    return float((own * others).mean() / spreads.sqrt().clamp_min(TINY))


def _diffused(steps: Tensor, start: Tensor) -> Tensor:
    values = start
    for _ in range(STEPS):
        values = torch.addmm(start, steps, values, beta=1 - REACH, alpha=REACH)
    return values


def balancing(answers: Tensor, shares: Tensor) -> Tensor:
    """Factors that take sharpened answers most of the way to these shares, so no class dies out."""
    squares, squared_factors = answers.square(), torch.ones_like(shares)
    for _ in range(BALANCING_STEPS):
        totals = (squares @ squared_factors).clamp_min(TINY)
        found = squared_factors * (totals.reciprocal() @ squares) / len(answers)
        squared_factors = (squared_factors * (shares + TINY) / (found + TINY)) ** BALANCING
    return squared_factors.sqrt()


def _normalised(odds: Tensor) -> Tensor:
    return odds / odds.sum(1, keepdim=True).clamp_min(TINY)
