"""Encodings that few characters must decide, languages, and Label Studio's exports."""

import json
from contextlib import suppress
from pathlib import Path

import py3langid
import pytest
import Stemmer
from data_files import column, load_unsplit, write
from hypothesis import given, settings
from hypothesis import strategies as st

from labelcurve.benchmarks.library import LIBRARY
from labelcurve.benchmarks.shipped import load_sweep
from labelcurve.engine.data.decoding import read_text
from labelcurve.engine.data.formats.label_studio import plain_records
from labelcurve.engine.data.inspection import inspect_file
from labelcurve.engine.data.language import (
    MULTILINGUAL_ENCODER,
    STEMMERS,
    default_encoder,
    stemming_language,
)
from labelcurve.engine.encoding.model import DEFAULT_ENCODER
from labelcurve.engine.errors import InputError
from labelcurve.engine.sweeps import planning
from labelcurve.engine.sweeps.schema import EncoderSpec

PLAIN = "text\n" + "a plain review\n" * 50
GERMAN = [f"Der Akku hält leider nur {n} Stunden, das ist mir zu wenig." for n in range(12)]
ENGLISH = [
    "ok",
    "5/5",
    "👍",
    "The battery is dead after an hour.",
    "Nice product",
    "Not my fav",
] * 2


def one_odd_row(folder: Path, words: str, encoding: str) -> tuple[Path, str]:
    text = f"{PLAIN}This one is what I said about it {words} and more"
    return write(folder / "a.csv", text, encoding), text


@pytest.mark.parametrize("encoding", ["cp1252", "mac_roman"])
@pytest.mark.parametrize(
    "words",
    [
        "I’m happy", "the dogs’ hair", "“great” sound", "good – not great", "well… ok", "€5",
        "Roomba® and Roomba™", "Größe", "não é", "på svenska är", "the café isn’t bad",
    ],
)  # fmt: skip
def test_one_odd_row_is_read_right(words: str, encoding: str, tmp_path: Path) -> None:
    path, text = one_odd_row(tmp_path, words, encoding)
    assert read_text(path) == text


@pytest.mark.parametrize(
    ("words", "encoding", "shown"),
    [
        ("jalapeño", "mac_roman", "jalape–o.*jalapeño"),
        ("20° here", "cp1252", "20° here.*20∞ here"),
    ],
)
def test_an_unclear_encoding_shows_both_readings(
    words: str, encoding: str, shown: str, tmp_path: Path
) -> None:
    with pytest.raises(InputError, match=f"--encoding windows-1252.*{shown}"):
        read_text(one_odd_row(tmp_path, words, encoding)[0])


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("Чайник слишком дорогой, и коробка была мятая", "cp1251"),
        ("Przesyłka przyszła za późno, a pudełko było zgniecione", "cp1250"),
        ("荷物が届くのがとても遅かったです", "cp932"),
        ("这个水壶太贵了，快递也很慢", "gb18030"),
        ("배송이 너무 늦었어요", "cp949"),
    ],
)
def test_other_scripts_are_read_and_the_note_quotes_nothing(
    text: str, encoding: str, tmp_path: Path
) -> None:
    path = write(tmp_path / "a.csv", [["text", "label"], ["ok", "a"], [text, "b"]], encoding)
    dataset = load_unsplit(path)
    assert column(dataset.pool, "text") == ["ok", text]
    assert "If row 3 comes out wrong" in dataset.notes[0]
    assert "".join(dataset.notes).isascii()


def test_utf8_with_one_damaged_byte_is_not_read_as_something_else(tmp_path: Path) -> None:
    (tmp_path / "a.csv").write_bytes("text\nI’m at the café, it’s fine\n".encode() + b"cut \xe2")
    with pytest.raises(InputError, match="line 3: not utf-8"):
        read_text(tmp_path / "a.csv")


def test_the_default_encoder_reads_the_language() -> None:
    assert default_encoder(ENGLISH) == (DEFAULT_ENCODER, None)
    name, note = default_encoder(ENGLISH + GERMAN)
    assert name == MULTILINGUAL_ENCODER and note and "'de'" in note


def test_the_stemmer_is_that_of_the_commonest_language() -> None:
    assert stemming_language(ENGLISH) == stemming_language([]) == "english"
    assert stemming_language(ENGLISH * 3 + GERMAN) == "english"
    assert stemming_language(ENGLISH + GERMAN * 3) == "german"
    assert stemming_language(["荷物が届くのがとても遅かったです"]) == "none"
    assert set(STEMMERS.values()) <= set(Stemmer.algorithms())


def test_only_a_users_data_is_detected_and_only_once(
    tmp_path: Path, monkeypatch: pytest.MonkeyPatch
) -> None:
    asked, rank = [], py3langid.rank
    monkeypatch.setattr(py3langid, "rank", lambda text: asked.append(text) or rank(text))
    texts = [f"Le colis numéro {i} est arrivé très en retard et abîmé" for i in range(20)]
    rows = [["text", "label"], *([text, "ab"[i % 2]] for i, text in enumerate(texts))]
    path = str(write(tmp_path / "a.csv", rows))

    def loaded(entry):
        return LIBRARY.load_datasets(load_sweep({"datasets": entry}).datasets[0], tmp_path)[0]

    assert loaded("demo").language == "english"
    assert loaded({"train": path, "language": "english"}).language == "english"
    assert not asked
    french = loaded(path)
    assert french.language == "french"
    assert default_encoder(column(french.pool, "text"))[0] == MULTILINGUAL_ENCODER
    assert len(asked) == len(french.pool)


def test_a_sweep_changes_only_an_encoder_that_was_not_named(
    tmp_path: Path, monkeypatch: pytest.MonkeyPatch
) -> None:
    small = EncoderSpec(name=DEFAULT_ENCODER).resolve()
    monkeypatch.setattr(EncoderSpec, "resolve", lambda *_: small)  # no large download
    rows = [["text", "label"], *([text, "ab"[i % 2]] for i, text in enumerate(GERMAN))]
    sweep = {"datasets": [str(write(tmp_path / "a.csv", rows))]}
    for named, expected in (({}, MULTILINGUAL_ENCODER), ({"encoders": "mine"}, "mine")):
        planned = planning.Planner(load_sweep(sweep, named), LIBRARY).configurations()
        assert {configuration.encoder_name for configuration in planned} == {expected}


def test_a_label_studio_export_is_a_data_file(tmp_path: Path) -> None:
    result = [{"from_name": "topic", "value": {"choices": ["a", "b"]}}]
    tasks = [
        {"id": 1, "data": {"text": "x"}, "annotations": [{"result": result}]},
        {"id": 2, "data": {"text": "y"}, "annotations": [], "predictions": [{"result": result}]},
    ]
    facts = inspect_file(write(tmp_path / "a.json", json.dumps(tasks)))
    assert (facts["rows"], facts["labelled"], facts["classes"]) == (2, 1, {"a": 1, "b": 1})


KEYS = st.sampled_from(["result", "value", "choices", "from_name", "was_cancelled"])
SHAPES = st.recursive(
    st.none() | st.integers() | KEYS,
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(KEYS, inner, max_size=3),
)


@settings(max_examples=100, derandomize=True, deadline=None, database=None)
@given(SHAPES)
def test_any_annotations_are_read_or_refused(annotations: object) -> None:
    with suppress(InputError):
        records, _ = plain_records("a.json", [{"data": {"text": "x"}, "annotations": annotations}])
        assert {record["text"] for _, record in records} == {"x"}
