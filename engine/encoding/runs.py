"""Texts laid end to end, described as runs of equally long texts."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from numpy.typing import ArrayLike, NDArray
from torch import Tensor

Runs = Sequence[tuple[int, int]]  # (number of texts, their length), in order


def runs_of(lengths: ArrayLike) -> Runs:
    sizes = np.asarray(lengths)
    starts = np.flatnonzero(np.diff(sizes, prepend=-1))
    return list(
        zip(np.diff(starts, append=len(sizes)).tolist(), sizes[starts].tolist(), strict=True)
    )


def lengths_of(runs: Runs) -> NDArray[np.int64]:
    counts, sizes = np.array(runs).T
    return np.asarray(sizes.repeat(counts))


def split_runs(packed: Tensor, runs: Runs) -> Iterator[Tensor]:
    """Views of [tokens, ...] as one [texts, length, ...] a run."""
    pieces = packed.split([texts * length for texts, length in runs])
    return (piece.unflatten(0, run) for piece, run in zip(pieces, runs, strict=True))


@dataclass(frozen=True)
class Padding:
    """Between [tokens, ...] and [texts, width, ...], where a text's first token fills it."""

    real: Tensor  # [texts, width]
    places: Tensor
    kept: Tensor

    @classmethod
    def of(cls, lengths: NDArray[np.int64], width: int, device: torch.device) -> Padding:
        steps = np.arange(width)
        real = steps < lengths[:, None]
        places = (lengths.cumsum() - lengths)[:, None] + steps * real
        arrays = (real, places.ravel(), np.flatnonzero(real))
        return cls(*(torch.from_numpy(array).to(device) for array in arrays))

    def add(self, packed: Tensor) -> Tensor:
        return torch.unflatten(packed.index_select(0, self.places), 0, self.real.shape)

    def remove(self, padded: Tensor) -> Tensor:
        """From [texts × width, ...]."""
        return padded.index_select(0, self.kept)
