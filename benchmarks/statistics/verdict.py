"""The findings in plain sentences."""

import math
from collections.abc import Iterator

from scipy import special

from labelcurve.benchmarks.statistics.comparisons import AreaTest
from labelcurve.benchmarks.statistics.inference import ERROR_RATE
from labelcurve.benchmarks.statistics.money import about_money
from labelcurve.benchmarks.statistics.phrases import (
    counted,
    listed,
    needed_range,
    saving_range,
    score,
    score_range,
    signed,
    signed_range,
    with_labels,
)
from labelcurve.benchmarks.statistics.standings import Comparison, Standing, Standings

POWER = 0.8
USUAL_SEEDS = 10
MAX_SEEDS_ADVISED = 1000
NEGLIGIBLE = 0.005


def write_verdict(standings: Standings) -> list[str]:
    best = standings.arms[0]
    sentences = [*_against_reference(standings), *_against_baselines(standings)]
    if standings.selects_labels or standings.target_arm is None:
        sentences += _labels_to_target(standings)
    sentences.append(_final_score(standings))
    sentences += _against_runner_up(standings)
    if best.final.low <= standings.lines.best_constant:
        sentences.append(
            f"{best.name} is not clearly above the {score(standings.lines.best_constant)} "
            "scored by giving every row the same answer."
        )
    sentences += _labels_for_seeds(standings)
    sentences += about_money(standings)
    return sentences


def _against_baselines(standings: Standings) -> Iterator[str]:
    compared = [(arm, arm.baseline) for arm in standings.arms if arm.baseline]
    if not compared:
        return
    kind = "strategy" if standings.selects_labels else "learner"
    tested = [(arm, found) for arm, found in compared if found.area.p_value is not None]
    if not tested:
        yield (
            f"One seed cannot tell a better {kind} from a lucky run, so nothing is called "
            f"significant; run {USUAL_SEEDS} seeds."
        )
        return
    tested.sort(key=lambda item: -item[1].area.gain)
    baseline = standings.baseline_name
    significant = [(arm, found) for arm, found in tested if found.area.significant]
    better = [arm.name for arm, found in significant if found.area.gain > 0]
    worse = [arm.name for arm, found in significant if found.area.gain < 0]
    leader, lead = next((item for item in tested if item[0].name in better), tested[0])
    if better:
        yield _beats(leader, lead, standings)
        if rest := [name for name in better if name != leader.name]:
            yield f"{listed(rest)} also {'beats' if len(rest) == 1 else 'beat'} {baseline}."
    elif not lead.area.significant:
        finding = "clearly beats" if worse else "is distinguishable from"
        rank = "most promising" if lead.area.gain > 0 else "closest"
        yield (
            f"No {kind} {finding} {baseline}{_despite_interval(lead.area)}. The {rank}, "
            f"{leader.name}, differs by {_gain(lead.area, standings)}."
        )
        yield what_would_settle(lead.area)
    if worse:
        yield f"{listed(worse)} {'is' if len(worse) == 1 else 'are'} worse than {baseline}."


def _against_reference(standings: Standings) -> Iterator[str]:
    """Where learners differ too: the best of the other learners' arms against the default."""
    for arm in standings.arms:
        found = arm.reference
        if found and found is not arm.baseline and found.area.p_value is not None:
            if found.area.significant and found.area.gain > 0:
                yield _beats(arm, found, standings)
            elif correction := _despite_interval(found.area):
                yield (
                    f"{arm.name} differs from {found.other_name} by "
                    f"{_gain(found.area, standings)}, but that could be chance{correction}."
                )
            else:
                finding = "is worse than" if found.area.significant else "cannot be told from"
                yield f"{arm.name} {finding} {found.other_name}: {_gain(found.area, standings)}."
            return


def _against_runner_up(standings: Standings) -> Iterator[str]:
    if len(standings.arms) < 2:
        return
    best, second = standings.arms[:2]
    test = standings.pairs.get((best.arm, second.arm))
    said = {
        frozenset((arm.arm, found.other))
        for arm in (best, second)
        for found in (arm.baseline, arm.reference)
        if found
    }
    if test and test.p_value is not None and frozenset((best.arm, second.arm)) not in said:
        finding = "is clearly ahead of" if test.significant else "is not clearly ahead of"
        yield (
            f"It {finding} the runner-up ({second.name}){_despite_interval(test)}: "
            f"{_gain(test, standings)}."
        )


