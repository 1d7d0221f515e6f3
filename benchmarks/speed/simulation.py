"""Whole runs on ready vectors, against the fastest peer for each strategy that one has.

Runs are independent, so both sides use the cores best as one single-threaded process each.
"""

import multiprocessing
import signal
import tempfile
import time
import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from itertools import groupby
from pathlib import Path
from statistics import fmean, geometric_mean
from typing import Any

import numpy as np
import torch
from sklearn.metrics import f1_score
from threadpoolctl import threadpool_limits

from labelcurve.benchmarks.library import LIBRARY
from labelcurve.benchmarks.shipped import load_sweep
from labelcurve.benchmarks.speed import made_up_data
from labelcurve.benchmarks.speed.peers.choosers import choosers
from labelcurve.benchmarks.speed.peers.model import Array, Model, Problem
from labelcurve.benchmarks.speed.peers.run import Chooser, Run
from labelcurve.engine.devices import use_threads
from labelcurve.engine.encoding.model import DEFAULT_ENCODER
from labelcurve.engine.learners.linear import Linear
from labelcurve.engine.preparation.arrays import TaskArrays
from labelcurve.engine.simulation.rounds import Round
from labelcurve.engine.sweeps.configuration import Configuration
from labelcurve.engine.sweeps.local import local_arrays, run_locally
from labelcurve.engine.sweeps.planning import Planner
from labelcurve.strategies import STRATEGIES
from labelcurve.strategies.multilabel import MultiLabelStrategy

SEEDS = 10
INTENTS = "150 made-up intents"
INTENT_NOISE = 2.4  # at which runs end with an F1 of about 0.8 to 0.9


@dataclass(frozen=True)
class Case:
    data: str
    batch_size: int
    budget: int
    patience: float  # seconds after which either side starts no further seed
    cut_off: float  # seconds after which a peer's run is stopped
    encoder: str = DEFAULT_ENCODER
    strategies: Sequence[str] = ()  # by default, all that a peer has
    files: Mapping[str, Any] | None = None  # a sweep's entry, where the catalogue has none

    def with_files(self, scratch: Path) -> Case:
        if self.data != INTENTS:
            return self
        entry = made_up_data.dataset(scratch, 15_000, 150, 384, test_rows=4_500, noise=INTENT_NOISE)
        return replace(self, files=entry)

    def configurations(self, strategy: str) -> list[Configuration]:
        # Peers start from the same random rows, so no strategy chooses its own start here.
        spec = {"name": strategy, "chooses_start": False, "label": strategy}
        sizes = {"batch_size": self.batch_size, "budget": self.budget, "seeds": SEEDS}
        data = {"datasets": self.data, "encoders": self.encoder}
        grid = {**({"datasets": [self.files]} if self.files else data), "strategies": spec, **sizes}
        same_job = {"all_labels": False, "threshold": 0.5}  # which is how the peers answer
        return Planner(load_sweep(grid | same_job), LIBRARY).configurations()


CASES = (
    Case("banking77", 50, 1_000, patience=15, cut_off=25),
    Case("oposum", 20, 400, patience=2, cut_off=8),
    Case("mams", 20, 400, patience=8, cut_off=15),
    Case(INTENTS, 50, 1_000, patience=15, cut_off=25, strategies=("random", "margin", "entropy")),
)


@dataclass(frozen=True)
class PeerRun:
    seconds: float
    f1: float | None  # None if it was cut off, and `seconds` is an estimate


def measure(cases: Sequence[Case] = CASES, strategies: Sequence[str] = ()) -> list[dict[str, Any]]:
    with tempfile.TemporaryDirectory() as scratch:
        ready = [case.with_files(Path(scratch)) for case in cases]
        heats = [(case, name) for case in ready for name in _raced(case, strategies)]
        with multiprocessing.get_context("spawn").Pool() as processes:
            rows = processes.starmap(_heat, heats, chunksize=1)
    by_data = [(data, list(own)) for data, own in groupby(rows, lambda row: row["data"])]
    finished = [row for row in rows if not row["cut off"]]
    groups = [*by_data, ("all", rows), ("all that were not cut off", finished)]
    return rows + [_overall(name, own) for name, own in groups if own]


def _raced(case: Case, strategies: Sequence[str]) -> list[str]:
    [arrays, *_] = [local_arrays(one) for one in case.configurations("random")]
    multilabel = arrays.facts["multilabel"]
    return [
        name
        for name in strategies or STRATEGIES.built_in
        if name in (case.strategies or [name])
        and choosers(name, multilabel=multilabel)
        and (multilabel or not _multilabel_only(name))
    ]


def _multilabel_only(strategy: str) -> bool:
    return isinstance(STRATEGIES.resolve(strategy, Path()).instance, MultiLabelStrategy)


