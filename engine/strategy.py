"""The base class of selection strategies, and the state that they choose from."""

import copy
from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, ClassVar, Protocol, cast

import numpy as np
import torch
from numpy.random import Generator
from numpy.typing import ArrayLike, NDArray
from torch import Tensor
from torch.nn.functional import normalize

from labelcurve.engine.decision import Rule, centre, fit_rules
from labelcurve.engine.geometry import MAX_GRAM_ROWS, Geometry
from labelcurve.engine.learner import Learner, checked_probabilities
from labelcurve.engine.reductions import highest_positions
from labelcurve.engine.screening import Positions, Scores, is_worth_screening, screened
from labelcurve.engine.task import Labels, Task


class Measure(Protocol):
    def __call__(self, probabilities: Tensor, *, multilabel: bool) -> Tensor:
        """[..., rows, classes] to [..., rows, ...], with each row taken on its own."""


class PoolScores:
    """What a stack of fitted learners says of the pool, computed on first use."""

    def __init__(
        self,
        lanes: Sequence[Learner],
        task: Task,
        labels: Sequence[Labels],
        threshold: float | None,
    ) -> None:
        self._lanes, self._task, self._labels, self._threshold = lanes, task, labels, threshold
        self._measured: dict[tuple[Measure, bool], Tensor] = {}
        self._estimated: dict[tuple[Measure, bool], Tensor | None] = {}

    @cached_property
    def probabilities(self) -> Tensor:
        return checked_probabilities(self._lanes, len(self._task.classes), self._task.pool)

    @cached_property
    def rules(self) -> list[Rule]:
        return fit_rules(self._lanes, self._task, self._labels, self._threshold)

    def measured(self, measure: Measure, *, centred: bool) -> Tensor:
        if (measure, centred) not in self._measured:
            given = centre(self.probabilities, self.rules) if centred else self.probabilities
            self._measured[measure, centred] = measure(given, multilabel=self._task.multilabel)
        return self._measured[measure, centred]

    def screened(
        self, measure: Measure, lane: int, among: Positions, k: int, *, centred: bool
    ) -> Positions | None:
        """The k rows that `measured` ranks highest, if estimates let it skip most of the others."""
        if not is_worth_screening(len(among), k):
            return None
        if (measure, centred) not in self._estimated:
            self._estimated[measure, centred] = self._estimate(measure, centred=centred)
        if (estimated := self._estimated[measure, centred]) is None:
            return None
        task = self._task

        def exact(positions: Positions) -> Scores:
            rows = task.pool.take(torch.from_numpy(among[positions]))
            own = checked_probabilities([self._lanes[lane]], len(task.classes), rows)[0]
            given = self.rules[lane].centred(own) if centred else own
            return measure(given, multilabel=task.multilabel).numpy(force=True)

        rough, scales = (own[among] for own in estimated[:, lane].numpy(force=True))
        best = screened(rough, scales, exact, k)
        return None if best is None else among[best]

    def _estimate(self, measure: Measure, *, centred: bool) -> Tensor | None:
        """[2, lanes, pool]: rough scores, and the scales of their errors."""
        multilabel, found = self._task.multilabel, []
        for block in self._lanes[0].estimate_together(self._lanes, self._task.pool):
            rough = measure(centre(block, self.rules) if centred else block, multilabel=multilabel)
            # An error in a logit moves a softmax in proportion to its probabilities.
            scales = torch.ones_like(rough) if multilabel else block.amax(-1)
            found.append(torch.stack([rough, scales]))
        return torch.cat(found, -1) if found else None


