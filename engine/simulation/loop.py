"""A simulated run: ask, let the oracle tell, fit, and score on the test rows."""

import time
import traceback
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import torch

from labelcurve.engine.core.oracle import Oracle, Recorded
from labelcurve.engine.core.stack import Ids, Method, Run, Stack
from labelcurve.engine.decision import Rule
from labelcurve.engine.metrics import Marks, micro_macro_f1
from labelcurve.engine.preparation.arrays import Evaluation
from labelcurve.engine.randomness import stream
from labelcurve.engine.reductions import on_host
from labelcurve.engine.simulation.oracle import NoisyOracle
from labelcurve.engine.simulation.rounds import Failure, Round, pack_predictions


@dataclass(frozen=True, kw_only=True)
class Job(Method):
    """One configuration for some seeds."""

    schedule: Sequence[int]  # the number of labels at each point of the curve
    seeds: Sequence[int]
    noise: float = 0.0
    votes: int = 1  # for each row, where annotators answer
    hides_teacher: bool = False
    # By seed: batches that are replayed instead of chosen, and how many rounds are already stored.
    known_picks: Mapping[int, Sequence[Sequence[int]]] = field(default_factory=dict)
    stored_rounds: Mapping[int, int] = field(default_factory=dict)

    def only(self, seeds: Sequence[int]) -> Job:
        return replace(
            self,
            seeds=seeds,
            known_picks={s: self.known_picks[s] for s in seeds if s in self.known_picks},
            stored_rounds={s: self.stored_rounds[s] for s in seeds if s in self.stored_rounds},
        )


def simulate(evaluation: Evaluation, job: Job) -> Iterator[list[Round | Failure]]:
    """Yield what is new after each round."""
    task = evaluation.task
    if job.hides_teacher:
        task = task.shared("no teacher", lambda: replace(evaluation.task, weak=None))
    task.pool.operand.is_reused = evaluation.test.operand.is_reused = True
    # A fit on the whole pool is large and has one seed, so its spare lanes would only cost.
    width = 1 if job.schedule[0] == len(task.pool) else job.learner.lanes(task)
    blocks: dict[int, list[int]] = {}
    for seed in job.seeds:
        blocks.setdefault(seed // width, []).append(seed)
    for seeds in blocks.values():
        stack = Stack(task, job, seeds, width)
        oracles = {seed: _oracle(evaluation, job, seed) for seed in seeds}
        try:
            for number in range(len(job.schedule)):
                yield _play_round(stack, oracles, evaluation, job, number)
        except Exception as error:
            yield [_failure(run.seed, error) for run in stack.runs]


def _oracle(evaluation: Evaluation, job: Job, seed: int) -> Oracle:
    gold, task = evaluation.pool_targets, evaluation.task
    if evaluation.votes is not None:
        rng = stream(seed, "oracle")
        majorities, _ = evaluation.votes.poll(job.votes, rng, multilabel=task.multilabel)
        return Recorded(torch.from_numpy(majorities).to(task.device))
    return NoisyOracle(gold, task, job.noise, seed) if job.noise else Recorded(gold)


def _play_round(
    stack: Stack, oracles: Mapping[int, Oracle], evaluation: Evaluation, job: Job, number: int
) -> list[Round | Failure]:
    news: list[Round | Failure] = []
    chosen = {}
    for run in list(stack.runs):
        started = time.perf_counter()
        try:
            ids, chosen_by = _choose(stack, run, job, number)
        except Exception as error:
            stack.runs.remove(run)
            news.append(_failure(run.seed, error))
            continue
        chosen[run.seed] = (ids, chosen_by, time.perf_counter() - started)
        stack.tell(run, ids, oracles[run.seed])

    stored = [job.stored_rounds.get(run.seed, 0) for run in stack.runs]
    if not stored or (number + 1 < min(stored) and not job.learner.warm_start):
        return news
    started = time.perf_counter()
    stack.fit()
    if number < min(stored):
        return news
    for learner in stack.learners:
        learner.finish()
    fit_seconds = (time.perf_counter() - started) / len(stack.runs)

    predictions, confidence = _answer_test(stack, evaluation)
    micro, macro = micro_macro_f1(predictions, evaluation.test_targets)
    for run, already in zip(stack.runs, stored, strict=True):
        if number >= already:
            ids, chosen_by, select_seconds = chosen[run.seed]
            news.append(
                Round(
                    seed=run.seed,
                    round=number,
                    n_labels=job.schedule[number],
                    picks=ids,
                    chosen_by=chosen_by,
                    predictions=pack_predictions(predictions[run.lane]),
                    micro_f1=float(micro[run.lane]),
                    macro_f1=float(macro[run.lane]),
                    expected_f1=confidence[run.lane],
                    select_seconds=select_seconds,
                    fit_seconds=fit_seconds,
                    device=stack.task.device.type,
                )
            )
    return news


def _choose(stack: Stack, run: Run, job: Job, number: int) -> tuple[Ids, str]:
    known = job.known_picks.get(run.seed, ())
    if number < len(known):
        return np.array(known[number], np.int64), "given"
    return stack.ask(run, job.schedule[number] - len(run.labels))


@torch.no_grad()
def _answer_test(stack: Stack, evaluation: Evaluation) -> tuple[Marks, list[float]]:
    """Each lane's answers, and the F1 that they would score if its probabilities were right."""
    probabilities, rules = stack.predict(evaluation.test), stack.rules
    if stack.task.multilabel:
        answers = torch.stack(list(map(Rule.answers, rules, probabilities, strict=True)))
        hits, given = (probabilities * answers).sum((1, 2)), answers.sum((1, 2))
        expected = 2 * hits / (given + probabilities.sum((1, 2))).clamp_min(1e-9)
    else:
        answers, expected = rules[0].answers(probabilities), probabilities.amax(2).mean(1)
    answers, expected = on_host(answers, expected)
    return answers.numpy(), expected.tolist()


def _failure(seed: int, error: Exception) -> Failure:
    return Failure(
        seed, f"{type(error).__name__}: {error}", "".join(traceback.format_exception(error))
    )
