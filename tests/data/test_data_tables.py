"""A table in memory is read as the same rows in a file are."""

import json

import datasets
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import labelcurve
from labelcurve.benchmarks.library import LIBRARY
from labelcurve.benchmarks.shipped import load_sweep
from labelcurve.engine.data.formats.in_memory import values_of
from labelcurve.engine.sweeps.planning import Planner

KINDS = {
    "list": list,
    "pandas": lambda rows: pd.DataFrame(rows, index=[("a", -i // 2) for i in range(len(rows))]),
    "nullable pandas": lambda rows: pd.DataFrame(rows).convert_dtypes(),
    "arrow-backed pandas": lambda rows: pa.Table.from_pylist(rows).to_pandas(
        types_mapper=pd.ArrowDtype
    ),
    "pandas with arrays": lambda rows: pa.Table.from_pylist(rows).to_pandas(),
    "polars": pl.DataFrame,
    "lazy polars": pl.LazyFrame,
    "arrow": pa.Table.from_pylist,
    "datasets": datasets.Dataset.from_list,
    "streamed datasets": lambda rows: datasets.Dataset.from_list(rows).to_iterable_dataset(),
    "generator": iter,
}
LABELS = {
    "names": ["price", "noise", None, "size"],
    "numbers": [3, 1, None, 2],
    "flags": [True, False, None],
    "lists": [["price", "noise"], [], None, ["size"]],
}
each_kind = pytest.mark.parametrize("kind", KINDS.values(), ids=KINDS)


def make_rows(labels=LABELS["names"], start=0, count=40):
    return [
        {
            "text": None if i % 13 == 5 else f" the review with the number {i}",
            "label": labels[i % len(labels)],
            "review": i // 2,
        }
        for i in range(start, start + count)
    ]


def as_file(folder, rows, name="rows"):
    (folder / f"{name}.jsonl").write_text("\n".join(map(json.dumps, rows)))
    return folder / f"{name}.jsonl"


def loaded(*entries):
    sweep = load_sweep({"datasets": entries})
    planner = Planner(sweep, LIBRARY)
    return [planner.datasets(spec)[0] for spec in sweep.datasets]


def fingerprint(entry):
    return loaded(entry)[0].fingerprint


@each_kind
@pytest.mark.parametrize("labels", LABELS.values(), ids=LABELS)
def test_a_table_is_the_data_set_that_its_file_is(kind, labels, tmp_path):
    rows = make_rows(labels)
    file = as_file(tmp_path, rows)
    assert fingerprint(kind(rows)) == fingerprint(file)
    of_table, of_file = labelcurve.inspect(kind(rows)), labelcurve.inspect(file)
    differing = {key for key in of_file if of_file[key] != of_table[key]}
    assert differing <= {"file", "format", "encoding"} and of_table["file"] is None


@each_kind
def test_every_part_can_be_a_table(kind, tmp_path):
    names = ["train", "test", "validation", "unlabelled"]
    parts = {name: make_rows(start=100 * i) for i, name in enumerate(names)}
    files = {name: as_file(tmp_path, rows, name) for name, rows in parts.items()}
    tables = {name: kind(rows) for name, rows in parts.items()}
    assert fingerprint(tables | {"group": "review"}) == fingerprint(files | {"group": "review"})


def test_categoricals_and_columns_give_their_values():
    rows = make_rows()
    frame = pd.DataFrame(rows)
    frame["label"] = pd.Categorical(frame["label"], ["size", "unused", "price", "noise"])
    tables = [frame, pa.Table.from_pandas(frame), pl.from_pandas(frame), frame.to_dict("list")]
    assert {fingerprint({"train": table}) for table in tables} == {fingerprint(rows)}
    split = datasets.Dataset.from_list(rows)
    for column in [*(table["label"] for table in tables), split["label"]]:
        assert values_of(column) == [row["label"] for row in rows]
    assert values_of([pd.NA, pd.NaT, np.nan, np.int8(1), {"b", "a"}]) == [
        *[None] * 3,
        1,
        ["a", "b"],
    ]


def test_class_labels_give_names_and_a_hidden_test_split_is_left_out(tmp_path):
    names = datasets.ClassLabel(names=["size", "noise"])

    def split(labels, start):
        rows = datasets.Dataset.from_list(make_rows(labels, start)).cast_column("label", names)
        return rows.shuffle(seed=0).with_format("numpy")

    splits = datasets.DatasetDict(train=split([0, 1, -1], 0), test=split([0, 1], 100))
    hidden = datasets.DatasetDict(train=splits["train"], test=split([-1], 100))
    for name, given in {"whole": splits, "hidden": hidden}.items():
        given.save_to_disk(tmp_path / name)
        assert fingerprint(given) == fingerprint({"hub": tmp_path / name})
    assert loaded(splits)[0].classes == ("size", "noise")
    assert fingerprint(hidden) == fingerprint(splits["train"]) != fingerprint(splits)
    assert fingerprint({"train": hidden, "test": splits["test"]}) == fingerprint(splits)


def test_tables_mix_with_files_and_the_catalogue(tmp_path):
    texts = ["some further words", "and yet more of them"]
    for entry in ({"name": "demo"}, {"name": str(as_file(tmp_path, make_rows(["a", "b"])))}):
        for given in (texts, pd.Series(texts, index=[7, 7]), np.array(texts), pa.array(texts)):
            [dataset] = loaded(entry | {"unlabelled": given})
            assert dataset.unlabelled["text"].to_pylist() == texts


def test_half_an_emoji_is_read_as_in_a_file(tmp_path):
    rows = [{"text": "cut short \ud83d", "label": "price"}, *make_rows()]
    assert fingerprint(rows) == fingerprint(as_file(tmp_path, rows))


def test_two_tables_are_told_apart():
    one, other = make_rows(), make_rows(start=100)
    first, second = loaded({"train": one, "name": "a"}, {"train": other, "name": "b"})
    assert first.fingerprint != second.fingerprint
    with pytest.raises(labelcurve.InputError, match="are called 'table'"):
        loaded(one, other)


@each_kind
def test_embedding_a_table_is_embedding_its_file(kind, tmp_path):
    rows = make_rows(count=8)
    assert labelcurve.embed(kind(rows)) == labelcurve.embed(as_file(tmp_path, rows))


SPLITS = datasets.DatasetDict(dev=datasets.Dataset.from_list(make_rows()))


@pytest.mark.parametrize(
    ("entry", "message"),
    [
        ([], "no rows"),
        (pd.DataFrame(), "no rows"),
        ([("a text", "a label")], "only a mapping for each row"),
        (np.zeros((3, 2)), "not a string"),
        ({"train": {"text": ["a", "b"], "label": ["c"]}}, "differ in length"),
        ({"train": {"file": "a.csv"}}, "Expected a list or a column"),
        ({"train": make_rows(), "unlabelled": ["a.csv", "b.csv"]}, "one file"),
        ({"train": make_rows(), "test": SPLITS}, "the test table has several splits"),
        ({"train": make_rows(), "text": "txet"}, "Did you mean 'text'"),
        ({"train": make_rows(), "seed_words": ["cheap"]}, "seed_words"),
        ({"hub": "owner/name", "test": make_rows()}, "names of splits"),
        (SPLITS, "Unknown split 'train'"),
        (pd.DataFrame([["a b", "c d", "e"]], columns=["text", "text", "label"]), "text"),
    ],
)
def test_an_unfit_table_is_refused(entry, message):
    with pytest.raises(labelcurve.InputError, match=message):
        loaded(entry)


@pytest.mark.parametrize("given", [None, 7, b"bytes", SPLITS])
def test_what_is_no_table_is_refused(given):
    for call in (labelcurve.inspect, labelcurve.embed, lambda x: labelcurve.dry_run(x, "out")):
        with pytest.raises(labelcurve.InputError):
            call(given)
