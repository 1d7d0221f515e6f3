"""Contract tests for strategies and learners. Inherit from one in a pytest file:

class TestMine(StrategyContract):
    strategy = "my_strategies.py:Mine"
"""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
import pyarrow as pa
import torch

from labelcurve.engine.learners import LEARNERS
from labelcurve.engine.preparation.arrays import Evaluation
from labelcurve.engine.randomness import stream
from labelcurve.engine.simulation.loop import Job
from labelcurve.engine.simulation.rounds import Round
from labelcurve.engine.sweeps.local import run_locally
from labelcurve.engine.task import Labels
from labelcurve.strategies import STRATEGIES
from labelcurve.testing.synthetic import made_up_arrays, made_up_table, mixed_labels

POOL_ROWS = 48
SCHEDULE = (8, 14, 20)


class _Contract:
    """The loop itself refuses unfit ids, and answers that are not probabilities."""

    strategy: ClassVar[Any] = "random"
    learner: ClassVar[Any] = "linear"
    # Leave one out if the plug-in's `check` refuses it.
    tasks: ClassVar[Sequence[str]] = ("single-label", "multi-label")
    device: ClassVar[str] = "cpu"

    def test_picks_distinct_unlabelled_rows(self) -> None:
        for evaluation in self._evaluations():
            self._play(evaluation)

    def test_repeats_by_seed(self) -> None:
        for first, second in zip(self._evaluations(), self._evaluations(), strict=True):
            assert _trace(self._play(first)) == _trace(self._play(second)), "a seed does not repeat"

    def test_ignores_other_seeds(self) -> None:
        for evaluation in self._evaluations():
            beside_others = run_locally(evaluation, replace(self._job(), seeds=(0, 1)))[1]
            alone = run_locally(evaluation, replace(self._job(), seeds=(1,)))[1]
            assert _trace(alone) == _trace(beside_others), "a run depends on other runs"

    def test_resumes_to_the_same_curve(self) -> None:
        for evaluation in self._evaluations():
            whole = self._play(evaluation)
            known = [finished.picks.tolist() for finished in whole[:2]]
            rest = run_locally(
                evaluation, replace(self._job(), known_picks={0: known}, stored_rounds={0: 2})
            )
            assert _trace(rest[0]) == _trace(whole[2:]), "state kept between rounds changes results"

    def test_leaves_its_inputs_untouched(self) -> None:
        for used, fresh in zip(self._evaluations(), self._evaluations(), strict=True):
            self._play(used)
            for rows, original in ((used.task.pool, fresh.task.pool), (used.test, fresh.test)):
                assert torch.equal(rows.vectors, original.vectors), "the vectors were changed"
                assert rows.tokens and original.tokens
                assert torch.equal(rows.tokens.values, original.tokens.values), (
                    "tokens were changed"
                )

    def test_cannot_tell_hidden_labels(self) -> None:
        for evaluation, other in zip(self._evaluations(), self._evaluations(), strict=True):
            rounds = self._play(evaluation)
            revealed = torch.from_numpy(np.concatenate([finished.picks for finished in rounds]))
            scrambled = evaluation.pool_targets.roll(1, dims=1)
            scrambled[revealed] = evaluation.pool_targets[revealed]
            other = replace(
                other, pool_targets=scrambled, test_targets=np.roll(evaluation.test_targets, 1, 1)
            )
            assert _trace(self._play(other)) == _trace(rounds), "hidden labels changed the result"

    def test_one_class_labelled(self) -> None:
        for evaluation in self._evaluations():
            self._play(evaluation, (4, 10, 16), first_batch=[0, 6, 12, 18])

    def test_a_class_arrives_late(self) -> None:
        for evaluation in self._evaluations():
            rounds = self._play(evaluation, (4, 10, 46), first_batch=[0, 1, 6, 7])
            assert evaluation.pool_targets[np.concatenate([r.picks for r in rounds]), 2].any()

    def test_no_labels(self) -> None:
        for evaluation in self._evaluations():
            self._play(evaluation, (0, 6, 12))

    def test_identical_rows(self) -> None:
        for evaluation in self._evaluations(identical=True):
            self._play(evaluation)

    def test_last_batch_takes_the_rest_of_the_pool(self) -> None:
        for evaluation in self._evaluations(rows=12):
            self._play(evaluation, (6, 11, 12))

    def test_one_row_pool(self) -> None:
        for evaluation in self._evaluations(rows=1):
            self._play(evaluation, (1,))

    def _job(self, schedule: Sequence[int] = SCHEDULE) -> Job:
        strategy = STRATEGIES.resolve(self.strategy, Path.cwd())
        return Job(
            learner=LEARNERS.resolve(self.learner, Path.cwd()).instance,
            strategy=strategy.instance,
            schedule=schedule,
            seeds=(0,),
            chooses_start=strategy.chooses_start,
        )

    def _evaluations(self, rows: int = POOL_ROWS, *, identical: bool = False) -> list[Evaluation]:
        def evaluation(multilabel: bool) -> Evaluation:
            pool: pa.Table = made_up_table(
                mixed_labels(rows, multilabel=multilabel), 0, identical=identical
            )
            arrays = made_up_arrays(pool, self._job().learner, multilabel=multilabel)
            return arrays.on(torch.device(self.device))

        return [evaluation(task == "multi-label") for task in self.tasks]

    def _play(
        self,
        evaluation: Evaluation,
        schedule: Sequence[int] = SCHEDULE,
        first_batch: Sequence[int] = (),
    ) -> list[Round]:
        job = replace(self._job(schedule), known_picks={0: [first_batch]} if first_batch else {})
        rounds = run_locally(evaluation, job)[0]
        picks = np.concatenate([finished.picks for finished in rounds])
        assert len(np.unique(picks)) == len(picks) == schedule[-1]
        return rounds


