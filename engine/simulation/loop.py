"""The one loop: select, ask the oracle, fit, evaluate."""

import copy
import time
import traceback
from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from labelcurve.engine.decision import Rule
from labelcurve.engine.learner import Learner, checked_probabilities
from labelcurve.engine.metrics import micro_macro_f1
from labelcurve.engine.randomness import Streams
from labelcurve.engine.simulation.evaluation import Evaluation
from labelcurve.engine.simulation.oracle import Oracle
from labelcurve.engine.simulation.rounds import Failure, Round, pack_predictions
from labelcurve.engine.simulation.selection import choose_batch
from labelcurve.engine.strategy import PoolScores, State, Strategy
from labelcurve.engine.task import Labels


@dataclass(frozen=True, kw_only=True)
class Job:
    """One configuration for some seeds."""

    learner: Learner
    strategy: Strategy | None  # None labels at random
    schedule: Sequence[int]  # the number of labels at each point of the curve
    seeds: Sequence[int]
    chooses_start: bool = False
    noise: float = 0.0
    threshold: float | None = None  # for multi-label answers; None finds it anew each round
    # By seed: batches that are replayed instead of chosen, and how many rounds are already stored.
    known_picks: Mapping[int, Sequence[Sequence[int]]] = field(default_factory=dict)
    stored_rounds: Mapping[int, int] = field(default_factory=dict)

    def only(self, seeds: Sequence[int]) -> "Job":
        return replace(
            self,
            seeds=seeds,
            known_picks={s: self.known_picks[s] for s in seeds if s in self.known_picks},
            stored_rounds={s: self.stored_rounds[s] for s in seeds if s in self.stored_rounds},
        )


@dataclass
class _Run:
    seed: int
    lane: int
    oracle: Oracle
    labels: Labels
    strategy: Strategy | None
    batch_sizes: list[int] = field(default_factory=list)
    memo: dict[Hashable, Any] = field(default_factory=dict)


