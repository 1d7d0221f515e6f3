"""Who does the encoding: what a job asks of its workers, and workers that need no Ray."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, ExitStack
from typing import TYPE_CHECKING, Protocol, Self

import pyarrow as pa

from labelcurve.engine.encoding.model import EncoderModel

if TYPE_CHECKING:
    import torch

# An actor holds a copy of the model and threads share Python, so more cores make wider workers.
MAX_CPU_WORKERS = 8
# To keep a GPU busy: windows being tokenised, and shards being embedded or stored.
WINDOWS_A_GPU, SHARDS_A_GPU = 4, 6


class Workers(Protocol):
    """Their methods are called from many threads at once."""

    windows_at_once: int
    shards_at_once: int

    def tokenise(self, texts: Sequence[str]) -> tuple[pa.Table, int]:
        """As `Encoder.tokenise`, and how many tokens a shard should have."""

    def embed(self, shard: pa.Table, keep_tokens: bool) -> pa.Table:
        """As `Encoder.embed`."""


StartWorkers = Callable[[EncoderModel, int], AbstractContextManager[Workers]]
"""Called with the model and the number of characters, and only if there are texts to embed."""


def cores_a_worker(cores: int) -> int:
    """From the machine and never from the job, since the thread count can change rounding."""
    return max(1, cores // MAX_CPU_WORKERS)


class InProcess:
    """On a CPU, a forward pass for each core, which is quicker than all cores on each pass.

    It can be entered for one job after another.
    """

    def __init__(self, model: EncoderModel, device: torch.device | None = None) -> None:
        from labelcurve.engine.encoding.encoder import Encoder  # transformers takes seconds

        self.encoder = Encoder(model, device)
        self.windows_at_once, self.shards_at_once = WINDOWS_A_GPU, SHARDS_A_GPU
        self._cores: ThreadPoolExecutor | None = None

    def __enter__(self) -> Self:
        import torch

        from labelcurve.engine.devices import use_threads

        self._stack = ExitStack()
        self._stack.enter_context(self.encoder.in_use())
        if self.encoder.device.type == "cpu":
            cores = torch.get_num_threads()
            each = cores_a_worker(cores)
            self._cores = ThreadPoolExecutor(
                cores // each, initializer=use_threads, initargs=(each,)
            )
            # The workers' setting would pass to later threads.
            self._stack.callback(torch.set_num_threads, cores)
            self._stack.callback(self._cores.shutdown, cancel_futures=True)
            self.windows_at_once, self.shards_at_once = 1, cores // each + 1
        return self

    def __exit__(self, *_: object) -> None:
        self._stack.close()

    def tokenise(self, texts: Sequence[str]) -> tuple[pa.Table, int]:
        return self.encoder.tokenise(texts), self.encoder.shard_tokens

    def embed(self, shard: pa.Table, keep_tokens: bool) -> pa.Table:
        if self._cores is None:
            return self.encoder.embed(shard, keep_tokens)
        parts = self.encoder.passes(shard)
        return pa.concat_tables(
            self._cores.map(self.encoder.embed, parts, [keep_tokens] * len(parts))
        )


def in_process(model: EncoderModel, _characters: int) -> AbstractContextManager[Workers]:
    return InProcess(model)
