"""Texts laid end to end, described as runs of equally long texts."""

from collections.abc import Iterator, Sequence
from itertools import groupby

from torch import Tensor

Runs = Sequence[tuple[int, int]]  # (number of texts, their length), in order


def runs_of(lengths: Sequence[int]) -> Runs:
    return [(len(list(texts)), length) for length, texts in groupby(lengths)]


def split_runs(packed: Tensor, runs: Runs) -> Iterator[Tensor]:
    """Views of [tokens, ...] as one [texts, length, ...] a run."""
    pieces = packed.split([texts * length for texts, length in runs])
    return (piece.unflatten(0, run) for piece, run in zip(pieces, runs, strict=True))
