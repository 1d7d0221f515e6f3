"""Very many runs, very large pools, and what a second worker adds."""

import multiprocessing
import tempfile
import time
from collections.abc import Iterable, Iterator
from contextlib import nullcontext
from pathlib import Path
from typing import Any

import numpy as np
import psutil
import pyarrow as pa
import pyarrow.parquet as pq
import torch
import yaml

from labelcurve.benchmarks.library import LIBRARY
from labelcurve.benchmarks.shipped import load_sweep
from labelcurve.benchmarks.speed.watching import watch
from labelcurve.engine.devices import use_threads
from labelcurve.engine.encoding.encoder import SHARD_TOKENS, Encoder
from labelcurve.engine.encoding.job import TEXTS_PER_TOKENISER_CALL, fill_cache
from labelcurve.engine.files import cache_root
from labelcurve.engine.overrides import environment
from labelcurve.engine.progress import Progress, Ranking
from labelcurve.engine.remote import Folder
from labelcurve.engine.runner import running
from labelcurve.engine.runner.session import Request, Session
from labelcurve.engine.simulation.loop import simulate
from labelcurve.engine.sweeps.local import local_evaluation
from labelcurve.engine.sweeps.planning import Planner
from labelcurve.engine.sweeps.schema import Sweep

DOMAINS = 6
CLASSES, DIMENSIONS, TEST_ROWS = 10, 384, 2_000


def measure(
    runs: int = 10_000, pools: tuple[int, ...] = (100_000, 1_000_000)
) -> list[dict[str, Any]]:
    return [*many_runs(runs), *map(large_pool, pools), serial_costs()]


