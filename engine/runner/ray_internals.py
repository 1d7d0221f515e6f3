"""All that relies on Ray's private parts. Check it before widening the bounds on Ray's version."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import ray
from ray._private import ray_constants
from ray._private.node import Node

from labelcurve.engine.overrides import attributes, environment

# Ray's defaults listen on every interface and look up cloud metadata addresses.
PRIVATE_ENVIRONMENT = {
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",  # binds loopback, on Linux too
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_ENABLE_UV_RUN_RUNTIME_ENV": "0",  # or `uv run` would upload the working folder
    "RAY_worker_niceness": "0",  # or any other busy program would starve the sweep
    "TOKENIZERS_PARALLELISM": "false",
}
QUICK_START = {
    # Tune cannot use workers that were started ahead.
    "enable_worker_prestart": False,
    "prestart_worker_first_driver": False,
    "preload_python_modules": [f"{__package__}.worker_start"],
}


@contextmanager
def private_defaults() -> Iterator[None]:
    """While this is open, a Ray that starts stays on loopback and contacts nothing."""
    with (
        environment(**PRIVATE_ENVIRONMENT),
        # This process read those variables when it imported Ray.
        attributes(ray_constants, ENABLE_RAY_CLUSTER=False, RAY_ENABLE_UV_RUN_RUNTIME_ENV=False),
        # It makes the look-ups even with usage reports and the dashboard off.
        attributes(Node, start_api_server=_skip),
    ):
        yield


@contextmanager
def embedded_ray(folder: str, **options: Any) -> Iterator[None]:
    """A private Ray on this machine, with its files in `folder`. `options` go to `ray.init`."""
    options |= {"_temp_dir": folder, "_system_config": dict(QUICK_START)}
    debugger = os.environ.get("PYTHONBREAKPOINT")  # Ray puts its own there for good
    with private_defaults(), environment(PYTHONBREAKPOINT=debugger):
        try:
            # Nobody reads this Ray's logs, and it has no cluster to scale.
            with attributes(Node, start_log_monitor=_skip, start_monitor=_skip):
                ray.init("local", include_dashboard=False, **options)
            yield
        finally:
            ray.shutdown()


def optuna_trial(search: Any, trial_id: str) -> tuple[Any, Any]:
    """The study behind an `OptunaSearch`, and its record of one of Tune's trials."""
    study = search._ot_study
    return study, study.get_trials(deepcopy=False)[search._ot_trials[trial_id].number]


def _skip(*_: object, **__: object) -> None:
    pass
