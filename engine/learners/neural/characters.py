"""An embedding learned from characters, after Zhang, Zhao and LeCun (2015), under the LSTM."""

import math
from dataclasses import dataclass

import numpy as np
import pyarrow.compute as pc
import torch
from pydantic import PositiveInt
from torch import Tensor, nn
from torch.nn.functional import pad

from labelcurve.engine.learners.neural.network import Network
from labelcurve.engine.learners.neural.ragged import Ragged
from labelcurve.engine.learners.neural.recurrent import RecurrentLearner, RecurrentNetwork
from labelcurve.engine.task import Rows, Task

# Latin, Greek, Cyrillic, Hebrew and Arabic letters have their own vectors; later ones share them.
ALPHABET = 2_048
CHARACTER_DIMENSIONS = 16
# Kernel width and pooling of each convolution. Together they leave about one step a word.
STAGES = ((5, 3), (3, 2))
STRIDE = math.prod(pooling for _, pooling in STAGES)


@dataclass(kw_only=True)
class CnnLstm(RecurrentLearner):
    """A character CNN trained from scratch under a two-layer LSTM (Cui and Illy, 2019)."""

    needs = frozenset()

    channels: PositiveInt = 64
    max_characters: PositiveInt = 1_014

    def build(self, task: Task, labelled: Rows) -> Network:
        return CharacterNetwork(len(task.classes), self)


class CharacterNetwork(RecurrentNetwork):
    def __init__(self, classes: int, settings: CnnLstm) -> None:
        super().__init__(settings.channels, classes, settings)
        self.max_characters = settings.max_characters
        self.embedding = nn.Embedding(ALPHABET, CHARACTER_DIMENSIONS)
        self.convolutions = nn.ModuleList(
            nn.Linear(
                width * (settings.channels if stage else CHARACTER_DIMENSIONS), settings.channels
            )
            for stage, (width, _) in enumerate(STAGES)
        )
        # Uncentred, the pooled channels saturate the LSTM's gates and it hardly learns.
        self.norm = nn.BatchNorm1d(settings.channels, affine=False)

    def read(self, rows: Rows) -> Ragged:
        """Each text ends in a space, which also serves as padding and fills an empty text."""
        texts = pc.utf8_slice_codeunits(pc.utf8_lower(rows.table["text"]), 0, self.max_characters)
        joined = " ".join([*texts.to_pylist(), ""])
        codes = np.frombuffer(joined.encode("utf-32-le"), "<i4") % ALPHABET
        lengths = pc.utf8_length(texts).to_numpy().astype(np.int64) + 1
        return Ragged.end_to_end(torch.from_numpy(codes), torch.from_numpy(lengths))

    def features(self, batch: Ragged) -> Tensor:
        steps = (batch.lengths + STRIDE - 1) // STRIDE
        longest = max(int(steps.max()), 2)  # one value alone cannot be normalised
        signal_tbd = self.embedding(batch.padded(longest * STRIDE, self.device))
        for convolution, (width, pooling) in zip(self.convolutions, STAGES, strict=True):
            filtered_tbd = convolution(_windows(signal_tbd, width))
            signal_tbd = filtered_tbd.unflatten(0, (-1, pooling)).amax(1).relu()
        return self.last_state(self.norm(signal_tbd.flatten(0, 1)).view_as(signal_tbd), steps)


def _windows(signal_tbd: Tensor, width: int) -> Tensor:
    """Each step beside those before it, never those after it, which may be another row's padding.

    A convolution is then one matrix product, with no kernel to compile for each new length.
    """
    shifted = pad(signal_tbd, (0, 0, 0, 0, width - 1, 0))
    return torch.cat([shifted[start : start + len(signal_tbd)] for start in range(width)], dim=2)
