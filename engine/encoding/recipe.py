"""How a model says that its token vectors become one vector (the sentence-transformers files).

Each setting in those files is followed, known to leave the vectors as they are, or refused.
"""

import json
import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from labelcurve.engine.errors import InputError, unknown

MODULES_FILE, MODEL_FILE = "modules.json", "config_sentence_transformers.json"
# The first that exists counts. Early models named it after their architecture.
TRANSFORMER_FILES = [
    f"sentence_{kind}_config.json"
    for kind in ("bert", "roberta", "distilbert", "camembert", "albert", "xlm-roberta", "xlnet")
]
# Pooling mode → the flag that older models set for it, in the order in which modes are joined.
POOLING_FLAGS = {
    "cls": "pooling_mode_cls_token",
    "max": "pooling_mode_max_tokens",
    "mean": "pooling_mode_mean_tokens",
    "mean_sqrt_len_tokens": "pooling_mode_mean_sqrt_len_tokens",
    "weightedmean": "pooling_mode_weightedmean_tokens",
    "lasttoken": "pooling_mode_lasttoken",
}
# By step, the settings that may have any value.
FREE_SETTINGS = {
    "Transformer": {"max_seq_length", "do_lower_case", "unpad_inputs"}
    | {"query_length", "document_length", "query_expansion"},  # only for retrieval
    "Pooling": {"pooling_mode", *POOLING_FLAGS.values(), "include_prompt"}
    | {"embedding_dimension", "word_embedding_dimension"},
    "Dense": {"in_features", "out_features", "bias", "activation_function"},
    "Normalize": set(),
}
# Any other setting must be empty, or have this value.
ON_POOLED = {"module_input_name": "sentence_embedding", "module_output_name": "sentence_embedding"}
PLAIN_SETTINGS: dict[str, Mapping[str, object]] = {
    "Transformer": {
        "transformer_task": "feature-extraction",
        "modality_config": {
            "text": {"method": "forward", "method_output_name": "last_hidden_state"}
        },
        "module_output_name": "token_embeddings",
    },
    "Pooling": {},
    "Dense": ON_POOLED,
    "Normalize": ON_POOLED,
}


@dataclass(frozen=True, kw_only=True)
class Recipe:
    """Paths are within the model's folder."""

    transformer: str
    pooling: tuple[str, ...]
    prompt: str
    pool_prompt: bool
    lower_case: bool
    max_length: int | None
    after_pooling: tuple[tuple[str, str], ...]  # ("Dense" or "Normalize", its path)
    truncate_dim: int | None


def read_recipe(
    name: str,
    folder: Path,
    *,
    pooling: str | None = None,
    prompt: str | None = None,
    max_length: int | None = None,
) -> Recipe:
    """What the model declares, unless an argument overrides it."""
    try:
        recipe = _declared(folder)
    except InputError as error:
        raise InputError(f"The encoder {name} cannot be used: {error}") from None
    except (ValueError, LookupError, TypeError, AttributeError) as error:
        raise InputError(f"The encoder {name} has a damaged settings file: {error!r}") from error
    recipe = replace(
        recipe,
        pooling=(pooling,) if pooling else recipe.pooling,
        prompt=recipe.prompt if prompt is None else prompt,
        max_length=max_length or recipe.max_length,
    )
    for mode in recipe.pooling:
        if mode not in POOLING_FLAGS:
            raise unknown("pooling", mode, POOLING_FLAGS)
    return recipe


def _declared(folder: Path) -> Recipe:
    steps = read_steps(folder)
    whole = read_json(folder / MODEL_FILE) if steps else {}
    if (kind := whole.get("model_type", "SentenceTransformer")) != "SentenceTransformer":
        raise InputError(f"it is a {kind}, which gives no vector for a text.")
    kinds = [kind for kind, _ in steps]
    if steps and (kinds[:2] != ["Transformer", "Pooling"] or {*kinds[2:]} - {"Dense", "Normalize"}):
        raise InputError(
            f"its steps are {', '.join(kinds)}. Only a Transformer, then Pooling, then Dense and "
            "Normalize steps are supported."
        )
    path = steps[0][1] if steps else ""
    if (folder / path / "adapter_config.json").is_file():
        raise InputError("it has a PEFT adapter. Merge that into its weights, and save it again.")
    settings = [_settings(kind, folder / own) for kind, own in steps]
    limits, pooling = settings[:2] or [{}, _usual_pooling(folder)]
    flagged = [mode for mode, flag in POOLING_FLAGS.items() if pooling.get(flag)]
    modes = pooling.get("pooling_mode") or flagged or "mean"
    return Recipe(
        transformer=path,
        pooling=(modes,) if isinstance(modes, str) else tuple(modes),
        prompt=(whole.get("prompts") or {}).get(whole.get("default_prompt_name")) or "",
        pool_prompt=pooling.get("include_prompt", True),
        lower_case=limits.get("do_lower_case", False),
        max_length=limits.get("max_seq_length"),
        after_pooling=tuple(steps[2:]),
        truncate_dim=whole.get("truncate_dim"),
    )


def read_steps(folder: Path) -> list[tuple[str, str]]:
    """Each step's kind and path. A model's own class keeps its full name, to be refused."""
    return [
        (re.sub(r"^sentence_transformers\.(.*\.)?", "", module["type"]), module["path"])
        for module in read_json(folder / MODULES_FILE)
    ]


def _settings(kind: str, folder: Path) -> Any:
    names = TRANSFORMER_FILES if kind == "Transformer" else ["config.json"]
    settings: Any = next(filter(None, (read_json(folder / name) for name in names)), {})
    if not settings and kind in ("Pooling", "Dense"):
        raise InputError(f"{folder.name}/config.json is missing.")
    if "message" in settings.get("modality_config", ()):
        raise InputError("it reads texts through a chat template, which is not supported.")
    for key, value in settings.items():
        if value and key not in FREE_SETTINGS[kind] and value != PLAIN_SETTINGS[kind].get(key):
            raise InputError(f"its {kind} step sets {key} to {value!r}, which is not supported.")
    return settings


def _usual_pooling(folder: Path) -> dict[str, str]:
    """A model that declares nothing is mean-pooled, or if it is causal, read at its last token."""
    config = read_json(folder / "config.json")
    generates = (config.get("architectures") or [""])[0].endswith("ForCausalLM")
    return {"pooling_mode": "lasttoken" if generates and config.get("is_causal", True) else "mean"}


def read_json(path: Path) -> Any:
    """The file's content; empty if the model does not have this file."""
    return json.loads(path.read_bytes()) if path.is_file() else {}
