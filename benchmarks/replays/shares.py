"""`suggest` and `predict` on one corpus with one seed, beside the truth."""

import tempfile
from collections import defaultdict
from collections.abc import Iterator, Mapping
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from labelcurve.benchmarks.replays.gold import Gold
from labelcurve.engine.metrics import Marks, micro_macro_f1
from labelcurve.labelling.choosing import AUDIT_SHARE
from labelcurve.labelling.prediction import Prediction, predict
from labelcurve.labelling.suggestion import suggest

SHEETS = (50, 50, 50, 50, 100, 100)
STOPS, MAIN_STOP = (100, 200, 400), 200
RARE, RANDOM_GROUPS, SMALLER_AUDIT = 0.05, 4, 0.2
OFF_THE_SHELF = "distilbert/distilbert-base-uncased-finetuned-sst-2-english"
THRESHOLDS = (0.5, 0.9, 0.99)
Figures = dict[str, list[float]]  # each is averaged over all runs


def replay(gold: Gold, seed: int, more: Mapping[str, Any]) -> Iterator[tuple[int, Figures]]:
    export = _export(gold, seed)
    by = [name for name in export.column_names if name not in ("text", "review")]
    for labels, options in _rounds(gold, export, seed, AUDIT_SHARE, more):
        found, figures = predict(export, by=by, **options), defaultdict[str, list[float]](list)
        _judge_shares(gold, export, found, figures)
        _judge_rows(gold, found, figures)
        if labels == MAIN_STOP:
            differs = predict(export, by="random", **options).shares["differs"].to_pylist()
            figures["false alarms"].append(any(differs))
            rounds = _rounds(gold, export, seed, SMALLER_AUDIT, {"opinions": False})
            other = predict(export, **next(own for count, own in rounds if count == labels))
            figures["F1 with half the audit"].append(
                _f1(_answers(gold, other)[0], gold.marks(gold.held_out))
            )
            _judge_held_out(gold, found, figures)
        yield labels, figures


def _export(gold: Gold, seed: int) -> pa.Table:
    """With groups that mean nothing, and ones that go with the labels in three ways."""
    table, texts = gold.corpus, gold.corpus["text"].to_pylist()
    reviews = [group or str(row) for row, group in enumerate(table["group"].to_pylist())]
    which = np.unique(reviews, return_inverse=True)[1]
    lengths = np.bincount(which, list(map(len, texts)))
    columns = {
        "text": texts,
        "review": reviews,
        "random": np.random.default_rng(seed).integers(RANDOM_GROUPS, size=len(lengths))[which],
        "length": np.quantile(lengths, [1 / 3, 2 / 3]).searchsorted(lengths)[which],
    }
    if gold.has_sentiment:  # like a rating: mostly by its opinions, and partly by chance
        praise, blame = (gold.marks(table, felt).sum(1) for felt in ("positive", "negative"))
        mood = np.bincount(which, praise - blame) + np.random.default_rng(seed).normal(
            size=len(lengths)
        )
        columns["rating"] = np.quantile(mood, [1 / 3, 2 / 3]).searchsorted(mood)[which]
    else:
        columns["product"] = [review.partition("-")[0] for review in reviews]
    return pa.table(columns)


def _rounds(
    gold: Gold, export: pa.Table, seed: int, audit: float, more: Mapping[str, Any]
) -> Iterator[tuple[int, dict[str, Any]]]:
    """At each stop, the options that name the project."""
    with tempfile.TemporaryDirectory() as scratch:
        options: dict[str, Any] = {"project": Path(scratch, "project"), "text": "text", **more}
        options |= {"group": "review"} if gold.corpus["group"].null_count == 0 else {}
        options |= {"aspects": gold.aspects, "subject": gold.dataset.subject, "seed": seed}
        for size, labels in zip(SHEETS, np.cumsum(SHEETS).tolist(), strict=True):
            suggest(export, sheet := Path(scratch, f"{labels}.csv"), k=size, audit=audit, **options)
            gold.fill_in(sheet)
            if labels in STOPS:
                yield labels, options


