"""The baseline."""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from labelcurve.engine.strategy import State, Strategy


@dataclass(frozen=True, kw_only=True)
class Random(Strategy):
    """Every unlabelled row is equally likely."""

    needs = frozenset[str]()

    def select(self, state: State, k: int, rng: Generator) -> np.ndarray:
        return state.open_rows[rng.choice(len(state.open_rows), k, replace=False)]
