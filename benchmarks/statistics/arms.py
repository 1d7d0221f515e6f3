"""An arm is one way to spend labels. Here are its name and the arms it is compared with."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from labelcurve.engine.storage.results import NO_STRATEGY

RANDOM = "random"


class Arm(NamedTuple):
    encoder: str
    learner: str
    strategy: str
    batch_size: int


def in_sweep_order(arms: Iterable[Arm], settings: Mapping[str, Any]) -> list[Arm]:
    """The sweep's first learner comes first; otherwise the order of the results is kept."""
    first = next(iter(settings.get("learners", ())), None)
    # With settings, a learner's name in the results is not the sweep's, so it is not looked for.
    if isinstance(first, Mapping) and not any(first[key] for key in first if key != "name"):
        first = first.get("name")
    return sorted(dict.fromkeys(arms), key=lambda arm: arm.learner != first)


def short_encoder_names(arms: Sequence[Arm]) -> dict[str, str]:
    """Drop the owner from "owner/model" unless two models would then look the same."""
    short = {arm.encoder: arm.encoder.rstrip("/").rpartition("/")[2] for arm in arms}
    return short if len(set(short.values())) == len(short) else {name: name for name in short}


def display_names(arms: Sequence[Arm]) -> dict[Arm, str]:
    """Names that show only what varies between the arms."""
    encoders = short_encoder_names(arms)
    several_learners = len({arm.learner for arm in arms}) > 1
    several_strategies = len({arm.strategy for arm in arms}) > 1

    def name(arm: Arm) -> str:
        parts = [encoders[arm.encoder]] if len(encoders) > 1 else []
        if several_learners:
            parts.append(arm.learner)
        if several_strategies or not parts:
            alone = not parts and arm.strategy == NO_STRATEGY and not several_strategies
            parts.append(arm.learner if alone else arm.strategy)
        peers = [other for other in arms if _selects(other) == _selects(arm)]
        several_batch_sizes = len({other.batch_size for other in peers}) > 1
        return " + ".join(parts) + (f" (batch {arm.batch_size})" if several_batch_sizes else "")

    return {arm: name(arm) for arm in arms}


def baseline_of(arm: Arm, first_learner: str) -> Arm:
    """The same arm under random selection. With no labels to select, the first learner."""
    if _selects(arm):
        return arm._replace(strategy=RANDOM)
    return arm._replace(learner=first_learner)


def reference_of(arm: Arm, first_learner: str) -> Arm:
    """The first learner under random selection: what a team would do by default."""
    return baseline_of(arm, first_learner)._replace(learner=first_learner)


def _selects(arm: Arm) -> bool:
    return arm.strategy != NO_STRATEGY
