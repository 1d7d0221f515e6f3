"""The learner and the strategy that a project or a saved model names."""

from pathlib import Path
from typing import Any

from labelcurve.engine.errors import InputError, unknown
from labelcurve.engine.learner import Learner
from labelcurve.engine.learners import LEARNERS
from labelcurve.engine.registry.components import Component, Registry

SUPPLIED = frozenset({"vectors", "unlabelled", "seed_words", "optional_seed_words"})


def named_learner(name: str) -> Learner:
    learner: Learner = resolve_installed(LEARNERS, name).instance
    if learner.needs - SUPPLIED:
        raise InputError(f"The learner {name} only runs in sweeps. Use guided or linear.")
    return learner


def resolve_installed(registry: Registry[Any], name: str) -> Component[Any]:
    """Never a path to code: the name may come from a project or model that someone sent."""
    if name not in registry.built_in and name not in registry.names():
        raise unknown(registry.kind, name, registry.names())
    return registry.resolve(name, Path())
