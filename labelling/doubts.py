"""Labels that deserve a second look."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import compress
from operator import add

import numpy as np

from labelcurve.engine.data.opinions import SENTIMENTS
from labelcurve.labelling.checking import Checks
from labelcurve.labelling.consensus import in_words
from labelcurve.labelling.findings.beliefs import calibrate
from labelcurve.labelling.findings.calibration import MIN_LABELS

# A label is in doubt if a model that has not seen it gives it less than this.
UNLIKELY = 0.1


@dataclass(frozen=True)
class Doubt:
    key: str
    text: str
    why: str


def disputes(checks: Checks) -> Iterator[Doubt]:
    project, open_keys = checks.training.project, set(checks.consensus.disputed)
    for answers in checks.consensus.disagreements:
        if (key := answers[0].key) in open_keys:
            open_keys.remove(key)
            said = (
                f"{a.who or project.source_name(a.source)} says {in_words(project, a)}"
                for a in answers
            )
            yield Doubt(key, answers[0].text, f"Disputed: {' / '.join(said)}")


def likely_slips(checks: Checks) -> Iterator[Doubt]:
    """The least likely first. What someone has already looked at again is left alone."""
    if (checked := checks.aspects) is None:
        return
    project, found = checks.training.project, checks.consensus
    curves = [checked.curve(column, MIN_LABELS) for column in range(len(found.classes))]
    chances = calibrate(checked.chances, curves, exclusive=not found.multilabel)
    as_labelled = np.where(checked.known, np.where(checked.truth, chances, 1 - chances), 1)
    done = {a.key for a in project.answers if a.reason == "correction"} | set(found.disputed)
    keys, least = list(found.texts), as_labelled.min(1)
    for row in least.argsort(kind="stable")[: (least < UNLIKELY).sum()]:
        index, column = checked.texts[row], as_labelled[row].argmin()
        if (key := keys[index]) not in done:
            verb = "doubts" if checked.truth[row, column] else "misses"
            felt = [f":{SENTIMENTS[code]}" * (code >= 0) for code in found.opinions[index].tolist()]
            given = (
                "; ".join(
                    compress(map(add, found.classes, felt, strict=True), found.targets[index])
                )
                or "(none)"
            )
            yield Doubt(
                key,
                found.texts[key],
                f"Labelled {given}. The model {verb} {found.classes[column]}.",
            )