def simulate(evaluation: Evaluation, job: Job) -> Iterator[list[Round | Failure]]:
    """Yield what is new after each round."""
    # A fit on the whole pool is large and has one seed, so its spare lanes would only cost.
    width = (
        1 if job.schedule[0] == len(evaluation.task.pool) else job.learner.lanes(evaluation.task)
    )
    blocks: dict[int, list[int]] = {}
    for seed in job.seeds:
        blocks.setdefault(seed // width, []).append(seed)
    for seeds in blocks.values():
        block = _Block(evaluation, job, seeds, width)
        try:
            for number, size in enumerate(job.schedule):
                with torch.no_grad():
                    news = block.play_round(number, size)
                yield news
        except Exception as error:
            yield [_failure(run.seed, error) for run in block.runs]


class _Block:
    """Seeds that are fitted as one stack.

    A seed always takes the same lane of a stack of the same width, with copies in unused lanes, so
    its rounding does not depend on which other seeds run.
    """

    def __init__(self, evaluation: Evaluation, job: Job, seeds: Sequence[int], width: int) -> None:
        self.evaluation, self.job, self.width = evaluation, job, width
        oracles = [
            Oracle(evaluation.pool_targets, evaluation.task, job.noise, seed) for seed in seeds
        ]
        self.runs = [
            _Run(seed, seed % width, oracle, oracle.nothing(), copy.deepcopy(job.strategy))
            for seed, oracle in zip(seeds, oracles, strict=True)
        ]
        self.learners: list[Learner] = []
        self.labels = [self.runs[0].labels] * width  # by lane
        self.scores: PoolScores | None = None  # of the latest fit

    def play_round(self, number: int, size: int) -> list[Round | Failure]:
        news: list[Round | Failure] = []
        chosen = {}
        for run in list(self.runs):
            started = time.perf_counter()
            try:
                batch, chosen_by = self._choose(run, number, size - len(run.labels))
            except Exception as error:
                self.runs.remove(run)
                news.append(_failure(run.seed, error))
                continue
            chosen[run.seed] = (batch, chosen_by, time.perf_counter() - started)
            run.labels = run.oracle.extend(run.labels, batch)
            run.batch_sizes += [len(batch)] if len(batch) else []

        stored = [self.job.stored_rounds.get(run.seed, 0) for run in self.runs]
        if not stored or (number + 1 < min(stored) and not self.job.learner.warm_start):
            return news
        started = time.perf_counter()
        self.scores = self._fit()
        fit_seconds = (time.perf_counter() - started) / len(self.runs)
        if number < min(stored):
            return news

        predictions, confidence = self._answer_test(self.scores.rules)
        micro, macro = micro_macro_f1(predictions, self.evaluation.test_targets)
        for run, already in zip(self.runs, stored, strict=True):
            if number >= already:
                batch_ids, chosen_by, select_seconds = chosen[run.seed]
                news.append(
                    Round(
                        seed=run.seed,
                        round=number,
                        n_labels=size,
                        picks=batch_ids,
                        chosen_by=chosen_by,
                        predictions=pack_predictions(predictions[run.lane]),
                        micro_f1=float(micro[run.lane]),
                        macro_f1=float(macro[run.lane]),
                        expected_f1=confidence[run.lane],
                        select_seconds=select_seconds,
                        fit_seconds=fit_seconds,
                        device=self.evaluation.task.device.type,
                    )
                )
        return news

    def _choose(self, run: _Run, number: int, k: int) -> tuple[NDArray[np.int64], str]:
        task, known = self.evaluation.task, self.job.known_picks.get(run.seed, ())
        if number < len(known):
            return np.array(known[number], np.int64), "given"
        state = State(
            task=task,
            labels=run.labels,
            learner=self.learners[run.lane] if self.learners else self.job.learner,
            unfitted=self.job.learner,
            batch_sizes=tuple(run.batch_sizes),
            memo=run.memo,
            fixed_threshold=self.job.threshold,
            stacked=(self.scores, run.lane) if self.scores else None,
        )
        # Streams go by batch, not by round, so that a point at 0 labels does not shift them.
        batch = len(run.batch_sizes)
        return choose_batch(run.strategy, state, k, run.seed, batch, self.job.chooses_start)

    def _fit(self) -> PoolScores:
        if not self.learners or not self.job.learner.warm_start:
            self.learners = [copy.deepcopy(self.job.learner) for _ in range(self.width)]
        by_lane, model = {run.lane: run for run in self.runs}, self.runs[0]
        self.labels = [
            by_lane[lane].labels if lane in by_lane else _topped_up(earlier, model.labels)
            for lane, earlier in enumerate(self.labels)
        ]
        seeds = [by_lane.get(lane, model).seed for lane in range(self.width)]
        rngs = Streams(seeds, "learner", max(len(model.batch_sizes) - 1, 0))
        with torch.enable_grad():
            self.job.learner.fit_together(self.learners, self.evaluation.task, self.labels, rngs)
        return PoolScores(self.learners, self.evaluation.task, self.labels, self.job.threshold)

    def _answer_test(self, rules: Sequence[Rule]) -> tuple[np.ndarray, list[float]]:
        """Each lane's answers, and the F1 that they would score if its probabilities were right."""
        task = self.evaluation.task
        probabilities = checked_probabilities(self.learners, task, self.evaluation.test)
        if task.multilabel:
            answers = torch.stack(list(map(Rule.answers, rules, probabilities)))
            hits, given = (probabilities * answers).sum((1, 2)), answers.sum((1, 2))
            expected = 2 * hits / (given + probabilities.sum((1, 2))).clamp_min(1e-9)
        else:
            answers, expected = rules[0].answers(probabilities), probabilities.amax(2).mean(1)
        return answers.cpu().numpy(), expected.tolist()


def _topped_up(labels: Labels, longer: Labels) -> Labels:
    """For a lane without a run. Its labels only grow, even if the run that it held has failed."""
    return Labels(
        torch.cat([labels.ids, longer.ids[len(labels) :]]),
        torch.cat([labels.targets, longer.targets[len(labels) :]]),
    )


def _failure(seed: int, error: Exception) -> Failure:
    return Failure(
        seed, f"{type(error).__name__}: {error}", "".join(traceback.format_exception(error))
    )
