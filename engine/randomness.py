"""Separate random streams, so that no part of a run can disturb another's draws."""

from collections.abc import Sequence
from functools import cache
from typing import Any, Literal, get_args

import numpy as np
import torch

Purpose = Literal["initial set", "strategy", "learner", "oracle"]
PURPOSES = get_args(Purpose)


def stream(seed: int, purpose: Purpose, round_number: int = 0) -> np.random.Generator:
    """A stream a round, so that a resumed run needs no saved random state."""
    return np.random.default_rng([seed, PURPOSES.index(purpose), round_number])


class Streams(Sequence[np.random.Generator]):
    """One for each seed, made on first use, since many learners draw nothing."""

    def __init__(self, seeds: Sequence[int], purpose: Purpose, round_number: int) -> None:
        self._places = range(len(seeds))
        self._made = cache(lambda place: stream(seeds[place], purpose, round_number))

    def __len__(self) -> int:
        return len(self._places)

    def __getitem__(self, index: Any) -> Any:
        places = self._places[index]
        return self._made(places) if isinstance(places, int) else list(map(self._made, places))


def torch_generator(rng: np.random.Generator, device: torch.device) -> torch.Generator:
    return torch.Generator(device).manual_seed(int(rng.integers(2**63)))