def _margin_sweep(runs: int) -> Sweep:
    return load_sweep(
        "oposum", {"strategies": "margin", "seeds": -(-runs // DOMAINS), "all_labels": False}
    )


class _Driver(Progress):
    def __init__(self) -> None:
        self.samples: list[float] = []
        self.cpu_seconds: list[float] = []

    def runs(self, done: int, total: int, ranking: Ranking) -> None:
        self.samples.append(psutil.Process().memory_info().rss / 1e6)
        self.cpu_seconds.append(time.process_time())


def many_runs(runs: int) -> list[dict[str, Any]]:
    """Overhead is all the time, Ray's start included, beyond the bare loop on as many processes."""
    rows = []
    for workers, count in ((2, runs), (1, runs // 4)):
        sample = max(DOMAINS, runs // 25)
        with multiprocessing.get_context("spawn").Pool(workers) as processes:
            bare = np.mean(processes.map(_seconds_a_bare_run, [sample] * workers, chunksize=1))
        sweep, memory = _margin_sweep(count), _Driver()
        configurations = Planner(sweep, LIBRARY).configurations()
        started = time.perf_counter()
        with tempfile.TemporaryDirectory() as scratch, Session(workers=workers) as session:
            if session.capacity(Request(cpus=1)) < workers:
                continue
            running.complete(sweep, configurations, Folder(Path(scratch)), session, memory)
        seconds, count = time.perf_counter() - started, sum(len(c.seeds) for c in configurations)
        rows.append(
            {
                "case": f"{count:,} runs, {workers} worker(s)",
                "seconds": seconds,
                "runs a second": count / seconds,
                "overhead": float(1 - bare * count / workers / seconds),
                "driver MB after a tenth": memory.samples[len(memory.samples) // 10],
                "at the end": memory.samples[-1],
            }
        )
    return rows


def _seconds_a_bare_run(runs: int) -> float:
    use_threads(1)
    sweep = _margin_sweep(runs)
    blocks = sweep.model_copy(update={"seeds": range(-(-len(sweep.seeds) // 10) * 10)})
    cases = [
        (local_evaluation(one, torch.device("cpu")), one.job())
        for one in Planner(blocks, LIBRARY).configurations()
    ]
    started = time.perf_counter()
    for evaluation, job in cases:
        for _ in simulate(evaluation, job):
            pass
    return (time.perf_counter() - started) / sum(len(job.seeds) for _, job in cases)


class _Replay:
    """Stands in for encoder workers that take no time, which leaves the driver's own work."""

    def __init__(self, tokenised: pa.Table) -> None:
        self.tokenised = tokenised

    def map(self, method: str, calls: Iterable[tuple[Any, ...]]) -> Iterator[tuple[int, Any]]:
        for index, arguments in enumerate(calls):
            if method == "tokenise":
                yield index, self.tokenised.slice(0, len(arguments[0]))
            elif method == "embed":
                zeros = np.zeros(len(arguments[0]) * DIMENSIONS, np.float32)
                vectors = pa.FixedSizeListArray.from_arrays(zeros, DIMENSIONS)
                yield index, arguments[0].append_column("vector", vectors)
            else:
                yield index, SHARD_TOKENS["cuda"]


def serial_costs(texts: int = 200_000, runs: int = 600) -> dict[str, Any]:
    """What more GPUs or workers do not speed up, for the scaling model."""
    sweep = _margin_sweep(runs)
    configurations = Planner(sweep, LIBRARY).configurations()
    segments = [text for one in configurations for text in one.dataset.pool["text"].to_pylist()]
    encoder = Encoder(model := sweep.encoders[0].resolve())
    started = time.process_time()
    tokenised = encoder.tokenise(segments)
    tokenising = (time.process_time() - started) / len(segments)
    workers = _Replay(tokenised.take(np.arange(TEXTS_PER_TOKENISER_CALL) % len(segments)))

    distinct = [f"{segments[index % len(segments)]} {index}" for index in range(texts)]
    with tempfile.TemporaryDirectory() as scratch:
        with environment(LABELCURVE_CACHE=scratch):
            started = time.perf_counter()
            fill_cache(model, distinct, start_workers=lambda *_: nullcontext(workers))
            caching = (time.perf_counter() - started) / texts
        with Session() as session:
            running.complete(
                sweep, configurations, Folder(Path(scratch)), session, driver := _Driver()
            )
    busy = driver.cpu_seconds[-1] - driver.cpu_seconds[1]
    return {
        "case": "serial costs",
        "µs to tokenise a segment": 1e6 * tokenising,
        "driver µs a text": 1e6 * caching,
        "driver ms a report": 1e3 * busy / (len(driver.cpu_seconds) - 2),
    }


def large_pool(rows: int) -> dict[str, Any]:
    """The whole command on made-up clustered vectors: four strategies, 500 labels by hundreds."""
    rng = np.random.default_rng(0)
    centres = rng.standard_normal((CLASSES, DIMENSIONS), dtype=np.float32) / 6
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        for part, size in (("train", rows), ("test", TEST_ROWS)):
            answers = rng.integers(CLASSES, size=size)
            vectors = rng.standard_normal((size, DIMENSIONS), dtype=np.float32)
            for index, centre in enumerate(centres):
                vectors[answers == index] += centre
            np.save(folder / f"{part}.npy", vectors)
            columns = {"text": [f"{part} text {row}" for row in range(size)], "label": answers}
            pq.write_table(pa.table(columns), folder / f"{part}.parquet")
        files = {
            "train": "train.parquet",
            "test": "test.parquet",
            "text": "text",
            "labels": "label",
        }
        sweep = {
            "datasets": [files | {"vectors": {"train": "train.npy", "test": "test.npy"}}],
            "strategies": ["margin", "badge", "coreset", "auto"],
            **{"batch_size": 100, "budget": 500, "seeds": 1},
        }
        (folder / "sweep.yaml").write_text(yaml.safe_dump(sweep))
        arguments = ["-m", "labelcurve", "run", folder / "sweep.yaml", "--out", folder / "out"]
        return {"case": f"a pool of {rows:,}", **watch(arguments, cache_root())}
