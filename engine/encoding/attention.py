"""Attention within each of many texts that are laid end to end.

It takes each run of equally long texts as a batch, or pads all the texts if runs are short.
"""

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from labelcurve.engine.encoding.runs import Runs, split_runs

# A run with fewer tokens costs more to start than its padding would cost to compute.
MIN_RUN_TOKENS = {"cpu": 96, "cuda": 8_192}
# Up to this length, two plain bfloat16 products are quicker than torch's fused kernel.
MAX_UNFUSED_LENGTH = {"cpu": 512, "cuda": 0}


class Attention:
    """For tensors of [tokens, heads, head size]."""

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
            short = query.shape[2] <= MAX_UNFUSED_LENGTH[query.device.type]
            unfused = short and query.dtype == torch.bfloat16
            attend = by_products if unfused else functional.scaled_dot_product_attention
            mixed = attend(query, key, value, self._mask, dropout, scale=scale)
            return mixed.transpose(1, 2).flatten(0, 1)

        if self._mask is not None:
            padded = (part.index_select(0, self._places) for part in parts)
            batches = (part.unflatten(0, (len(self._mask), -1)) for part in padded)
            return mix(*batches).index_select(0, self._real)
        by_run = list(map(mix, *(split_runs(part, self.runs) for part in parts)))
        return by_run[0] if len(by_run) == 1 else torch.cat(by_run)


def by_products(
    query: Tensor,
    key: Tensor,
    value: Tensor,
    mask: Tensor | None,
    dropout: float,
    *,
    scale: float | None,
) -> Tensor:
    """`scaled_dot_product_attention`, written out. A key a row lets softmax work across queries."""
    keys, queries = key.flatten(0, 1), query.flatten(0, 1).mT
    factor = scale or query.shape[3] ** -0.5
    scores = torch.baddbmm(keys.new_zeros(()), keys, queries, beta=0, alpha=factor)
    scores = scores.unflatten(0, query.shape[:2])
    if mask is not None:
        scores = scores + torch.where(mask.mT, 0, -torch.inf).to(scores)
    return functional.dropout(scores.softmax(2), dropout).mT @ value
