"""From a sweep to its configurations. Whatever can be refused without Ray is refused here."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import product
from pathlib import Path
from typing import Any

from labelcurve.engine.data.dataset import Dataset
from labelcurve.engine.data.imbalance import skew_pool
from labelcurve.engine.data.language import default_encoder
from labelcurve.engine.data.spec import DatasetSpec
from labelcurve.engine.data.splits import pool_folds
from labelcurve.engine.encoding.model import EncoderModel
from labelcurve.engine.errors import InputError
from labelcurve.engine.learner import Learner
from labelcurve.engine.metrics import Metric, Scorer
from labelcurve.engine.preparation.suitability import check_suitability
from labelcurve.engine.registry.components import Component, Registry
from labelcurve.engine.storage.results import ALL_LABELS, NO_STRATEGY
from labelcurve.engine.strategy import Strategy
from labelcurve.engine.sweeps.configuration import Configuration, make_schedule
from labelcurve.engine.sweeps.initial_sets import (
    GivenSet,
    InitialSet,
    PerClassSet,
    given_rows,
    ids_of,
)
from labelcurve.engine.sweeps.schema import EncoderSpec, Grid, InitialSpec, Sweep

MAX_RUNS = 1_000_000
MAX_ROUNDS = 100_000
# Above this, one fit on the whole pool can cost more time and memory than all the runs.
MAX_CEILING_ROWS = 50_000
READY_VECTORS = "ready vectors"


@dataclass(frozen=True, kw_only=True)
class Library:
    """What the names in a sweep stand for."""

    load_datasets: Callable[[DatasetSpec, Path], list[Dataset]]  # with the folder where paths start
    learners: Registry[Learner]
    strategies: Registry[Strategy]


class Planner:
    def __init__(self, sweep: Sweep, library: Library) -> None:
        self.sweep, self.library = sweep, library
        self._datasets: dict[str, list[Dataset]] = {}
        self._as_read: dict[str, list[Dataset]] = {}
        self._encoders: dict[EncoderSpec, EncoderModel] = {}
        self._identities: dict[tuple[str, str], object] = {}
        self.given_rows: dict[str, list[int]] = {}  # by data set: the initial set's records

    def configurations(self) -> list[Configuration]:
        grids = self.sweep.all_grids()
        _refuse_huge(sum(len(grid.datasets) * _runs_per_dataset(grid) for grid in grids))
        planned = [configuration for grid in grids for configuration in self._expand(grid)]
        if not planned:
            raise InputError("None of the sweep's data sets is available.")
        planned += [moved for source in planned for moved in self._transfers(source)]
        planned += [_ceiling(c) for c in planned if c.schedule[-1] and self._wants_ceiling(c)]
        distinct = _without_repeats(planned)
        check_suitability(distinct)
        if self.sweep.metric:
            for dataset in dict.fromkeys(c.dataset for c in distinct):
                scorer_for(dataset, Metric(self.sweep.metric)).check(dataset.name)
        return distinct

    def _wants_ceiling(self, configuration: Configuration) -> bool:
        if self.sweep.all_labels is None:
            return len(configuration.dataset.pool) <= MAX_CEILING_ROWS
        return self.sweep.all_labels

    def _expand(self, grid: Grid) -> Iterator[Configuration]:
        learners = self.components(self.library.learners, grid.learners)
        strategies = self.components(self.library.strategies, grid.strategies)
        datasets = [dataset for spec in grid.datasets for dataset in self.datasets(spec)]
        _refuse_huge(len(datasets) * _runs_per_dataset(grid))
        if datasets and max(grid.votes) > 1 and all(one.votes is None for one in datasets):
            raise InputError("`votes` needs a data set with `annotators`.")
        encoded = [pair for dataset in datasets for pair in _with_encoders(dataset, grid)]
        for (dataset, spec), learner, size in product(encoded, learners, grid.batch_size):
            initial = self._initial_set(dataset)
            schedule = self._schedule(grid, size, dataset, initial, learner.instance)
            selects = schedule[-1] > (initial.size if initial else 0)
            sources = self._sources(grid, dataset, learner.instance)
            for (hides, votes), strategy in product(sources, strategies if selects else [None]):
                yield Configuration(
                    dataset=dataset,
                    **self._encoder(spec, dataset),
                    learner=learner,
                    strategy_name=strategy.name if strategy else NO_STRATEGY,
                    strategy=strategy,
                    batch_size=size if strategy else 0,
                    schedule=schedule,
                    seeds=tuple(sorted(set(grid.seeds))),
                    initial_set=initial if schedule[-1] else None,
                    noise=self.sweep.noise,
                    votes=votes,
                    hides_teacher=hides,
                    threshold=self.sweep.threshold if dataset.multilabel else None,
                    threads=self.sweep.resources.cpus_per_trial,
                )

    def _sources(self, grid: Grid, dataset: Dataset, learner: Learner) -> list[tuple[bool, int]]:
        """Whether the teacher is hidden, and the votes a row, where either makes a difference."""
        if dataset.votes is not None and self.sweep.noise:
            raise InputError(
                f"{dataset.name}: its annotators make their own mistakes. Drop `noise`."
            )
        cost = self.sweep.cost
        is_priced = cost is not None and cost.teacher_per_row + cost.teacher_per_word > 0
        taught = grid.teacher or ([True, False] if is_priced else [True])
        if dataset.weak is None or not learner.reads_teacher:
            taught = [True]
        votes = [1] if dataset.votes is None else grid.votes
        return [(not shown, count) for shown, count in product(taught, votes)]

    def _schedule(
        self,
        grid: Grid,
        batch_size: int,
        dataset: Dataset,
        initial: InitialSet | None,
        learner: Learner,
    ) -> tuple[int, ...]:
        count = self.sweep.initial if isinstance(self.sweep.initial, int) else batch_size
        first = initial.size if initial else count
        budgets = [first if budget == "initial" else budget for budget in grid.budget]
        if initial and (small := [budget for budget in budgets if 0 < budget < first]):
            raise InputError(
                f"{dataset.name}: the budget of {small[0]:,} is less than the initial set's "
                f"{first:,} rows. Raise it, or write `budget: initial` to stop there."
            )
        schedule = make_schedule(
            batch_size=batch_size,
            budgets=budgets,
            initial=first,
            pool_rows=len(dataset.pool),
            from_zero=_starts_at_zero(learner, dataset),
        )
        if len(schedule) > MAX_ROUNDS:
            raise InputError(f"A run would take over {MAX_ROUNDS:,} rounds. Raise batch_size.")
        return schedule

    def _transfers(self, source: Configuration) -> Iterator[Configuration]:
        for target in self.sweep.transfer if source.schedule[-1] else ():
            changes = self._encoder(target.encoder, source.dataset) if target.encoder else {}
            if target.learner:
                changes["learner"] = self.components(self.library.learners, [target.learner])[0]
                start = (0,) * _starts_at_zero(changes["learner"].instance, source.dataset)
                changes["schedule"] = (*start, *filter(None, source.schedule))
            moved = replace(source, **changes)
            if moved.key == source.key:
                continue
            origin = [source.learner.name] * ("learner" in changes)
            origin += [source.encoder_name] * ("encoder" in changes)
            if not (source.strategy and source.strategy.instance.needs):  # its picks need no model
                yield moved
            else:
                name = f"{source.strategy_name} via {' on '.join(origin)}"
                yield replace(moved, strategy=None, strategy_name=name, picks_from=source)

    def components(self, registry: Registry[Any], specs: Sequence[object]) -> list[Component[Any]]:
        """Different ones that would share a name are numbered."""
        resolved = []
        for spec in specs:
            component = registry.resolve(spec, self.sweep.folder)
            if component.name in (ALL_LABELS, NO_STRATEGY):
                raise InputError(f"The name {component.name!r} is reserved.")
            name, number = component.name, 1
            while (
                self._identities.setdefault((registry.kind, name), component.identity)
                != component.identity
            ):
                number += 1
                name = f"{component.name} #{number}"
            resolved.append(replace(component, name=name))
        return resolved

    def datasets(self, spec: DatasetSpec) -> list[Dataset]:
        key = spec.model_dump_json()
        if key not in self._datasets:
            loaded = [self._with_related(dataset, spec) for dataset in self._read(spec)]
            loaded = [self._with_given_rows(dataset) for dataset in loaded]
            if folds := self.sweep.cross_validate:
                loaded = [fold for dataset in loaded for fold in self._folds(dataset, folds)]
            if ratio := self.sweep.imbalance:
                loaded = [skew_pool(dataset, ratio) for dataset in loaded]
            loaded = [self._with_prior_knowledge(dataset, spec) for dataset in loaded]
            loaded = [self._with_small_classes_noted(dataset) for dataset in loaded]
            for dataset in loaded:
                identity = (dataset.fingerprint, dataset.shots)
                if self._identities.setdefault(("data set", dataset.name), identity) != identity:
                    raise InputError(
                        f"Two different data sets are called {dataset.name!r}. Set `name`."
                    )
            self._datasets[key] = loaded
        return self._datasets[key]

    def _read(self, spec: DatasetSpec) -> list[Dataset]:
        """Data sets that list each other as related are read once."""
        key = spec.model_dump_json(exclude={"seed_words", "related"})
        if key not in self._as_read:
            self._as_read[key] = self.library.load_datasets(spec, self.sweep.folder)
        return self._as_read[key]

    def _with_related(self, dataset: Dataset, spec: DatasetSpec) -> Dataset:
        related = [other for listed in spec.related for other in self._read(listed)]
        if others := [other for other in related if other.name != dataset.name]:
            from labelcurve.engine.data.pools import with_related

            return with_related(dataset, others)
        return dataset

    def _with_given_rows(self, dataset: Dataset) -> Dataset:
        """Finds them in the whole pool, before any of it is held out."""
        initial = self._initial_spec(dataset)
        if not initial or initial.per_class:
            return dataset
        if self.sweep.imbalance:
            raise InputError(
                "`imbalance` would drop initial rows that are given. Keep one of them."
            )
        self.given_rows[dataset.name], notes = given_rows(initial, dataset, self.sweep.folder)
        return _noted(dataset, notes)

    def _folds(self, dataset: Dataset, count: int) -> list[Dataset]:
        """Given rows are never held out, so that every fold starts from them."""
        rows = self.given_rows.get(dataset.name, [])
        folds = pool_folds(dataset, count, kept=set(ids_of(rows, dataset)))
        self.given_rows |= {fold.name: rows for fold in folds}
        return folds

    def _with_small_classes_noted(self, dataset: Dataset) -> Dataset:
        initial = self._initial_set(dataset)
        return _noted(dataset, initial.notes()) if isinstance(initial, PerClassSet) else dataset

    def _initial_spec(self, dataset: Dataset) -> InitialSpec | None:
        if isinstance(shots := dataset.shots, int):
            return InitialSpec(per_class=shots)
        if shots:
            return InitialSpec(file=shots)
        return self.sweep.initial if isinstance(self.sweep.initial, InitialSpec) else None

    def _initial_set(self, dataset: Dataset) -> InitialSet | None:
        initial = self._initial_spec(dataset)
        if not initial:
            return None
        if initial.per_class:
            return PerClassSet(dataset, initial.per_class)
        if ids := ids_of(self.given_rows[dataset.name], dataset):
            return GivenSet(ids)
        raise InputError(f"{dataset.name}: no row of the initial set is in its pool.")

    def _with_prior_knowledge(self, dataset: Dataset, spec: DatasetSpec) -> Dataset:
        """After the folds are made, so that no seed word comes from a held-out label."""
        if self.sweep.cross_validate and dataset.background:
            from labelcurve.engine.data.pools import without_test_text

            dataset = without_test_text(dataset)
        if spec.seed_words is not None:
            from labelcurve.engine.learners.seeds.attachment import (
                with_seed_words,  # slow to import
            )

            dataset = with_seed_words(dataset, spec, self.sweep.folder)
        return dataset

    def _encoder(self, spec: EncoderSpec, dataset: Dataset) -> dict[str, Any]:
        if dataset.vectors:
            return {"encoder_name": READY_VECTORS, "encoder": None}
        if spec not in self._encoders:
            self._encoders[spec] = spec.resolve(self.sweep.folder)
        return {"encoder_name": spec.label, "encoder": self._encoders[spec]}


def _with_encoders(dataset: Dataset, grid: Grid) -> list[tuple[Dataset, EncoderSpec]]:
    """The usual encoder reads only English, so the default depends on the texts."""
    if "encoders" in grid.model_fields_set or dataset.vectors:
        return [(dataset, spec) for spec in grid.encoders]
    name, note = default_encoder(dataset.pool["text"].to_pylist())
    return [(_noted(dataset, [note] if note else []), EncoderSpec(name=name))]


def _starts_at_zero(learner: Learner, dataset: Dataset) -> bool:
    """Only a learner with a prior has a point before the first label."""
    return learner.has_prior and not dataset.shots


def _noted(dataset: Dataset, notes: Sequence[str]) -> Dataset:
    return replace(dataset, notes=(*dataset.notes, *notes)) if notes else dataset


def scorer_for(dataset: Dataset, metric: Metric) -> Scorer:
    return Scorer(metric, dataset.targets(dataset.test), dataset.classes, dataset.multilabel)


def _ceiling(configuration: Configuration) -> Configuration:
    return replace(
        configuration,
        strategy=None,
        strategy_name=ALL_LABELS,
        picks_from=None,
        initial_set=None,
        hides_teacher=False,
        batch_size=0,
        schedule=(len(configuration.dataset.pool),),
        seeds=(0,),
    )


def _without_repeats(planned: Sequence[Configuration]) -> list[Configuration]:
    distinct: dict[tuple[object, ...], Configuration] = {}
    for configuration in planned:
        entry = configuration.entry
        names = (entry.dataset, entry.encoder, entry.learner, entry.strategy, entry.batch_size)
        if distinct.setdefault(names, configuration).entry != entry:
            arm = ", ".join(map(str, names[:-1]))
            raise InputError(f"Two grids run {arm} with different budgets or seeds. Keep one.")
    return list(distinct.values())


def _runs_per_dataset(grid: Grid) -> int:
    models = len(grid.encoders) * len(grid.learners) * len(grid.votes)
    return models * len(grid.strategies) * len(grid.batch_size) * len(grid.seeds)


def _refuse_huge(runs: int) -> None:
    if runs > MAX_RUNS:
        raise InputError(f"The sweep has {runs:,} runs, and the limit is {MAX_RUNS:,}. Split it.")
