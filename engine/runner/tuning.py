"""Choosing the settings of learners and strategies on validation data. Test rows are dropped."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import optuna
import pyarrow as pa
import yaml
from optuna.storages.journal import JournalFileBackend, JournalStorage
from optuna.trial import TrialState

from labelcurve.engine.data.dataset import Dataset
from labelcurve.engine.data.pools import without_test_text
from labelcurve.engine.data.spec import DatasetSpec
from labelcurve.engine.data.splits import hide_test_text, without_test_rows
from labelcurve.engine.encoding.model import Precision
from labelcurve.engine.errors import InputError, RunError
from labelcurve.engine.files import content_key
from labelcurve.engine.metrics import MACRO_F1, MICRO_F1, Metric, Scorer, is_lopsided
from labelcurve.engine.progress import Progress
from labelcurve.engine.registry.search_space import Place, distribution, filled_in, find_ranges
from labelcurve.engine.remote import Folder, Mirror
from labelcurve.engine.runner.session import Session
from labelcurve.engine.storage.csv_tables import to_csv
from labelcurve.engine.storage.outputs import write_outputs
from labelcurve.engine.sweeps.configuration import Configuration
from labelcurve.engine.sweeps.planning import Library, Planner, scorer_for
from labelcurve.engine.sweeps.precision import in_precision, settle_precision
from labelcurve.engine.sweeps.schema import Sweep

DEFAULT_FOLDS = 3
TUNED = "tuned "
TUNED_FILE, TRIALS_FILE = TUNING_FILES = ("tuned.yaml", "trials.csv")
HEADER = "# Written by labelcurve tune.\n"
FINISHED = (TrialState.COMPLETE, TrialState.PRUNED)


@dataclass(frozen=True, kw_only=True)
class Tuned:
    """The best settings of a search, and every trial. `trials` is also written as CSV."""

    best: dict[str, Any]
    metric: str
    score: float  # on validation data, and optimistic, being the best of many
    trials: pa.Table
    sweep_file: str
    failures: tuple[str, ...]


class ValidationPlanner(Planner):
    """Scores on a data set's validation rows, or else on folds of its pool."""

    def __init__(self, sweep: Sweep, library: Library) -> None:
        super().__init__(sweep, library)
        folds = {"cross_validate": sweep.cross_validate or DEFAULT_FOLDS}
        self._folded = Planner(sweep.model_copy(update=folds), library)
        self._whole = Planner(sweep.model_copy(update={"cross_validate": None}), library)
        self._chosen: dict[str, list[Dataset]] = {}

    def datasets(self, spec: DatasetSpec) -> list[Dataset]:
        key = spec.model_dump_json()
        if key not in self._chosen:
            whole = [] if self.sweep.cross_validate else self._whole.datasets(spec)
            validated = [_on_validation(one) for one in whole if one.validation is not None]
            self._chosen[key] = (
                validated if whole and len(validated) == len(whole) else self._folded.datasets(spec)
            )
            self.given_rows |= self._whole.given_rows | self._folded.given_rows
        return self._chosen[key]


def _on_validation(dataset: Dataset) -> Dataset:
    vectors = dict(dataset.vectors)
    if vectors:
        if "validation" not in vectors:
            raise InputError(f"{dataset.name}: tuning needs ready vectors for its validation rows.")
        vectors["test"] = vectors.pop("validation")
    moved = replace(
        dataset, test=dataset.validation, test_weak=None, validation=None, vectors=vectors
    )
    moved = without_test_rows(hide_test_text(moved, by_group=False))
    return without_test_text(moved) if moved.background else moved


