"""Reading the finished runs of an output folder into tables."""

from collections.abc import Mapping
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from labelcurve.engine.metrics import Marks, Metric
from labelcurve.engine.simulation.rounds import unpack_predictions
from labelcurve.engine.storage import stopping
from labelcurve.engine.storage.manifest import DatasetFacts, Manifest, load_dataset
from labelcurve.engine.storage.results import ALL_LABELS, Results
from labelcurve.engine.storage.spending import Spending
from labelcurve.engine.storage.store import Entry, Store, StoredRuns

MEASURES = ["seed", "n_labels", "micro_f1", "macro_f1", "round", "select_seconds", "fit_seconds"]
DETAILS = ["expected_f1", "chosen_by", "device"]


def load_results(folder: Path, metric: str | None = None) -> Results:
    """Only whole runs of the folder's latest sweep count. `metric` replaces the sweep's own."""
    manifest, store = Manifest.read(folder), Store(folder)
    facts = {
        name: load_dataset(folder, record, manifest.encoding_notes.get(record.fingerprint, ()))
        for name, record in manifest.datasets.items()
    }
    by_config = {entry.config: entry for entry in manifest.entries}

    @lru_cache(maxsize=2)
    def with_predictions(config: str) -> StoredRuns:
        return store.read(by_config[config], ["predictions"])

    def predictions(config: str, seed: int) -> Marks:
        packed = with_predictions(config).rows_of([seed])["predictions"].to_pylist()
        return unpack_predictions(packed, *facts[by_config[config].dataset].answers.targets.shape)

    curves, ceilings, picks = [], [], []
    shows_seed_labels = any(record.labels_for_seeds for record in manifest.datasets.values())
    for entry in manifest.entries:
        stored, record = store.read(entry), manifest.datasets[entry.dataset]
        seeds = [seed for seed in entry.seeds if len(stored.chains[seed]) == len(entry.schedule)]
        rounds = stored.rows_of(seeds)
        more = {"config": entry.config, "task": record.task}
        columns: dict[str, Any] = {
            name: pa.repeat(value, len(rounds)) for name, value in more.items()
        }
        if shows_seed_labels:
            spent = record.labels_for_seeds * entry.uses_seed_words
            columns["labels_for_seeds"] = pa.repeat(spent, len(rounds))
        spending = Spending(entry, rounds, facts[entry.dataset])
        if any(own.votes for own in facts.values()):
            columns["votes"] = spending.votes()
        if prices := manifest.settings.get("cost"):
            teacher = spending.on_teacher(prices)
            columns["cost"] = spending.on_people(prices) + teacher
            if any(own.uses_teacher for own in manifest.entries):
                columns["teacher_cost"] = np.full(len(rounds), teacher)
        for rule in manifest.settings.get("stopping", ()):
            stops = np.zeros((len(seeds), len(entry.schedule)), dtype=bool)
            expected = rounds["expected_f1"].to_numpy().reshape(stops.shape)
            for index, seed in enumerate(seeds):
                point = (
                    stopping.plateau(expected[index])
                    if rule == "plateau"
                    else stopping.stable_predictions(predictions(entry.config, seed))
                )
                stops[index] = np.arange(stops.shape[1]) == point
            columns[f"stop_{rule.replace('-', '_')}"] = stops.ravel()
        measured = {name: rounds[name] for name in MEASURES + DETAILS}
        points = _keyed(entry, measured | columns, compact=False)
        if entry.strategy == ALL_LABELS:
            ceilings.append(points)
        else:
            curves.append(points)
            picks.append(_picks(entry, rounds, facts[entry.dataset]))

    results = Results(
        curves=pa.concat_tables(curves).combine_chunks(),
        ceilings=pa.concat_tables(ceilings or [curves[0].slice(0, 0)]),
        picks=pa.concat_tables(picks),
        answers={name: own.answers for name, own in facts.items()},
        predictions=predictions,
        settings=manifest.settings,
        environment=manifest.environment,
        runs_planned=sum(len(e.seeds) for e in manifest.entries if e.strategy != ALL_LABELS),
        failures=tuple(manifest.failures),
    )
    metric = manifest.settings.get("metric") if metric is None else metric
    return results if metric is None else results.scored_by(Metric(metric))


def _keyed(entry: Entry, columns: Mapping[str, Any], *, compact: bool) -> pa.Table:
    size = len(columns["seed"])
    zeros = pa.array(np.zeros(size, np.int16))
    keys = {}
    for name in ("dataset", "encoder", "learner", "strategy"):
        repeated = pa.DictionaryArray.from_arrays(zeros, [getattr(entry, name)])
        keys[name] = repeated if compact else repeated.dictionary_decode()
    return pa.table({**keys, "batch_size": pa.repeat(entry.batch_size, size), **columns})


def _picks(entry: Entry, rounds: pa.Table, facts: DatasetFacts) -> pa.Table:
    batches = rounds["picks"].combine_chunks()
    owner = pc.list_parent_indices(batches)
    rows = facts.source_rows[batches.flatten().to_numpy()]
    columns = {
        "seed": rounds["seed"].take(owner),
        "round": rounds["round"].take(owner),
        "row": rows,
    }
    return _keyed(entry, columns, compact=True)
