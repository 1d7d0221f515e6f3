"""Stores what a released version writes. Run it with that version, and name a new folder.

The texts and labels are the demo's, which are model-written and model-labelled.
"""

import csv
import json
import os
import sys
from pathlib import Path

import labelcurve
from labelcurve.benchmarks import shipped
from labelcurve.labelling.project import opened

ASPECTS = ["Price", "Taste", "Noise", "General"]
MODELS = {
    "guided-multi": {"learner": "guided", "multilabel": True},
    "guided-single": {"learner": "guided", "multilabel": False},
    "linear-multi": {"learner": "linear", "multilabel": True},
}


def write(path, rows):
    with Path(path).open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([rows[0], *(row.values() for row in rows)])


def record(folder):
    with (shipped.FOLDER.parent / "samples" / "demo.csv").open(encoding="utf-8") as file:
        demo = {r["text"]: r["aspect"] for r in csv.DictReader(file) if r["aspect"] in ASPECTS}
    texts = list(demo)
    folder.mkdir()
    os.chdir(folder)
    write("reviews.csv", [{"text": text} for text in texts[:10]])
    labelcurve.suggest("reviews.csv", "batch1.csv", k=7, aspects=ASPECTS)
    with Path("batch1.csv").open(encoding="utf-8-sig", newline="") as file:
        rows = [row | {"labels": demo[row["text"]]} for row in csv.DictReader(file)]
    write("batch1.csv", rows)
    expected = {"people": {row["text"]: row["labels"] for row in rows}, "models": {}}
    for name, options in MODELS.items():
        labelcurve.predict("reviews.csv", save_model=name, **options)
        expected["models"][name] = labelcurve.load_model(name).predict(texts[10:40]).to_pylist()
    labelcurve.suggest("reviews.csv", "batch2.csv", k=2)

    sweep = {"datasets": [{"name": "demo", "multilabel": True}], "learners": ["linear", "guided"]}
    labelcurve.run(sweep | {"strategies": ["random"], "budget": 40, "seeds": 2}, "results")
    for derived in ("report.html", "curves.png", "picks.parquet"):
        Path("results", derived).unlink()
    Path("expected.json").write_text(json.dumps(expected), encoding="utf-8")

    with opened(Path("reviews.labelcurve")) as project:
        project.encoder.folder = "/on/another/machine"
        project.save()


if __name__ == "__main__":
    record(Path(sys.argv[1]))
