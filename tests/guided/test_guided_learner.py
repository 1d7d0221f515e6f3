"""`guided` on the demo sample, with the real MiniLM."""

import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
import torch
from guided_tasks import accuracy, evaluations, first_labels, fitted, rows_of
from safetensors.torch import load, save

from labelcurve import InputError
from labelcurve.engine.data.words import content_words
from labelcurve.engine.decision import fit_rules
from labelcurve.engine.learners.guided import reader
from labelcurve.engine.learners.guided.learner import Guided
from labelcurve.engine.learners.guided.nearest import NearestName
from labelcurve.engine.learners.linear import Linear
from labelcurve.seed_advice import advise_seeds
from labelcurve.testing.synthetic import made_up_arrays, made_up_table

SEEDS = {
    "Cleaning": ["clean", "descale", "rinse", "dishwasher"],
    "Durability": ["broke", "leak", "warranty", "months"],
    "Ease of use": ["button", "easy", "simple", "instructions"],
    "Noise": ["loud", "quiet", "noise"],
    "Price": ["price", "money", "expensive", "dollars"],
    "Taste": ["taste", "flavor", "bitter", "crema"],
}
NUMBERS = {name: str(number) for number, name in enumerate(SEEDS)}


@pytest.fixture(scope="module")
def demo():
    return evaluations("demo")[0]


def altered(evaluation, **changes):
    return replace(evaluation, task=replace(evaluation.task, **changes))


def test_names_alone_beat_the_nearest_name_and_twenty_labels(demo):
    from_names = accuracy(Guided(), demo)
    assert from_names > accuracy(NearestName(), demo) + 0.03
    assert from_names > accuracy(Linear(), demo, 20) + 0.05


def test_labels_improve_on_the_prior(demo):
    assert accuracy(Guided(), demo, 200) > accuracy(Guided(), demo)


def test_wrong_names_fade(demo):
    classes = demo.task.classes
    misled = altered(demo, classes=classes[1:] + classes[:1])
    assert accuracy(Guided(), misled) < 0.15
    assert accuracy(Guided(), misled, 100) > accuracy(Linear(), demo, 100) - 0.05


def test_seeds_or_descriptions_stand_in_for_meaningless_names():
    numbered = {"name": "demo", "rename": NUMBERS}
    seeded = evaluations(numbered | {"seed_words": {NUMBERS[c]: own for c, own in SEEDS.items()}})[
        0
    ]
    bare = evaluations(numbered)[0]
    meanings = {NUMBERS[name]: f"about {name.lower()}" for name in SEEDS}
    described = evaluations(numbered | {"aspects": meanings})[0]
    assert accuracy(Guided(), seeded) > accuracy(Guided(), bare) + 0.25
    assert accuracy(Guided(), described) > accuracy(Guided(), bare) + 0.1


def test_seed_words_can_be_left_out(demo):
    seeded = evaluations({"name": "demo", "seed_words": SEEDS})[0]
    expected = fitted(Guided(), demo).predict(demo.test)
    assert torch.equal(fitted(Guided(seed_words=False), seeded).predict(demo.test), expected)
    assert not torch.equal(fitted(Guided(), seeded).predict(demo.test), expected)


def test_the_general_class_is_found_by_its_name(demo):
    unnamed = altered(demo, general=None)
    expected = fitted(Guided(), demo).predict(demo.test)
    assert torch.equal(fitted(Guided(), unnamed).predict(demo.test), expected)
    assert not torch.equal(
        fitted(Guided(guess_general=False), unnamed).predict(demo.test), expected
    )


def test_a_class_without_labels_keeps_its_prior(demo):
    labels, noise = first_labels(demo, 40), demo.task.classes.index("Noise")
    others = labels.targets[:, noise] == 0
    learner = Guided()
    learner.fit(demo.task, type(labels)(labels.ids[others], labels.targets[others]), None)
    answers = learner.predict(demo.test).argmax(1)
    assert (answers[demo.test_targets[:, noise]] == noise).float().mean() > 0.5


def test_sentiment_needs_no_labels(tmp_path):
    good = ["Works beautifully", "Could not be happier", "Superb coffee", "A joy to use"]
    bad = ["Broke in a week", "A waste of money", "Dreadful coffee", "It leaks everywhere"]
    lines = [f"{text},positive" for text in good] + [f"{text},negative" for text in bad]
    file = tmp_path / "moods.csv"
    file.write_text("\n".join(["text,label", *lines]))
    pool = tmp_path / "pool.csv"
    pool.write_text("\n".join(["text,label", *(f"Well: {line}" for line in lines)]))
    assert accuracy(Guided(), evaluations({"train": pool, "test": file})[0]) == 1


