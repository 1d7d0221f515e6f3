"""From a spec to a `Dataset`: read, drop, split, and note what the user should know."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import pyarrow as pa

from labelcurve.engine.data.dataset import SCHEMA, Dataset
from labelcurve.engine.data.labels import Labelling, interpret_labels
from labelcurve.engine.data.language import stemming_language
from labelcurve.engine.data.long_forms import PoolSpec
from labelcurve.engine.data.recorded import gather_votes, with_answers, without_unvoted
from labelcurve.engine.data.records import Records, wording
from labelcurve.engine.data.repeats import find_repeats
from labelcurve.engine.data.sources import read_parts
from labelcurve.engine.data.spec import DatasetSpec, Part
from labelcurve.engine.data.splits import (
    assign_sides,
    hide_test_text,
    hold_out,
    without_test_rows,
    wordings,
)
from labelcurve.engine.data.vectors import Vectors, read_vectors
from labelcurve.engine.errors import InputError

MAX_EXAMPLES = 5


def build_dataset(spec: DatasetSpec, base: Path, *, as_published: bool = False) -> Dataset:
    """Read the files or Hugging Face splits that `spec` names, with paths relative to `base`.

    Only a benchmark, read `as_published`, keeps pool rows that are also in its test set.
    """
    parts = read_parts(spec, base)
    has_answers = spec.weak_labels or spec.annotators
    if has_answers:
        gather_votes(parts, spec, base)
    labelling = interpret_labels([r for part, r in parts.items() if part != "unlabelled"], spec)
    dataset = _gather(spec, parts, labelling, base)
    if has_answers:
        dataset = with_answers(dataset, parts, labelling, spec)
    if "test" in parts:
        # Separate files may each number their reviews from 1, so equal ids prove nothing.
        dataset = hide_test_text(dataset, by_group=False)
        dataset = dataset if as_published else without_test_rows(dataset)
    else:
        sides = assign_sides(dataset.pool, [1 - spec.test_share, spec.test_share])
        dataset = hold_out(dataset, sides == 1)
        note = (
            f"No test set was given: {sum(sides):,} of {len(sides):,} labelled rows are held out."
        )
        dataset = replace(dataset, notes=(*dataset.notes, note))
    dataset = without_unvoted(dataset)
    if isinstance(spec.unlabelled, PoolSpec):
        from labelcurve.engine.data.pools import with_pool  # most data sets need none of it

        dataset = with_pool(dataset, spec.unlabelled, base)
    return replace(
        dataset,
        language=spec.language or stemming_language(dataset.pool["text"].to_pylist()),
        notes=(*dataset.notes, *_comparison_notes(dataset, as_published)),
    )


def _gather(
    spec: DatasetSpec, parts: Mapping[Part, Records], labelling: Labelling, base: Path
) -> Dataset:
    """Send each record, with its vector, to the pool, test, validation or unlabelled rows."""
    ready = read_vectors(spec, parts, base)
    pieces: dict[str, list[tuple[Part, pa.Table]]] = {}
    notes = list(labelling.notes)
    for part, records in parts.items():
        labels = [
            None if part == "unlabelled" else labelling.indices[cell] for cell in records.labels
        ]
        table = as_table(records, labels)
        has_text = np.array([bool(text) for text in records.texts], dtype=bool)
        has_text[list(records.further_votes)] = False
        has_label = np.array([found is not None for found in labels], dtype=bool)
        labelled, rest = table.filter(has_text & has_label), table.filter(has_text & ~has_label)
        if part != "unlabelled":
            if not len(labelled):
                raise InputError(f"{records.origin}: no row has both a text and a label.")
            pieces["pool" if part == "train" else part] = [(part, labelled)]
        if len(rest) and part in ("train", "unlabelled"):
            pieces.setdefault("unlabelled", []).append((part, rest))
        notes += _reading_notes(part, records, labels)
    if len(labelling.classes) < (1 if labelling.multilabel else 2):
        raise InputError(
            f"{parts['train'].origin}: there is nothing to tell apart, since the only classes "
            f"are {list(labelling.classes)}."
        )
    tables = {name: pa.concat_tables(t for _, t in found) for name, found in pieces.items()}
    return Dataset(
        name=spec.name,
        classes=labelling.classes,
        multilabel=labelling.multilabel,
        pool=tables["pool"],
        test=tables.get("test", tables["pool"].slice(0, 0)),
        validation=tables.get("validation"),
        unlabelled=tables.get("unlabelled"),
        task=spec.task,
        subject=spec.subject,
        shots=spec.shots,
        general=labelling.general,
        descriptions=labelling.descriptions,
        vectors={name: _vectors_of(found, ready) for name, found in pieces.items() if ready},
        notes=tuple(notes),
    )


def _vectors_of(found: Sequence[tuple[Part, pa.Table]], ready: Mapping[Part, Vectors]) -> Vectors:
    taken = [ready[part][table["row"].to_numpy()] for part, table in found]
    return taken[0] if len(taken) == 1 else np.concatenate(taken)  # a copy can be gigabytes


def as_table(records: Records, labels: Sequence[tuple[int, ...] | None]) -> pa.Table:
    seen: Counter[str | None] = Counter()
    positions = []
    for group in records.groups:
        positions.append(None if group is None else seen[group])
        seen[group] += 1
    columns = [np.arange(len(records)), records.texts, labels, records.groups, positions]
    return pa.table(columns, schema=SCHEMA)


def _reading_notes(
    part: Part, records: Records, labels: Sequence[tuple[int, ...] | None]
) -> Iterator[str]:
    name = Path(records.origin).name

    def note(rows: Sequence[int], what: str) -> Iterator[str]:
        if rows:
            shown = _examples([str(records.numbers[row]) for row in rows[: MAX_EXAMPLES + 1]])
            yield f"{name}: {what}: {len(rows):,} (row {shown})."

    yield from (f"{name}: {guess}" for guess in records.guesses)
    yield from note(
        [row for row, text in enumerate(records.texts) if not text], "rows dropped for empty text"
    )
    if part != "unlabelled":
        blank = [row for row, text in enumerate(records.texts) if text and labels[row] is None]
        blank = [row for row in blank if row not in records.further_votes]
        fate = "kept as extra text" if part == "train" else "dropped"
        yield from note(blank, f"rows without a label, {fate}")
        conflicts = find_repeats(records.texts, labels).conflicts
        yield from note([rows[0] for rows in conflicts], "texts whose copies differ in labels")


def _comparison_notes(dataset: Dataset, as_published: bool) -> Iterator[str]:
    pool, test = dataset.pool, dataset.test
    if as_published:
        pool_texts = wordings(pool)
        if overlap := sum(wording(text) in pool_texts for text in test["text"].to_pylist()):
            yield f"Test rows whose text is also in the pool: {overlap:,} of {len(test):,}."
    reviews = [set(part["group"].drop_null().to_pylist()) for part in (pool, test)]
    if shared := reviews[0] & reviews[1]:
        yield f"Review ids in both the pool and the test set: {len(shared):,}."
    for where, part in (("pool", pool), ("test set", test)):
        present = set(part["labels"].combine_chunks().flatten().unique().to_pylist())
        if absent := [name for i, name in enumerate(dataset.classes) if i not in present]:
            yield f"Classes with no row in the {where}: {_examples(absent)}."


def _examples(items: Sequence[str]) -> str:
    return ", ".join([*items[:MAX_EXAMPLES], *(["..."] if len(items) > MAX_EXAMPLES else [])])
