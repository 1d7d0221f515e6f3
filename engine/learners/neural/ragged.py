"""Batches of sequences of unequal length, gathered with no loop over rows."""

from dataclasses import dataclass

import torch
from torch import Tensor


@dataclass(frozen=True)
class Ragged:
    """Row i owns `values[starts[i] : starts[i] + lengths[i]]`, which is never empty."""

    values: Tensor  # [items, ...], on any device
    # On the CPU, so that shaping a batch never waits for a GPU.
    starts: Tensor
    lengths: Tensor

    @classmethod
    def end_to_end(cls, values: Tensor, lengths: Tensor) -> Ragged:
        return cls(values, lengths.cumsum(0) - lengths, lengths)

    def __len__(self) -> int:
        return len(self.lengths)

    def take(self, ids: Tensor) -> Ragged:
        return Ragged(self.values, self.starts[ids], self.lengths[ids])

    def packed(self, device: torch.device) -> Tensor:
        """[items, ...]: the rows laid end to end."""
        shifts = self.starts - (self.lengths.cumsum(0) - self.lengths)
        each = shifts.repeat_interleave(self.lengths)
        return self._items(each + torch.arange(len(each)), device)

    def padded(self, width: int, device: torch.device) -> Tensor:
        """[width, rows, ...], where a shorter row repeats its last item."""
        places = self.starts + torch.minimum(torch.arange(width)[:, None], self.lengths - 1)
        return torch.unflatten(self._items(places.flatten(), device), 0, places.shape)

    def _items(self, places: Tensor, device: torch.device) -> Tensor:
        return self.values.index_select(0, places.to(self.values.device)).to(device)
