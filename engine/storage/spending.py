"""What runs have paid for, at each of their points."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from labelcurve.engine.metrics import Scores
from labelcurve.engine.randomness import stream
from labelcurve.engine.storage.manifest import DatasetFacts
from labelcurve.engine.storage.store import Entry


@dataclass(frozen=True)
class Spending:
    entry: Entry
    rounds: pa.Table  # of whole runs, one after another
    facts: DatasetFacts

    def votes(self) -> NDArray[np.int64]:
        return self._so_far(self._votes).astype(np.int64)

    def on_people(self, prices: Mapping[str, float]) -> Scores:
        words = self.facts.words[self._picks[0]]
        each = prices.get("per_row", 0) + prices.get("per_word", 0) * words
        return self._so_far(self._votes * each)

    def on_teacher(self, prices: Mapping[str, float]) -> float:
        """All its answers for the pool are bought before the first label."""
        if not self.entry.uses_teacher or self.facts.taught is None:
            return 0.0
        words = self.facts.words[self.facts.taught]
        per_row, per_word = (prices.get(f"teacher_per_{unit}", 0) for unit in ("row", "word"))
        return float(per_row * len(words) + per_word * words.sum())

    @cached_property
    def _picks(self) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
        """Their ids, and their places in `rounds`."""
        batches = self.rounds["picks"].combine_chunks()
        return batches.flatten().to_numpy(), pc.list_parent_indices(batches).to_numpy()

    @cached_property
    def _votes(self) -> NDArray[np.int64]:
        """For each pick. The seed decides them, as it did in the run."""
        (ids, places), multilabel = self._picks, self.facts.answers.multilabel
        taken, seeds = np.ones(len(ids), np.int64), self.rounds["seed"].to_numpy()
        if votes := self.facts.votes:
            for seed in np.unique(seeds).tolist():
                own, rng = seeds[places] == seed, stream(seed, "oracle")
                taken[own] = votes.poll(self.entry.votes, rng, multilabel=multilabel)[1][ids[own]]
        return taken

    def _so_far(self, each: NDArray[np.int64] | Scores) -> Scores:
        by_round = np.bincount(self._picks[1], each, len(self.rounds)).astype(float)
        return by_round.reshape(-1, len(self.entry.schedule)).cumsum(1).ravel()
