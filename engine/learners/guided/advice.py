"""Which seed words to add and which to drop, judged on unlabelled text."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from labelcurve.engine.learners.guided.distillation import Distillation
from labelcurve.engine.learners.seeds.clarity import clarity_scores
from labelcurve.engine.learners.seeds.matching import SeedTable, count_hits, stems_of

# Added to each class's rows, so that a word seen once or twice is not condemned.
ROWS_OF_DOUBT = 0.5


@dataclass(frozen=True)
class Advice:
    aspect: str
    word: str
    rows: int  # of the pool's sample that hold the word
    score: float  # a new word's clarity, or how many times likelier `rather` is than `aspect`
    rather: str | None = None  # the aspect that a harmful word points to


def new_words(distillation: Distillation, count: int) -> Iterator[Advice]:
    """Each specific class's clearest words under the prior, other than seeds, best first."""
    task = distillation.task
    words, hits = distillation.sample.stems
    answers = distillation.rough_answers(distillation.scorer).cpu().numpy()
    clarity, rows = clarity_scores(hits, answers), hits.sum(0)
    taken = {stems_of(seed, task.language) for own in task.seed_words.values() for seed in own}
    new = np.array([stems_of(word, task.language) not in taken for word in words], bool)
    clarity *= new[:, None] & (clarity == clarity.max(1, keepdims=True))
    for column in distillation.specific.nonzero()[:, 0].tolist():
        own = clarity[:, column]
        for word in np.argsort(-own, kind="stable")[: min(count, (own > 0).sum())]:
            yield Advice(task.classes[column], words[word], int(rows[word]), float(own[word]))


def harmful_words(distillation: Distillation, ratio: float) -> Iterator[Advice]:
    """Seeds whose rows belong over `ratio` times more to another specific class than to theirs.

    The judge is the prior made from names alone, since a seed would vouch for itself.
    """
    task, specific = distillation.task, distillation.specific.cpu().numpy()
    seeds = SeedTable.of(task.seed_words, task.classes, task.language)
    texts = distillation.sample.passage.rows.table["text"]
    hits = count_hits(texts, seeds.terms, task.language) > 0
    answers = distillation.rough_answers(distillation.from_names).cpu().numpy()
    mass, rows = (hits.T @ answers + ROWS_OF_DOUBT) * specific, hits.sum(0)
    for column, term in np.argwhere((seeds.weights * specific).T > 0):
        odds = float(mass[term].max() / mass[term, column])
        if odds > ratio:
            rather = task.classes[mass[term].argmax()]
            yield Advice(task.classes[column], seeds.terms[term], int(rows[term]), odds, rather)
