"""Scores against what was paid, where arms pay differently for as many labels."""

from collections.abc import Iterator

import numpy as np

from labelcurve.benchmarks.statistics.phrases import listed, score
from labelcurve.benchmarks.statistics.standings import Standing, Standings


def priced_arms(standings: Standings) -> list[Standing]:
    """None unless a teacher or several votes a row are paid for."""
    arms = [arm for arm in standings.arms if "cost" in arm.measures]
    if not any(arm.measures["cost"][-1] for arm in arms):
        return []
    several_votes = any(
        "votes" in a.measures and a.measures["votes"][-1] > a.labels[-1] for a in arms
    )
    return arms if several_votes or any(map(teacher_cost, arms)) else []


def teacher_cost(arm: Standing) -> float:
    return float(arm.measures["teacher_cost"][0]) if "teacher_cost" in arm.measures else 0.0


def bought(arm: Standing, money: float) -> float | None:
    """The mean score at that cost, if the arm's runs pass through it."""
    costs = arm.measures["cost"]
    if not costs[0] * (1 - 1e-9) <= money <= costs[-1] * (1 + 1e-9):
        return None
    return float(np.interp(money, costs, arm.score.mean))


def common_cost(arms: list[Standing]) -> float:
    """The most that all the arms which ask people have spent."""
    asking = [arm for arm in arms if arm.labels[-1]] or arms
    return min(float(arm.measures["cost"][-1]) for arm in asking)


def amount(money: float) -> str:
    return f"{money:,.0f}" if money >= 100 else f"{money:.3g}"


def about_money(standings: Standings) -> Iterator[str]:
    if standings.lines.teacher is not None:
        yield f"The teacher's own answers score {score(standings.lines.teacher)}."
    if not (arms := priced_arms(standings)):
        return
    money = common_cost(arms)
    reached = [(found, arm.name) for arm in arms if (found := bought(arm, money)) is not None]
    if len(reached) > 1:
        ranked = [f"{score(found)} with {name}" for found, name in sorted(reached, reverse=True)]
        yield f"A cost of {amount(money)} buys on average {listed(ranked)}."
