"""The page's loop beside sheets of 50, both answered with a training file's gold labels.

A quarter of that file's reviews is held out for F1, so no test label is used.
"""

import csv
import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from labelcurve.benchmarks import catalogue
from labelcurve.engine.data.labels import NO_ASPECT
from labelcurve.engine.data.spec import DatasetSpec
from labelcurve.engine.metrics import f1
from labelcurve.engine.progress import Progress
from labelcurve.labelling.gathering import gather
from labelcurve.labelling.head import Head
from labelcurve.labelling.ids import text_key
from labelcurve.labelling.options import Options
from labelcurve.labelling.page.dealing import Question
from labelcurve.labelling.page.messages import Reply
from labelcurve.labelling.page.opening import open_desk
from labelcurve.labelling.page.refitting import Refitter
from labelcurve.labelling.project import opened
from labelcurve.labelling.suggestion import suggest
from labelcurve.labelling.training import Training

LABELS, SHEET, READY = 200, 50, 3
Gold = Mapping[str, list[int]]  # by key


def on_the_page(file: Path, options: Options, gold: Gold) -> None:
    """As in a browser: a row is fetched two answers early, and before the refit for the last."""
    with open_desk(file, options, Progress()) as desk:
        refitter, queue, tab = Refitter(desk), list[Question](), ("gold", "tab")
        for number in range(LABELS):
            if refitter.is_stale:
                refitter.rebuild(refitter.full_size)
                refitter.refit()
            queue += desk.dealer.deal(tab, [own.key for own in queue], READY - len(queue))[0]
            refitter.refit()
            key, asked = queue.pop(0).key, desk.aspects.current_ids
            desk.save(tab, [Reply(id=str(number), key=key, labels=gold[key], asked=asked)])


def in_sheets(file: Path, options: Options, gold: Gold) -> None:
    for number in range(LABELS // SHEET):
        found = suggest(file, sheet := file.with_name(f"{number}.csv"), k=SHEET, **options)
        rows = [["id", "text", "labels"]]
        for row in found.rows.to_pylist():
            names = [options["aspects"][index] for index in gold[text_key(row["text"])]]
            rows.append([row["id"], row["text"], "; ".join(names) or NO_ASPECT])
        _write(sheet, rows)


def replay(name: str, seeds: int, first_seed: int = 0) -> dict[str, Any]:
    [dataset] = catalogue.load(DatasetSpec(name=name), Path())
    rows = dataset.pool.to_pylist()
    reviews = [row["group"] or row["text"] for row in rows]
    is_held_out = np.array([int(text_key(review), 16) % 4 == 0 for review in reviews])
    gold = {text_key(row["text"]): row["labels"] for row in rows}
    pool = [[reviews[i], rows[i]["text"]] for i in np.flatnonzero(~is_held_out)]
    scores: dict[str, list[float]] = {"page": [], "sheets": []}
    for seed in range(first_seed, first_seed + seeds):
        for way, label in (("page", on_the_page), ("sheets", in_sheets)):
            with tempfile.TemporaryDirectory() as scratch:
                file, folder = Path(scratch, "reviews.csv"), Path(scratch, "project")
                _write(file, [["review", "text"], *pool])
                options = Options(project=folder, aspects=dataset.classes, seed=seed, text="text")
                options |= Options(group="review", subject="restaurant", multilabel=True)
                label(file, options, gold)
                scores[way].append(_micro_f1(file, folder, dataset.pool.filter(is_held_out)))
    gaps = np.subtract(scores["page"], scores["sheets"])
    return {
        "what": f"{name}, {LABELS} labels",
        "rows": len(pool),
        "seeds": seeds,
        "page F1": float(np.mean(scores["page"])),
        "sheets F1": float(np.mean(scores["sheets"])),
        "gap's standard error": float(gaps.std(ddof=1) / seeds**0.5) if seeds > 1 else None,
    }


def _micro_f1(file: Path, folder: Path, held_out: pa.Table) -> float:
    with opened(folder) as project:
        training = Training(project, gather(project, file, {}, Progress()), {}, Progress())
    assert len(training.consensus.texts) == LABELS
    head = Head.of(training.fit(training.everything))
    rows = training.embedder.rows(held_out.drop_columns("labels"), training.setup.needs)
    answers, labels = head.answers(head.chances(rows)), held_out["labels"].to_pylist()
    hits = sum(own[true].sum() for own, true in zip(answers, labels, strict=True))
    return float(f1(*np.array([hits, answers.sum(), sum(len(true) for true in labels)])))


def _write(path: Path, rows: list[list[str]]) -> None:
    with path.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows(rows)
