"""Which runs of a sweep are finished, have failed, or are still to do."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from statistics import fmean

import pyarrow as pa

from labelcurve.engine.progress import Progress
from labelcurve.engine.simulation.loop import Job
from labelcurve.engine.simulation.rounds import Failure
from labelcurve.engine.storage.results import ALL_LABELS, ARM_KEYS
from labelcurve.engine.storage.store import Store
from labelcurve.engine.sweeps.configuration import Configuration


class Ledger:
    def __init__(
        self, configurations: Sequence[Configuration], store: Store, progress: Progress
    ) -> None:
        self.configurations, self.store, self.progress = configurations, store, progress
        # Configurations that differ only in name, or in schedule, share a key.
        self._by_key: dict[str, list[Configuration]] = defaultdict(list)
        self._final_f1: dict[Configuration, dict[int, float]] = {}
        self._failed: dict[str, dict[int, Failure]] = defaultdict(dict)
        for configuration in configurations:
            self._by_key[configuration.key].append(configuration)
            self._final_f1[configuration] = {}
            stored = store.read(configuration.entry, ["micro_f1", "round"])
            self._mark_finished(configuration, stored.rows_of(configuration.seeds))

    def _mark_finished(self, configuration: Configuration, rounds: pa.Table) -> None:
        last = (len(configuration.schedule) - 1, configuration.schedule[-1])
        columns = (rounds[name].to_pylist() for name in ("seed", "round", "n_labels", "micro_f1"))
        wanted = set(configuration.seeds)
        self._final_f1[configuration].update(
            (seed, f1)
            for seed, number, size, f1 in zip(*columns, strict=True)
            if (number, size) == last and seed in wanted
        )

    def open_seeds(self, configuration: Configuration) -> list[int]:
        finished, failed = self._final_f1[configuration], self._failed[configuration.key]
        return [seed for seed in configuration.seeds if seed not in finished and seed not in failed]

    def unfinished(self) -> list[Configuration]:
        distinct = {(c.key, c.schedule, c.seeds): c for c in self.configurations}
        return [
            configuration for configuration in distinct.values() if self.open_seeds(configuration)
        ]

    def remaining_job(self, configuration: Configuration) -> tuple[Job, dict[int, int]]:
        """The job that finishes it, and the latest link of each seed that has begun."""
        stored = self.store.read(configuration.entry, ["picks"])
        source = configuration.picks_from
        if source:
            lacking = set(self.open_seeds(configuration)) - set(self._final_f1[source])
            reason = "the run whose picks it learns from failed"
            self.fail(configuration.key, [Failure(seed, reason, reason) for seed in lacking])
        picked = self.store.read(source.entry, ["picks"]) if source else stored
        seeds = self.open_seeds(configuration)
        begun = [seed for seed in seeds if stored.chains[seed]]
        job = replace(configuration, seeds=tuple(seeds)).job()
        known = dict(job.known_picks)
        for seed in seeds if source else begun:
            batches = picked.rows_of([seed])["picks"].to_pylist()
            if any(batches) or seed not in known:  # a run may have stopped at 0 labels
                known[seed] = configuration.by_round(batches)
        job = replace(
            job,
            known_picks=known,
            stored_rounds={seed: len(stored.chains[seed]) for seed in begun},
        )
        return job, {seed: stored.table["link"][stored.chains[seed][-1]].as_py() for seed in begun}

    def record(self, key: str, rounds: pa.Table, failures: Sequence[Failure]) -> None:
        if len(rounds):
            self.store.add(key, rounds)
            for configuration in self._by_key[key]:
                self._mark_finished(configuration, rounds)
        self.fail(key, failures)
        self.show()

    def fail(self, key: str, failures: Sequence[Failure]) -> None:
        self._failed[key].update((failure.seed, failure) for failure in failures)

    def failures(self) -> dict[str, str]:
        """A message for each group of runs that failed alike, with one of their tracebacks."""
        reports = {}
        for key, failed in self._failed.items():
            entry = self._by_key[key][0].entry
            alike: dict[str, list[Failure]] = defaultdict(list)
            for failure in failed.values():
                alike[failure.message].append(failure)
            for message, group in alike.items():
                seeds = ", ".join(str(seed) for seed in sorted(f.seed for f in group)[:10])
                more = f" and {len(group) - 10} more" if len(group) > 10 else ""
                where = f"{entry.dataset}, {entry.learner}, {entry.strategy}, seed {seeds}{more}"
                reports[f"{where}: {message}"] = group[0].details
        return reports

    def show(self) -> None:
        counted = [c for c in self.configurations if c.strategy_name != ALL_LABELS]
        total = sum(len(c.seeds) for c in counted)
        done = total - sum(len(self.open_seeds(c)) for c in counted)
        self.progress.runs(done, total, lambda: self._ranking(counted))

    def _ranking(self, counted: Sequence[Configuration]) -> list[tuple[str, float]]:
        """Over the data sets that every listed arm has results for, so that they compare."""
        varying = [k for k in ARM_KEYS if len({getattr(c.entry, k) for c in counted}) > 1]
        scores: dict[str, dict[str, float]] = defaultdict(dict)
        for configuration in counted:
            if finals := self._final_f1[configuration]:
                names = varying or ["strategy" if configuration.strategy else "learner"]
                arm = " · ".join(str(getattr(configuration.entry, k)) for k in names)
                scores[arm][configuration.dataset.name] = fmean(finals.values())
        common = set.intersection(*map(set, scores.values())) if scores else set()
        means = [
            (arm, fmean(own[name] for name in common)) for arm, own in scores.items() if common
        ]
        return sorted(means, key=lambda pair: -pair[1])
