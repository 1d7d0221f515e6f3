"""Seed files as people type them read like clean ones, or are refused with the line and cause."""

import numpy as np
import pytest

from labelcurve.engine.errors import InputError
from labelcurve.engine.learners.seeds.seed_file import read_seed_file

CLASSES = ("Price", "Battery_life", "None")
CLEAN = {"Price": {"cheap": 1.0, "good value": 0.5}, "Battery_life": {"charge": 2.0, "durée": 1.0}}
PLAIN = "Price: cheap, good value:0.5\nBattery_life: charge:2, durée\n"


def read(tmp_path, content, name="seeds.txt", encoding="utf-8", classes=CLASSES):
    (tmp_path / name).write_bytes(content.encode(encoding))
    return read_seed_file(tmp_path / name, classes)


@pytest.mark.parametrize(
    "content",
    [
        PLAIN,
        "\ufeffPRICE :  Cheap ,good\u00a0value: .5,\r\n\r\nbattery life:charge = 2; Dure\u0301e.",
        'price: cheap "good value":0.5\nbattery-life: charge (2) durée',
        "price: cheap “good value” (0.5)\nbattery life: charge: 2 durée",
        "price: cheap good_value:0.5\nbattery_life\tcharge:2 durée\nNone:",
        "# mine\n- price: cheap, good value:0.5  # why\n- battery life: charge:2,\n durée",
        "price:\n  - cheap\n  - good value: 0.5\nbattery life:\n  - charge: 2\n  - durée",
        "price:\ncheap\ngood value (0.5)\n\nbattery life:\ncharge:2\ndurée\n",
        "price: cheap\nbattery life: [charge:2, 'durée']\nprice: good value:0.5, cheap",
        "1. price = cheap | good value (0.5)\n2. battery life = charge (2) | durée",
    ],
)
def test_ways_of_typing(tmp_path, content):
    assert read(tmp_path, content) == CLEAN


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.yaml", "price: [cheap, {good value: 0.5}]\nbattery life: {charge: 2, durée: 1}"),
        ("a.json", '{"price": "cheap, good value:0.5", "battery life": ["charge:2", "durée"]}'),
        ("a.csv", "Price,Battery life\ncheap,charge:2\ngood value:0.5,durée\n"),
        (
            "a.csv",
            'aspect,seed words\nprice,"cheap, good value:0.5"\nbattery life,"charge:2,durée"',
        ),
        (
            "a.csv",
            "Aspect;Word;Weight\nprice;cheap;\nprice;good value;0,5\n"
            "battery life;charge;2\nbattery life;durée;1\n",
        ),
    ],
)
def test_mappings_and_tables(tmp_path, name, content):
    assert read(tmp_path, content, name) == CLEAN


def test_utf_16(tmp_path):
    assert read(tmp_path, PLAIN, encoding="utf-16") == CLEAN


def test_oposum_lines_follow_the_classes_even_if_a_seed_is_a_class_name(tmp_path):
    seeds = read(tmp_path, "price:0.3 100:0.1 price:0.3 \nnone:0.2 \nbought:0.01 \n")
    assert list(seeds.values()) == [{"price": 0.3, "100": 0.1}, {"none": 0.2}, {"bought": 0.01}]
    assert read(tmp_path, "a b\nc\nd\n")["Price"] == {"a": 1, "b": 1}


def test_class_names_with_marks(tmp_path):
    classes = ("FOOD#PRICES", "time: waiting")
    seeds = read(tmp_path, "food#prices: cheap\ntime: waiting: slow", classes=classes)
    assert seeds == {"FOOD#PRICES": {"cheap": 1}, "time: waiting": {"slow": 1}}


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("price: a\n\nbatery life: b", "line 3: Unknown aspect.*Did you mean 'Battery_life'"),
        ("price:\n  a\nbatery life: b", "line 3: Unknown aspect"),
        ("price: a\nbattery life b, c", "line 2: expected `aspect: word"),
        ("price: a:0,5", "line 1: .*decimal point"),
        ("price: a:-1", "line 1: the weight.*above 0"),
        ("price: a:1e999", "line 1: the weight"),
        ("price: a:high, b", "line 1: expected a seed or"),
        ("price: a, b battery life: c", "line 1: expected a seed or"),
        ("a:1 b:2\nc:1", "each of the 3 classes, but it has 2"),
        ("# nothing\nprice:\n", "no seed words"),
        ("", "no seed words"),
    ],
)
def test_mistakes_are_located(tmp_path, content, message):
    with pytest.raises(InputError, match=f"seeds.txt.*{message}"):
        read(tmp_path, content)


def test_damaged_files_never_crash_the_reader(tmp_path):
    rng, marks = np.random.default_rng(0), list(':,;="#-()[] \t\n0.é')
    for _ in range(200):
        characters = list(PLAIN)
        for place in rng.integers(len(characters), size=3):
            characters[place] = rng.choice(marks)
        try:
            seeds = read(tmp_path, "".join(characters))
        except InputError as error:
            assert "seeds.txt" in str(error)
        else:
            assert all(
                term and weight > 0 for own in seeds.values() for term, weight in own.items()
            )
