"""The labelling commands and `ActiveLearner`'s rounds, with vectors in the cache."""

import csv
import tempfile
from collections.abc import Sequence
from datetime import date, timedelta
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from labelcurve.benchmarks.speed.watching import watch
from labelcurve.engine.encoding.cache import VectorCache
from labelcurve.engine.encoding.keys import text_keys
from labelcurve.engine.encoding.model import DEFAULT_ENCODER
from labelcurve.engine.learners.opinions.clauses import (
    ENGLISH_TONE_ENCODER,
    clauses_of,
    tone_encoder,
)
from labelcurve.engine.overrides import environment
from labelcurve.engine.sweeps.schema import EncoderSpec

ASPECTS = ("price", "battery", "sound", "comfort", "delivery", "design", "support", "durability")
FILLER = (
    "the it was is and but very not quite good bad great poor after week month day with for my "
    "this that really would again buy use used time first second still never always better worse"
)
TONE_DIMENSIONS = 512
DIMENSIONS, SHARD_ROWS, WORDS_A_TEXT = 384, 10_000, 20
VECTORS = "made up, in clusters"
TIMED_ROUNDS = f"""
import labelcurve, numpy, pyarrow.csv, timeit
texts = pyarrow.csv.read_csv("reviews.csv")["text"].to_pylist()
loop = labelcurve.ActiveLearner(texts, {ASPECTS}, encoder="{DEFAULT_ENCODER}")
def play():
    ids = loop.ask(20)
    loop.tell(ids, [texts[row].partition(":")[0] for row in ids])
numpy.savetxt("seconds", timeit.repeat(play, number=1, repeat=20))
"""


def make_export(path: Path, cache: Path, rows: int, *, tones: bool = False) -> None:
    """Made-up reviews that each name an aspect, with made-up vectors: embedding is not measured."""
    rng, words = np.random.default_rng(0), np.array(FILLER.split())
    centres = rng.standard_normal((len(ASPECTS), DIMENSIONS), np.float32)
    with environment(LABELCURVE_CACHE=str(cache)):
        stores = [VectorCache(EncoderSpec(name=DEFAULT_ENCODER).resolve())]
        stores += [VectorCache(tone_encoder(ENGLISH_TONE_ENCODER))] if tones else []
    with path.open("w", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(["review id", "stars", "date", "text"])
        for start in range(0, rows, SHARD_ROWS):
            ids = range(start, min(start + SHARD_ROWS, rows))
            topics = rng.integers(len(ASPECTS), size=len(ids))
            fillers = rng.choice(words, (len(ids), WORDS_A_TEXT)).tolist()
            texts = [f"{ASPECTS[t]}: {' '.join(f)}." for t, f in zip(topics, fillers, strict=True)]
            writer.writerows(
                (i, 1 + i % 5, date(2020, 1, 1) + timedelta(i % 1_500), text)
                for i, text in zip(ids, texts, strict=True)
            )
            vectors = centres[topics] + 2 * rng.standard_normal((len(ids), DIMENSIONS), np.float32)
            if tones:
                more = ((i, own) for i, text in enumerate(texts) for own in clauses_of(text))
                cut = [(i, own) for i, own in more if own != texts[i]]
                vectors = np.concatenate([vectors, vectors[[i for i, _ in cut]]])
                texts += [own for _, own in cut]
            for store, width in zip(stores, (DIMENSIONS, TONE_DIMENSIONS), strict=False):
                values = np.pad(vectors, ((0, 0), (0, width - DIMENSIONS))).ravel()
                shard = {
                    "key": text_keys(texts),
                    "truncated": np.zeros(len(texts), bool),
                    "vector": pa.FixedSizeListArray.from_arrays(values, width),
                }
                store.add(pa.table(shard, metadata={"computed_in": VECTORS}))


def fill_in(sheet: Path) -> None:
    with sheet.open(encoding="utf-8-sig", newline="") as file:
        header, *rows = csv.reader(file)
    filled = ([i, t, t.partition(":")[0] + (":-" if "bad" in t else ":+")] for i, t, *_ in rows)
    with sheet.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([header, *filled])


def time_rounds(rows: int) -> dict[str, Any]:
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        make_export(folder / "reviews.csv", folder / "cache", rows)
        watch(["-c", TIMED_ROUNDS], folder / "cache", folder)
        seconds = np.loadtxt(folder / "seconds")
    return {
        "command": "a round of ActiveLearner",
        "rows": rows,
        "seconds": float(np.median(seconds)),
        "slowest": float(seconds.max()),
        "vectors": VECTORS,
    }


def measure(
    sizes: Sequence[int] = (50_000, 500_000),
    k: int = 100,
    pool: int = 10_000,
) -> list[dict[str, Any]]:
    """The first `suggest` is not measured: it embeds the aspects' names and the common words."""
    results = [time_rounds(pool)]
    for rows in sizes:
        with tempfile.TemporaryDirectory() as scratch:
            export, cache = Path(scratch, "reviews.csv"), Path(scratch, "cache")
            make_export(export, cache, rows, tones=True)
            first, second = Path(scratch, "batch1.csv"), Path(scratch, "batch2.xlsx")
            suggest = ["-m", "labelcurve", "suggest", export, "-k", k, "--out"]
            watch([*suggest, first, "--aspects", ",".join(ASPECTS)], cache)
            fill_in(first)
            predict = ["-m", "labelcurve", "predict", export, "--out"]
            findings = ["--by", "stars", "--date", "date", "--report", Path(scratch, "page.html")]
            commands: dict[str, Sequence[object]] = {
                "import torch": ["-c", "import torch"],
                "second suggest": [*suggest, second],
                "predict": [*predict, Path(scratch, "aspects.csv"), "--no-opinions"],
                "with findings": [*predict, Path(scratch, "all.csv"), "--opinions", *findings],
                "discover": ["-m", "labelcurve", "discover", export, "--all"],
                "settle": ["-m", "labelcurve", "settle", export],
            }
            costs = {name: watch(arguments, cache) for name, arguments in commands.items()}
        results += [
            {
                "command": name,
                "rows": rows,
                **cost,
                "× import torch": cost["seconds"] / costs["import torch"]["seconds"],
                "vectors": VECTORS,
            }
            for name, cost in costs.items()
        ]
    return results
