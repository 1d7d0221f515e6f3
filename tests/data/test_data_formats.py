"""The benchmark formats and Hugging Face data sets, and fuzzing of every reader."""

import contextlib
import json
import random
from pathlib import Path

import pytest
from data_files import column, csv_text, label_names, load_one, load_unsplit, read_table, write
from hypothesis import given, settings
from hypothesis import strategies as st

from labelcurve.engine.data.columns import read_texts
from labelcurve.engine.errors import InputError

OPOSUM = "Sound|None|Price\n\nB1-0\nToo dear,\t2\nbut loud\t2 0\n\nB1-1\nHello\t1\n"
OATS = "Yum####[['it', 'food', 'positive', 'Yum'], ['it', 'box', 'conflict', '']]\nA #### b####[]\n"
SEMEVAL = """<Reviews><Review rid="7"><sentences>
<sentence><text>Fish &amp; chips</text><Opinions>
<Opinion category="FOOD" polarity="positive"/><Opinion category="FOOD" polarity="negative"/>
</Opinions></sentence>
<sentence><text>We left.</text></sentence></sentences></Review>
<sentence><text>A waiter</text><aspectCategory category="staff" polarity="neutral"/></sentence>
</Reviews>"""


def test_oposum_keeps_its_class_order_and_reviews(tmp_path: Path) -> None:
    dataset = load_unsplit(write(tmp_path / "a.asp", OPOSUM))
    assert (dataset.classes, dataset.multilabel) == (("Sound", "None", "Price"), False)
    assert dataset.targets(dataset.pool).argmax(1).tolist() == [2, 0, 1]
    assert column(dataset.pool, "group") == ["B1-0", "B1-0", "B1-1"]
    assert column(dataset.pool, "position") == [0, 1, 0]
    with pytest.raises(InputError, match="row 8"):
        load_unsplit(write(tmp_path / "a.asp", OPOSUM.replace("\t1", "\t3")))


def test_oposum_training_text_is_cut_into_segments(tmp_path: Path) -> None:
    path = write(tmp_path / "a.trn", "B1-0 1\nnice , EDU_BREAK but big .\nok .\n\nB1-1 0\nno .\n")
    assert column(read_texts(path), "text") == ["nice ,", "but big .", "ok .", "no ."]


def test_semeval_by_aspect_and_by_sentiment(tmp_path: Path) -> None:
    path = write(tmp_path / "a.xml", SEMEVAL)
    dataset = load_unsplit(path)
    assert label_names(dataset) == [["FOOD"], [], ["staff"]]
    assert column(dataset.pool, "group") == ["7", "7", None]
    assert label_names(load_unsplit(path, task="sentiment")) == [["negative", "positive"], [], []]


def test_oats_by_aspect_and_by_sentiment(tmp_path: Path) -> None:
    path = write(tmp_path / "a.txt", OATS)
    assert label_names(load_unsplit(path, format="oats", ignore=["box"])) == [["food"], []]
    dataset = load_unsplit(path, format="oats", task="sentiment")
    assert label_names(dataset) == [["negative", "positive"], []]
    assert column(dataset.pool, "text") == ["Yum", "A #### b"]


@pytest.mark.parametrize(
    ("content", "message"),
    [("<a>" * 99, "nesting"), ('<!DOCTYPE a [<!ENTITY e "x">]><a>&e;</a>', "EntitiesForbidden")],
)
def test_xml_limits(content: str, message: str, tmp_path: Path) -> None:
    with pytest.raises(InputError, match=message):
        load_unsplit(write(tmp_path / "a.xml", content))


def test_hugging_face_data(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    import datasets

    label = datasets.ClassLabel(names=["z, y", "a"])
    features = datasets.Features(text=datasets.Value("string"), label=label)

    def split(labels: list[int]) -> datasets.Dataset:
        texts = [f"t{i}" for i in range(len(labels))]
        return datasets.Dataset.from_dict({"text": texts, "label": labels}, features)

    splits = datasets.DatasetDict(train=split([0, 1] * 4 + [-1]), test=split([-1]), dev=split([1]))
    splits.save_to_disk(tmp_path / "saved")
    dataset = load_one(tmp_path, name="saved")
    assert dataset.classes == ("z, y", "a")
    assert (len(dataset.pool), len(dataset.test), column(dataset.unlabelled, "row")) == (6, 2, [8])

    requests = []
    monkeypatch.setattr(datasets, "load_dataset", lambda *a, **k: requests.append((a, k)) or splits)
    dataset = load_one(tmp_path, hub="some/name", config="en", revision="abc", test="dev")
    assert requests == [(("some/name", "en"), {"revision": "abc"})]
    assert (dataset.name, column(dataset.test, "labels")) == ("some/name", [[1]])
    with pytest.raises(InputError, match="Did you mean 'dev'"):
        load_one(tmp_path, hub="saved", test="devel")


CELLS = st.text(" ,;\t|\"'\n\\=aé’😀\u2028", max_size=12).map(lambda text: f"x{text}")


@settings(max_examples=150, derandomize=True, database=None, deadline=None)
@given(rows=st.lists(st.tuples(CELLS, CELLS), min_size=1), delimiter=st.sampled_from(",;\t|"))
def test_written_cells_come_back_unchanged(
    rows: list[tuple[str, str]], delimiter: str, tmp_path_factory: pytest.TempPathFactory
) -> None:
    content = csv_text([("text", "label"), *rows], delimiter)
    path = write(tmp_path_factory.getbasetemp() / "round_trip.csv", content)
    table = read_table(path, encoding="utf-8")
    assert [tuple(row.values()) for row in table.to_pylist()] == rows


FUZZ_SEEDS = {
    "a.asp": OPOSUM,
    "a.xml": SEMEVAL,
    "a.oats": OATS,
    "a.csv": 'id,text,labels\n1,"a, b",x;y\n2,c,x\n3,d,"[\'y\']"\n',
    "a.txt": "Meinung\tp\tq\nsehr gut so\t1\t0\nnicht so gut\t0\t1\n",
    "a.json": json.dumps({"d": [{"text": "a", "labels": ["x"]}, {"text": "b", "labels": "y"}]}),
}
FUZZ_PIECES = [*(bytes([b]) for b in b"\"'[]{}<>,;:|\t\n\r\0\xff 0-"), b"null", b"\\ud83d", b""]


@pytest.mark.parametrize("name", FUZZ_SEEDS)
def test_damaged_files_load_or_get_a_message(name: str, tmp_path: Path) -> None:
    rng = random.Random(name)
    keys = {"format": "oats"} if name.endswith("oats") else {}
    loaded = 0
    for _ in range(150):
        data = bytearray(FUZZ_SEEDS[name].encode())
        for _ in range(rng.randint(1, 3)):
            start = rng.randrange(len(data))
            data[start : start + rng.randrange(4)] = rng.choice(FUZZ_PIECES)
        (tmp_path / name).write_bytes(data)
        with contextlib.suppress(InputError):
            dataset = load_unsplit(tmp_path / name, **keys)
            assert all(column(dataset.pool, "text"))
            assert dataset.multilabel or dataset.gold(dataset.pool).any(1).all()
            loaded += 1
    assert 0 < loaded < 150
