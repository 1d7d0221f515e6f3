"""Tiny checkpoints, and their comparison with sentence-transformers."""

import numpy as np
import torch
from sentence_transformers import SentenceTransformer
from transformers import AutoConfig, AutoModel, AutoTokenizer

from labelcurve.engine.encoding.cache import VectorCache, text_keys
from labelcurve.engine.encoding.job import fill_cache
from labelcurve.engine.sweeps.schema import EncoderSpec

TEXTS = [
    "Great sound.",
    "",
    "It broke after two days, sadly.",
    "Great sound.",
    "très bon 👍",
    "so " * 300,
]


def embedded(model, texts, **options):
    fill_cache(model, texts, **options)
    return VectorCache(model).vectors(text_keys(texts))


def tiny_model(folder, minilm, kind="bert", **config):
    tokenizer = AutoTokenizer.from_pretrained(
        minilm.folder, model_max_length=32, model_input_names=["input_ids", "attention_mask"]
    )
    sizes = {"hidden_size": 16, "num_hidden_layers": 2, "num_attention_heads": 2}
    torch.manual_seed(0)
    config = AutoConfig.for_model(
        kind, vocab_size=len(tokenizer), pad_token_id=0, **sizes, **config
    )
    AutoModel.from_config(config).save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return folder


def assert_matches_peer(folder):
    model = EncoderSpec(name=str(folder), precision="float32").resolve()
    expected = SentenceTransformer(str(folder), device="cpu").encode(TEXTS, batch_size=1)
    np.testing.assert_allclose(embedded(model, TEXTS).vectors, expected, atol=2e-5)
