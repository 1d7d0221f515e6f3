"""Giving a data set its seed words, and noting those that will not work as meant."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import pyarrow as pa

from labelcurve.engine.data.dataset import Dataset
from labelcurve.engine.data.long_forms import SeedsFromLabels
from labelcurve.engine.data.spec import DatasetSpec, resolve_path
from labelcurve.engine.errors import InputError
from labelcurve.engine.learners.seeds.clarity import clearest_words
from labelcurve.engine.learners.seeds.matching import SeedTable, count_hits
from labelcurve.engine.learners.seeds.seed_file import read_seed_file, seeds_from_mapping

MAX_EXAMPLES = 3


def with_seed_words(dataset: Dataset, spec: DatasetSpec, base: Path) -> Dataset:
    """Call it on the final pool: seeds from labels must not see rows that a fold holds out."""
    given, classes, spent = spec.seed_words, dataset.classes, 0
    if given is None:
        return dataset
    if isinstance(given, SeedsFromLabels):
        pool, spent = dataset.pool, len(dataset.pool)
        seeds = clearest_words(
            pool["text"], dataset.gold(pool), classes, given.count, dataset.language
        )
        if not any(seeds.values()):
            raise InputError(
                f"{dataset.name}: no word tells its classes apart, so it has no seeds."
            )
    elif isinstance(given, str):
        seeds = read_seed_file(resolve_path(base, given), classes)
    else:
        seeds = seeds_from_mapping(given, classes, f"{dataset.name}, seed_words")
    seeded = replace(dataset, seed_words=seeds, labels_for_seeds=spent)
    return replace(seeded, notes=(*dataset.notes, *_notes(seeded)))


def _notes(dataset: Dataset) -> Iterator[str]:
    table = SeedTable.of(dataset.seed_words, dataset.classes, dataset.language)
    parts = [part.select(["text"]) for part in (dataset.pool, dataset.unlabelled) if part]
    if own := dataset.background:
        parts.append(own.filter(own["domain"].is_null()).select(["text"]))
    hits = count_hits(pa.concat_tables(parts)["text"], table.terms, dataset.language).sum(0)
    listed = table.weights > 0
    by_term = list(zip(table.terms, hits, listed.sum(1), strict=True))
    by_class = zip(dataset.classes, listed.sum(0), strict=True)
    yield from _note("Seed words that never occur", [term for term, n, _ in by_term if not n])
    yield from _note("Seed words shared by aspects", [term for term, _, n in by_term if n > 1])
    yield from _note(
        "Aspects without seed words", [c for c, n in by_class if not n and c != dataset.general]
    )


def _note(what: str, items: Sequence[str]) -> Iterator[str]:
    if items:
        more = ", ..." if len(items) > MAX_EXAMPLES else ""
        yield f"{what}: {len(items):,} ({', '.join(items[:MAX_EXAMPLES])}{more})."
