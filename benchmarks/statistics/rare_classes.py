"""Leaving micro-F1 where it hides the rare classes. The test labels decide, and no arm's score."""

from collections.abc import Mapping

import numpy as np

from labelcurve.benchmarks.statistics.phrases import listed, score
from labelcurve.engine.metrics import MACRO_F1, MICRO_F1, Metric, is_lopsided
from labelcurve.engine.storage.results import AnswerKey, Results


def choose_metric(results: Results, target: float | None) -> tuple[Metric, list[str]]:
    """The metric for the verdict, and the sentences that explain an unexpected one."""
    if results.metric:
        return results.metric, []
    scorers = {name: key.scorer(MICRO_F1) for name, key in results.answers.items()}
    lopsided = {name: results.answers[name] for name, own in scorers.items() if is_lopsided([own])}
    if not lopsided:
        return MICRO_F1, []
    reason = _reason(lopsided, named=len(scorers) > 1)
    in_micro_f1 = target is not None or {"target", "published"} & results.settings.keys()
    if is_lopsided(list(scorers.values())) and not in_micro_f1:
        return MACRO_F1, [
            reason,
            "So this verdict goes by macro-F1, in which rare classes count as much as common ones.",
        ]
    advice = "For a verdict on the rare classes, report again with --metric macro_f1."
    return MICRO_F1, [reason, advice]


def _reason(lopsided: Mapping[str, AnswerKey], *, named: bool) -> str:
    where = f" on {listed(list(lopsided))}" if named else ""
    name, key = next(iter(lopsided.items()))
    shares = key.targets.mean(0)
    rarest = int(np.where(shares > 0, shares, np.inf).argmin())
    return (
        f"Micro-F1 hardly tells arms from a constant answer{where}: giving every row "
        f"{f'of {name} ' * (len(lopsided) > 1)}the same answer scores "
        f"{score(key.scorer(MICRO_F1).best_constant())}, and the rarest class, "
        f"'{key.classes[rarest]}', has {shares[rarest]:.1%} of the test rows."
    )
