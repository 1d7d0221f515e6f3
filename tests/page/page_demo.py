"""The demo's model-written reviews as an export, and their model-made labels."""

import csv
from pathlib import Path

from labelcurve.benchmarks import shipped
from labelcurve.labelling.project import Project

with (shipped.FOLDER.parent / "samples" / "demo.csv").open(encoding="utf-8") as file:
    ROWS = list(csv.DictReader(file))
DEMO = {row["text"]: row["aspect"] for row in ROWS}
ASPECTS = ["Price", "Taste", "Noise"]
FILE = Path("reviews.csv")


def export(rows=ROWS):
    with FILE.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows(
            [("review", "text"), *((r["review_id"], r["text"]) for r in rows)]
        )


def labels_of(text):
    return [ASPECTS.index(DEMO[text])] if DEMO.get(text) in ASPECTS else []


def on_disk():
    return Project.load(Path("reviews.labelcurve"))
