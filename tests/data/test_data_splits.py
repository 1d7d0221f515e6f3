"""Splits, folds, and the vectors that must follow their rows through them."""

import random
from collections import Counter
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from data_files import column, load_one, write

from labelcurve.engine.data.columns import read_texts
from labelcurve.engine.data.dataset import Dataset
from labelcurve.engine.data.splits import pool_folds
from labelcurve.engine.errors import InputError

HEADER = ["id", "text", "label"]


def messy_rows(seed: int, count: int = 300) -> list[list[object]]:
    """Reviews of a few rows, with repeated texts, empty texts and rows without a label."""
    rng = random.Random(seed)
    texts = [f"{rng.choice(['Text', 'text '])} {rng.randrange(count * 5)}" for _ in range(count)]
    labels = rng.choices(["a", "b", "c", ""], [6, 3, 1, 2], k=count)
    return [[i // 3, texts[i] if i % 41 else "", labels[i]] for i in range(count)]


def load_with_row_vectors(folder: Path, seed: int) -> Dataset:
    write(folder / "a.csv", [HEADER, *messy_rows(seed)])
    np.save(folder / "v.npy", np.arange(300)[:, None] * [1.0, -1.0])
    return load_one(folder, train="a.csv", group="id", vectors="v.npy")


def identities(table: pa.Table | None) -> set[object]:
    numbers = {int(str(text).split()[-1]) for text in column(table, "text")}
    return {*numbers, *column(table, "group")}


def assert_sound(dataset: Dataset) -> None:
    assert not identities(dataset.test) & identities(dataset.pool)
    assert not identities(dataset.test) & identities(dataset.unlabelled)
    assert dataset.vectors.keys() == {"pool", "test", "unlabelled"}
    for part, vectors in dataset.vectors.items():
        assert vectors.dtype == np.float32
        assert vectors[:, 0].tolist() == column(getattr(dataset, part), "row")


@pytest.mark.parametrize("seed", range(8))
def test_the_default_split_loses_and_leaks_nothing(seed: int, tmp_path: Path) -> None:
    dataset = load_with_row_vectors(tmp_path, seed)
    assert_sound(dataset)
    expected = [i for i, (_, text, label) in enumerate(messy_rows(seed)) if text and label]
    assert sorted(dataset.pool["row"].to_pylist() + dataset.test["row"].to_pylist()) == expected
    assert len(dataset.test) / len(expected) == pytest.approx(0.25, abs=0.04)


@pytest.mark.parametrize("seed", range(4))
def test_folds_divide_the_pool_and_leave_out_the_test_set(seed: int, tmp_path: Path) -> None:
    dataset = load_with_row_vectors(tmp_path, seed)
    folds = pool_folds(dataset, 3)
    assert [fold.name for fold in folds] == ["a/fold1", "a/fold2", "a/fold3"]
    pool = Counter(column(dataset.pool, "row"))
    assert Counter(row for fold in folds for row in column(fold.test, "row")) == pool
    for fold in folds:
        assert_sound(fold)
        assert Counter(column(fold.pool, "row") + column(fold.test, "row")) == pool


def test_classes_are_divided_by_the_share_whatever_the_order(tmp_path: Path) -> None:
    rows = [[i, f"t{i}", label] for i, label in enumerate("a" * 400 + "b" * 50 + "c" * 10 + "d")]
    held_out = []
    for order in (rows, random.Random(0).sample(rows, len(rows))):
        dataset = load_one(train=write(tmp_path / "a.csv", [HEADER, *order]), test_share=0.2)
        assert dataset.gold(dataset.test).sum(0).tolist() == pytest.approx([80, 10, 2, 0], abs=1)
        assert dataset.gold(dataset.pool).any(0).all()
        held_out.append(set(column(dataset.test, "text")))
    assert held_out[0] == held_out[1]


def test_one_review_cannot_be_split(tmp_path: Path) -> None:
    path = write(tmp_path / "a.csv", [HEADER, [1, "x", "a"], [1, "y", "b"]])
    with pytest.raises(InputError, match="too few to split"):
        load_one(train=path, group="id")


def test_copies_in_other_punctuation_stay_on_one_side(tmp_path: Path) -> None:
    forms = ["it's {}", "It’s {}!", "“Its {}”", "it s  {}..."]
    rows = [[form.format(n), "ab"[n % 2]] for form in forms for n in range(40)]
    dataset = load_one(train=write(tmp_path / "a.csv", [["text", "label"], *rows]))
    for split in (dataset, *pool_folds(dataset, 3)):
        pool, test = (
            {r % 40 for r in part["row"].to_pylist()} for part in (split.pool, split.test)
        )
        assert test and not pool & test


def test_pool_rows_that_are_in_the_test_file_are_left_out(tmp_path: Path) -> None:
    write(tmp_path / "a.csv", "text,label\nToo dear,a\nLate,b\nCheap,a\n")
    write(tmp_path / "b.csv", "text,label\ntoo dear!,a\nSlow,b\n")
    np.save(tmp_path / "a.npy", np.arange(3.0)[:, None])
    np.save(tmp_path / "b.npy", np.ones((2, 1)))
    vectors = {"train": "a.npy", "test": "b.npy"}
    dataset = load_one(tmp_path, train="a.csv", test="b.csv", vectors=vectors)
    assert (column(dataset.pool, "text"), len(dataset.test)) == (["Late", "Cheap"], 2)
    assert dataset.vectors["pool"].tolist() == [[1], [2]]
    with pytest.raises(InputError, match="every labelled row is also in the test set"):
        load_one(tmp_path, train="a.csv", test="a.csv")


def test_given_parts_are_compared(tmp_path: Path) -> None:
    write(tmp_path / "a.csv", "text,label\nx,a\ny,b\nY,a\nz,\n,b\n")
    write(tmp_path / "b.csv", "text,label\nX,a\nz,b\nw,\n")
    write(tmp_path / "c.txt", "Z\nmore\n")
    dataset = load_one(tmp_path, train="a.csv", test="b.csv", unlabelled="c.txt")
    assert column(dataset.unlabelled, "text") == ["more"]
    assert {
        "Pool rows dropped for being in the test set: 1.",
        "a.csv: texts whose copies differ in labels: 1 (row 3).",
        "a.csv: rows dropped for empty text: 1 (row 6).",
        "b.csv: rows without a label, dropped: 1 (row 4).",
    } <= set(dataset.notes)


def test_parquet_vectors_are_matched_by_row_and_text(tmp_path: Path) -> None:
    rows = messy_rows(0)
    texts = read_texts(write(tmp_path / "a.csv", [HEADER, *rows]))
    vectors = pa.array([[i, 0] for i in range(300)], pa.list_(pa.float32(), 2))
    pq.write_table(texts.append_column("vector", vectors)[::-1], tmp_path / "v.parquet")
    assert_sound(load_one(tmp_path, train="a.csv", group="id", vectors="v.parquet"))
    rows[7][1] = "edited"
    write(tmp_path / "a.csv", [HEADER, *rows])
    with pytest.raises(InputError, match=r"no vector for the text in .*row 9"):
        load_one(tmp_path, train="a.csv", vectors="v.parquet")


@pytest.mark.parametrize(
    ("values", "message"),
    [
        (np.ones((3, 2)), "3 vectors for the 2 rows"),
        (np.array([[1.0], [np.nan]]), "row 3 has NaN"),
        (np.array([[1e300], [0]]), "row 2 has NaN or infinity"),
        (np.ones(2), "expected numbers"),
        (np.array([[{}], [{}]]), "cannot be read"),
        (np.ones((2, 5)), "differ in their dimensions"),
    ],
)
def test_bad_vectors_are_refused(values: np.ndarray, message: str, tmp_path: Path) -> None:
    write(tmp_path / "a.csv", "text,label\nx,a\ny,b\n")
    np.save(tmp_path / "good.npy", np.ones((2, 2)))
    np.save(tmp_path / "bad.npy", values)
    files = {"train": "a.csv", "test": "a.csv"}
    with pytest.raises(InputError, match=message):
        load_one(tmp_path, **files, vectors={"train": "good.npy", "test": "bad.npy"})
    with pytest.raises(InputError, match="one file for each part"):
        load_one(tmp_path, **files, vectors="good.npy")