def _judge_shares(gold: Gold, export: pa.Table, found: Prediction, figures: Figures) -> None:
    marks = {felt: gold.marks(gold.corpus, felt) for felt in (None, "negative", "positive")}
    reviews = np.unique(export["review"].to_pylist(), return_inverse=True)[1]
    groups = {
        name: np.array(export[name].cast("string").to_pylist()) for name in export.column_names[2:]
    }
    for row in (row for row in found.shares.to_pylist() if row["aspect"] in gold.aspects):
        truth = marks[row["sentiment"]][:, gold.aspects.index(row["aspect"])]
        own = groups[row["by"]] == row["group"] if row["by"] else np.ones(len(truth), bool)
        share, kind = truth[own].mean(), f"by {row['by']}" if row["by"] else "all"
        covers = _covers(row, "share", share)
        figures[f"covers: {kind if row['by'] or not row['sentiment'] else 'sentiment'}"].append(
            covers
        )
        if "review_share" in row:
            of_reviews = len(set(reviews[own & truth])) / len(set(reviews[own]))
            figures[f"covers: reviews{' by group' * bool(row['by'])}"].append(
                _covers(row, "review_share", of_reviews)
            )
        if not row["by"] and not row["sentiment"]:
            figures["covers: rare"] += [covers] * bool(share < RARE)
            figures["squared error"].append((row["share"] - share) ** 2)
            figures["variance"].append(share * (1 - share))
            figures["rows"].append(len(truth))
            figures["± points"].append(50 * (row["share_high"] - row["share_low"]))


def _judge_rows(gold: Gold, found: Prediction, figures: Figures) -> None:
    rows = found.rows.filter(left := np.array(found.rows["labelled_by"].to_pylist()) == "model")
    answers, truth = _marks(gold, rows["predicted_labels"], ""), gold.marks(gold.corpus)[left]
    figures["confidence"].append(float(np.mean(rows["confidence"])))
    figures["wholly right"].append((answers == truth).all(1).mean())
    for row in found.quality.to_pylist():
        if row["sentiment"] is None and row["aspect"] in gold.aspects:
            given, real = (own[:, gold.aspects.index(row["aspect"])] for own in (answers, truth))
            for name, among in (("precision", given), ("recall", real)):
                if among.any():
                    figures["covers: quality"].append(
                        _covers(row, name, (given & real).sum() / among.sum())
                    )


def _judge_held_out(gold: Gold, found: Prediction, figures: Figures) -> None:
    answers, complaints = _answers(gold, found)
    figures["F1"].append(_f1(answers, gold.marks(gold.held_out)))
    if complaints is None:
        return
    truth, blame = (
        gold.marks(gold.held_out, "negative"),
        _blame(tuple(gold.held_out["text"].to_pylist())),
    )
    figures["complaints"].append(_f1(complaints, truth))
    for threshold in THRESHOLDS:
        figures[f"off the shelf {threshold}"].append(
            _f1(answers & (blame > threshold)[:, None], truth)
        )
    figures["true row sentiment"].append(_f1(answers & truth.any(1, keepdims=True), truth))


def _answers(gold: Gold, found: Prediction) -> tuple[Marks, Marks | None]:
    """The aspects and the complaints of the held-out rows."""
    group = {"group": "group"} if gold.held_out["group"].null_count == 0 else {}
    rows = found.model.predict(gold.held_out.select(["text", "group"]), text="text", **group)  # type: ignore[arg-type]
    complaints = (
        _marks(gold, rows["predicted_opinions"], ":negative") if found.model.tones else None
    )
    return _marks(gold, rows["predicted_labels"], ""), complaints


@cache
def _blame(texts: tuple[str, ...]) -> np.ndarray:
    from transformers import pipeline

    found = pipeline("text-classification", OFF_THE_SHELF)(list(texts), truncation=True)
    return np.array(
        [one["score"] if one["label"] == "NEGATIVE" else 1 - one["score"] for one in found]
    )


def _marks(gold: Gold, cells: pa.ChunkedArray, ending: str) -> Marks:
    return np.array(
        [[a + ending in cell.split("; ") for a in gold.aspects] for cell in cells.to_pylist()]
    )


def _covers(row: Mapping[str, Any], name: str, truth: float) -> bool:
    return bool(row[f"{name}_low"] - 1e-6 <= truth <= row[f"{name}_high"] + 1e-6)


def _f1(answers: Marks, truth: Marks) -> float:
    return 100 * float(micro_macro_f1(answers, truth)[0])