@dataclass(frozen=True, kw_only=True, eq=False)
class State:
    """One run just before a batch is chosen. Tensors over the pool are indexed by row id.

    A strategy's `select` gets one. It holds no unrevealed label and no test row, and computes each
    tensor on first use. Treat everything but `memo` as read-only.

    Example:
        >>> def select(self, state, k, rng):
        ...     doubt = 1 - state.probabilities.amax(1)
        ...     return state.top(doubt * state.nearest_labelled, k)
    """

    task: Task
    labels: Labels
    learner: Learner  # fitted on `labels`
    unfitted: Learner
    batch_sizes: Sequence[int]  # of the batches that make up `labels`
    fixed_threshold: float | None = None  # the sweep's, if it sets one; `rule` has the one in use
    # Kept from round to round, but lost when a run resumes: for caches only.
    memo: dict[Hashable, Any] = field(default_factory=dict)
    # From the loop: the pool's probabilities for all stacked seeds at once, and this seed's lane.
    stacked: tuple[PoolScores, int] | None = None

    @property
    def vectors(self) -> Tensor:
        """[pool, dimensions] encoder vectors."""
        return self.task.pool.vectors

    @property
    def labelled(self) -> Tensor:
        return self.labels.ids

    @cached_property
    def labelled_rows(self) -> NDArray[np.int64]:
        """`labelled` as an array, which is quicker for small steps."""
        return self.labelled.cpu().numpy()

    @cached_property
    def open_rows(self) -> NDArray[np.int64]:
        """`unlabelled` as an array."""
        mask = np.ones(len(self.vectors), bool)
        mask[self.labelled_rows] = False
        return mask.nonzero()[0]

    @cached_property
    def unlabelled(self) -> Tensor:
        """The ids that may be chosen, ascending."""
        return torch.from_numpy(self.open_rows).to(self.task.device)

    @cached_property
    def is_unlabelled(self) -> Tensor:
        mask = torch.ones(len(self.vectors), dtype=torch.bool, device=self.task.device)
        return mask.index_fill_(0, self.labelled, False)

    @property
    def has_varied_answers(self) -> bool:
        """Whether two labelled rows differ in their answers. Once they do, they always will."""
        if not self.memo.get("varied answers"):
            targets = self.labels.targets
            self.memo["varied answers"] = len(targets) > 1 and not targets[1:].equal(targets[:-1])
        return bool(self.memo["varied answers"])

    @cached_property
    def _scores(self) -> tuple[PoolScores, int]:
        if self.stacked:
            return self.stacked
        return PoolScores([self.learner], self.task, [self.labels], self.fixed_threshold), 0

    @property
    def probabilities(self) -> Tensor:
        """[pool, classes] from the current model."""
        scores, lane = self._scores
        return scores.probabilities[lane]

    @property
    def rule(self) -> Rule:
        """How they become the current model's answers."""
        scores, lane = self._scores
        return scores.rules[lane]

    def of_probabilities(self, measure: Measure, *, centred: bool = False) -> Tensor:
        """What `measure` makes of them, applied to all stacked seeds at once.

        With `centred`, it gets them as from `Rule.centred`, so that 0.5 is the threshold in use.
        """
        scores, lane = self._scores
        return scores.measured(measure, centred=centred)[lane]

    @property
    def geometry(self) -> Geometry:
        """Distances between the pool's encoder vectors."""
        return self.pool_geometry()

    def pool_geometry(self, *, unit: bool = False, gram_rows: int = MAX_GRAM_ROWS) -> Geometry:
        """With `unit`, at length 1. A pool of up to `gram_rows` rows keeps all inner products."""
        rows = self.task.pool
        # A part of a pool lasts for one round, which is too short to repay them.
        keeps = len(rows) <= gram_rows and rows.taken_from is None
        return (self.task.shared_table if keeps else self.task.shared)(
            ("geometry", unit, keeps),
            lambda: Geometry(
                normalize(rows.vectors) if unit else rows.vectors,
                keeps_gram=keeps,
                operand=None if unit else rows.operand,
            ),
        )

    @cached_property
    def feature_geometry(self) -> Geometry:
        """Distances between the inputs of the current model's last layer."""
        features = self.learner.features(self.task.pool)
        return self.geometry if features is self.vectors else Geometry(features)

    @cached_property
    def nearest_labelled(self) -> Tensor:
        """[pool] squared distance to the closest labelled row; infinite while there is none."""
        far = torch.full((len(self.vectors),), torch.inf, device=self.task.device)
        to_batch = self.geometry.distance_to_nearest
        return self.over_batches("nearest", far, lambda known, ids: known.minimum(to_batch(ids)))

    def over_batches[T](self, key: Hashable, start: T, add: Callable[[T, Tensor], T]) -> T:
        """`start`, with each batch of labelled ids added in turn. Only new batches cost time.

        A resumed run takes the same steps, so it rounds as an unbroken one does.
        """
        done, value = self.memo.get(key, (0, start))
        end = sum(self.batch_sizes[:done])
        for size in self.batch_sizes[done:]:
            value, end = add(value, self.labelled[end : end + size]), end + size
        self.memo[key] = (len(self.batch_sizes), value)
        return cast(T, value)

    def top(self, scores: ArrayLike | Tensor, k: int) -> Tensor:
        """The k unlabelled ids with the highest of the [pool] scores. Ties go to the lower id."""
        values = torch.as_tensor(scores).numpy(force=True)
        if values.shape != (len(self.vectors),) or np.isnan(values).any():
            raise ValueError(
                f"top() needs one score, not NaN, for each of {len(self.vectors)} rows"
            )
        ids = self.open_rows[highest_positions(values[self.open_rows], k)]
        return torch.from_numpy(ids).to(self.task.device)

    def top_by(self, measure: Measure, k: int, *, centred: bool = False) -> Tensor:
        """`top` of `of_probabilities`, but quicker, for a measure that changes smoothly."""
        scores, lane = self._scores
        ids = scores.screened(measure, lane, self.open_rows, k, centred=centred)
        if ids is None:
            return self.top(self.of_probabilities(measure, centred=centred), k)
        return torch.from_numpy(ids).to(self.task.device)

    def refit(self, labels: Labels, rng: Generator) -> Learner:
        """A new model with the learner's settings, fitted on other labels (say, a resample)."""
        learner = copy.deepcopy(self.unfitted)
        with torch.enable_grad():
            learner.fit(self.task, labels, rng)
        return learner

    def within(self, candidates: Tensor) -> tuple[State, Tensor]:
        """The state of a pool cut down to the labelled rows and these unlabelled ones.

        Also returns the id here of each row there.
        """
        ids = torch.cat([self.labelled, candidates]).sort().values
        smaller = State(
            task=replace(self.task, pool=self.task.pool.take(ids)),
            labels=Labels(torch.searchsorted(ids, self.labelled), self.labels.targets),
            learner=self.learner,
            unfitted=self.unfitted,
            batch_sizes=[len(self.labels)] if len(self.labels) else [],
            fixed_threshold=self.fixed_threshold,
        )
        return smaller, ids


