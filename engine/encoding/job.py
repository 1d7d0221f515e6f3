"""Filling the cache with the texts that it lacks, whoever does the computing."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import replace
from typing import get_args

import pyarrow as pa
import pyarrow.compute as pc
from filelock import FileLock

from labelcurve.engine.encoding.cache import VectorCache, text_keys
from labelcurve.engine.encoding.model import EncoderModel, Precision
from labelcurve.engine.encoding.shards import plan_shards
from labelcurve.engine.encoding.workers import StartWorkers, Workers, in_process
from labelcurve.engine.progress import Progress
from labelcurve.engine.remote import shared_cache

# The more texts in a call, the fewer of their words are new.
TEXTS_PER_TOKENISER_CALL = 16_384


def fill_cache(
    model: EncoderModel,
    texts: Sequence[str],
    token_texts: Sequence[str] = (),
    start_workers: StartWorkers = in_process,
    progress: Progress | None = None,
) -> None:
    """Make sure that `texts` have vectors, and that `token_texts` have token vectors too."""
    progress = progress or Progress()
    vectors, tokens = VectorCache(model), VectorCache(model, "tokens")
    for_tokens = _missing(tokens, _keyed(token_texts))
    for_vectors = _missing(vectors, _keyed([*texts, *token_texts]))
    if not (len(for_tokens) or len(for_vectors)):
        return  # without waiting for another command's lock
    vectors.folder.mkdir(parents=True, exist_ok=True)
    # Two commands that embedded one text would round it differently.
    with FileLock(vectors.folder.parent / "lock"), ExitStack() as stack:
        shared = shared_cache(vectors.folder.parent if token_texts else vectors.folder)
        for_tokens, for_vectors = _missing(tokens, for_tokens), _missing(vectors, for_vectors)
        lacks_vector = set(for_vectors["key"].to_pylist()) if len(for_tokens) else set()
        for_vectors = for_vectors.filter(pc.invert(pc.is_in(for_vectors["key"], for_tokens["key"])))
        total, done = len(for_tokens) + len(for_vectors), 0
        if not total:
            return
        progress.embedding(model.name, done, total)
        workers = stack.enter_context(start_workers(model, total))
        for missing, keep_tokens in ((for_tokens, True), (for_vectors, False)):
            for shard in _embed(workers, missing, keep_tokens) if len(missing) else ():
                if not keep_tokens:
                    shared.publish(vectors.add(shard))
                else:
                    new = shard.filter([key in lacks_vector for key in shard["key"].to_pylist()])
                    if len(new):
                        shared.publish(vectors.add(new))
                    shared.publish(tokens.add(shard))
                done += len(shard)
                progress.embedding(model.name, done, total)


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


def _keyed(texts: Sequence[str]) -> pa.Table:
    distinct = list(dict.fromkeys(texts))
    return pa.table({"key": text_keys(distinct), "text": pa.array(distinct, pa.large_string())})


def _missing(cache: VectorCache, keyed: pa.Table) -> pa.Table:
    return keyed.filter(cache.lacks(keyed["key"]))


def _embed(workers: Workers, missing: pa.Table, keep_tokens: bool) -> Iterator[pa.Table]:
    chunks = (
        (missing["text"][start : start + TEXTS_PER_TOKENISER_CALL].to_pylist(),)
        for start in range(0, len(missing), TEXTS_PER_TOKENISER_CALL)
    )
    pieces = dict(workers.map("tokenise", chunks))
    tokenised = pa.concat_tables(pieces[index] for index in range(len(pieces)))
    [(_, shard_tokens)] = workers.map("shard_tokens", [()])
    shards = plan_shards(tokenised.append_column("key", missing["key"]), shard_tokens)
    return (shard for _, shard in workers.map("embed", ((shard, keep_tokens) for shard in shards)))
