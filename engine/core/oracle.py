"""Whoever answers what the core asks."""

from dataclasses import dataclass
from typing import Protocol

from torch import Tensor


class Oracle(Protocol):
    """Gold labels in a sweep, and the answers that people gave in a program or a project."""

    def answer(self, ids: Tensor) -> Tensor:
        """[ids, classes], 0 or 1, for these rows of the pool."""


@dataclass(frozen=True)
class Recorded:
    """An oracle that has been told its answers."""

    targets: Tensor  # [pool, classes]

    def answer(self, ids: Tensor) -> Tensor:
        return self.targets.index_select(0, ids.to(self.targets.device))
