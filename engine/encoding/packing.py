"""Running a transformer on texts of mixed lengths without padding its linear layers.

Texts are laid end to end, so each linear layer is one large matrix product. Only attention must
keep them apart. It takes each run of equally long texts as a batch, or pads them if runs are short.
"""

from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.nn.functional import scaled_dot_product_attention
from transformers import AttentionInterface

from labelcurve.engine.encoding.layers import has_bert_layers, run_bert_layers

Runs = Sequence[tuple[int, int]]  # (number of texts, their length), in order

PACKED_ATTENTION = "labelcurve_packed"
# Not cuDNN's, which plans anew for each shape, and nearly every run has a new one.
READY_KERNELS = [SDPBackend.FLASH_ATTENTION, SDPBackend.EFFICIENT_ATTENTION, SDPBackend.MATH]
# A run with fewer tokens costs more to start than its padding would cost to compute.
MIN_RUN_TOKENS = {"cpu": 96, "cuda": 8_192}
# Architectures whose tokens meet only in full attention, and whose positions we can restart.
COUNT_FROM_ZERO = ("bert", "distilbert", "electra")
COUNT_FROM_PADDING_ID = ("roberta", "xlm-roberta", "camembert")


def runs_of(lengths: Sequence[int]) -> Runs:
    return [(len(list(texts)), length) for length, texts in groupby(lengths)]


def split_runs(packed: Tensor, runs: Runs) -> Iterator[Tensor]:
    """Views of [tokens, ...] as one [texts, length, ...] a run."""
    pieces = packed.split([texts * length for texts, length in runs])
    return (piece.unflatten(0, run) for piece, run in zip(pieces, runs, strict=True))


class Attention:
    """Attention within each text, for tensors of [tokens, heads, head size]."""

    def __init__(self, runs: Runs, device: torch.device) -> None:
        self.runs, self._mask = runs, None
        counts, sizes = np.array(runs).T
        lengths = sizes.repeat(counts)
        many = len(runs) > max(2, lengths.sum() / MIN_RUN_TOKENS[device.type])
        if many and lengths.max() < 2 * lengths.mean():
            steps = np.arange(lengths.max())
            real = steps < lengths[:, None]
            places = (lengths.cumsum() - lengths)[:, None] + steps * real
            self._mask, self._places, self._real = (
                torch.from_numpy(array).to(device)
                for array in (real[:, None, None], places.ravel(), np.flatnonzero(real))
            )

    def __call__(self, *parts: Tensor, scale: float | None = None, dropout: float = 0.0) -> Tensor:
        """`parts` are the queries, keys and values."""

        def mix(*batches: Tensor) -> Tensor:
            query, key, value = (batch.transpose(1, 2) for batch in batches)
            mixed = scaled_dot_product_attention(
                query, key, value, self._mask, dropout, scale=scale
            )
            return mixed.transpose(1, 2).flatten(0, 1)

        if self._mask is not None:
            padded = (part.index_select(0, self._places) for part in parts)
            batches = (part.unflatten(0, (len(self._mask), -1)) for part in padded)
            return mix(*batches).index_select(0, self._real)
        by_run = list(map(mix, *(split_runs(part, self.runs) for part in parts)))
        return by_run[0] if len(by_run) == 1 else torch.cat(by_run)


def _attend_in_transformers(
    module: torch.nn.Module,
    query: Tensor,
    key: Tensor,
    value: Tensor,
    attention_mask: None,
    *,
    packed_attention: Attention,
    scaling: float,
    dropout: float = 0.0,
    **_: Any,
) -> tuple[Tensor, None]:
    parts = (part[0].transpose(0, 1) for part in (query, key, value))
    return packed_attention(*parts, scale=scaling, dropout=dropout)[None], None


AttentionInterface.register(PACKED_ATTENTION, _attend_in_transformers)


def can_pack(config: Any) -> bool:
    known = config.model_type in COUNT_FROM_ZERO + COUNT_FROM_PADDING_ID
    return known and not getattr(config, "is_decoder", False)


def first_position(config: Any) -> int:
    from_padding = config.model_type in (*COUNT_FROM_PADDING_ID, "mpnet")
    return int(config.pad_token_id) + 1 if from_padding else 0


@sdpa_kernel(READY_KERNELS)
def token_states(transformer: Any, ids: Tensor, runs: Runs) -> Tensor:
    """[tokens, dimensions]: the last layer's output for texts laid end to end in `ids`."""
    if not can_pack(transformer.config):
        return torch.cat(
            [
                transformer(input_ids=run, attention_mask=torch.ones_like(run))[0].flatten(0, 1)
                for run in split_runs(ids, runs)
            ]
        )
    first = first_position(transformer.config)
    counting = torch.arange(first, first + max(length for _, length in runs))
    positions = torch.cat([counting[:length].repeat(texts) for texts, length in runs])
    inputs = {"input_ids": ids[None], "position_ids": positions[None].to(ids.device)}
    attention = Attention(runs, ids.device)
    if has_bert_layers(transformer.config) and not torch.is_grad_enabled():
        embedded = transformer.embeddings(**inputs)[0]
        return run_bert_layers(transformer, embedded, attention)
    states: Tensor = transformer(**inputs, packed_attention=attention)[0]
    return states[0]
