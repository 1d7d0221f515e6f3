"""Encoding in int8: how close it stays, and what happens where it cannot be used."""

import numpy as np
import pytest
import torch
from encoder_files import TEXTS, tiny_model
from typer.testing import CliRunner

import labelcurve
from labelcurve.cli import app
from labelcurve.engine import devices
from labelcurve.engine.encoding import int8
from labelcurve.engine.encoding.attention import by_products
from labelcurve.engine.encoding.encoder import Encoder
from labelcurve.engine.encoding.layers import Dense
from labelcurve.engine.encoding.model import DEFAULT_ENCODER
from labelcurve.engine.errors import InputError
from labelcurve.engine.sweeps.schema import EncoderSpec
from labelcurve.labelling.embedder import pinned_model
from labelcurve.labelling.settings import PinnedEncoder

CPU = torch.device("cpu")
pytestmark = pytest.mark.skipif(not int8.is_fast(CPU), reason="needs AVX2")
# So many lengths that attention would pad them.
UNEVEN = [" ".join(["the cable is far too short"] * 3)[:end] for end in range(30, 80, 5)]


def resolved(precision, name=DEFAULT_ENCODER):
    return EncoderSpec(name=str(name), precision=precision).resolve(automatic="int8")


def embed(encoder, texts=TEXTS):
    table = encoder.embed(encoder.tokenise(texts))
    return torch.tensor(table["vector"].to_pylist()), table.schema.metadata[b"computed_in"].decode()


@pytest.fixture(scope="module")
def exact():
    return embed(Encoder(resolved("float32"), CPU))[0]


@pytest.mark.parametrize("bfloat16", [False, pytest.param(True, marks=pytest.mark.slow)])
def test_vectors_are_close_to_float32s(exact, monkeypatch, bfloat16):
    monkeypatch.setattr(int8, "has_fast_bfloat16", lambda device: bfloat16)
    found, computed_in = embed(Encoder(resolved("int8"), CPU))
    assert computed_in == "int8 on cpu"
    assert 0.995 < torch.cosine_similarity(found, exact).mean() < 0.9999


def test_a_vector_does_not_depend_on_its_batch():
    encoder = Encoder(resolved("int8"), CPU)
    for texts in (UNEVEN, TEXTS, sorted(UNEVEN * 3)):
        alone = torch.cat([embed(encoder, [text])[0] for text in texts])
        assert torch.equal(embed(encoder, texts)[0], alone)


def test_the_largest_codes_and_an_odd_width():
    weight, inputs = torch.ones(4, 33), torch.ones(3, 33)
    inputs[:, 0] = 0
    found = int8._OnTokensGrid(Dense(weight)).add_to(torch.zeros(3, 4), inputs)
    torch.testing.assert_close(found, inputs @ weight.T, rtol=0.01, atol=0)


def test_other_layers_stay_in_float32_unless_int8_was_asked_for(tmp_path, monkeypatch):
    folder = tiny_model(tmp_path, resolved("float32"), hidden_act="relu")
    with pytest.raises(InputError, match="cannot compute in int8: its layers"):
        Encoder(resolved("int8", folder), CPU)
    monkeypatch.setattr(devices, "has_fast_bfloat16", lambda device: False)
    automatic = resolved("auto", folder)
    of_project = pinned_model(PinnedEncoder(name=str(folder), revision=automatic.revision))
    for model in (automatic, of_project):
        assert embed(Encoder(model, CPU))[1] == "float32 on cpu"


def test_poor_vectors_are_noticed(exact, monkeypatch):
    monkeypatch.setattr(int8, "NORMALISED_HEADROOM", 100)  # which leaves a channel few steps
    with pytest.raises(InputError, match="would change too much"):
        Encoder(resolved("int8"), CPU)
    found, computed_in = embed(Encoder(resolved("auto"), CPU))
    assert computed_in == "float32 on cpu"
    assert torch.equal(found, exact)


def test_training_and_other_hardware_use_float32(exact, monkeypatch):
    assert not int8.is_fast(torch.device("cuda"))
    trainable = Encoder(resolved("int8"), CPU, trainable=True)
    monkeypatch.setattr(torch.cpu, "_is_avx2_supported", lambda: False)
    for encoder in (trainable, Encoder(resolved("int8"), CPU)):
        found, computed_in = embed(encoder)
        assert computed_in == "float32 on cpu"
        np.testing.assert_allclose(found, exact, atol=1e-5)


def test_attention_survives_extreme_scores():
    query, key, value = torch.randn(3, 2, 4, 9, 8, generator=torch.Generator().manual_seed(0))
    added = torch.tensor([0.0, 500, -500]).repeat(3)[:, None].expand(9, 9)
    expected = torch.nn.functional.scaled_dot_product_attention(query, key, value)
    found = by_products(query, key, value, added, 0.0, scale=None)
    torch.testing.assert_close(found, expected, atol=1e-3, rtol=0)


def test_embed_takes_a_precision(tmp_path):
    (source := tmp_path / "texts.csv").write_text("text\ngood sound\nweak battery\n")
    table = labelcurve.embed(source, precision="int8")
    expected = b"int8" if devices.encoding_device() == CPU else b"float32"
    assert table.schema.metadata[b"computed_in"].startswith(expected)
    options = ["--out", str(tmp_path / "vectors.parquet"), "--precision", "int4"]
    refusal = CliRunner().invoke(app, ["embed", str(source), *options]).exception
    assert isinstance(refusal, InputError)
    assert "int8" in str(refusal)