def _heat(case: Case, strategy: str) -> dict[str, Any]:
    use_threads(1)
    with threadpool_limits(1), warnings.catch_warnings(action="ignore"):
        races = [_race(case, one) for one in case.configurations(strategy)]
    ours, theirs = (fmean(race[side] for race in races) for side in ("ours", "theirs"))
    gaps = [gap for race in races for gap in race["gaps"]]
    return {
        "data": case.data,
        "strategy": strategy,
        "seconds a run": ours,
        "fastest peer": ", ".join(sorted({race["peer"] for race in races})),
        "its seconds": theirs,
        "cut off": any(not race["gaps"] for race in races),
        "ratio": theirs / ours,
        "F1 gap, same picks": fmean(race["same picks"] for race in races),
        "F1 gap, own picks": fmean(gaps) if gaps else None,
        "standard error": float(np.std(gaps, ddof=1) / len(gaps) ** 0.5) if len(gaps) > 1 else None,
        "pairs": len(gaps),
    }


def _overall(name: str, rows: Sequence[Mapping[str, Any]]) -> dict[str, Any]:
    paired = [row for row in rows if row["standard error"] is not None]
    errors = [row["standard error"] for row in paired]
    return {
        "data": name,
        "strategy": f"mean of {len(rows)}",
        "ratio": geometric_mean(row["ratio"] for row in rows),
        "F1 gap, same picks": fmean(row["F1 gap, same picks"] for row in rows),
        "F1 gap, own picks": fmean(row["F1 gap, own picks"] for row in paired) if paired else None,
        "standard error": float(np.linalg.norm(errors) / len(errors)) if paired else None,
    }


def _race(case: Case, configuration: Configuration) -> dict[str, Any]:
    arrays = local_arrays(configuration)
    seconds, ours = our_runs(configuration, arrays, case.patience, torch.device("cpu"))
    multilabel, answers = configuration.dataset.multilabel, arrays.test_targets
    pool, test = (np.array(arrays.parts[part].vectors) for part in ("pool", "test"))
    problem = Problem(pool, arrays.pool_targets, test, multilabel, Linear.c)
    settings, batches = vars(configuration.job().strategy), np.diff(configuration.schedule).tolist()

    def score(predictions: Array) -> float:
        truth = answers if multilabel else answers.argmax(1)
        return float(f1_score(truth, predictions, average="micro"))

    def play(chooser: Chooser, seed: int, cut_off: float) -> PeerRun:
        run = Run(problem, ours[seed][0].picks, batches[0], settings, seed)
        times = [time.perf_counter()]
        with suppress(_CutOff), _time_limit(cut_off):
            for predictions in run.play(chooser, batches):  # noqa: B007
                times.append(time.perf_counter())
        if len(times) == len(batches) + 2:
            return PeerRun(times[-1] - times[0], score(predictions))
        # In its favour, each round that is left takes as long as its quickest one.
        rounds, spent = np.diff(times[1:]), time.perf_counter() - times[0]
        return PeerRun(spent + min(rounds, default=spent) * (len(batches) - len(rounds) - 1), None)

    peers, trials = choosers(configuration.strategy_name, multilabel=multilabel), {}
    to_beat = case.cut_off
    for name, chooser in peers.items():
        trials[name] = play(chooser, 0, to_beat)
        to_beat = min(to_beat, trials[name].seconds)
    fastest = min(trials, key=lambda name: (trials[name].f1 is None, trials[name].seconds))
    runs = [trials[fastest]]
    while len(runs) < len(ours) and sum(run.seconds for run in runs) < case.patience:
        runs.append(play(peers[fastest], len(runs), case.cut_off))

    def gap_on_our_picks(rounds: Sequence[Round]) -> float:
        picks = np.concatenate([one.picks for one in rounds])
        return 100 * (rounds[-1].micro_f1 - score(Model(problem).fit(picks).predict(test)))

    return {
        "ours": seconds,
        "peer": fastest,
        "theirs": fmean(run.seconds for run in runs),
        "same picks": fmean(map(gap_on_our_picks, ours.values())),
        "gaps": [
            100 * (ours[seed][-1].micro_f1 - run.f1)
            for seed, run in enumerate(runs)
            if run.f1 is not None
        ],
    }


def our_runs(
    configuration: Configuration, arrays: TaskArrays, patience: float, device: torch.device
) -> tuple[float, dict[int, list[Round]]]:
    """Seconds a run, with all that the runs share included."""
    job = configuration.job()
    run_locally(arrays.on(device), replace(job, schedule=job.schedule[:2], seeds=[0]))
    runs: dict[int, list[Round]] = {}
    started, evaluation = time.perf_counter(), arrays.on(device)
    for seeds in torch.tensor(job.seeds).split(job.learner.lanes(evaluation.task)):
        runs |= run_locally(evaluation, job.only(seeds.tolist()))
        if (spent := time.perf_counter() - started) > patience:
            break
    return spent / len(runs), runs


class _CutOff(BaseException):
    """Not an `Exception`, which scikit-activeml would catch and carry on from."""


@contextmanager
def _time_limit(seconds: float) -> Iterator[None]:
    def expire(*_: object) -> None:
        raise _CutOff

    signal.signal(signal.SIGALRM, expire)
    signal.setitimer(signal.ITIMER_REAL, seconds)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
