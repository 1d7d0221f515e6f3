"""Recorded teachers and annotators, from files to the data set."""

import json

import numpy as np
import pytest
from data_files import load_one, load_unsplit, needs_real_data, write

from labelcurve.engine.data.imbalance import skew_pool
from labelcurve.engine.data.splits import pool_folds
from labelcurve.engine.data.votes import Votes
from labelcurve.engine.errors import InputError

VOTES = {"one": "aab", "two": "bb", "three": "ab", "four": "a?"}


def votes_of(dataset):
    marks, names = dataset.votes.answers.argmax(1), dataset.classes
    rows = zip(dataset.pool["text"].to_pylist(), dataset.votes.choices, strict=True)
    return {text: "".join(names[marks[i]] for i in own if i >= 0) for text, own in rows}


def test_a_teacher_adds_no_class_and_an_invalid_answer_is_none(tmp_path):
    answers = [("A.", 0.5), ("b", ""), ("c", 1), ("", ""), ("a;b", 1), ("(none)", 1)]
    rows = [[f"row {i}", "ab"[i % 2], *own] for i, own in enumerate(answers)]
    path = write(tmp_path / "x.csv", [["text", "label", "category", "p"], *rows])
    keys = {"weak_labels": "category", "weak_confidence": "p"}
    nothing, single = [np.nan] * 2, load_unsplit(path, **keys)
    np.testing.assert_array_equal(single.weak, [[0.5, 0], [0, 1], *[nothing] * 4])
    assert single.classes == ("a", "b") and "count as none: 3." in " ".join(single.notes)
    several = load_unsplit(path, multilabel=True, **keys).weak
    np.testing.assert_array_equal(several[2:], [nothing, nothing, [1, 1], [0, 0]])


def test_answers_follow_their_rows(tmp_path):
    rows = [[f"row {i}", "ab"[i % 2], "ab"[i % 3 > 0], i / 100] for i in range(1, 61)]
    rows += [["", "a", "a", 1], ["no gold", "", "a", 1]]
    write(tmp_path / "x.csv", [["text", "label", "llm", "p"], *rows[::-1]])
    write(tmp_path / "test.csv", [["text", "label"], ["row 7", "a"], ["new", "b"]])
    keys = {"train": "x.csv", "weak_labels": "llm", "weak_confidence": "p", "annotators": "llm"}
    split, tested = load_one(tmp_path, **keys), load_one(tmp_path, test="test.csv", **keys)
    assert tested.test_weak is None and len(tested.pool) == 59

    def expected(part):
        numbers = np.array([int(text[4:]) for text in part["text"].to_pylist()])
        return np.eye(2)[np.sign(numbers % 3)] * numbers[:, None] / 100

    for one in [split, skew_pool(split, 3), tested, *pool_folds(tested, 3)]:
        assert one.weak == pytest.approx(expected(one.pool))
        assert (one.votes.answers[one.votes.choices[:, 0]] == (one.weak > 0)).all()
        assert one is tested or one.test_weak == pytest.approx(expected(one.test))


def test_every_form_gives_the_same_votes(tmp_path):
    rows = [[text, "ab"[i % 2], *votes.ljust(3)] for i, (text, votes) in enumerate(VOTES.items())]
    wide = write(tmp_path / "wide.csv", [["text", "label", "x", "y", "z"], *rows])
    nested = [{"text": r[0], "label": r[1], "by": dict(enumerate(VOTES[r[0]]))} for r in rows]
    cells = [[r["text"], r["label"], json.dumps(r["by"])] for r in nested]
    long = [[text, vote] for text, votes in VOTES.items() for vote in votes]
    file = str(write(tmp_path / "long.csv", [["text", "label"], *long[::-1]]))
    by_id = str(write(tmp_path / "ids.csv", [["text", "said"], *long]))
    forms = [
        load_unsplit(wide, annotators=["x", "y", "z"]),
        load_unsplit(write(tmp_path / "x.json", json.dumps(nested)), annotators="by"),
        load_unsplit(write(tmp_path / "x.csv", [["text", "label", "by"], *cells]), annotators="by"),
        load_unsplit(wide, annotators={"file": file}),
        load_unsplit(wide, annotators={"file": by_id, "id": "text", "labels": "said"}),
    ]
    assert all(votes_of(form) == VOTES | {"four": "a"} for form in forms)


def test_without_gold_labels_the_majority_stands_in(tmp_path):
    long = [[text, vote] for text, votes in VOTES.items() for vote in votes[::-1]]
    path = write(tmp_path / "long.csv", [["text", "label"], *long])
    rows = [[text, *votes.ljust(3)] for text, votes in VOTES.items()]
    wide = write(tmp_path / "wide.csv", [["text", "x", "y", "z"], *rows])
    test = write(tmp_path / "test.csv", [["text", "label"], ["new", "a"]])
    for dataset in (
        load_unsplit(path, test=test, annotators={"file": str(path)}),
        load_unsplit(wide, annotators=["x", "y", "z"]),
    ):
        assert votes_of(dataset) == {"one": "aab", "two": "bb"}
        assert dataset.pool["labels"].to_pylist() == [[0], [1]]


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"weak_labels": "lm"}, "column 'lm'"),
        ({"weak_labels": "p"}, "no valid answer. It has '85'"),
        ({"weak_labels": "llm", "weak_confidence": "p"}, "row 2: .* from 0 to 1"),
        ({"annotators": ["llm", "second"]}, "column 'second'"),
        ({"annotators": {"file": "absent.csv"}}, "absent.csv"),
    ],
)
def test_bad_settings_are_named(tmp_path, keys, message):
    rows = [["text", "label", "llm", "p"], ["one", "a", "a", 85], ["two", "b", "a", 9]]
    with pytest.raises(InputError, match=message):
        load_unsplit(write(tmp_path / "x.csv", rows), **keys)


def test_a_tie_buys_another_vote():
    votes = Votes(np.tile([[0, 0, 1], [1, 1, 1], [0, 1, -1]], (200, 1)), np.eye(2, dtype=bool))
    for multilabel in (False, True):
        said, taken = votes.poll(2, np.random.default_rng(0), multilabel=multilabel)
        assert said[::3, 0].all() and said[1::3, 1].all() and (said.sum(1) == 1).all()
        assert [set(taken[start::3]) for start in range(3)] == [{2, 3}, {2}, {2}]
        first, once = votes.poll(1, np.random.default_rng(0), multilabel=multilabel)
        assert (first[2::3] == said[2::3]).all() and (once == 1).all()
        assert first[::3, 0].mean() == pytest.approx(2 / 3, abs=0.1)


@needs_real_data
@pytest.mark.slow
def test_the_catalogue_has_the_published_answers():
    for name, right in [("banking77_gpt", 2315), ("banking77_gpt/strong", 2558)]:
        dataset = load_one(name=name)
        assert np.nansum(dataset.weak * dataset.targets(dataset.pool)) == right
        assert len(dataset.classes) == 77 and "card_arrival" in dataset.classes
    crowd = load_one(name="cebab/crowd")
    majorities, taken = crowd.votes.poll(5, np.random.default_rng(0), multilabel=False)
    assert (majorities == crowd.targets(crowd.pool)).all() and (taken == 5).all()
