"""Running assignments as one Ray Tune experiment."""

import logging
import tempfile
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, Self

import ray
from ray import tune

from labelcurve.engine.overrides import attributes, environment
from labelcurve.engine.runner.session import Request
from labelcurve.engine.runner.trial import Assignment, SimulationTrial, TrialResult

# Our own store holds the results, and our own code reports failures and handles Ctrl-C.
TUNE_ENVIRONMENT = {
    "RAY_AIR_NEW_OUTPUT": "0",
    "TUNE_DISABLE_AUTO_CALLBACK_LOGGERS": "1",
    "TUNE_DISABLE_SIGINT_HANDLER": "1",
    "TUNE_PRINT_ALL_TRIAL_ERRORS": "0",
    "TUNE_GLOBAL_CHECKPOINT_S": "86400",
    "TUNE_WARN_EXCESSIVE_EXPERIMENT_CHECKPOINT_SYNC_THRESHOLD_S": "0",
}


class DriverOnly:
    """Tune copies and pickles what it is given, for a restore that we never use."""

    def __reduce__(self) -> tuple[Any, ...]:
        return (object, ())

    def __deepcopy__(self, memo: object) -> Self:
        return self


class Listener(DriverOnly, tune.Callback):
    def __init__(
        self,
        on_result: Callable[[dict[str, Any]], None],
        on_error: Callable[[dict[str, Any], str], None],
    ) -> None:
        self.on_result, self.on_error = on_result, on_error

    def on_trial_result(
        self, iteration: int, trials: list[Any], trial: Any, result: dict[str, Any], **info: Any
    ) -> None:
        self.on_result(result)

    def on_trial_error(self, iteration: int, trials: list[Any], trial: Any, **info: Any) -> None:
        self.on_error(trial.config, str(trial.get_error()).strip().rpartition("\n")[2])


@contextmanager
def quiet_experiment(listener: Listener, workers: int) -> Iterator[tune.RunConfig]:
    with (
        environment(**TUNE_ENVIRONMENT, TUNE_MAX_PENDING_TRIALS_PG=str(workers)),
        tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch,
        warnings.catch_warnings(action="ignore"),
        attributes(logging.getLogger("ray.tune.tune"), disabled=True),
    ):
        try:
            yield tune.RunConfig(
                storage_path=scratch,
                verbose=0,
                callbacks=[listener],
                checkpoint_config=tune.CheckpointConfig(checkpoint_at_end=False),
            )
        except tune.TuneError as error:
            raise _our_cause(error) or error from None


def _our_cause(error: BaseException | None) -> BaseException | None:
    """Tune wraps what our callbacks raise, such as the error of a full disk."""
    while isinstance(error, tune.TuneError):
        error = error.__cause__ or error.__context__
    return error


def run_trials(
    assignments: Sequence[Assignment],
    request: Request,
    workers: int,
    deliver: Callable[[TrialResult], None],
) -> dict[str, str]:
    """Returns, by configuration key, why trials died."""
    deaths: dict[str, str] = {}

    def on_error(config: dict[str, Any], cause: str) -> None:
        deaths[assignments[config["assignment"]].key] = cause

    listener = Listener(lambda result: deliver(result.pop("result")), on_error)
    with quiet_experiment(listener, workers) as run_config:
        references = [ray.put(assignment) for assignment in assignments]
        tune.Tuner(
            SimulationTrial.asking_for(request, references),
            param_space={"assignment": tune.grid_search(list(range(len(assignments))))},
            tune_config=tune.TuneConfig(reuse_actors=True, max_concurrent_trials=workers),
            run_config=run_config,
        ).fit()
    return deaths
