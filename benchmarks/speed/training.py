"""One round of a neural learner, against a plain torch loop or, for `setfit`, its package.

A round is a fit and the test predictions. On a CPU each side has one thread, as a trial has, and
the cores take different cases.
"""

import multiprocessing
import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from statistics import fmean, stdev
from typing import Any

import torch
from sentence_transformers import SentenceTransformer
from torch import Tensor
from transformers import AutoModel, AutoTokenizer

from labelcurve.benchmarks.library import LIBRARY
from labelcurve.benchmarks.shipped import load_sweep
from labelcurve.benchmarks.speed.peers import torch_loops
from labelcurve.engine.decision import Rule
from labelcurve.engine.devices import default_device, use_threads
from labelcurve.engine.learners.neural.learner import NeuralLearner
from labelcurve.engine.metrics import micro_macro_f1
from labelcurve.engine.preparation.arrays import Evaluation
from labelcurve.engine.simulation.loop import Job
from labelcurve.engine.sweeps.local import local_evaluation, run_locally
from labelcurve.engine.sweeps.planning import Planner
from labelcurve.engine.task import Rows, spaced

# Learner, epochs, data, labels, seeds.
CASES = (
    ("setfit", 1, "cr", 16, 2),
    ("finetune", 4, "mams", 200, 4),
    ("finetune", 4, "oposum/tv", 200, 5),
    ("lstm", 10, "oposum/tv", 400, 15),
    ("lstm", 10, "mams", 400, 8),
)
FLOAT32_SEEDS = {"setfit": 1, "finetune": 1, "lstm": 5}


def measure(cases: Sequence[tuple[str, int, str, int, int]] = CASES) -> list[dict[str, Any]]:
    workers = 1 if default_device().type == "cuda" else None
    with multiprocessing.get_context("spawn").Pool(workers, use_threads, (1,)) as processes:
        return processes.starmap(_race, cases, chunksize=1)


def _race(learner: str, epochs: int, data: str, labels: int, seeds: int) -> dict[str, Any]:
    grid = {"datasets": data, "learners": {"name": learner, "epochs": epochs}, "seeds": seeds}
    sizes = {"strategies": "random", "batch_size": labels, "budget": labels, "all_labels": False}
    [configuration] = Planner(load_sweep(grid | sizes), LIBRARY).configurations()
    evaluation, job = local_evaluation(configuration), replace(configuration.job(), threshold=0.5)
    peers = {"lstm": _plain_lstm, "finetune": _plain_finetune, "setfit": _setfit_package}
    plain = peers[learner](evaluation, vars(job.learner))
    run_locally(evaluation, replace(job, schedule=[16], seeds=[0]))  # both sides warm up
    tuned = partial(plain, bfloat16=_trains_in_bfloat16(job, evaluation))
    tuned(spaced(len(evaluation.task.pool), 16))
    ours, theirs, in_float32, gaps = [], [], [], []
    for seed in job.seeds:
        started = time.perf_counter()
        [found] = run_locally(evaluation, job.only([seed]))[seed]
        ours.append(time.perf_counter() - started)
        torch.manual_seed(seed)
        started = time.perf_counter()
        answers = Rule(evaluation.task.multilabel).answers(tuned(torch.tensor(found.picks))).cpu()
        theirs.append(time.perf_counter() - started)
        their_f1 = float(micro_macro_f1(answers.numpy(), evaluation.test_targets)[0])
        gaps.append(100 * (found.micro_f1 - their_f1))
        if seed < FLOAT32_SEEDS[learner]:
            started = time.perf_counter()
            plain(torch.tensor(found.picks), bfloat16=False).cpu()
            in_float32.append(time.perf_counter() - started)
    return {
        "learner": learner,
        "data": data,
        "labels": labels,
        "seconds": fmean(ours),
        "× in float32": sum(in_float32) / sum(ours[: len(in_float32)]),
        "× in our precision": sum(theirs) / sum(ours),
        "F1 gap": fmean(gaps),
        "standard error": stdev(gaps) / len(gaps) ** 0.5,
    }


def _trains_in_bfloat16(job: Job, evaluation: Evaluation) -> bool:
    assert isinstance(job.learner, NeuralLearner)
    return job.learner.build(evaluation.task, evaluation.task.pool).trains_in_bfloat16


def _plain_lstm(evaluation: Evaluation, settings: dict[str, Any]) -> Callable[..., Tensor]:
    """Its token vectors are ready: in single precision, scaled, and on the device."""

    def tokens(rows: Rows) -> list[Tensor]:
        assert rows.tokens is not None
        values = rows.tokens.values.to(evaluation.task.device, torch.float32)
        spans = zip(rows.tokens.starts.tolist(), rows.tokens.lengths.tolist(), strict=True)
        return [values[start : start + length] for start, length in spans]

    pool, test = tokens(evaluation.task.pool), tokens(evaluation.test)
    variances, centre = torch.var_mean(torch.cat(pool), dim=0)
    pool, test = (
        [(own - centre) / variances.mean().sqrt() for own in part] for part in (pool, test)
    )
    build = partial(torch_loops.Lstm, len(centre), len(evaluation.task.classes), settings)
    return partial(_train, evaluation, build, pool, test, settings)


def _plain_finetune(evaluation: Evaluation, settings: dict[str, Any]) -> Callable[..., Tensor]:
    task = evaluation.task
    assert task.encoder is not None
    encoder = AutoModel.from_pretrained(task.encoder.folder).to(task.device)
    tokenizer = AutoTokenizer.from_pretrained(task.encoder.folder)
    build = partial(torch_loops.Finetune, encoder, tokenizer, len(task.classes), settings)
    return partial(_train, evaluation, build, task.pool.texts, evaluation.test.texts, settings)


def _setfit_package(evaluation: Evaluation, settings: dict[str, Any]) -> Callable[..., Tensor]:
    from labelcurve.benchmarks.speed.peers import setfit_package  # slow to import

    assert evaluation.task.encoder is not None
    model = SentenceTransformer(str(evaluation.task.encoder.folder))

    def train(ids: Tensor, *, bfloat16: bool) -> Tensor:
        texts = [evaluation.task.pool.texts[row] for row in ids.tolist()]
        answers = evaluation.pool_targets[ids].byte().argmax(1).tolist()
        test = evaluation.test.texts
        return setfit_package.train_and_predict(
            model, texts, answers, test, settings, bfloat16=bfloat16
        )

    return train


def _train(
    evaluation: Evaluation,
    build: Any,
    pool: Sequence[Any],
    test: Sequence[Any],
    settings: dict[str, Any],
    ids: Tensor,
    *,
    bfloat16: bool,
) -> Tensor:
    inputs, targets = [pool[row] for row in ids.tolist()], evaluation.pool_targets[ids].float()
    return torch_loops.train_and_predict(
        build,
        inputs,
        targets,
        test,
        settings,
        multilabel=evaluation.task.multilabel,
        bfloat16=bfloat16,
    )
