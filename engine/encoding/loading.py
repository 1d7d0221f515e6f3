"""A checkpoint's tokenizer and transformer. transformers would make up the parts that it lacks."""

import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import torch
import transformers
from transformers import AutoConfig, AutoModel, AutoModelForTextEncoding, AutoTokenizer

from labelcurve.engine.encoding import packing


def load_tokenizer(folder: Path) -> Any:
    tokenizer: Any = AutoTokenizer.from_pretrained(folder, trust_remote_code=False)
    files = tokenizer.vocab_files_names.values()  # none if it reads bytes or characters
    if files and not any((folder / name).is_file() for name in ("tokenizer.json", *files)):
        raise ValueError("it has no tokenizer files.")
    return tokenizer


def load_transformer(folder: Path, dtype: torch.dtype) -> Any:
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    config = AutoConfig.from_pretrained(folder, trust_remote_code=False)
    loader: Any = AutoModelForTextEncoding if config.is_encoder_decoder else AutoModel
    transformer, found = loader.from_pretrained(
        folder,
        dtype=dtype,
        attn_implementation=packing.PACKED_ATTENTION if packing.can_pack(config) else None,
        trust_remote_code=False,
        ignore_mismatched_sizes=True,  # so that they are listed
        output_loading_info=True,
    )
    faults = {
        "missing": found["missing_keys"],
        "of another shape": [key for key, *_ in found["mismatched_keys"]],
        "left over": _within_layers(transformer, found["unexpected_keys"]),
    }
    for fault, keys in faults.items():
        # The pooler's output is never read.
        if used := sorted(key for key in keys if not key.startswith("pooler.")):
            raise ValueError(
                f"its weights do not fit the architecture {config.model_type!r} that it names. "
                f"Weights {fault}: {len(used)}, such as {used[0]}. It may be damaged, or need "
                "code of its own, which is never run."
            )
    return transformer


def _within_layers(transformer: Any, keys: Iterable[str]) -> list[str]:
    """A head or a whole layer can be left out, but not a part of a layer that runs."""
    layers = tuple(
        f"{name}." for name, _ in transformer.named_modules() if re.search(r"\.\d+$", name)
    )
    bare = (key.removeprefix(f"{transformer.base_model_prefix}.") for key in keys)
    return [key for key in bare if key.startswith(layers) and key.endswith(".weight")]
