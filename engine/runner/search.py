"""An Optuna study whose candidates are scored, and pruned, as Ray Tune trials."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from statistics import fmean
from typing import Any

import optuna
import ray
from optuna.distributions import BaseDistribution
from optuna.storages import BaseStorage
from ray import tune
from ray.tune.schedulers import FIFOScheduler
from ray.tune.search.optuna import OptunaSearch

from labelcurve.engine.metrics import Scorer
from labelcurve.engine.runner.experiment import DriverOnly, Listener, quiet_experiment
from labelcurve.engine.runner.ray_internals import optuna_trial
from labelcurve.engine.runner.session import Request
from labelcurve.engine.runner.trial import Assignment, SimulationTrial
from labelcurve.engine.simulation.rounds import unpack_predictions

Propose = Callable[[Mapping[str, Any]], Sequence[tuple[Assignment, Scorer]]]
PRUNER = optuna.pruners.MedianPruner(n_startup_trials=5)


class CandidateTrial(SimulationTrial):
    """A step scores one more data set or fold, and reports the mean so far."""

    def reset_config(self, new_config: dict[str, Any]) -> bool:
        self.waiting = list(ray.get(new_config["assignments"]))
        self.scores: list[float] = []
        return True

    def step(self) -> dict[str, Any]:
        self.scores.append(fmean(self._points(*self.waiting.pop(0))))
        return {"score": fmean(self.scores), "done": not self.waiting}

    def _points(self, assignment: Assignment, scorer: Scorer) -> Iterator[float]:
        for delivery, _ in self.worker.work(assignment):
            if delivery.failures:
                raise RuntimeError(delivery.failures[0].message)
            for packed in delivery.rounds["predictions"].to_pylist():
                yield scorer.score(unpack_predictions([packed], *scorer.targets.shape))[0]


class Search(DriverOnly, OptunaSearch):
    def __init__(self, propose: Propose, **options: Any) -> None:
        super().__init__(metric="score", mode="max", **options)
        self.propose = propose
        self.pruned: set[str] = set()

    def suggest(self, trial_id: str) -> dict[str, Any]:
        return {"assignments": ray.put(self.propose(super().suggest(trial_id) or {}))}

    def is_hopeless(self, trial_id: str, result: dict[str, Any]) -> bool:
        super().on_trial_result(trial_id, result)
        if PRUNER.prune(*optuna_trial(self, trial_id)):
            self.pruned.add(trial_id)
        return trial_id in self.pruned

    def on_trial_result(self, trial_id: str, result: dict[str, Any]) -> None:
        """Already recorded by `is_hopeless`, which Tune's scheduler calls first."""

    def on_trial_complete(
        self, trial_id: str, result: dict[str, Any] | None = None, error: bool = False
    ) -> None:
        # Without a result Optuna marks it pruned, so a mean over some folds cannot win.
        super().on_trial_complete(trial_id, None if trial_id in self.pruned else result, error)

    def save(self, checkpoint_path: str) -> None:
        """The study's own journal is the saved state."""


class Pruning(FIFOScheduler):
    """Optuna's pruner sees the trials of earlier commands too, which Tune's schedulers do not."""

    def __init__(self, search: Search) -> None:
        super().__init__()
        self.search = search

    def on_trial_result(self, tune_controller: Any, trial: Any, result: dict[str, Any]) -> str:
        return self.STOP if self.search.is_hopeless(trial.trial_id, result) else self.CONTINUE


def run_search(
    *,
    space: Mapping[str, BaseDistribution],
    propose: Propose,
    storage: BaseStorage,
    study_name: str,
    sampler_seed: int,
    trials: int,
    request: Request,
    workers: int,
    on_step: Callable[[], None],
) -> list[str]:
    """Adds `trials` trials to the study, and returns why any of them failed."""
    search = Search(
        propose, space=dict(space), storage=storage, study_name=study_name, seed=sampler_seed
    )
    causes: list[str] = []
    listener = Listener(lambda _: on_step(), lambda _, cause: causes.append(cause))
    with quiet_experiment(listener, workers) as run_config:
        tune.Tuner(
            CandidateTrial.asking_for(request),
            tune_config=tune.TuneConfig(
                search_alg=search,
                scheduler=Pruning(search),
                num_samples=trials,
                reuse_actors=True,
                max_concurrent_trials=workers,
            ),
            run_config=run_config,
        ).fit()
    return causes
