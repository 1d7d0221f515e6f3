"""From everyone's answers to one set of labels a text."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache, partial
from textwrap import shorten

import numpy as np
from numpy.typing import NDArray

from labelcurve.engine.data.labels import NO_ASPECT
from labelcurve.engine.data.opinions import SENTIMENTS, opinion
from labelcurve.engine.errors import InputError
from labelcurve.engine.learners.guided.wording import catch_alls
from labelcurve.engine.metrics import Marks
from labelcurve.labelling.aspects import Aspects
from labelcurve.labelling.facts import Answer
from labelcurve.labelling.ids import Keys, as_numbers
from labelcurve.labelling.project import Project
from labelcurve.labelling.votes import Votes, votes

# After this many rows that each have one aspect, the next is taken to have one too.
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
    answers: Sequence[Answer]  # [texts]: the one that tells why each was asked
    # [texts, classes]: indices into `SENTIMENTS`, or -1 for no such aspect or no word on it
    opinions: NDArray[np.int8]
    sentiments: dict[str, tuple[str, str]]  # by key: text and sentiment
    skipped: int
    disputed: Sequence[str]  # keys whose labels or sentiments have no majority
    disagreements: Sequence[Sequence[Answer]]

    @property
    def keys(self) -> Keys:
        return as_numbers(self.texts)


def agree(project: Project) -> Consensus:
    aspects, ids = project.aspects, project.aspects.current_ids
    wholes = {aspect.id: aspects.whole(aspect.id).id for aspect in aspects.all}
    column_of = {part: ids.index(whole) for part, whole in wholes.items() if whole in ids}

    @cache
    def columns(labels: tuple[int, ...]) -> frozenset[int]:
        return frozenset(column_of[part] for part in labels if part in column_of)

    @cache
    def covered(asked: frozenset[int]) -> list[bool]:
        return [aspects.is_among(aspect, asked) for aspect in aspects.current]

    @cache
    def settled(asked: tuple[int, ...], labels: tuple[int, ...]) -> frozenset[int]:
        """A no to a merged aspect remains a no to each of its parts."""
        return frozenset(asked).union(*(aspects.former_parts(n) for n in asked if n not in labels))

    def age(key: str) -> tuple[int, str]:
        return min(project.batches[a.batch].number if a.batch else 0 for a in labels[key]), key

    labels, sentiments, on_aspects = votes(project)
    cast = {key: labels[key] for key in sorted(filter(labels.get, labels), key=age)}
    majorities, disagreements = _majorities(cast, lambda answer: columns(answer.labels))
    feelings, more_disagreements = _majorities(sentiments, lambda answer: answer.sentiment)

    targets, known = np.zeros((2, len(majorities), len(ids)), bool)
    for row, answers in enumerate(majorities.values()):
        targets[row, list(columns(answers[0].labels))] = True
        known[row] = covered(frozenset().union(*(settled(a.asked, a.labels) for a in answers)))
    known |= targets
    firsts = [answers[0] for answers in majorities.values()]
    classes, multilabel = project.aspects.names, _is_multilabel(project, firsts, targets)
    # Until the labels show that every row has an aspect, a row needs a way to have none.
    provided_for = _enough_to_tell(firsts) or catch_alls(classes, project.settings.subject)
    if not multilabel and not (provided_for and targets.any(1).all()):
        classes = (*classes, NO_ASPECT)
        targets = np.column_stack([targets, ~targets.any(1)])
        known = np.column_stack([known, np.ones(len(known), bool)])
    audited = _audited(project, lambda answer: columns(answer.labels))
    disputed = (cast.keys() - majorities.keys()) | (sentiments.keys() - feelings.keys())

    opinions, row_of = np.full(targets.shape, -1, np.int8), {k: i for i, k in enumerate(majorities)}
    for key in feelings.keys() & row_of.keys():
        # A row's sentiment stands for its aspects', but "mixed" does not say which has which.
        sentiment = str(feelings[key][0].sentiment)
        if sentiment != "mixed" or targets[row_of[key]].sum() == 1:
            opinions[row_of[key], : len(ids)] = SENTIMENTS.index(sentiment)
    for column, aspect in enumerate(ids):
        given = on_aspects.get(aspect, {})
        given = {key: given[key] for key in given if key in row_of and targets[row_of[key], column]}
        opinion_in = partial(_opinion, aspects, aspect)
        agreed, differing = _majorities(given, opinion_in)
        more_disagreements += differing
        disputed |= given.keys() - agreed.keys()
        for key in given:
            found = SENTIMENTS.index(opinion_in(agreed[key][0])) if key in agreed else -1
            opinions[row_of[key], column] = found
    opinions[~targets] = -1
    first_asked = {a.key: a for a in reversed(project.answers) if a.labels is not None}
    return Consensus(
        classes=classes,
        multilabel=multilabel,
        texts={answer.key: answer.text for answer in firsts},
        targets=targets,
        known=known,
        audit=np.array([key in audited for key in majorities], bool),
        answers=[first_asked.get(answer.key, answer) for answer in firsts],
        opinions=opinions,
        sentiments={key: (a.text, a.sentiment or "") for key, (a, *_) in feelings.items()},
        skipped=len(labels) - len(cast),
        disputed=sorted(disputed),
        disagreements=[*disagreements, *more_disagreements],
    )


def disagreement_notes(project: Project, consensus: Consensus) -> Iterator[str]:
    skips = {answer.key for answer in project.answers if answer.is_skip}
    if count := len(skips & consensus.texts.keys()):
        yield (
            f"Texts that one file skips and another labels: {count:,}. The labels are used, "
            "unless skip is written over them, there or in the output of predict."
        )
    if not consensus.disagreements:
        return
    texts = len({answers[0].key for answers in consensus.disagreements})
    yield (
        f"Texts whose answers disagree: {texts:,}. A majority settles "
        f"{texts - len(consensus.disputed):,}, and the rest are left out until one does."
    )
    for answers in consensus.disagreements[:MAX_DISAGREEMENTS_SHOWN]:
        yield (
            "  "
            + " / ".join(
                f"{project.source_name(a.source)}, row {a.row}: {in_words(project, a)}"
                for a in answers[:MAX_DISAGREEMENTS_SHOWN]
            )
            + f" ({shorten(answers[0].text, 50)!r})"
        )


def _audited(project: Project, said: Callable[[Answer], object]) -> set[str]:
    """A correction neither brings a row into the audit nor takes it out.

    One in `predict`'s output that settles a dispute was made only because the guess was wrong.
    """
    asked: Votes = {}
    for answer in project.answers:
        if answer.labels is not None and answer.reason != "correction":
            asked.setdefault(answer.key, []).append(answer)
    drawn = {key: own for key, own in asked.items() if all(a.reason == "audit" for a in own)}
    corrected = {
        a.key for a in project.answers if a.reason == "correction" and not (a.sentiment or a.batch)
    }
    return drawn.keys() - (corrected - _majorities(drawn, said)[0].keys())


def in_words(project: Project, answer: Answer) -> str:
    """As it would be typed today."""
    aspects, felt = project.aspects, {project.aspects.whole(p).id for p in answer.opinions or ()}
    names = {
        opinion(whole.name, _opinion(aspects, whole.id, answer)) if whole.id in felt else whole.name
        for whole in map(aspects.whole, answer.labels or ())
    }
    return answer.sentiment or "; ".join(sorted(names)) or NO_ASPECT


def _opinion(aspects: Aspects, aspect: int, answer: Answer) -> str:
    """The parts of a merged aspect may have had different sentiments."""
    given = (answer.opinions or {}).items()
    first, *others = {sentiment for part, sentiment in given if aspects.whole(part).id == aspect}
    return "mixed" if others else first


def _majorities(cast: Votes, said: Callable[[Answer], object]) -> tuple[Votes, list[list[Answer]]]:
    """The answers of each text's majority, if it has one, and all answers where some differ."""
    majorities, disagreements = {}, []
    for key, answers in cast.items():
        if len(set(map(said, answers))) == 1:
            majorities[key] = answers
            continue
        disagreements.append(answers)
        most, count = Counter(map(said, answers)).most_common(1)[0]
        if 2 * count > len(answers):
            majorities[key] = [answer for answer in answers if said(answer) == most]
    return majorities, disagreements


def _is_multilabel(project: Project, answers: Sequence[Answer], targets: Marks) -> bool:
    counts, chosen = targets.sum(1), project.settings.multilabel
    if chosen is False and (counts > 1).any():
        answer = answers[int(counts.argmax())]
        raise InputError(
            f"{project.source_name(answer.source)}, row {answer.row}: several labels, but the "
            "project is single-label. Keep one, or switch with --multi-label."
        )
    if chosen is not None:
        return chosen
    return not (_enough_to_tell(answers) and (counts == 1).all() and targets.any(0).sum() > 1)


def _enough_to_tell(answers: Sequence[Answer]) -> bool:
    return len(answers) >= ROWS_TO_TELL_SINGLE_LABEL