def _trace(rounds: Sequence[Round]) -> list[tuple[list[int], bytes, float]]:
    return [(r.picks.tolist(), r.predictions, r.expected_f1) for r in rounds]


class StrategyContract(_Contract):
    """The tests that every strategy should pass. pytest collects a subclass named `Test...`.

    Attributes:
        strategy: The one to test, in any form that a sweep accepts.
        learner: The one that it chooses for, if "linear" will not do.
        tasks: "single-label" and "multi-label", less one that the strategy refuses.
        device: Where the tensors are, such as "cuda".

    Example:
        >>> class TestMargin(labelcurve.testing.StrategyContract):
        ...     strategy = "margin"
        >>> TestMargin().test_repeats_by_seed()
    """


class LearnerContract(_Contract):
    """The tests that every learner should pass. pytest collects a subclass named `Test...`.

    Attributes:
        learner: The one to test, in any form that a sweep accepts.
        strategy, tasks, device: As in `StrategyContract`.

    Example:
        >>> class TestLinear(labelcurve.testing.LearnerContract):
        ...     learner = {"name": "linear", "c": 5}
        >>> TestLinear().test_gives_distributions_for_any_subset_of_rows()
    """

    strategy = "margin"

    def test_gives_distributions_for_any_subset_of_rows(self) -> None:
        for evaluation in self._evaluations():
            learner, ids = self._job().learner, torch.arange(20, device=self.device)
            labels = Labels(ids, evaluation.pool_targets[ids].float())
            learner.fit(evaluation.task, labels, stream(0, "learner"))
            some = torch.tensor([7, 2, 30], device=self.device)
            with torch.no_grad():
                whole = torch.as_tensor(learner.predict(evaluation.task.pool))
                part = torch.as_tensor(learner.predict(evaluation.task.pool.take(some)))
            assert torch.allclose(part, whole[some], atol=1e-4), "a subset is predicted differently"
            if not evaluation.task.multilabel:
                assert (whole.sum(1) - 1).abs().max() < 1e-3, "probabilities do not sum to 1"
