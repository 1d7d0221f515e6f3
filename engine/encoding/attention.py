"""Attention within each of many texts that are laid end to end.

A GPU's kernels take them as they lie. Otherwise each run of equally long texts is a batch, or all
the texts are padded if runs are short.
"""

from collections.abc import Callable
from typing import cast

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from labelcurve.engine.devices import has_fast_bfloat16, kind_of
from labelcurve.engine.encoding.runs import Padding, Runs, lengths_of, split_runs

# A run with fewer tokens costs more to start than its padding would cost to compute.
MIN_RUN_TOKENS = {"cpu": 96, "gpu": 8_192}
# Up to this length, two plain bfloat16 products are quicker than torch's fused kernel.
MAX_UNFUSED_LENGTH = {"cpu": 512, "gpu": 0}
# A GPU's kernels copy a mask whose rows are not a multiple of this.
ALIGNMENT = {"cpu": 1, "gpu": 8}
# Flash attention works on tiles of 128 tokens, most of which a shorter text leaves empty.
MIN_FLASH_LENGTH = 64


class Attention:
    """For tensors of [tokens, heads, head size].

    `bias` gives, for a length, the [heads, length, length] that is added to a text's scores.
    """

    def __init__(
        self,
        runs: Runs,
        device: torch.device,
        bias: Callable[[int], Tensor] | None = None,
        *,
        may_pad: bool = True,
    ) -> None:
        self.runs, self._kind = runs, kind_of(device)
        lengths = lengths_of(runs)
        self._longest = int(lengths.max())
        self._starts = self._padding = None
        self._mask: Tensor | None = None
        many = len(runs) > max(2, lengths.sum() / MIN_RUN_TOKENS[self._kind])
        if device.type == "cuda" and not (bias or torch.is_grad_enabled()):
            starts = np.concatenate([[0], lengths.cumsum()]).astype(np.int32)
            self._starts = torch.from_numpy(starts).to(device)
            self._flash = has_fast_bfloat16(device) and lengths.mean() >= MIN_FLASH_LENGTH
        elif may_pad and many and self._longest < 2 * lengths.mean():
            self._longest += -self._longest % ALIGNMENT[self._kind]
            self._padding = Padding.of(lengths, self._longest, device)
        self._bias = bias(self._longest)[None] if bias else None

    def __call__(self, *parts: Tensor, scale: float | None = None, dropout: float = 0.0) -> Tensor:
        """`parts` are the queries, keys and values."""

        def mix(*batches: Tensor) -> Tensor:
            query, key, value = (batch.transpose(1, 2) for batch in batches)
            short = query.shape[2] <= MAX_UNFUSED_LENGTH[self._kind]
            unfused = short and query.dtype == torch.bfloat16
            attend = by_products if unfused else functional.scaled_dot_product_attention
            mixed = attend(query, key, value, self._added(query), dropout, scale=scale)
            return mixed.transpose(1, 2).flatten(0, 1)

        if self._starts is not None and _suits_kernels(parts[0]):
            return self._unpadded(*parts, scale=scale)
        if self._padding:
            return self._padding.remove(mix(*map(self._padding.add, parts)))
        by_run = list(map(mix, *(split_runs(part, self.runs) for part in parts), strict=True))
        return by_run[0] if len(by_run) == 1 else torch.cat(by_run)

    def _added(self, query: Tensor) -> Tensor | None:
        """What is added to a batch's scores."""
        if not self._padding:
            length = query.shape[2]
            return None if self._bias is None else self._bias[..., :length, :length].to(query)
        if self._mask is None:
            bias = query.new_zeros(()) if self._bias is None else self._bias.to(query)
            self._mask = bias.where(self._padding.real[:, None, None], -torch.inf)
        return self._mask

    def _unpadded(self, *parts: Tensor, scale: float | None) -> Tensor:
        """By the operators behind torch's own attention, which has no public form for both."""
        assert self._starts is not None
        bounds = (self._starts, self._starts, self._longest, self._longest)
        if self._flash and parts[0].itemsize == 2:
            flash = torch.ops.aten._flash_attention_forward
            return cast(Tensor, flash(*parts, *bounds, 0.0, False, False, scale=scale)[0])
        efficient = torch.ops.aten._efficient_attention_forward
        mixed = efficient(*(part[None] for part in parts), None, *bounds, 0.0, 0, scale=scale)[0]
        return cast(Tensor, mixed[0])


def _suits_kernels(query: Tensor) -> bool:
    """Some models, such as TinyBERT, have heads of a size that the unpadded kernels refuse."""
    has_type = query.dtype != torch.bfloat16 or has_fast_bfloat16(query.device)
    return has_type and query.shape[2] % 8 == 0 and query.shape[2] <= 256 and not torch.version.hip


def by_products(
    query: Tensor,
    key: Tensor,
    value: Tensor,
    added: Tensor | None,
    dropout: float,
    *,
    scale: float | None,
) -> Tensor:
    """`scaled_dot_product_attention`, written out. A key a row lets softmax work across queries."""
    keys, queries = key.flatten(0, 1), query.flatten(0, 1).mT
    factor = scale or query.shape[3] ** -0.5
    scores = torch.baddbmm(keys.new_zeros(()), keys, queries, beta=0, alpha=factor)
    scores = scores.unflatten(0, query.shape[:2])
    if added is not None:
        scores = scores + added.mT
    if dropout or scores.requires_grad:
        return functional.dropout(scores.softmax(2), dropout).mT @ value
    # Most of softmax's time goes on each query's largest score, which only extreme ones need.
    weights = scores.exp().mT
    totals = weights.sum(3, keepdim=True)
    if not torch.equal(totals, bounded := totals.clamp(1e-30, 1e30)):
        extreme = (totals != bounded)[..., 0]
        weights[extreme], totals[extreme] = scores.mT[extreme].softmax(1), 1
    mixed: Tensor = weights @ value
    return mixed.div_(totals)
