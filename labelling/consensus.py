"""From everyone's answers to one set of labels a text."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from labelcurve.engine.data.labels import NO_ASPECT
from labelcurve.engine.errors import InputError
from labelcurve.engine.learners.guided.wording import catch_alls
from labelcurve.engine.metrics import Marks
from labelcurve.labelling.ids import Keys, as_numbers
from labelcurve.labelling.ledger import file_name
from labelcurve.labelling.project import Answer, Project

# After this many rows from sheets that each have one aspect, the next is taken to have one too.
ROWS_TO_TELL_SINGLE_LABEL = 20
MAX_DISAGREEMENTS_SHOWN = 5


@dataclass(frozen=True, kw_only=True)
class Consensus:
    """The labelled texts, oldest batch first."""

    classes: tuple[str, ...]
    multilabel: bool
    texts: dict[str, str]  # by key
    targets: Marks  # [texts, classes]
    known: Marks  # [texts, classes]: false where the aspect came after the row was labelled
    audit: Marks  # [texts]
    sentiments: dict[str, tuple[str, str]]  # by key: text and sentiment
    skipped: int
    disputed: Sequence[str]  # keys whose answers have no majority
    disagreements: Sequence[Sequence[Answer]]

    @property
    def keys(self) -> Keys:
        return as_numbers(self.texts)


def agree(project: Project) -> Consensus:
    aspects = project.aspects.current
    column_of = {part: column for column, a in enumerate(aspects) for part in a.parts}

    def columns(answer: Answer) -> frozenset[int]:
        return frozenset(column_of[part] for part in answer.labels or () if part in column_of)

    def age(answer: Answer) -> tuple[int, str]:
        return project.batches[answer.batch].number if answer.batch else 0, answer.key

    votes: dict[str, list[Answer]] = {}
    for answer in sorted(project.answers, key=age):
        if answer.labels is not None:
            votes.setdefault(answer.key, []).append(answer)
    majorities, disagreements = {}, []
    for key, answers in votes.items():
        said, count = Counter(map(columns, answers)).most_common(1)[0]
        if count < len(answers):
            disagreements.append(answers)
        if 2 * count > len(answers):
            majorities[key] = [answer for answer in answers if columns(answer) == said]

    targets, known = np.zeros((2, len(majorities), len(aspects)), bool)
    for row, answers in enumerate(majorities.values()):
        asked = {part for answer in answers for part in answer.asked}
        targets[row, list(columns(answers[0]))] = True
        known[row] = [asked.issuperset(aspect.parts) for aspect in aspects]
    known |= targets
    firsts = [answers[0] for answers in majorities.values()]
    classes, multilabel = project.aspects.names, _is_multilabel(project, firsts, targets)
    # Until the labels show that every row has an aspect, a row needs a way to have none.
    provided_for = _enough_to_tell(firsts) or catch_alls(classes, project.settings.subject)
    if not multilabel and not (provided_for and targets.any(1).all()):
        classes = (*classes, NO_ASPECT)
        targets = np.column_stack([targets, ~targets.any(1)])
        known = np.column_stack([known, np.ones(len(known), bool)])
    audited = {(name, key) for name, batch in project.batches.items() for key in batch.audit}
    return Consensus(
        classes=classes,
        multilabel=multilabel,
        texts={answer.key: answer.text for answer in firsts},
        targets=targets,
        known=known,
        audit=np.array(
            [all((a.batch, key) in audited for a in votes[key]) for key in majorities], bool
        ),
        sentiments={
            key: (answers[0].text, sentiment)
            for key, answers in votes.items()
            if (sentiment := _majority([a.sentiment for a in answers if a.sentiment]))
        },
        skipped=len({answer.key for answer in project.answers} - votes.keys()),
        disputed=[key for key in votes if key not in majorities],
        disagreements=disagreements,
    )


def disagreement_notes(project: Project, consensus: Consensus) -> Iterator[str]:
    if not consensus.disagreements:
        return
    yield (
        f"Texts whose labels disagree: {len(consensus.disagreements):,}. A majority settles "
        f"{len(consensus.disagreements) - len(consensus.disputed):,}, and the rest are left out "
        "until the files agree."
    )
    name_of = {part: a.name for a in project.aspects.root for part in a.parts}
    for answers in consensus.disagreements[:MAX_DISAGREEMENTS_SHOWN]:
        yield "  " + " / ".join(
            f"{file_name(project, a.file)}, row {a.row}: "
            + ("; ".join(name_of[part] for part in a.labels or ()) or NO_ASPECT)
            for a in answers[:MAX_DISAGREEMENTS_SHOWN]
        )


def _majority(votes: Sequence[str]) -> str | None:
    return next((vote for vote, n in Counter(votes).items() if 2 * n > len(votes)), None)


def _is_multilabel(project: Project, answers: Sequence[Answer], targets: Marks) -> bool:
    counts, chosen = targets.sum(1), project.settings.multilabel
    if chosen is False and (counts > 1).any():
        answer = answers[counts.argmax()]
        raise InputError(
            f"{file_name(project, answer.file)}, row {answer.row}: several labels, but the "
            "project is single-label. Keep one, or switch with --multi-label."
        )
    if chosen is not None:
        return chosen
    return not (_enough_to_tell(answers) and (counts == 1).all() and targets.any(0).sum() > 1)


def _enough_to_tell(answers: Sequence[Answer]) -> bool:
    return len(answers) >= ROWS_TO_TELL_SINGLE_LABEL or any(a.batch is None for a in answers)
