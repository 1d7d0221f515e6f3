"""The LSTM of Cui and Illy, "Understand customer reviews with less data and in short time"."""

from dataclasses import dataclass

import torch
from pydantic import PositiveInt
from torch import Tensor, nn

from labelcurve.engine.learners.neural.learner import NeuralLearner
from labelcurve.engine.learners.neural.network import Network, may_use_bfloat16
from labelcurve.engine.learners.neural.ragged import Ragged
from labelcurve.engine.learners.neural.scaling import Scaling
from labelcurve.engine.task import Rows, Task

LONGEST_SPAN = 30


@dataclass(kw_only=True)
class RecurrentLearner(NeuralLearner):
    hidden: PositiveInt = 64
    layers: PositiveInt = 2


class RecurrentNetwork(Network):
    def __init__(self, inputs: int, classes: int, settings: RecurrentLearner) -> None:
        hidden = settings.hidden
        super().__init__(hidden, classes, settings.dropout)
        self.lstm = nn.LSTM(inputs, hidden, settings.layers)
        for name, weight in self.lstm.named_parameters():
            (nn.init.zeros_ if name.startswith("bias") else nn.init.xavier_uniform_)(weight)
        # Each cell starts as a running mean over its own span of steps. Without that, a short
        # training sees little but the last words (Tallec and Ollivier, 2018).
        forget = torch.linspace(1, LONGEST_SPAN, hidden).log()
        self.lstm.get_parameter("bias_ih_l0").detach()[: 2 * hidden] = torch.cat([-forget, forget])

    def last_state(self, inputs_tbd: Tensor, lengths: Tensor) -> Tensor:
        """Each row's output at its own last step, which the padding after it cannot reach."""
        states_tbh: Tensor = self.lstm(inputs_tbd)[0]
        last = (lengths - 1) * len(lengths) + torch.arange(len(lengths))
        return states_tbh.flatten(0, 1).index_select(0, last.to(self.device))


class TokenNetwork(RecurrentNetwork):
    def __init__(self, scaling: Scaling, classes: int, settings: RecurrentLearner) -> None:
        super().__init__(scaling.dimensions, classes, settings)
        self.scaling = scaling

    def read(self, rows: Rows) -> Ragged:
        return _tokens(rows)

    def features(self, batch: Ragged) -> Tensor:
        tokens_tbd = self.scaling(batch.padded(int(batch.lengths.max()), self.device))
        return self.last_state(tokens_tbd, batch.lengths)


@dataclass(kw_only=True)
class Lstm(RecurrentLearner):
    """A two-layer LSTM on the encoder's frozen token vectors (Cui and Illy, 2019)."""

    needs = frozenset({"tokens"})
    version = 2

    def build(self, task: Task, labelled: Rows) -> Network:
        scaling = task.shared("token scaling", lambda: Scaling.of(_tokens(task.pool), task.device))
        network = TokenNetwork(scaling, len(task.classes), self)
        # On a GPU, autocast may give cuDNN's LSTM float16, whose gradients underflow.
        network.trains_in_bfloat16 = task.device.type == "cpu" and may_use_bfloat16(task)
        return network


def _tokens(rows: Rows) -> Ragged:
    assert rows.tokens is not None
    return Ragged(rows.tokens.values, rows.tokens.starts, rows.tokens.lengths)
