"""What labelling tools, survey tools and libraries export, and what is no classification table."""

import json
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from data_files import REVIEWS, Rows, load_one, write

from labelcurve import InputError, inspect

BOTH = "Cheap, and here within a day."
ANSWERS = [*((text, [label]) for text, label in REVIEWS), (BOTH, ["delivery", "price"])]
OPEN = "Nobody has looked at this one."


def lines(*records: object) -> str:
    return "\n".join(map(json.dumps, records))


def tasks(value: Any) -> str:
    done = [
        {"data": {"text": t}, "annotations": [{"result": [{"from_name": "q", "value": value(c)}]}]}
        for t, c in ANSWERS
    ]
    return json.dumps([*done, {"data": {"text": OPEN}, "annotations": []}])


def choices(labels: list[str]) -> object:
    return labels[0] if len(labels) == 1 else {"choices": labels}


def taxonomy(labels: list[str]) -> dict[str, object]:
    return {"taxonomy": [[label] for label in labels]}


def as_cell(value: object) -> str:
    return value if isinstance(value, str) else json.dumps(value)


def qualtrics(*more: list[str]) -> Rows:
    return [
        ["StartDate", "ResponseId", "Q1", "Topics"],
        ["Start Date", "Response ID", "How was it?", "Topics"],
        *more,
        *(["2026-01-05", f"R_{len(t)}", t, ",".join(c)] for t, c in [*ANSWERS, (OPEN, [])]),
    ]


def ticks(labels: list[str]) -> list[str]:
    return [name if name in labels else "" for name in ("price", "delivery")]


EXPORTS: dict[str, str | Rows] = {
    "label-studio.json": tasks(lambda labels: {"choices": labels}),
    "label-studio-taxonomy.json": tasks(taxonomy),
    "label-studio-min.json": json.dumps(
        [*({"text": t, "q": choices(c)} for t, c in ANSWERS), {"text": OPEN}]
    ),
    "label-studio-min-taxonomy.json": json.dumps(
        [*({"text": t, "q": [taxonomy(c)]} for t, c in ANSWERS), {"text": OPEN}]
    ),
    "label-studio.csv": [
        ["q", "text"],
        *([as_cell(choices(c)), t] for t, c in ANSWERS),
        ["", OPEN],
    ],
    "label-studio-taxonomy.csv": [
        ["topic", "text"],
        *([as_cell([taxonomy(c)]), t] for t, c in ANSWERS),
        ["", OPEN],
    ],
    "doccano.csv": [["text", "label"], *([t, "#".join(c)] for t, c in ANSWERS), [OPEN, ""]],
    "doccano.jsonl": lines(
        *({"text": t, "label": c, "Comments": []} for t, c in [*ANSWERS, (OPEN, [])])
    ),
    "doccano-old.jsonl": lines(
        *({"id": 1, "data": t, "label": c} for t, c in [*ANSWERS, (OPEN, [])])
    ),
    "prodigy-choice.jsonl": lines(
        *({"text": t, "accept": c, "answer": "accept"} for t, c in ANSWERS),
        {"text": OPEN, "accept": ["price"], "answer": "ignore"},
    ),
    "prodigy-binary.jsonl": lines(
        *({"text": t, "label": label, "answer": "accept"} for t, c in ANSWERS for label in c),
        {"text": REVIEWS[0][0], "label": "delivery", "answer": "reject"},
        {"text": OPEN, "label": "price", "answer": "reject"},
    ),
    "qualtrics.csv": qualtrics([json.dumps({"ImportId": name}) for name in "abcd"]),
    "qualtrics-without-ids.csv": qualtrics(),
    "survey-monkey.csv": [
        ["Respondent ID", "How was it?", "What is it about?", "", "", "Would you return?"],
        ["", "Open-Ended Response", "price", "delivery", "Other (please specify)", "Response"],
        *([len(t), t, *ticks(c), "", "Yes"] for t, c in [*ANSWERS, (OPEN, [])]),
    ],
    "ticks.csv": [
        ["Opinion", "price", "delivery"],
        *([t, *ticks(c)] for t, c in [*ANSWERS, (OPEN, [])]),
    ],
    "fasttext.txt": "\n".join(
        [*(" ".join([*(f"__label__{label}" for label in c), t]) for t, c in ANSWERS), OPEN]
    ),
}


@pytest.mark.parametrize("name", EXPORTS)
def test_every_export_gives_the_same_rows(name: str, tmp_path: Path) -> None:
    dataset = load_one(train=write(tmp_path / name, EXPORTS[name]))
    rows = pa.concat_tables([dataset.pool, dataset.test]).sort_by("row").to_pylist()
    assert [(r["text"], [dataset.classes[i] for i in r["labels"]]) for r in rows] == ANSWERS
    assert dataset.unlabelled["text"].to_pylist() == [OPEN]


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("qualtrics.csv", {"text": "How was it?"}),
        ("survey-monkey.csv", {"text": "How was it?", "labels": "What is it about?"}),
        ("survey-monkey.csv", {"labels": ["price", "delivery"]}),
    ],
)
def test_survey_columns_go_by_their_questions(name: str, options: Any, tmp_path: Path) -> None:
    found = inspect(write(tmp_path / name, EXPORTS[name]), **options)
    assert (found["rows"], found["classes"]) == (8, {"delivery": 4, "price": 4})


