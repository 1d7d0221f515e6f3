"""Who does the encoding: what a job asks of its workers, and workers that need no Ray."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import AbstractContextManager, nullcontext
from typing import Any, Protocol

import pyarrow as pa

from labelcurve.engine.encoding.model import EncoderModel

# An actor holds a copy of the model and threads share Python, so more cores make wider workers.
MAX_CPU_WORKERS = 8


class Workers(Protocol):
    def map(self, method: str, calls: Iterable[tuple[Any, ...]]) -> Iterator[tuple[int, Any]]:
        """Call an `Encoder` method with each tuple of arguments: (index, result), in any order."""


StartWorkers = Callable[[EncoderModel, int], AbstractContextManager[Workers]]
"""Called with the model and the number of texts, and only if there are any to embed."""


def cores_a_worker(cores: int) -> int:
    """From the machine and never from the job, since the thread count can change rounding."""
    return max(1, cores // MAX_CPU_WORKERS)


class InProcess:
    """A forward pass for each core, which is quicker than all cores on each pass."""

    def __init__(self, model: EncoderModel) -> None:
        from labelcurve.engine.encoding.encoder import Encoder  # transformers takes seconds

        self.encoder = Encoder(model)

    def map(self, method: str, calls: Iterable[tuple[Any, ...]]) -> Iterator[tuple[int, Any]]:
        if method == "embed":
            return enumerate(self._embed_in_threads(calls))
        return enumerate(getattr(self.encoder, method)(*arguments) for arguments in calls)

    def _embed_in_threads(self, calls: Iterable[tuple[Any, ...]]) -> Iterator[pa.Table]:
        import torch

        from labelcurve.engine.devices import use_threads

        cores = torch.get_num_threads()
        each = cores_a_worker(cores)
        count = cores // each if self.encoder.device.type == "cpu" else 1
        threads = ThreadPoolExecutor(count, initializer=use_threads, initargs=(each,))
        # Only a few are submitted ahead, so that a job that fails does not compute on.
        pending: deque[list[Future[pa.Table]]] = deque()
        try:
            for shard, *more in calls:
                parts = self.encoder.passes(shard) if count > 1 else [shard]
                pending.append([threads.submit(self.encoder.embed, part, *more) for part in parts])
                if len(pending) > count:
                    yield _joined(pending.popleft())
            yield from map(_joined, pending)
        finally:
            threads.shutdown(cancel_futures=True)
            torch.set_num_threads(cores)  # the workers' setting would pass to later threads


def _joined(parts: list[Future[pa.Table]]) -> pa.Table:
    return pa.concat_tables(part.result() for part in parts)


def in_process(model: EncoderModel, _texts: int) -> AbstractContextManager[Workers]:
    return nullcontext(InProcess(model))