class Tuning:
    def __init__(self, sweep: Sweep, library: Library) -> None:
        if sweep.grids:
            raise InputError("A sweep with `grids` cannot be tuned. Tune one grid at a time.")
        self.sweep = sweep
        self.specs = {"learners": sweep.learners, "strategies": sweep.strategies}
        ranges = dict(find_ranges(self.specs))
        if not ranges:
            raise InputError(
                "Nothing to tune. Give a setting a range, as in "
                "`learners: [{name: linear, c: {low: 1.0, high: 100.0, log: true}}]`."
            )
        self.places = {self._name(place, list(ranges)): place for place in ranges}
        self.space = {
            name: distribution(name, ranges[place]) for name, place in self.places.items()
        }
        self.planner = ValidationPlanner(sweep, library)
        self.precision: Precision | None = None  # known once there is a folder
        # Both ends of each range are planned now, so that a bad one is refused before any work.
        ends = [
            d.choices if hasattr(d, "choices") else (d.low, d.high) for d in self.space.values()
        ]
        samples = [
            self.configurations(
                {name: own[index % len(own)] for name, own in zip(self.space, ends, strict=True)}
            )
            for index in range(max(map(len, ends)))
        ]
        self.samples = [configuration for sample in samples for configuration in sample]
        self.metric = self._metric()
        self._sweep_text({})

    def _metric(self) -> Metric:
        if self.sweep.metric:
            return Metric(self.sweep.metric)
        datasets = {c.dataset.name: c.dataset for c in self.samples}.values()
        lopsided = is_lopsided([scorer_for(dataset, MICRO_F1) for dataset in datasets])
        return MACRO_F1 if lopsided else MICRO_F1

    def _name(self, place: Place, places: Sequence[Place]) -> str:
        setting = ".".join(map(str, place[2:]))
        if len({other[:2] for other in places}) == 1:
            return setting
        return f"{place[0]}[{place[1]}].{setting}"

    def _with(self, chosen: Mapping[str, Any]) -> dict[str, list[Any]]:
        values = {self.places[name]: value for name, value in chosen.items()}
        return dict(filled_in(self.specs, values))

    def configurations(self, chosen: Mapping[str, Any]) -> list[Configuration]:
        """Those that a tuned setting affects."""
        specs = self._with(chosen)
        for kind, index, *_ in self.places.values():
            specs[str(kind)][int(index)]["label"] = f"{TUNED}{content_key([index, chosen])}"
        self.planner.sweep = self.sweep.model_copy(
            update=specs | {"all_labels": False, "transfer": []}
        )
        planned = in_precision(self.planner.configurations(), self.precision)
        return [
            c
            for c in planned
            if c.learner.name.startswith(TUNED) or c.strategy_name.startswith(TUNED)
        ]

    def run(self, out: Folder, session: Session, progress: Progress) -> Tuned:
        folder, portable = out.path, isinstance(out, Mirror)  # no path may be relative to a copy
        self.precision = settle_precision(self.samples, folder, session.fastest_precision)
        self.samples = in_precision(self.samples, self.precision)
        optuna.logging.set_verbosity(optuna.logging.ERROR)
        # A changed data file, range, setting or metric starts a study of its own.
        runs = [(c.entry.config, c.seeds) for c in self.samples]
        metric = [] if self.metric == MICRO_F1 else [self.metric.name]
        name = content_key([runs, repr(self.space), *metric])
        journal = folder / "store" / f"study-{name}.log"
        journal.with_name(f"{journal.name}.lock").unlink(
            missing_ok=True
        )  # left by a killed command
        storage = JournalStorage(JournalFileBackend(str(journal)))
        study = optuna.create_study(
            storage=storage, study_name=name, direction="maximize", load_if_exists=True
        )
        for cut_short in study.get_trials(states=(TrialState.RUNNING,)):
            study.tell(cut_short.number, state=TrialState.FAIL)

        missing = self.sweep.trials - len(study.get_trials(states=FINISHED))
        failures = (
            self._search(study, storage, out, missing, session, progress) if missing > 0 else []
        )
        if not study.get_trials(states=(TrialState.COMPLETE,)):
            raise RunError(f"Every trial failed. The first: {failures[0]}")
        text = HEADER + self._sweep_text(study.best_params, None if portable else folder)
        rows = [
            {"trial": t.number, "state": t.state.name.lower()}
            | {"metric": self.metric.name, "score": t.value}
            | dict.fromkeys(self.space)  # a trial that was cut short may have no settings
            | {
                key: str(v) if hasattr(self.space[key], "choices") else v
                for key, v in t.params.items()
            }
            for t in study.trials
        ]
        trials = pa.Table.from_pylist(rows)
        write_outputs(folder, {TUNED_FILE: text.encode(), TRIALS_FILE: to_csv(trials).encode()})
        return Tuned(
            best=study.best_params,
            metric=self.metric.name,
            score=study.best_value,
            trials=trials,
            sweep_file=str(folder / TUNED_FILE),
            failures=tuple(dict.fromkeys(failures)),
        )

    def _search(
        self,
        study: optuna.Study,
        storage: JournalStorage,
        out: Folder,
        trials: int,
        session: Session,
        progress: Progress,
    ) -> list[str]:
        session.start()
        from labelcurve.engine.runner.search import run_search
        from labelcurve.engine.runner.trial import Assignment
        from labelcurve.engine.runner.trial_inputs import TrialInputs

        inputs = TrialInputs(session, self.sweep, progress)
        request = max(map(inputs.request, self.samples), key=lambda request: request.gpus)
        workers = session.capacity(request)
        inputs.embed(self.samples)

        def propose(chosen: Mapping[str, Any]) -> list[tuple[Assignment, Scorer]]:
            planned = self.configurations(chosen)
            inputs.embed(planned, on_actors=False)  # trials hold the cluster by now
            return [
                (inputs.assignment(one, one.job(), {}), scorer_for(one.dataset, self.metric))
                for one in planned
            ]

        def ranking() -> list[tuple[str, float]]:
            complete = study.get_trials(deepcopy=False, states=(TrialState.COMPLETE,))
            return sorted(
                ((str(t.params), t.value or 0.0) for t in complete), key=lambda row: -row[1]
            )

        def show() -> None:
            out.publish()
            progress.runs(len(study.get_trials(False, FINISHED)), self.sweep.trials, ranking)

        failures = run_search(
            space=self.space,
            propose=propose,
            storage=storage,
            study_name=study.study_name,
            sampler_seed=len(study.trials),  # or a resumed study would repeat its first candidates
            trials=trials,
            request=request,
            workers=workers,
            on_step=show,
        )
        show()
        return failures

    def _sweep_text(self, chosen: Mapping[str, Any], folder: Path | None = None) -> str:
        left_out = {"trials", "cross_validate", *self.specs}
        settings = self.sweep.model_dump(mode="json", exclude_unset=True, exclude=left_out)
        settings["paths_from"] = (
            os.path.relpath(self.sweep.folder, folder) if folder else str(self.sweep.folder)
        )
        try:
            return yaml.safe_dump(
                settings | self._with(chosen), sort_keys=False, allow_unicode=True
            )
        except yaml.YAMLError:
            raise InputError(
                "Tuning writes a sweep file, so name plug-ins as 'file.py:Class', not as objects."
            ) from None
