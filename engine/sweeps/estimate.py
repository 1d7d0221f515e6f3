"""What a sweep will take, from a short rehearsal of each kind of run on made-up vectors."""

import time
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pyarrow.compute as pc
import torch

from labelcurve.engine.encoding.cache import EmbeddedTokens, VectorCache
from labelcurve.engine.encoding.keys import text_keys
from labelcurve.engine.encoding.model import EncoderModel
from labelcurve.engine.learners.neural.training import rehearsing
from labelcurve.engine.preparation.arrays import Part, TaskArrays
from labelcurve.engine.preparation.requirements import Requirements, texts_by_encoder
from labelcurve.engine.simulation.loop import simulate
from labelcurve.engine.sweeps.configuration import Configuration

REHEARSAL_ROWS = 4_000
ENCODING_SAMPLE = 48
TOKENS_PER_WORD = 1.4
# Measured sizes of the driver with Ray's own processes, and of a worker that has imported torch.
DRIVER_BYTES, WORKER_BYTES = 700e6, 350e6


@dataclass(frozen=True)
class EncodingEstimate:
    encoder: str
    texts: int
    missing: int
    core_seconds: float


def estimate_encoding(configurations: Sequence[Configuration]) -> list[EncodingEstimate]:
    estimates = []
    for model, (texts, token_texts) in texts_by_encoder(
        [Requirements.of(c) for c in configurations]
    ).items():
        missing: dict[str, None] = {}
        for cache, wanted in (
            (VectorCache(model), texts),
            (VectorCache(model, "tokens"), token_texts),
        ):
            missing |= dict.fromkeys(
                wanted[index] for index in np.flatnonzero(cache.lacks(text_keys(wanted)))
            )
        seconds = _seconds_a_text(model, list(missing)) * len(missing) if missing else 0.0
        estimates.append(
            EncodingEstimate(model.name, len({*texts, *token_texts}), len(missing), seconds)
        )
    return estimates


def _seconds_a_text(model: EncoderModel, texts: list[str]) -> float:
    from labelcurve.engine.encoding.encoder import Encoder

    encoder = Encoder(model, torch.device("cpu"))
    sample = encoder.tokenise(texts[:: max(1, len(texts) // ENCODING_SAMPLE)])
    encoder.embed(sample.slice(0, 1))
    started = time.process_time()
    encoder.embed(sample)
    return (time.process_time() - started) / len(sample)


def core_seconds_a_run(configuration: Configuration) -> float:
    """Times a round from the middle of the schedule, scaled to the whole pool."""
    dataset, schedule = configuration.dataset, configuration.schedule
    rows = min(len(dataset.pool), REHEARSAL_ROWS)
    evaluation = _stand_in(configuration, rows).on(torch.device("cpu"))
    middle = schedule[max(0, len(schedule) // 2 - 1) :][:2]
    shrink = min(1.0, rows / max(middle[-1], 1))
    job = replace(configuration, initial_set=None).job()  # its rows may not be in the stand-in
    lanes = min(job.learner.lanes(evaluation.task), len(job.seeds))
    sizes = sorted({int(size * shrink) for size in middle})
    before = time.process_time()
    seconds = 0.0
    with rehearsing() as skipped:
        for news in simulate(evaluation, replace(job, schedule=sizes, seeds=range(lanes))):
            spent, before = time.process_time() - before + sum(skipped), time.process_time()
            skipped.clear()
            choosing = min(spent, sum(getattr(item, "select_seconds", 0.0) for item in news))
            seconds = (choosing * len(dataset.pool) / rows + (spent - choosing) / shrink) / lanes
    return seconds * len(schedule)


def _stand_in(configuration: Configuration, rows: int) -> TaskArrays:
    """Vectors that carry a noisy trace of the labels, so that learners work about as hard."""
    required, rng = Requirements.of(configuration), np.random.default_rng(0)
    dataset = required.dataset.with_pool_rows(rng.permutation(len(required.dataset.pool)) < rows)
    width = _dimensions(configuration)
    centres = rng.standard_normal((len(dataset.classes), width), dtype=np.float32) / 4
    parts = {}
    for name, table in (("pool", dataset.pool), ("test", dataset.test)):
        vectors = dataset.targets(table) @ centres + rng.standard_normal(
            (len(table), width), dtype=np.float32
        )
        lengths = _token_counts(table["text"])
        values = rng.standard_normal((lengths.max(), width)).astype(np.float16)
        parts[name] = Part.of(
            table, vectors.astype(np.float32), EmbeddedTokens(values, 0 * lengths, lengths)
        )
    phrases = {text: rng.standard_normal(width, dtype=np.float32) for text in required.phrases}
    return TaskArrays.of(dataset, parts, encoder=required.encoder, phrases=phrases)


def peak_bytes(configurations: Sequence[Configuration], workers: int) -> float:
    """On one machine: the shared vectors, and each worker with its scores for the largest pool."""
    shared, private = {}, 0.0
    for configuration in configurations:
        required, width = Requirements.of(configuration), _dimensions(configuration)
        for name, table, vectors, tokens in required.parts():
            size = 4 * len(table) * vectors + (
                2 * _token_counts(table["text"]).sum() if tokens else 0
            )
            shared[required.dataset, required.encoder, name, vectors, tokens] = float(size * width)
        pool = len(required.dataset.pool)
        private = max(
            private,
            4.0 * pool * (6 * len(required.dataset.classes) + width * (not configuration.built_in)),
        )
    return DRIVER_BYTES + sum(shared.values()) + workers * (WORKER_BYTES + private)


def _token_counts(texts: object) -> np.ndarray:
    words = pc.count_substring_regex(texts, r"\S+").to_numpy()
    return np.asarray(words * TOKENS_PER_WORD + 2).clip(max=512).astype(np.int64)


def _dimensions(configuration: Configuration) -> int:
    if configuration.encoder is None:
        return int(configuration.dataset.vectors["pool"].shape[1])
    return configuration.encoder.width
