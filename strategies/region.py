"""The rows that a coverage strategy looks at in one round, as unit vectors."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor
from torch.nn.functional import normalize

from labelcurve.engine.geometry import Geometry, blocks
from labelcurve.engine.strategy import State
from labelcurve.strategies.candidates import QUADRATIC_ROWS, WHOLE_POOL_ROWS, draw
from labelcurve.strategies.coverage import Coverage, Kernel, Table


@dataclass(frozen=True)
class Region:
    """A small pool whole, with tables shared by all its runs, or a sample of a large one."""

    state: State
    ids: np.ndarray
    space: Geometry

    @classmethod
    def of(cls, state: State, max_rows: int | None, k: int, rng: Generator) -> Region:
        if len(state.vectors) <= (max_rows or WHOLE_POOL_ROWS):
            everyone = np.arange(len(state.vectors))
            return cls(state, everyone, state.pool_geometry(unit=True, gram_rows=0))
        ids = draw(state.open_rows, max(max_rows or QUADRATIC_ROWS, k), rng)
        return cls(state, ids, Geometry(normalize(state.vectors[ids])))

    @property
    def is_whole_pool(self) -> bool:
        return len(self.ids) == len(self.state.vectors)

    def table(self, key: Hashable, measure: Callable[[Tensor], Tensor]) -> Table:
        """A function of squared distance, which `key` names."""

        def compute() -> Table:
            return Table(self.space.table(measure))

        return self.state.task.shared_table(key, compute) if self.is_whole_pool else compute()

    def cover(self, key: Hashable, similarity: Callable[[Tensor], Tensor], k: int) -> np.ndarray:
        """The k pool ids that add the most coverage.

        `similarity` gives whole numbers that fall with squared distance.
        """
        table = self.table(key, similarity)
        labelled = self.state.labelled_rows.tolist()
        known, coverage = self.state.memo.pop(key, (None, None))
        if known != labelled or not self.is_whole_pool:
            coverage = Coverage(table.rows, self.covered(table.rows, similarity))
        picks = self.pick(coverage, k)
        if self.is_whole_pool:
            self.state.memo[key] = (labelled + picks.tolist(), coverage)
        return picks

    def pick(self, coverage: Coverage, k: int) -> np.ndarray:
        candidates = self.state.open_rows if self.is_whole_pool else np.arange(len(self.ids))
        return self.ids[coverage.pick(candidates, k)]

    def covered(self, kernel: Kernel, similarity: Callable[[Tensor], Tensor]) -> Tensor:
        """Each row's similarity to its nearest labelled row."""
        labelled = self.state.labelled
        covered = torch.zeros_like(kernel(labelled.new_zeros(1))[0])
        for part in blocks(len(labelled), len(self.ids)):
            if self.is_whole_pool:
                best = kernel(labelled[part]).amax(0)
            else:
                others = normalize(self.state.vectors[labelled[part]])
                best = similarity(torch.cdist(others, self.space.vectors).amin(0).square_())
            covered = covered.maximum(best)
        return covered
