"""Making a pool more imbalanced than it is."""

from dataclasses import replace

import numpy as np

from labelcurve.engine.data.dataset import Dataset


def skew_pool(dataset: Dataset, ratio: float) -> Dataset:
    """Thin the pool to a long tail, from the commonest class down to 1/`ratio` of its size.

    A multi-label row counts under its rarest label. The test set stays as it is.
    """
    targets = dataset.targets(dataset.pool)
    ranked = np.argsort(-targets.sum(0), kind="stable")
    rank_of_row = (targets[:, ranked] * np.arange(1, len(ranked) + 1)).max(1) - 1
    largest = np.bincount(rank_of_row[rank_of_row >= 0]).max()
    quotas = np.ceil(largest * ratio ** -np.linspace(0, 1, len(ranked)) - 1e-9).astype(int)
    shuffled = np.random.default_rng(0).permutation(len(targets))
    keep = rank_of_row < 0
    for rank, quota in enumerate(quotas):
        keep[shuffled[rank_of_row[shuffled] == rank][:quota]] = True
    note = f"imbalance {ratio:g} keeps {keep.sum():,} of {len(keep):,} pool rows."
    return replace(dataset.with_pool_rows(keep), notes=(*dataset.notes, note))
