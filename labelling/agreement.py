"""How well people agree on the texts that several of them labelled."""

from dataclasses import dataclass
from itertools import combinations
from statistics import fmean

import numpy as np
import pyarrow as pa

from labelcurve.labelling.facts import Answer
from labelcurve.labelling.project import Project
from labelcurve.labelling.votes import Votes


@dataclass(frozen=True)
class Agreement:
    texts: int  # with several answers
    exact: float | None  # the share of pairs of answers that give the same aspects
    aspects: pa.Table  # aspect, texts, alpha


def agreement_in(project: Project) -> Agreement:
    aspects, cast = project.aspects, _independent_answers(project)

    def said(answer: Answer) -> frozenset[int]:
        return frozenset(aspects.whole(part).id for part in answer.labels or ()) & {
            *aspects.current_ids
        }

    rows = []
    for aspect in aspects.current:
        marks = [
            [
                aspect.id in said(a)
                for a in own
                if aspect.id in said(a) or aspects.is_among(aspect, a.asked)
            ]
            for own in cast.values()
        ]
        counts = np.array([(sum(own), len(own)) for own in marks if len(own) > 1]).reshape(-1, 2)
        rows.append({"aspect": aspect.name, "texts": len(counts), "alpha": _alpha(*counts.T)})
    pairs = [said(a) == said(b) for own in cast.values() for a, b in combinations(own[:20], 2)]
    schema = pa.schema([("aspect", pa.string()), ("texts", pa.int64()), ("alpha", pa.float64())])
    return Agreement(len(cast), fmean(pairs) if pairs else None, pa.Table.from_pylist(rows, schema))


def _alpha(yes: np.ndarray, answers: np.ndarray) -> float | None:
    """Krippendorff's, for a yes or no. None if all answers are the same."""
    if not (by_chance := yes.sum() * (answers - yes).sum()):
        return None
    return float(
        1 - (answers.sum() - 1) * (yes * (answers - yes) / (answers - 1)).sum() / by_chance
    )


def _independent_answers(project: Project) -> Votes:
    """Without corrections, whose authors saw the others, and without copies of a file."""
    voices: dict[object, list[Answer]] = {}
    for answer in project.answers:
        if answer.labels is not None and answer.reason != "correction":
            voices.setdefault((answer.source, answer.tab, answer.who), []).append(answer)
    cast: Votes = {}
    for answers in voices.values():
        shared = [answer for answer in answers if answer.key in cast]
        if all(any(answer.said == other.said for other in cast[answer.key]) for answer in shared):
            answers = [answer for answer in answers if answer.key not in cast]
        for answer in answers:
            cast.setdefault(answer.key, []).append(answer)
    return {key: answers for key, answers in cast.items() if len(answers) > 1}
