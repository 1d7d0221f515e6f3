"""How the arms stand on one data set, or on the average of several."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from labelcurve.benchmarks.statistics.arms import RANDOM, Arm, baseline_of, reference_of
from labelcurve.benchmarks.statistics.comparisons import (
    AreaTest,
    Pair,
    compare_areas,
    difference_by_budget,
)
from labelcurve.benchmarks.statistics.curves import Curve
from labelcurve.benchmarks.statistics.inference import (
    DRAWS,
    Estimate,
    Integers,
    Interval,
    JointResampler,
)
from labelcurve.benchmarks.statistics.targets import LabelsNeeded, labels_needed
from labelcurve.engine.metrics import MICRO_F1, Metric, Scores
from labelcurve.engine.storage.results import NO_STRATEGY


@dataclass(frozen=True, kw_only=True)
class Comparison:
    """An arm against one other."""

    other: Arm
    other_name: str
    area: AreaTest
    labels: Integers
    by_budget: Estimate  # at `labels`
    labels_saved: Interval


@dataclass(frozen=True, kw_only=True)
class Standing:
    arm: Arm
    name: str
    labels: Integers
    score: Estimate  # by the metric, at `labels`
    final: Interval  # its last point
    micro_f1: Estimate  # at `labels`, whatever the metric
    measures: dict[str, Scores]  # means at `labels`
    area: float | None  # None if the curve does not cover the span
    labels_needed: Interval
    baseline: Comparison | None
    reference: Comparison | None  # the same as `baseline` for the first learner's arms


@dataclass(frozen=True, kw_only=True)
class Lines:
    """The scores that frame the curves."""

    best_constant: float
    all_labels: dict[str, float]  # by the display name of the encoder and learner
    teacher: float | None = None  # where the test rows have its answers


@dataclass(frozen=True, kw_only=True)
class Standings:
    dataset: str | None  # None for the average
    metric: Metric
    arms: list[Standing]  # best first
    span: tuple[int, int]  # the budgets that areas cover
    target: float
    target_arm: Arm | None  # whose final score is the target, unless the user chose one
    pairs: dict[Pair, AreaTest]  # every pair once, the better placed arm first
    lines: Lines

    def of(self, arm: Arm) -> Standing:
        return next(standing for standing in self.arms if standing.arm == arm)

    @property
    def selects_labels(self) -> bool:
        return any(standing.arm.strategy != NO_STRATEGY for standing in self.arms)

    @property
    def baseline_name(self) -> str:
        several = "random with the same settings" if self.selects_labels else "the first learner"
        return _name_of_other([arm.baseline for arm in self.arms], several)

    @property
    def reference_name(self) -> str:
        if not self.has_reference:
            return self.baseline_name
        return _name_of_other([arm.reference for arm in self.arms], "the first learner + random")

    @property
    def has_reference(self) -> bool:
        """Whether some arm is compared with the first learner as well as with its baseline."""
        return any(arm.reference and arm.reference is not arm.baseline for arm in self.arms)


def rank_arms(
    dataset: str | None,
    curves: Mapping[Arm, Curve],
    *,
    names: Mapping[Arm, str],
    lines: Lines,
    target: float | None,
) -> Standings:
    """`names` has all the sweep's arms in its order, and `curves` those that have runs here."""
    first_arm = next(arm for arm in names if arm in curves)
    first_learner, metric = first_arm.learner, curves[first_arm].metric
    span = _common_span(curves)
    scores = {arm: curve.score.estimate() for arm, curve in curves.items()}
    areas = {arm: area for arm, curve in curves.items() if (area := curve.area(*span))}
    mean_areas = {arm: float(area.by_seed.mean()) for arm, area in areas.items()}
    finals = {arm: float(curve.score.by_seed[:, -1].mean()) for arm, curve in curves.items()}
    ranked = sorted(curves, key=lambda arm: (-mean_areas.get(arm, -np.inf), -finals[arm]))

    target_arm = None
    if target is None:
        randoms = (arm for arm in names if arm in areas and arm.strategy == RANDOM)
        target_arm = next(randoms, min(areas, key=finals.__getitem__))
        target = finals[target_arm]
    needed = _labels_needed(curves, target, target_arm)

    planned = [
        (arm, other(arm, first_learner)) for arm in ranked for other in (baseline_of, reference_of)
    ]
    comparisons = {}
    for (arm, other), test in compare_areas(
        dict.fromkeys(planned), areas, uses_labels=span[1] > 0
    ).items():
        labels, by_budget = difference_by_budget(curves[arm], curves[other])
        comparisons[arm, other] = Comparison(
            other=other,
            other_name=names[other],
            area=test,
            labels=labels,
            by_budget=by_budget,
            labels_saved=needed[arm].saving_against(needed[other]),
        )

    return Standings(
        dataset=dataset,
        metric=metric,
        arms=[
            Standing(
                arm=arm,
                name=names[arm],
                labels=curves[arm].labels,
                score=scores[arm],
                final=scores[arm].last().clipped(metric.lowest),
                micro_f1=scores[arm]
                if metric == MICRO_F1
                else curves[arm].samples[MICRO_F1].estimate(),
                measures={name: curves[arm].mean(name) for name in curves[arm].measures},
                area=mean_areas.get(arm),
                labels_needed=needed[arm].interval(),
                baseline=comparisons.get((arm, baseline_of(arm, first_learner))),
                reference=comparisons.get((arm, reference_of(arm, first_learner))),
            )
            for arm in ranked
        ],
        span=span,
        target=target,
        target_arm=target_arm,
        pairs=compare_areas(combinations(ranked, 2), areas, uses_labels=span[1] > 0),
        lines=lines,
    )


