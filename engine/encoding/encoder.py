"""One loaded encoder on one device."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import torch
import transformers
from transformers import AutoConfig, AutoModel, AutoModelForTextEncoding, AutoTokenizer

from labelcurve.engine.devices import default_device, has_fast_bfloat16
from labelcurve.engine.encoding import packing
from labelcurve.engine.encoding.model import EncoderModel
from labelcurve.engine.encoding.pooling import Pooler
from labelcurve.engine.encoding.recipe import read_recipe
from labelcurve.engine.encoding.runs import runs_of
from labelcurve.engine.encoding.shards import cut
from labelcurve.engine.encoding.tokenising import tokenise
from labelcurve.engine.errors import InputError

# Tokens in one forward pass: on a CPU, few enough that activations stay in its cache.
PASS_TOKENS = {"cpu": 1_024, "cuda": 32_768}
# Tokens in one shard: some seconds of work, which is what an interruption can cost.
SHARD_TOKENS = {"cpu": 4_096, "cuda": 524_288}
# Stands in for the limit of a model that declares none.
FALLBACK_MAX_LENGTH = 512


class Encoder:
    def __init__(
        self, model: EncoderModel, device: torch.device | None = None, *, trainable: bool = False
    ) -> None:
        self.device = device or default_device()
        self.recipe = read_recipe(model)
        self.pass_tokens = PASS_TOKENS[self.device.type]
        automatic = model.precision == "auto" and has_fast_bfloat16(self.device)
        half = (automatic or model.precision == "bfloat16") and not trainable
        self.dtype = torch.bfloat16 if half else torch.float32
        try:
            self._load()
        except (OSError, ValueError, KeyError) as error:
            raise InputError(f"The encoder {model.name} cannot be loaded: {error}") from error
        self.pooler = Pooler(self.recipe, self._prompt_tokens()).to(self.device)

    def _load(self) -> None:
        transformers.logging.set_verbosity_error()
        transformers.logging.disable_progress_bar()
        folder = self.recipe.transformer
        config = AutoConfig.from_pretrained(folder, trust_remote_code=False)
        self.tokenizer: Any = AutoTokenizer.from_pretrained(folder, trust_remote_code=False)
        loader: Any = AutoModelForTextEncoding if config.is_encoder_decoder else AutoModel
        self.transformer = loader.from_pretrained(
            folder,
            dtype=self.dtype,
            attn_implementation=packing.PACKED_ATTENTION if packing.can_pack(config) else None,
            trust_remote_code=False,
        ).to(self.device)
        positions = getattr(config, "max_position_embeddings", None)
        ceiling = positions - packing.first_position(config) if positions else None
        declared = self.recipe.max_length or self.tokenizer.model_max_length
        unbounded = declared > 1e9  # how tokenizers say that they know no limit
        self.max_length: int = min(
            declared, ceiling or (FALLBACK_MAX_LENGTH if unbounded else declared)
        )

    def _prompt_tokens(self) -> int:
        if self.recipe.pool_prompt or not self.recipe.prompt:
            return 0
        ids = self.tokenizer(self.recipe.prompt)["input_ids"]
        return len(ids) - (ids[-1] in self.tokenizer.all_special_ids)

    def shard_tokens(self) -> int:
        return SHARD_TOKENS[self.device.type]

    def tokenise(self, texts: Sequence[str]) -> pa.Table:
        """Columns `ids` and `truncated`."""
        prompted = [self.recipe.prompt + text for text in texts]
        if self.recipe.lower_case:
            prompted = [text.lower() for text in prompted]
        return tokenise(self.tokenizer, prompted, self.max_length)

    def passes(self, shard: pa.Table) -> list[pa.Table]:
        """Parts that `embed` gives the same vectors, to the bit, as in the whole shard."""
        lengths = pc.list_value_length(shard["ids"]).to_numpy()
        return [shard[part] for part in cut(lengths, self.pass_tokens)]

    def embed(self, shard: pa.Table, keep_tokens: bool = False) -> pa.Table:
        """The shard with `vector` (and `tokens`) in place of `ids`. Fastest if sorted by length."""
        while True:
            try:
                return self._embed(shard, keep_tokens)
            except torch.OutOfMemoryError:
                if self.pass_tokens == 1:
                    raise
                self.pass_tokens //= 2

    @torch.inference_mode()
    def _embed(self, shard: pa.Table, keep_tokens: bool) -> pa.Table:
        lengths = pc.list_value_length(shard["ids"]).to_numpy()
        offsets = np.concatenate([[0], lengths.cumsum()])
        ids = torch.tensor(pc.list_flatten(shard["ids"]).to_numpy(), dtype=torch.long)
        ids = ids.to(self.device)
        vectors, tokens = [], []
        for part in cut(lengths, self.pass_tokens):
            runs = runs_of(lengths[part].tolist())
            states = packing.token_states(
                self.transformer, ids[offsets[part.start] : offsets[part.stop]], runs
            )
            vectors.append(self.pooler(states, runs))
            if keep_tokens:
                tokens.append(states.half().cpu())
        embedded = shard.drop_columns("ids").append_column("vector", _rows(vectors))
        if keep_tokens:
            ragged = pa.LargeListArray.from_arrays(offsets, _rows(tokens))
            embedded = embedded.append_column("tokens", ragged)
        precision = str(self.dtype).removeprefix("torch.")
        return embedded.replace_schema_metadata(
            {"computed_in": f"{precision} on {self.device.type}"}
        )


def _rows(parts: list[torch.Tensor]) -> pa.FixedSizeListArray:
    matrix = torch.cat(parts).cpu().numpy()
    return pa.FixedSizeListArray.from_arrays(matrix.ravel(), matrix.shape[1])
