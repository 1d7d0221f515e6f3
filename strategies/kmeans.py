"""The BERT-KM baseline of Yuan, Lin and Boyd-Graber, "Cold-start Active Learning through
Self-supervised Language Modeling" (2020)."""

from dataclasses import dataclass

from numpy.random import Generator
from torch import Tensor
from torch.nn.functional import normalize

from labelcurve.engine.geometry import Geometry
from labelcurve.engine.strategy import State, Strategy
from labelcurve.strategies.candidates import WHOLE_POOL_ROWS, RowLimit, draw
from labelcurve.strategies.clustering import cluster_representatives


@dataclass(frozen=True, kw_only=True)
class KMeans(Strategy):
    """The row nearest to each k-means centre of the unlabelled rows (Yuan et al., 2020)."""

    chooses_start = True
    needs = frozenset({"vectors"})

    max_rows: RowLimit = 20_000

    def select(self, state: State, k: int, rng: Generator) -> Tensor | list[int]:
        if len(state.vectors) <= self.max_rows:
            space = state.pool_geometry(unit=True, gram_rows=WHOLE_POOL_ROWS)
            return cluster_representatives(space, k, rng, state.open_rows)
        ids = draw(state.unlabelled, max(self.max_rows, k), rng)
        return ids[cluster_representatives(Geometry(normalize(state.vectors[ids])), k, rng)]
