"""The built-in learners: `linear` here, and a package for each other family."""

from typing import Any

from labelcurve.engine.learner import Learner
from labelcurve.engine.learners import guided, neural, opinions, seeds
from labelcurve.engine.registry.components import Registry


def _from_scikit_learn(found: Any) -> Learner | None:
    if not hasattr(found, "get_params"):
        return None
    from labelcurve.engine.learners.scikit import ScikitLearner  # slow to import

    return ScikitLearner(found)


LEARNERS = Registry(
    "learner",
    "labelcurve.learners",
    Learner,  # type: ignore[type-abstract]
    {
        "linear": f"{__name__}.linear:Linear",
        **neural.LEARNERS,
        **seeds.LEARNERS,
        **guided.LEARNERS,
        **opinions.LEARNERS,
    },
    adapter=_from_scikit_learn,
)