def mean_ranks(by_dataset: Sequence[Standings]) -> dict[str, float]:
    """Mean rank by area, 1 being best, of the arms that every data set has. Ties share ranks."""
    areas = [
        {arm.name: arm.area for arm in standings.arms if arm.area is not None}
        for standings in by_dataset
    ]
    names = [name for name in areas[0] if all(name in found for found in areas)]
    table = np.array([[found[name] for name in names] for found in areas]).round(12)
    own, others = table[:, :, None], table[:, None, :]
    # Counted here because importing scipy.stats.rankdata takes longer than a whole summary.
    ranks = (others > own).sum(-1) + ((others == own).sum(-1) + 1) / 2
    return dict(sorted(zip(names, ranks.mean(0).tolist(), strict=True), key=lambda item: item[1]))


def _name_of_other(comparisons: Sequence[Comparison | None], if_several: str) -> str:
    names = {comparison.other_name for comparison in comparisons if comparison}
    return names.pop() if len(names) == 1 else if_several


def _common_span(curves: Mapping[Arm, Curve]) -> tuple[int, int]:
    """The budgets that all curves cover. Runs without labels do not shorten the others' span."""
    spending = [curve for curve in curves.values() if curve.labels[-1] > 0] or [*curves.values()]
    end = min(int(curve.labels[-1]) for curve in spending)
    if all(arm.strategy == NO_STRATEGY for arm in curves):  # only the initial set counts
        return end, end
    return min(max(int(curve.labels[0]) for curve in spending), end), end


def _labels_needed(
    curves: Mapping[Arm, Curve], target: float, target_arm: Arm | None
) -> dict[Arm, LabelsNeeded]:
    seeds = np.unique(np.concatenate([curve.score.seeds for curve in curves.values()]))
    resampler = JointResampler(seeds)
    if target_arm is None:
        target_draws = np.full(DRAWS, target)
    else:
        target_draws = resampler.draw(curves[target_arm].score)[:, -1]
    return {
        arm: labels_needed(curve, resampler.draw(curve.score), target, target_draws)
        for arm, curve in curves.items()
    }
