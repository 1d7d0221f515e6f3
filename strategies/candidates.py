"""Choosing from a part of the pool."""

from collections.abc import Callable, Sequence
from typing import Annotated

import numpy as np
import torch
from numpy.random import Generator
from pydantic import Field
from torch import Tensor

from labelcurve.engine.strategy import State

RowLimit = Annotated[int, Field(ge=2)]
# A table of distances between this many rows takes 256 MB.
QUADRATIC_ROWS = 8_000
# A whole pool's table is made once for all rounds and seeds, so it may be larger: 576 MB.
WHOLE_POOL_ROWS = 12_000

Select = Callable[[State, int, Generator], Tensor | np.ndarray | Sequence[int]]


def draw[Ids: (Tensor, np.ndarray)](ids: Ids, count: int, rng: Generator) -> Ids:
    """`count` of the ids at random, in their own order; all of them if there are no more."""
    if len(ids) <= count:
        return ids
    return ids[np.sort(rng.choice(len(ids), count, replace=False, shuffle=False))]


def select_among(
    candidates: Tensor, select: Select, state: State, k: int, rng: Generator
) -> Tensor:
    """What `select` picks from a pool of only the labelled rows and k or more candidates."""
    device = state.task.device
    if len(candidates) == k:
        return candidates
    if len(candidates) == len(state.unlabelled):  # the whole state has the caches
        return torch.as_tensor(select(state, k, rng), device=device)
    smaller, ids = state.within(candidates)
    return ids[torch.as_tensor(select(smaller, k, rng), device=device)]
