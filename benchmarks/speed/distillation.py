"""The teacher against CountVectorizer, and a student against LogisticRegression, on one thread.

Text and vectors are made up: words follow Zipf's law, each segment leans to one aspect's words,
and its vector is the mean of its words' random vectors.
"""

import time
import warnings
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa
import torch
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import LogisticRegression
from threadpoolctl import threadpool_limits
from torch.nn.functional import embedding_bag, normalize

from labelcurve.engine.learner import Learner
from labelcurve.engine.learners.seeds.students import StudentBert
from labelcurve.engine.learners.seeds.teacher import Teacher
from labelcurve.engine.task import Labels, Rows, Task

ASPECTS, SEEDS_PER_ASPECT, WORDS_PER_ASPECT = 8, 30, 60
VOCABULARY, WORDS_PER_SEGMENT = 30_000, 8
WARM_UP_ROWS = 300


def measure(segments: int = 250_000, dimensions: int = 384) -> list[dict[str, Any]]:
    """The student's time includes its teacher's; the peer is handed the teacher's hard labels."""
    torch.set_num_threads(1)
    with threadpool_limits(1), warnings.catch_warnings(action="ignore"):
        _race(WARM_UP_ROWS, dimensions)  # imports and first calls
        return _race(segments, dimensions)


def _race(segments: int, dimensions: int) -> list[dict[str, Any]]:
    task, test, truth = _made_up(segments, dimensions)
    texts, vectors = task.pool.table["text"].to_pylist(), task.pool.vectors.numpy()
    teaching, taught = _timed(lambda: _fitted(Teacher(), task).predict(task.pool))
    counting, _ = _timed(lambda: CountVectorizer().fit_transform(texts))
    learning, student = _timed(lambda: _fitted(StudentBert(), task))
    hard_labels = taught.argmax(1).numpy()
    regressing, peer = _timed(lambda: LogisticRegression().fit(vectors, hard_labels))
    accuracies = {
        "accuracy": float((student.predict(test).argmax(1).numpy() == truth).mean()),
        "peer_accuracy": float(peer.score(test.vectors.numpy(), truth)),
    }
    return [
        _row("teacher", "CountVectorizer", segments, teaching, counting),
        _row("student-bert", "LogisticRegression", segments, learning, regressing) | accuracies,
    ]


def _row(learner: str, peer: str, segments: int, ours: float, theirs: float) -> dict[str, Any]:
    times = {"seconds": ours, "peer": peer, "peer_seconds": theirs, "ratio": theirs / ours}
    return {"learner": learner, "segments": segments, **times}


def _fitted(learner: Learner, task: Task) -> Learner:
    nothing = Labels(torch.empty(0, dtype=torch.long), torch.empty(0, len(task.classes)))
    learner.fit(replace(task), nothing, np.random.default_rng(0))  # a copy shares no earlier work
    return learner


def _timed[T](work: Callable[[], T]) -> tuple[float, T]:
    started = time.perf_counter()
    result = work()
    return time.perf_counter() - started, result


def _made_up(segments: int, dimensions: int) -> tuple[Task, Rows, np.ndarray]:
    """A task, further rows to score on, and their true classes."""
    rng, total = np.random.default_rng(0), segments + segments // 20
    letters = np.array(list("bcdfghklmnprtvz"))[rng.integers(15, size=(VOCABULARY, 6))]
    words = np.array(["".join(word) for word in letters], dtype=object)
    topical = ASPECTS * WORDS_PER_ASPECT
    zipf = 1 / np.arange(1, VOCABULARY - topical + 1)
    ids = topical + rng.choice(len(zipf), (total, WORDS_PER_SEGMENT), p=zipf / zipf.sum())
    truth = np.minimum(rng.integers(2 * ASPECTS, size=total), ASPECTS)  # half are general
    own_words = truth[:, None] * WORDS_PER_ASPECT + rng.integers(WORDS_PER_ASPECT, size=(total, 2))
    ids[:, :2] = np.where(truth[:, None] < ASPECTS, own_words, ids[:, :2])

    meanings = rng.standard_normal((VOCABULARY, dimensions), np.float32)
    by_aspect = rng.standard_normal((ASPECTS, dimensions), np.float32)
    meanings[:topical] += by_aspect.repeat(WORDS_PER_ASPECT, 0)
    vectors = normalize(embedding_bag(torch.from_numpy(ids), torch.from_numpy(meanings)), dim=1)
    texts = [" ".join(segment).capitalize() + "." for segment in words[ids].tolist()]
    table = pa.table({"text": pa.array(texts, pa.large_string())})
    seeds = words[:topical].reshape(ASPECTS, -1)[:, :SEEDS_PER_ASPECT]
    seed_words = {f"aspect {i}": dict.fromkeys(own, 1.0) for i, own in enumerate(seeds)}
    task = Task(
        classes=(*seed_words, "general"),
        multilabel=False,
        general="general",
        pool=Rows(table[:segments], vectors[:segments]),
        seed_words=seed_words,
    )
    return task, Rows(table[segments:], vectors[segments:]), truth[segments:]
