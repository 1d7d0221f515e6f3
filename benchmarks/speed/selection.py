"""Time and memory of one batch from each strategy, beside its fastest peer.

Each measurement has a process of its own, so that its peak memory is its own and a slow peer can be
cut off. Each repeat starts from a fitted model and nothing else: no cached scores or distances.
"""

import multiprocessing
import resource
import sys
import time
import warnings
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

import torch
from threadpoolctl import threadpool_limits

from labelcurve.benchmarks.speed.peers.choosers import choosers
from labelcurve.benchmarks.speed.peers.run import Query
from labelcurve.benchmarks.speed.selection_pools import Pool
from labelcurve.engine.devices import use_threads
from labelcurve.engine.randomness import stream
from labelcurve.strategies import STRATEGIES
from labelcurve.strategies.multilabel import MultiLabelStrategy

MAX_REPEATS = 7
REPEAT_FOR_SECONDS = 0.5


@dataclass(frozen=True, kw_only=True)
class Case:
    strategy: str
    rows: int = 10_000
    dimensions: int = 384
    classes: int = 10
    labelled: int = 100
    k: int = 100
    peer: str | None = None

    def instance(self) -> Any:
        return STRATEGIES.resolve(self.strategy, Path()).instance

    @property
    def multilabel(self) -> bool:
        return isinstance(self.instance(), MultiLabelStrategy)

    def query(self, pool: Pool) -> Query:
        if self.peer:
            chooser = choosers(self.strategy, multilabel=pool.multilabel)[self.peer]
            return chooser(pool.peer_run(self.k, vars(self.instance())))
        return partial(self.instance().select, pool.state(), self.k, stream(0, "strategy"))


@dataclass(frozen=True)
class Cost:
    seconds: float  # of the fastest repeat
    peak_mb: float | None  # of the whole process, libraries and vectors included; None if cut off


def measure(
    large_rows: int = 100_000,
    peer_seconds: float = 15.0,
    strategies: Sequence[str] = (),
    **sizes: Any,
) -> list[dict[str, Any]]:
    """`sizes` are fields of `Case`, such as `rows` and `classes`."""
    rows = []
    for name in strategies or STRATEGIES.built_in:
        case = Case(strategy=name, **sizes)
        small, large = _isolated(case), _isolated(replace(case, rows=large_rows))
        row = {
            "strategy": name,
            "ms": 1e3 * small.seconds,
            "growth": large.seconds / small.seconds,
            "peak MB when large": large.peak_mb,
        }
        fastest = Cost(peer_seconds, None)
        for peer in choosers(name, multilabel=case.multilabel):
            # Some time to spare, since a first query pays for imports.
            cost = _isolated(replace(case, peer=peer), min(peer_seconds, fastest.seconds + 2))
            if cost.seconds < fastest.seconds or "fastest peer" not in row:
                fastest, ratio = cost, cost.seconds / small.seconds
                row |= {"fastest peer": peer, "ratio": ratio, "cut off": cost.peak_mb is None}
        rows.append(row)
    return rows


def _isolated(case: Case, limit: float | None = None) -> Cost:
    # Forked from a process that has imported everything and computed nothing.
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload([__name__])
    receiver, sender = context.Pipe(duplex=False)
    process = context.Process(target=_work, args=(case, sender))
    process.start()
    sender.close()
    try:
        receiver.recv()
        if limit is not None and not receiver.poll(limit):
            return Cost(limit, None)
        while not isinstance(message := receiver.recv(), Cost):
            pass
        return message
    except EOFError:
        raise RuntimeError(f"The measurement failed: {case}") from None
    finally:
        process.kill()
        process.join()
        receiver.close()


def _work(case: Case, sender: Connection) -> None:
    """Sends None as each query starts and ends, and then the `Cost`."""
    warnings.simplefilter("ignore")
    use_threads(1)
    shape = (case.rows, case.dimensions, case.classes, case.labelled)
    pool = Pool.clustered(*shape, multilabel=case.multilabel)
    times: list[float] = []
    with threadpool_limits(1), torch.no_grad():
        while len(times) < MAX_REPEATS and sum(times) < REPEAT_FOR_SECONDS:
            query = case.query(pool)
            sender.send(None)
            started = time.perf_counter()
            query()
            times.append(time.perf_counter() - started)
            sender.send(None)
            del query  # and its caches, before the next repeat builds its own
    unit = 1 if sys.platform == "darwin" else 1024
    sender.send(Cost(min(times), resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit / 1e6))
