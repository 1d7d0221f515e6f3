"""Filling the cache with the texts that it lacks, whoever does the computing.

Texts are taken a window at a time. While one window is tokenised, the shards of those before it
are embedded and stored.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Executor, Future, ThreadPoolExecutor, wait
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from itertools import compress, islice
from typing import get_args

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from filelock import FileLock
from numpy.typing import NDArray

from labelcurve.engine.encoding.cache import VectorCache
from labelcurve.engine.encoding.keys import first_occurrences, text_keys
from labelcurve.engine.encoding.model import EncoderModel, Precision
from labelcurve.engine.encoding.shards import plan_shards, windows
from labelcurve.engine.encoding.workers import StartWorkers, Workers, in_process
from labelcurve.engine.progress import Progress
from labelcurve.engine.remote import shared_cache

MAX_THREADS = 1_024  # they start only as they are needed


def fill_cache(
    model: EncoderModel,
    texts: Sequence[str],
    token_texts: Sequence[str] = (),
    start_workers: StartWorkers = in_process,
    progress: Progress | None = None,
) -> pa.Array:
    """Make sure that `texts` have vectors, and that `token_texts` have token vectors too.

    Returns the keys of `texts`.
    """
    progress = progress or Progress()
    vectors, tokens = VectorCache(model), VectorCache(model, "tokens")
    everything = [*token_texts, *texts] if token_texts else texts
    keys = text_keys(everything)
    token_keys, own_keys = keys[: len(token_texts)], keys[len(token_texts) :]
    if not (vectors.lacks(keys).any() or tokens.lacks(token_keys).any()):
        return own_keys  # without waiting for another command's lock
    vectors.folder.mkdir(parents=True, exist_ok=True)
    # Two commands that embedded one text would round it differently.
    with FileLock(vectors.folder.parent / "lock"), ExitStack() as stack:
        shared = shared_cache(vectors.folder.parent if token_texts else vectors.folder)
        distinct = first_occurrences(keys)
        no_vector = distinct & vectors.lacks(keys)
        no_tokens = distinct & np.pad(tokens.lacks(token_keys), (0, len(texts)))
        missing = no_vector | no_tokens
        total, done = int(missing.sum()), 0
        if not total:
            return own_keys
        have_vectors = keys.filter(no_tokens & ~no_vector)
        progress.embedding(model.name, done, total)
        # The workers end first, which frees any thread that waits for them.
        threads = stack.enter_context(ThreadPoolExecutor(MAX_THREADS))
        characters = sum(map(len, compress(everything, missing.data)))
        workers = stack.enter_context(start_workers(model, characters))

        def embed_and_store(shard: pa.Table, keep_tokens: bool) -> int:
            embedded = new = workers.embed(shard, keep_tokens)
            if keep_tokens:
                new = embedded.filter(pc.invert(pc.is_in(embedded["key"], have_vectors)))
            if len(new):
                shared.publish(vectors.add(new))
            if keep_tokens:
                shared.publish(tokens.add(embedded))
            return len(embedded)

        for wanted, keep_tokens in ((no_tokens, True), (no_vector & ~no_tokens, False)):
            shards = _shards(everything, keys, wanted, workers, threads)
            work = partial(embed_and_store, keep_tokens=keep_tokens)
            for count in _as_finished(work, shards, threads, workers.shards_at_once):
                done += count
                progress.embedding(model.name, done, total)
    return own_keys


def choose_precision(
    model: EncoderModel, texts: Sequence[str], fastest: Callable[[], Precision]
) -> EncoderModel:
    """Asking `fastest` takes seconds, so an earlier answer stands while it has all the texts."""
    if not model.automatic:
        return model
    models = {name: replace(model, precision=name) for name in get_args(Precision)}
    marks = {name: VectorCache(own).folder.with_name("automatic") for name, own in models.items()}
    for name, own in models.items():
        if marks[name].exists() and not VectorCache(own).lacks(text_keys(texts)).any():
            return own
    name = fastest()
    marks[name].mkdir(parents=True, exist_ok=True)
    return models[name]


def _shards(
    texts: Sequence[str],
    keys: pa.Array,
    wanted: NDArray[np.bool_],
    workers: Workers,
    threads: Executor,
) -> Iterator[pa.Table]:
    def plan(window: slice) -> list[pa.Table]:
        chosen = wanted[window]
        tokenised, shard_tokens = workers.tokenise(list(compress(texts[window], chosen.data)))
        keyed = tokenised.append_column("key", keys[window].filter(chosen))
        return list(plan_shards(keyed, shard_tokens))

    needed = (window for window in windows(texts) if wanted[window].any()) if wanted.any() else ()
    for shards in _as_finished(plan, needed, threads, workers.windows_at_once):
        yield from shards


def _as_finished[T, R](
    function: Callable[[T], R], items: Iterable[T], threads: Executor, at_once: int
) -> Iterator[R]:
    """Takes an item only when there is room for it, which bounds memory."""
    items = iter(items)
    running: set[Future[R]] = set()
    while True:
        running.update(threads.submit(function, it) for it in islice(items, at_once - len(running)))
        if not running:
            return
        finished = wait(running, return_when=FIRST_COMPLETED).done.pop()
        running.remove(finished)
        yield finished.result()
