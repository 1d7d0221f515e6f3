"""A stand-in for the people who fill in sheets. It copies the demo's model-made labels."""

import csv
from pathlib import Path

import openpyxl

import labelcurve
from labelcurve.benchmarks import shipped
from labelcurve.labelling.project import Project

with (shipped.FOLDER.parent / "samples" / "demo.csv").open(encoding="utf-8") as file:
    DEMO = {row["text"]: row["aspect"] for row in csv.DictReader(file)}
TEXTS = list(DEMO)
ASPECTS = ["Price", "Taste", "Noise"]


class Notes(labelcurve.Progress):
    def __init__(self):
        self.text = ""

    def note(self, message):
        self.text += message + "\n"


def read(path):
    path = Path(path)
    if path.suffix == ".xlsx":
        header, *rows = openpyxl.load_workbook(path).worksheets[0].values
    else:
        with path.open(encoding="utf-8-sig", newline="") as file:
            header, *rows = csv.reader(file)
    return [dict(zip(header, row, strict=True)) for row in rows]


def save(path, rows, encoding="utf-8", delimiter=","):
    table = [list(rows[0]), *(list(row.values()) for row in rows)]
    if Path(path).suffix == ".xlsx":
        book = openpyxl.Workbook()
        for row in table:
            book.active.append(row)
        book.save(path)
    else:
        with Path(path).open("w", encoding=encoding, errors="replace", newline="") as file:
            csv.writer(file, delimiter=delimiter).writerows(table)


def answered(path, aspects=ASPECTS):
    return [
        row | {"labels": DEMO[row["text"]] if DEMO[row["text"]] in aspects else "(none)"}
        for row in read(path)
    ]


def fill_in(path, aspects=ASPECTS):
    save(path, rows := answered(path, aspects))
    return rows


def export(texts=TEXTS, path="reviews.csv"):
    save(path, [{"nr": f"{number:04}", "text": text} for number, text in enumerate(texts)])


def suggest(out, k=10, **options):
    return labelcurve.suggest("reviews.csv", out, k=k, **options)


def predicted(**options):
    rows = labelcurve.predict("reviews.csv", **options).rows.to_pylist()
    return {row["text"]: row for row in rows}


def by_people(**options):
    rows = predicted(**options).items()
    return {text: row["predicted_labels"] for text, row in rows if row["labelled_by"] == "person"}


def project():
    return Project.load(Path("reviews.labelcurve"))


def said(rows):
    return {row["text"]: row["labels"] for row in rows}
