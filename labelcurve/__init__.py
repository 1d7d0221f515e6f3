"""Active learning simulation for text."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from labelcurve.active_learner import ActiveLearner as ActiveLearner
    from labelcurve.api import Outcome as Outcome
    from labelcurve.api import dry_run as dry_run
    from labelcurve.api import embed as embed
    from labelcurve.api import inspect as inspect
    from labelcurve.api import listing as listing
    from labelcurve.api import report as report
    from labelcurve.api import run as run
    from labelcurve.api import tune as tune
    from labelcurve.engine.errors import InputError as InputError
    from labelcurve.engine.errors import RunError as RunError
    from labelcurve.engine.learner import Learner as Learner
    from labelcurve.engine.progress import Progress as Progress
    from labelcurve.engine.strategy import ScoreStrategy as ScoreStrategy
    from labelcurve.engine.strategy import State as State
    from labelcurve.engine.strategy import Strategy as Strategy
    from labelcurve.engine.sweeps.schema import Sweep as Sweep
    from labelcurve.labelling.discovery import discover as discover
    from labelcurve.labelling.llm.annotation import annotate as annotate
    from labelcurve.labelling.model import Model as Model
    from labelcurve.labelling.model import load_model as load_model
    from labelcurve.labelling.prediction import predict as predict
    from labelcurve.labelling.settling import settle as settle
    from labelcurve.labelling.suggestion import suggest as suggest
    from labelcurve.seed_advice import advise_seeds as advise_seeds

# Imported on first use, so that `labelcurve --help` loads neither torch nor Ray.
_HOMES = {
    "active_learner": ("ActiveLearner",),
    "api": ("Outcome", "dry_run", "embed", "inspect", "listing", "report", "run", "tune"),
    "engine.errors": ("InputError", "RunError"),
    "engine.learner": ("Learner",),
    "engine.progress": ("Progress",),
    "engine.strategy": ("ScoreStrategy", "State", "Strategy"),
    "engine.sweeps.schema": ("Sweep",),
    "seed_advice": ("advise_seeds",),
    "labelling.discovery": ("discover",),
    "labelling.llm.annotation": ("annotate",),
    "labelling.settling": ("settle",),
    "labelling.model": ("Model", "load_model"),
    "labelling.prediction": ("predict",),
    "labelling.suggestion": ("suggest",),
}


def __getattr__(name: str) -> Any:
    for home, names in _HOMES.items():
        if name in names:
            return getattr(importlib.import_module(f"labelcurve.{home}"), name)
    raise AttributeError(f"module 'labelcurve' has no attribute {name!r}")


def __dir__() -> list[str]:
    return [name for names in _HOMES.values() for name in names]
