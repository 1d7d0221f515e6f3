"""A whole corpus with its labels: people's where there are some, and the model's elsewhere."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from labelcurve.engine.data.opinions import SENTIMENTS
from labelcurve.engine.data.records import fold
from labelcurve.engine.metrics import Marks
from labelcurve.engine.progress import Progress
from labelcurve.engine.task import Rows
from labelcurve.labelling.corpus import NO_TEXT, Corpus, Indices, places
from labelcurve.labelling.corrections import LABELS, OPINIONS, SENTIMENT, STAMP_COLUMN, stamps
from labelcurve.labelling.fitting import Fit
from labelcurve.labelling.head import Chances, rounded
from labelcurve.labelling.ids import as_numbers, text_key
from labelcurve.labelling.model import Model
from labelcurve.labelling.table_writing import as_arrow
from labelcurve.labelling.tones import as_a_whole, opinion_cells, opinions_of

SOURCES = ("model", "person and model", "person")


@dataclass(frozen=True, kw_only=True)
class Labelled:
    """Arrays are [texts, classes] unless stated."""

    corpus: Corpus
    model: Model
    fit: Fit | None  # None with a saved model
    rows: Rows
    chances: Chances  # 0 or 1 where a person answered
    frozen_chances: Chances  # the model's own, of the kind that its curves are for
    answers: Marks
    known: Marks  # where a person answered
    said: NDArray[np.int8]  # people's `Consensus.opinions`
    sources: Indices  # [texts] of `SOURCES`
    tones: Chances | None  # [texts, classes, TONES]
    opinions: NDArray[np.int8] | None
    feelings: NDArray[np.str_]  # [texts]: the sentiment of the whole row, or ""
    felt_by_person: Marks  # [texts]

    @classmethod
    def of(cls, corpus: Corpus, model: Model, fit: Fit | None, progress: Progress) -> Labelled:
        embedder = fit.checks.training.embedder if fit else model.embedder(progress)
        rows, head = (
            embedder.rows(corpus.table(np.arange(len(corpus.texts))), model.needs),
            model.aspects,
        )
        if embedder.truncated:
            progress.note(
                f"Texts too long to be read whole (--sentences helps): {embedder.truncated:,}."
            )
        chances, frozen = head.both_chances(rows)
        chances, known, sources = (
            chances.copy(),
            np.zeros(chances.shape, bool),
            np.zeros(len(rows), int),
        )
        said, feelings = np.full(chances.shape, -1, np.int8), np.full(len(rows), "", "U8")
        by_person = np.zeros(len(rows), bool)
        if feeling := model.sentiment:
            feelings[:] = np.array(feeling.classes)[feeling.chances(rows).argmax(1)]
        if fit:
            consensus, sentiments = fit.checks.consensus, fit.checks.training.sentiments
            own, found = _matched(corpus, consensus.keys)
            known[own], said[own] = consensus.known[found], consensus.opinions[found]
            settled = known[own] | (not consensus.multilabel)
            chances[own] = np.where(settled, consensus.targets[found], chances[own])
            is_disputed = np.isin(corpus.keys[own], as_numbers(consensus.disputed))  # its sentiment
            sources[own] = 1 + (settled.all(1) & ~is_disputed)
            own, found = _matched(corpus, as_numbers(sentiments))
            feelings[own] = np.array([name for _, name in sentiments.values()], "U8")[found]
            by_person[own] = True
        answers = head.answers(chances) & (corpus.keys != NO_TEXT)[:, None]
        tones = opinions = None
        if model.tones:
            tones = model.tones.chances(corpus.texts, progress)
            opinions = opinions_of(tones, answers, head.classes)
            for code, name in enumerate(SENTIMENTS[:3]):  # the aspects of a row with one sentiment
                opinions[(by_person & (feelings == name))[:, None] & (opinions >= 0)] = code
            opinions = np.where(said >= 0, said, opinions)
            if feeling:
                feelings = np.where(by_person, feelings, as_a_whole(feelings, opinions))
        return cls(
            corpus=corpus,
            model=model,
            fit=fit,
            rows=rows,
            chances=chances,
            frozen_chances=frozen,
            answers=answers,
            known=known,
            said=said,
            sources=sources,
            tones=tones,
            opinions=opinions,
            feelings=feelings,
            felt_by_person=by_person,
        )

    def table(self, *, stamped: bool) -> pa.Table:
        """The export's columns, and then ours."""
        head, corpus = self.model.aspects, self.corpus
        settled = self.known | (self.sources == 2)[:, None]
        ours: dict[str, Any] = {
            LABELS: head.names(self.answers),
            "labelled_by": pa.array(SOURCES).take(self.sources),
            "confidence": rounded(head.confidence(self.frozen_chances, self.answers, settled)),
            **head.by_class(self.chances),
        }
        if self.opinions is not None:
            ours[OPINIONS] = opinion_cells(self.opinions, head.classes)
        if not (blank := self.feelings == "").all():
            ours[SENTIMENT] = pa.array(self.feelings, mask=blank)
            by_whom = np.where(self.felt_by_person, "person", "model")
            ours["sentiment_by"] = pa.array(by_whom, mask=blank)
        if self.fit and stamped:
            ours[STAMP_COLUMN] = stamps(self.fit.checks.training.project, corpus.keys, ours)
        ours = {name: pc.if_else(corpus.keys != NO_TEXT, own, None) for name, own in ours.items()}
        table = export_table(corpus)
        for name, column in {**self._about_reviews(), **ours, **self._review_labels()}.items():
            while fold(name) in map(fold, table.column_names):
                name += "_new"
            table = table.append_column(name, column)
        return table

    def _about_reviews(self) -> dict[str, pa.Array]:
        corpus, columns, records = self.corpus, {}, self.corpus.records
        # With --group, the export's own column tells the review.
        if corpus.review_starts is not None and not (corpus.frame and any(records.groups)):
            ids = [
                group or str(row)
                for group, row in zip(records.groups, records.numbers, strict=True)
            ]
            columns["review_number" if corpus.frame else "review_id"] = pa.array(ids).take(
                corpus.record_of
            )
        return {"sentence": pa.array(corpus.texts), **columns} if corpus.in_sentences else columns

    def _review_labels(self) -> dict[str, pa.Array]:
        corpus = self.corpus
        if not (
            corpus.in_sentences and self.fit and (consensus := self.fit.checks.consensus).texts
        ):
            return {}
        found = places(as_numbers(map(text_key, corpus.records.texts)), consensus.keys)[
            corpus.record_of
        ]
        cells = self.model.aspects.names(consensus.targets).take(pa.array(found, mask=found < 0))
        return {"review_labels": cells} if (found >= 0).any() else {}


def _matched(corpus: Corpus, keys: NDArray[np.uint64]) -> tuple[Indices, Indices]:
    """The corpus's texts that are among the keys, and where."""
    found = places(corpus.keys, keys)
    return np.flatnonzero(found >= 0), found[found >= 0]


def export_table(corpus: Corpus) -> pa.Table:
    """With a row for each text."""
    records, frame = corpus.records, corpus.frame
    if frame is None:
        table = pa.table({"text": records.texts})
    else:
        table = pa.table({name: as_arrow(column) for name, column in frame.columns.items()})
        if len(records) != len(table):  # a cell held a list of texts
            text, table = str(records.details["text_column"]), table.take(corpus.frame_rows)
            table = table.set_column(table.column_names.index(text), text, [records.texts])
    return table.take(corpus.record_of) if corpus.in_sentences else table