def _despite_interval(test: AreaTest) -> str:
    """Why a difference whose own interval excludes zero is still not significant."""
    interval = test.difference.last()
    if test.significant or interval.low <= 0 <= interval.high or test.tests == 1:
        return ""
    return f" after correcting for {test.tests} comparisons"


def _beats(arm: Standing, found: Comparison, standings: Standings) -> str:
    return f"{arm.name} beats {found.other_name} by {_gain(found.area, standings)}."


def _gain(test: AreaTest, standings: Standings) -> str:
    start, end = standings.span
    where = f"averaged over {start:,} to {end:,} labels" if end > start else with_labels(end)
    interval = signed_range(test.difference.last())
    return f"{signed(test.gain)} {standings.metric.title} ({interval}), {where}"


def _labels_to_target(standings: Standings) -> Iterator[str]:
    target = score(standings.target)
    challengers = [arm for arm in standings.arms if arm.reference or arm.baseline]
    fastest = min(standings.arms, key=lambda arm: (_total_labels(arm), arm not in challengers))
    needed = fastest.labels_needed
    if math.isinf(needed.value):
        yield f"The target of {target} is not reached within the budget."
        return
    sentence = f"{fastest.name} reaches {target} {with_labels(needed.value)}"
    if needed.high > needed.low:
        sentence += f" ({needed_range(needed, fastest.labels[-1])})"
    if spent := _spent_on_seeds(fastest):
        sentence += f", plus {spent:,.0f} for its seed words"
    if found := fastest.reference or fastest.baseline:
        other = standings.of(found.other)
        if math.isinf(other.labels_needed.value):
            sentence += f"; {other.name} does not reach it {with_labels(other.labels[-1])}"
        else:
            sentence += f"; {other.name} needs {other.labels_needed.value:,.0f}"
            saved = found.labels_saved
            if saved.low > 0 and found.area.significant:
                sentence += f", a saving of {saved.value:,.0f} ({saving_range(saved)})"
            elif saved.value > 0:
                sentence += ", but that saving could be chance"
    yield sentence + "."


def _final_score(standings: Standings) -> str:
    best = standings.arms[0]
    final = best.final
    leads = "ranks first and " if len(standings.arms) > 1 else ""
    return (
        f"{best.name} {leads}scores {score(final.value)} {standings.metric.title} "
        f"({score_range(final)}) {with_labels(best.labels[-1])}."
    )


def _labels_for_seeds(standings: Standings) -> Iterator[str]:
    by_count: dict[int, list[str]] = {}
    for arm in standings.arms:
        if spent := round(_spent_on_seeds(arm)):
            by_count.setdefault(spent, []).append(arm.name)
    for spent, names in by_count.items():
        yield (
            f"{listed(names)} also used {counted(spent, 'label')} outside the budget, "
            "to compute seed words."
        )


def _spent_on_seeds(arm: Standing) -> float:
    return float(arm.measures["labels_for_seeds"][-1]) if "labels_for_seeds" in arm.measures else 0


def _total_labels(arm: Standing) -> float:
    return arm.labels_needed.value + _spent_on_seeds(arm)


def what_would_settle(test: AreaTest) -> str:
    """What it takes to find a difference of the observed size with probability `POWER`."""
    difference = test.difference
    interval = difference.last()
    if max(-interval.low, interval.high) < NEGLIGIBLE:
        return f"Any difference is below {NEGLIGIBLE}, too small to matter."
    seed_variance, test_variance = difference.seed_variance[0], difference.test_variance[0]
    seeds = difference.seeds
    while seeds < MAX_SEEDS_ADVISED and difference.seeds > 1:
        seeds += 5 * 10 ** max(len(str(seeds)) - 2, 0)
        seeds -= seeds % 5
        freedom = max(seeds - 1, difference.degrees_of_freedom[0])
        quantiles = special.stdtrit(freedom, [1 - ERROR_RATE / 2 / test.tests, POWER])
        variance = test_variance + seed_variance * difference.seeds / seeds
        if quantiles.sum() * math.sqrt(variance) <= abs(test.gain):
            return f"If that difference is real, about {seeds} seeds would settle it."
    if difference.seeds < USUAL_SEEDS and seed_variance > test_variance:
        return f"Most of that interval comes from having few seeds: run {USUAL_SEEDS}."
    if test_variance >= seed_variance * difference.seeds / MAX_SEEDS_ADVISED:
        return "More seeds alone would not settle it: a larger test set is needed."
    return f"A difference that small would take more than {MAX_SEEDS_ADVISED:,} seeds to show."
