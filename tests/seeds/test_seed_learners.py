"""The teacher against the paper's definitions, and what students and autoencoders learn."""

import gzip
import struct
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pytest
import torch
from seed_tasks import CLASSES, SEEDS, WORDS, answers, fitted, rows_of, task_of, topical_texts
from sklearn.linear_model import LogisticRegression

from labelcurve.benchmarks.speed.distillation import measure
from labelcurve.engine.errors import InputError
from labelcurve.engine.learners.seeds import LEARNERS
from labelcurve.engine.learners.seeds.word_vector_files import read_word2vec
from labelcurve.engine.learners.seeds.word_vectors import WINDOW, WordVectors
from labelcurve.engine.task import Labels

VOCABULARY = [word for own in WORDS for word in own]
WITHOUT_SEEDS = [" ".join(own[2:]) for own in WORDS]
QUICK = {"max_steps": 150}


@pytest.fixture(scope="module")
def topical():
    return task_of(topical_texts(30), unlabelled=rows_of(topical_texts(450, seed=1)))


def random_case(seed):
    rng = np.random.default_rng(seed)
    seeds = {c: {str(w): rng.uniform(0.1, 2) for w in rng.choice(VOCABULARY, 5)} for c in CLASSES}
    texts = [" ".join(rng.choice(VOCABULARY, rng.integers(5))) for _ in range(60)]
    return task_of(texts, seed_words=seeds)


@pytest.mark.parametrize("seed", range(5))
def test_released_voting_is_a_dictionary_of_words(seed):
    task = random_case(seed)
    owner = {word: k for k, name in enumerate(CLASSES) for word in task.seed_words[name]}
    votes = [[owner[w] for w in text.split() if w in owner] or [2] for text in task.pool.texts]
    expected = [np.bincount(own, minlength=3) / len(own) for own in votes]
    assert np.allclose(fitted("teacher", task).predict(task.pool), expected)


@pytest.mark.parametrize("seed", range(5))
def test_equation_1(seed):
    task = random_case(seed)
    weights = torch.tensor([[float(w in task.seed_words[c]) for c in CLASSES] for w in VOCABULARY])
    weights[:, 2] = -weights.amax(1)
    expected = (task.pool.vectors @ weights + torch.tensor([0, 0, 1])).softmax(1)
    assert torch.allclose(fitted("teacher", task, voting="equation").predict(task.pool), expected)


def test_weights_decide_only_in_weighted_voting():
    task = task_of([], seed_words={"price": {"cheap": 0.1, "cost": 0.1}, "sound": {"loud": 1}})
    texts = ["cheap cost loud", "cheap", "uncle"]
    assert answers(fitted("teacher", task), texts) == [0, 0, 2]
    assert answers(fitted("teacher", task, voting="weighted"), texts) == [1, 2, 2]


def test_multi_label_answers():
    task = replace(random_case(0), multilabel=True, general=None, seed_words=SEEDS)
    texts = rows_of(["cheap cost loud bass", "nothing"])
    assert (fitted("teacher", task).predict(texts) > 0.5).tolist() == [[1, 1, 0], [0, 0, 0]]
    student = fitted("student-bow", task, dropout=0, l2=0, targets="hard", **QUICK)
    assert (student.predict(texts) > 0.5).tolist() == [[1, 1, 0], [0, 0, 0]]
    with pytest.raises(InputError, match="multi-label"):
        fitted("mate", task)


@pytest.mark.parametrize("name", [name for name in LEARNERS if name != "teacher"])
def test_learning_reaches_words_that_are_no_seeds(name, topical):
    task = replace(topical, general=None) if name.startswith("student") else topical
    assert answers(fitted(name, task, **QUICK), WITHOUT_SEEDS) == [0, 1, 2]


def test_without_dropout_a_student_is_logistic_regression():
    task, l2 = random_case(0), 0.01
    student = fitted("student-bert", task, l2=l2, dropout=0, targets="hard", epochs=400)
    vectors = task.pool.vectors.numpy()
    scaled = vectors / np.sqrt(vectors.var(0).sum())
    taught = answers(fitted("teacher", task), task.pool.texts)
    reference = LogisticRegression(alpha=l2 * len(vectors), tol=1e-8).fit(scaled, taught)
    assert np.allclose(student.predict(task.pool), reference.predict_proba(scaled), atol=0.01)


def test_dropout_moves_weight_from_seeds_to_their_neighbours():
    task = task_of(["cheap dollar"] * 20 + ["dollar"] * 5 + ["uncle"] * 25)

    def belief(dropout):
        student = fitted("student-bow", task, l2=1e-4, dropout=dropout)
        return student.predict(rows_of(["dollar"]))[0, 0]

    assert belief(0.5) > belief(0) + 0.1


def test_hidden_seeds_teach_nothing_by_themselves():
    task = task_of(["cheap cost", "loud bass"] * 10)
    assert answers(fitted("student-w2v", task, **QUICK), ["cheap cost", "loud bass"]) == [0, 1]
    blind = fitted("student-w2v-dsw", task, **QUICK).predict(task.pool)
    assert torch.allclose(blind[0], blind[1])