@pytest.mark.parametrize("multilabel", [False, True])
def test_a_saved_model_predicts_alike_from_rows_alone(demo, multilabel):
    learner = fitted(Guided(), altered(demo, multilabel=multilabel), 60)
    restored = Guided()
    restored.restore(load(save(dict(learner.parameters()))), multilabel=multilabel)
    for rows in (demo.test, demo.task.pool):
        columns = (rows.table[name].to_pylist() for name in ("text", "group", "position"))
        copy = rows_of(rows.vectors.clone(), *columns)
        torch.testing.assert_close(restored.predict(copy), learner.predict(rows))
    assert restored.predict(rows_of(demo.test.vectors[:0])).shape == (0, 7)


def test_a_large_pool_is_read_in_blocks_to_the_same_answers(demo, monkeypatch):
    expected = fitted(Guided(), demo, 60).predict(demo.task.pool)
    monkeypatch.setattr(reader, "REMEMBERED_ROWS", 10)
    monkeypatch.setattr(reader, "BLOCK_ROWS", 37)
    learner, some = fitted(Guided(), altered(demo), 60), torch.tensor([250, 3, 77])
    torch.testing.assert_close(learner.predict(demo.task.pool), expected, atol=1e-3, rtol=0)
    part = learner.predict(demo.task.pool.take(some))
    torch.testing.assert_close(part, expected[some], atol=1e-3, rtol=0)


def test_the_length_of_vectors_does_not_matter(demo):
    longer = altered(demo, pool=replace(demo.task.pool, vectors=demo.task.pool.vectors * 16))
    answers = fitted(Guided(), longer, 40).predict(longer.task.pool)
    torch.testing.assert_close(answers, fitted(Guided(), demo, 40).predict(demo.task.pool))


@pytest.mark.parametrize(
    ("classes", "multilabel"), [(("Noise",), True), (("Noise", "General"), False)]
)
def test_a_lone_aspect_is_told_from_the_rest(demo, classes, multilabel):
    lone = altered(demo, classes=classes, multilabel=multilabel, general=None)
    learner = Guided()
    learner.fit(lone.task, first_labels(demo, 0), None)
    [rule] = fit_rules([learner], lone.task, [first_labels(demo, 0)])
    said = rule.answers(learner.predict(demo.task.pool))[:, 0].numpy()
    truth = demo.pool_targets[:, demo.task.classes.index("Noise")].numpy()
    assert said[truth].mean() >= 0.5 and said[~truth].mean() < 0.25


def test_a_pool_without_words_gives_probabilities():
    pool = made_up_table([[0], [1], [2]], 0).set_column(1, "text", [["!", "?", "the"]])
    evaluation = made_up_arrays(pool, Guided(), multilabel=False).on(torch.device("cpu"))
    answers = fitted(Guided(seed_words=False), evaluation, 2).predict(evaluation.test)
    torch.testing.assert_close(answers.sum(1), torch.ones(len(answers)))


def test_fitting_imports_nothing_heavy():
    program = """
import sys
from labelcurve.engine.learners.guided.learner import Guided
from labelcurve.engine.data.words import content_words
from labelcurve.strategies.auto import Auto
assert len(content_words(["the loud grinder"], "english").ids) == 2
assert not {"sklearn", "transformers", "ray"} & sys.modules.keys()
"""
    content_words(["the first use puts the stop words in the cache"], "english")
    subprocess.run([sys.executable, "-c", program], check=True)


def test_advice_flags_a_misplaced_seed_and_proposes_fitting_words(demo):
    seeds = SEEDS | {"Noise": ["quiet", "price"], "Price": ["money"]}
    advice = advise_seeds({"name": "demo", "seed_words": seeds}, count=3).to_pylist()
    dropped = [(a["aspect"], a["word"], a["rather"]) for a in advice if a["advice"] == "drop"]
    assert ("Noise", "price", "Price") in dropped and len(dropped) <= 2

    added = [a for a in advice if a["advice"] == "add"]
    assert len(added) == 3 * len(SEEDS)
    assert not {a["word"] for a in added} & {word for own in seeds.values() for word in own}
    texts, right = demo.task.pool.texts, []
    for item in added:
        holders = [row for row, text in enumerate(texts) if item["word"] in text.lower()]
        right += demo.pool_targets[holders, demo.task.classes.index(item["aspect"])].tolist()
    assert np.mean(right) > 0.6  # chance is 1 in 7


def test_advice_needs_no_seeds_and_refuses_a_senseless_ratio():
    assert {*advise_seeds("demo", count=1)["advice"].to_pylist()} == {"add"}
    with pytest.raises(InputError, match="ratio"):
        advise_seeds("demo", ratio=0.5)


def test_names_alone_beat_the_constant_on_held_out_oposum_rows(public_data):
    folds = evaluations("oposum/bluetooth", cross_validate=2)
    constant = np.mean([fold.test_targets.mean(0).max() for fold in folds])
    assert np.mean([accuracy(Guided(), fold) for fold in folds]) > constant + 0.1
