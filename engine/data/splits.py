"""Stratified splits that keep each review, and all copies of a text, on one side."""

import hashlib
from collections import Counter
from collections.abc import Sequence, Set
from dataclasses import replace

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from labelcurve.engine.data.dataset import Dataset
from labelcurve.engine.data.records import fold, wording
from labelcurve.engine.errors import InputError

ANY_CLASS = -1  # counted for every row, so that sizes are balanced along with the classes


def assign_sides(
    table: pa.Table, shares: Sequence[float], kept: Set[int] = frozenset()
) -> NDArray[np.int64]:
    """Each row's index in `shares`. It depends on the rows' content, not on their order.

    The rows in `kept`, and those linked to them, are on no side and get -1.
    """
    texts = table["text"].to_pylist()
    labels = table["labels"].to_pylist()
    units = _linked_rows(list(map(wording, texts)), table["group"].to_pylist())
    # Large units go first, so that small ones can even things out; the hash shuffles equals.
    units.sort(key=lambda rows: (-len(rows), min(_shuffle_key(texts[row]) for row in rows)))
    totals = Counter(label for row in labels for label in row)
    totals[ANY_CLASS] = len(labels)
    held = [dict.fromkeys(totals, 0) for _ in shares]
    sides = np.full(len(table), -1, dtype=np.int64)
    for rows in filter(kept.isdisjoint, units):
        counts = {ANY_CLASS: len(rows)}
        for row in rows:
            for label in labels[row]:
                counts[label] = counts.get(label, 0) + 1
        # The growth of Σ (fraction of a class on a side)² / share, which is least when every
        # class is divided by the shares. Rare classes weigh most.
        costs = [
            sum(n * (2 * have[c] + n) / totals[c] ** 2 for c, n in sorted(counts.items())) / share
            for have, share in zip(held, shares, strict=True)
        ]
        side = costs.index(min(costs))
        for label, count in counts.items():
            held[side][label] += count
        for row in rows:
            sides[row] = side
    return sides


def hold_out(dataset: Dataset, held: NDArray[np.bool_]) -> Dataset:
    """The data set with the pool rows in `held` as its test set."""
    if held.all() or not held.any():
        raise InputError(
            f"{dataset.name}: its {len(held)} labelled rows are too few to split, given that "
            "each review and all copies of a text stay on one side."
        )
    rest, test = dataset.with_pool_rows(~held), dataset.with_pool_rows(held)
    vectors = {**rest.vectors, "test": test.vectors["pool"]} if rest.vectors else {}
    split = replace(rest, test=test.pool, test_weak=test.weak, vectors=vectors)
    return hide_test_text(split, by_group=True)


def hide_test_text(dataset: Dataset, *, by_group: bool) -> Dataset:
    """Drop the unlabelled rows that would show a learner a test text or a test review."""
    if dataset.unlabelled is None:
        return dataset
    texts = wordings(dataset.test)
    groups = set(dataset.test["group"].drop_null().to_pylist()) if by_group else set()
    extra = dataset.unlabelled
    rows = zip(extra["text"].to_pylist(), extra["group"].to_pylist(), strict=True)
    keep = np.array([wording(text) not in texts and group not in groups for text, group in rows])
    if keep.all():
        return dataset
    vectors = dict(dataset.vectors)
    if (extra_vectors := vectors.pop("unlabelled", None)) is not None and keep.any():
        vectors["unlabelled"] = extra_vectors[keep]
    note = f"Unlabelled rows dropped for sharing a text or review with the test set: {sum(~keep)}."
    return replace(
        dataset,
        unlabelled=extra.filter(keep) if keep.any() else None,
        vectors=vectors,
        notes=(*dataset.notes, note),
    )


def wordings(part: pa.Table) -> set[str]:
    return set(map(wording, part["text"].to_pylist()))


def without_test_rows(dataset: Dataset) -> Dataset:
    """Drop the pool rows that are copies of a test text."""
    texts = wordings(dataset.test)
    keep = np.array([wording(text) not in texts for text in dataset.pool["text"].to_pylist()])
    if keep.all():
        return dataset
    if not keep.any():
        raise InputError(
            f"{dataset.name}: every labelled row is also in the test set. Leave out `test` "
            "(--test), and a share of the rows is held out."
        )
    note = f"Pool rows dropped for being in the test set: {sum(~keep):,}."
    return replace(dataset.with_pool_rows(keep), notes=(*dataset.notes, note))


def pool_folds(dataset: Dataset, folds: int, kept: Set[int] = frozenset()) -> list[Dataset]:
    """Cross-validation inside the pool. The real test set is in none of the folds."""
    if not 2 <= folds <= len(dataset.pool):
        raise InputError(
            f"{dataset.name}: the number of folds must be from 2 to the pool's "
            f"{len(dataset.pool)} rows, not {folds}."
        )
    sides = assign_sides(dataset.pool, [1 / folds] * folds, kept)
    return [
        replace(hold_out(dataset, sides == side), name=f"{dataset.name}/fold{side + 1}")
        for side in range(folds)
    ]


def _linked_rows(keys: Sequence[str], groups: Sequence[str | None]) -> list[list[int]]:
    """The sets of rows that a shared text or group connects, in the order of their first rows."""
    from scipy.sparse import coo_array, csgraph  # a data set with a test set needs none of it

    links = []
    for values in (keys, groups):
        first: dict[str, int] = {}
        links += [(row, first.setdefault(v, row)) for row, v in enumerate(values) if v is not None]
    ends = np.array(links, np.int64).reshape(-1, 2).T
    graph = coo_array((np.ones(len(links), bool), tuple(ends)), shape=(len(keys), len(keys)))
    units: dict[int, list[int]] = {}
    for row, unit in enumerate(csgraph.connected_components(graph, directed=False)[1].tolist()):
        units.setdefault(unit, []).append(row)
    return list(units.values())


def _shuffle_key(text: str) -> bytes:
    return hashlib.blake2b(fold(text).encode(), digest_size=8).digest()