def test_doccanos_empty_list_can_mean_no_aspect(tmp_path: Path) -> None:
    found = inspect(write(tmp_path / "a.jsonl", EXPORTS["doccano.jsonl"]), missing="")
    assert (found["labelled"], found["no_aspect"]) == (8, 1)


def test_rejecting_prodigys_only_label_is_no_aspect(tmp_path: Path) -> None:
    answers = ["accept", "reject", "ignore"]
    content = lines(*({"text": f"A {a}", "label": "late", "answer": a} for a in answers))
    found = inspect(write(tmp_path / "a.jsonl", content))
    assert (found["classes"], found["no_aspect"], found["unlabelled"]) == ({"late": 1}, 1, 1)


@pytest.mark.parametrize("as_list", [False, True])
def test_parquet_has_its_class_names_in_its_metadata(as_list: bool, tmp_path: Path) -> None:
    import datasets

    label = datasets.ClassLabel(names=["price", "delivery"])
    features = {
        "text": datasets.Value("string"),
        "kind": datasets.List(label) if as_list else label,
    }
    columns = {"text": list("abcd"), "kind": [[n] if as_list else n for n in (0, 1, 1, -1)]}
    table = datasets.Dataset.from_dict(columns, datasets.Features(features)).data.table
    pq.write_table(table, tmp_path / "a.parquet")
    found = inspect(tmp_path / "a.parquet")
    assert (found["classes"], found["unlabelled"]) == ({"price": 1, "delivery": 2}, 1)


def test_a_hidden_test_split_gives_no_class(tmp_path: Path) -> None:
    import datasets

    texts = [text for text, _ in REVIEWS]
    splits = {"train": [0, 1] * 3, "test": [-1] * 6}
    datasets.DatasetDict(
        {n: datasets.Dataset.from_dict({"text": texts, "label": c}) for n, c in splits.items()}
    ).save_to_disk(tmp_path / "saved")
    dataset = load_one(tmp_path, name="saved")
    assert (dataset.classes, len(dataset.pool) + len(dataset.test)) == (("0", "1"), 6)


def test_a_folder_for_each_class(tmp_path: Path) -> None:
    for number, (text, label) in enumerate(REVIEWS):
        (tmp_path / "all" / label).mkdir(parents=True, exist_ok=True)
        write(tmp_path / "all" / label / f"{number}.txt", text)
    write(tmp_path / "all" / "price" / ".DS_Store", "\0")
    assert inspect(tmp_path / "all")["classes"] == {"delivery": 3, "price": 3}
    assert load_one(tmp_path, name="all").classes == ("delivery", "price")
    with pytest.raises(InputError, match="a folder for each class"):
        inspect(tmp_path)


SPAN = {"start": 0, "end": 3}
NO_TABLES = {
    "doccano.jsonl": (lines({"text": "Ann came", "label": [[0, 3, "PER"]]}, {"text": "x"}), "span"),
    "spacy.jsonl": (lines(*[{"text": "Ann came", "entities": [[0, 3, "PER"]]}] * 2), "span"),
    "prodigy.jsonl": (lines(*[{"text": "Ann", "spans": [SPAN], "answer": "accept"}] * 2), "span"),
    "label-studio.json": (tasks(lambda labels: SPAN | {"labels": labels}), "span"),
    "label-studio.csv": ([["text", "label"], ["Ann came", json.dumps([SPAN])]], "span"),
    "tokens.jsonl": (lines(*[{"tokens": ["Ann", "came"], "ner_tags": [1, 0]}] * 2), "span"),
    "conll.txt": ("Ann NNP B-PER\ncame VBD O\n\nSo RB O\ndid VBD O\nBo NNP B-PER\n", "CoNLL"),
    "a.conllu": ("# Go\n" + "".join(f"{n}" + "\t_" * 9 + "\n" for n in (1, 2)), "CoNLL-U"),
    "a.ris": ("TY  - JOUR\nTI  - On toasters\nER  - \n", "RIS"),
    "a.bib": ("% mine\n@article{key,\n  title = {On toasters},\n}\n", "BibTeX"),
}  # fmt: skip


@pytest.mark.parametrize("name", NO_TABLES)
def test_what_is_no_classification_table_is_refused_by_name(name: str, tmp_path: Path) -> None:
    content, kind = NO_TABLES[name]
    with pytest.raises(InputError, match=f"holds .*{kind}"):
        inspect(write(tmp_path / name, content))


def test_a_refusal_can_be_overruled(tmp_path: Path) -> None:
    assert inspect(write(tmp_path / "a.ris", NO_TABLES["a.ris"][0]), format="lines")["rows"] == 3
    found = inspect(write(tmp_path / "a.jsonl", NO_TABLES["doccano.jsonl"][0]), text="text")
    assert (found["rows"], found["labelled"]) == (2, 0)