def test_labels_overrule_the_teacher():
    task = task_of(["cheap uncle", "cheap cost", "cheap dollar", "gift parcel"])
    labels = Labels(torch.tensor([0]), torch.tensor([[0.0, 0, 1]]))
    assert answers(fitted("student-bow", task, **QUICK), ["cheap uncle"]) == [0]
    assert answers(fitted("student-bow", task, labels, **QUICK), ["cheap uncle"]) == [2]


def test_only_mate_mt_reads_related_text(topical):
    texts = [f"{a} {b}" for a in WORDS[0] for b in WORDS[1]]
    related = rows_of(texts).table.append_column("domain", pa.array(["a", "b"] * 18))
    beside = replace(topical, background=related)

    def predictions(name, task):
        return fitted(name, task, epochs=3).predict(topical.pool)

    alone = predictions("mate-weighted", topical)
    assert torch.equal(predictions("mate-weighted", beside), alone)
    assert torch.equal(predictions("mate-mt", topical), alone)
    assert not torch.allclose(predictions("mate-mt", beside), alone)


def test_seed_weights_turn_mates_aspects(topical):
    muddled = {
        "price": {"cheap": 9, "loud": 1, "bass": 1},
        "sound": {"loud": 9, "cheap": 1, "cost": 1},
    }
    task = replace(topical, seed_words=SEEDS | muddled)
    assert answers(fitted("mate-weighted", task, **QUICK), WITHOUT_SEEDS) == [0, 1, 2]
    assert answers(fitted("mate", task, **QUICK), WITHOUT_SEEDS) == [1, 0, 2]


def test_abae_may_find_more_topics_than_classes(topical):
    assert answers(fitted("abae", topical, topics=5, **QUICK), WITHOUT_SEEDS) == [0, 1, 2]


@pytest.mark.parametrize("seed", range(3))
def test_trained_vectors_factorise_the_words_mutual_information(seed):
    rng, words = np.random.default_rng(seed), [f"w{letter}x" for letter in "bcdfghjklm"]
    texts = [rng.choice(len(words), rng.integers(12)) for _ in range(40)]
    counts = np.zeros((len(words), len(words)))
    for text in texts:
        for i, j in np.ndindex(len(text), len(text)):
            counts[text[i], text[j]] += (i != j) * max(0, WINDOW + 1 - abs(i - j))
    noise = counts.sum(0) ** 0.75
    ratios = counts / counts.sum(1, keepdims=True) / (noise / noise.sum())
    left, strengths, right = np.linalg.svd(np.log(ratios.clip(min=1)))
    expected = (left + right.T) * strengths**0.75
    expected -= expected.mean(0)
    expected /= np.linalg.norm(expected, axis=1, keepdims=True)

    vectors = WordVectors.of(task_of([" ".join(words[i] for i in text) for text in texts]), None)
    found = vectors.values[[vectors.index[word] for word in words]].numpy()
    np.testing.assert_allclose(found @ found.T, expected @ expected.T, atol=1e-3)


@pytest.mark.parametrize(("name", "ending"), [("v.bin", b""), ("v.bin", b"\n"), ("v.bin.gz", b"")])
def test_binary_word_vectors(tmp_path, name, ending):
    # The second vector's bytes are spaces and line breaks.
    entries = {"café": struct.pack("<2f", 1, -2), "loud": b" \n \n\n \n "}
    content = b"2 2\n" + b"".join(w.encode() + b" " + v + ending for w, v in entries.items())
    path, pack = tmp_path / name, gzip.compress if name.endswith(".gz") else bytes
    path.write_bytes(pack(content))
    words, vectors = read_word2vec(path, limit=5)
    assert dict(zip(words, map(np.ndarray.tobytes, vectors), strict=True)) == entries
    assert read_word2vec(path, limit=1)[0] == ["café"]
    path.write_bytes(pack(content[:-5]))
    with pytest.raises(InputError, match="cannot be read as word2vec"):
        read_word2vec(path, limit=5)


def test_word_vectors_from_a_file(tmp_path):
    path = tmp_path / "vectors.txt"
    path.write_text("5 2\nCheap 1 0\nloud 0 1\nBargains 1 0.1\nbargain 0 9\nnoisy 0.1 1\n")
    task = task_of(["cheap", "loud"] * 5)
    assert list(WordVectors.of(task, path).index) == ["cheap", "loud", "bargain", "noisi"]
    student = fitted("student-w2v", task, word_vectors=str(path), **QUICK)
    assert answers(student, ["a bargain", "so noisy"]) == [0, 1]
    for content in (
        "",
        "0 2\n",
        "1 2\ncheap one 0\n",
        "cheap 1 0\n",
        "3 2\ncheap 1 0\n",
        "1 2\ncheap nan 0\n",
    ):
        path.write_text(content)
        with pytest.raises(InputError, match=r"vectors\.txt: cannot be read as word2vec"):
            fitted("mate", task, word_vectors=str(path))


@pytest.mark.parametrize("name", LEARNERS)
def test_text_without_words(name):
    learner = fitted(name, task_of(["!", "the"]), **({} if name == "teacher" else {"epochs": 1}))
    assert torch.allclose(learner.predict(rows_of(["?", "cheap"])).sum(1), torch.ones(2))
    assert learner.predict(rows_of([])).shape == (0, 3)


def test_the_speed_suite_runs():
    teacher, student = measure(segments=400, dimensions=16)
    assert teacher["ratio"] == teacher["peer_seconds"] / teacher["seconds"]
    assert student["accuracy"] > 0.3
