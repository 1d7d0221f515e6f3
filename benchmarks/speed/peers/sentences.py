"""sentence-transformers at three levels of tuning."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

from sentence_transformers import SentenceTransformer

from labelcurve.engine.devices import default_device, has_fast_bfloat16
from labelcurve.engine.overrides import environment

Encode = Callable[..., Any]


def by_default(folder: Path) -> Encode:
    encode: Encode = SentenceTransformer(str(folder)).encode
    return encode


def in_low_precision(folder: Path) -> Encode:
    encode: Encode = _load(folder).encode
    return encode


@contextmanager
def in_processes(folder: Path) -> Iterator[Encode]:
    """A single-threaded process a core, each with one chunk, and the CPU's quickest attention."""
    cores = os.cpu_count() or 1
    model = _load(folder, "eager" if has_fast_bfloat16(default_device()) else None)
    with environment(OMP_NUM_THREADS="1"):
        pool = model.start_multi_process_pool(["cpu"] * cores)
    encode = partial(model.encode, pool=pool)
    try:
        yield lambda texts, **more: encode(texts, chunk_size=-(-len(texts) // cores), **more)
    finally:
        model.stop_multi_process_pool(pool)


def _load(folder: Path, attention: str | None = None) -> Any:
    model = SentenceTransformer(str(folder), model_kwargs={"attn_implementation": attention})
    return model.bfloat16() if has_fast_bfloat16(default_device()) else model