class Strategy(ABC):
    """A way to choose the next rows to label. Settings are the constructor's arguments.

    Example:
        >>> class Last(labelcurve.Strategy):
        ...     needs, chooses_start = frozenset(), True
        ...     def select(self, state, k, rng):
        ...         return state.unlabelled[-k:]
        >>> labelcurve.ActiveLearner(["a", "b", "c"], ["yes", "no"], strategy=Last()).ask(2)
        [1, 2]
    """

    # Part of the key of stored results: raise it when a change alters them.
    version: ClassVar[int] = 1
    # Whether it picks the first batch too, by default. Otherwise that is the seed's initial set.
    chooses_start: ClassVar[bool] = False
    # What it reads: "model" (predictions), "samples" (`Learner.sample`), "vectors".
    needs: frozenset[str] = frozenset({"model", "vectors"})

    @abstractmethod
    def select(self, state: State, k: int, rng: Generator) -> Tensor | np.ndarray | Sequence[int]:
        """Choose a batch.

        Args:
            state: The labels so far, the pool's vectors and the current model's probabilities.
            k: How many rows to choose. `state.unlabelled` holds more than that.
            rng: The source of all randomness.

        Returns:
            k distinct ids from `state.unlabelled`.
        """

    def check(self, task: Task) -> None:  # noqa: B027
        """Raise `InputError` if the task does not suit. Called before encoding, without vectors."""


class ScoreStrategy(Strategy):
    """A strategy that scores each row on its own and takes the highest. It can go inside `power`.

    Example:
        >>> class Longest(labelcurve.ScoreStrategy):
        ...     needs, chooses_start = frozenset(), True
        ...     def scores(self, state, rng):
        ...         return [len(text) for text in state.task.pool.texts]
        >>> labelcurve.ActiveLearner(["a", "bbb", "cc"], ["yes", "no"], strategy=Longest()).ask(1)
        [1]
    """

    @abstractmethod
    def scores(self, state: State, rng: Generator) -> Tensor:
        """[pool], not negative. Those of labelled rows are ignored."""

    def select(self, state: State, k: int, rng: Generator) -> Tensor:
        return state.top(self.scores(state, rng), k)
