"""A labelled corpus summed up in tables."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from labelcurve.engine.data.labels import NO_ASPECT
from labelcurve.engine.data.opinions import SENTIMENTS
from labelcurve.engine.metrics import Marks
from labelcurve.labelling.corpus import Indices, places
from labelcurve.labelling.findings.beliefs import beliefs_of
from labelcurve.labelling.findings.calibration import Checked
from labelcurve.labelling.findings.differences import comparisons_in, differences_of, length_bands
from labelcurve.labelling.findings.groups import Grouping
from labelcurve.labelling.findings.quality import MEASURES, quality_of
from labelcurve.labelling.findings.shares import Census, Event, Shares, shares_of
from labelcurve.labelling.labelled import Labelled
from labelcurve.labelling.tones import COUNTED, MEANS

USUAL_MARGIN = 3.0
BOUNDS = ("", "_low", "_high")
SHARE_NAMES = ("share", "review_share")
Topic = tuple[str, str | None]  # an aspect, and a sentiment or None for any mention


class Findings:
    def __init__(self, labelled: Labelled, groupings: Sequence[Grouping], margin: float) -> None:
        self.labelled, self.groupings, self.margin = labelled, groupings, margin
        self.classes, corpus = labelled.model.aspects.classes, labelled.corpus
        self._counted = counted = corpus.counted
        self._texts = np.unique(corpus.keys[counted], return_inverse=True)[1]
        starts = corpus.review_starts
        has_reviews = starts is not None and len(np.unique(starts[counted])) < len(counted)
        self._reviews = starts[counted] if starts is not None and has_reviews else None
        self.whole = self._census(np.zeros(len(counted), np.int64), 1)
        self.share_names = SHARE_NAMES[: len(self.whole.units)]

    @cached_property
    def events(self) -> dict[Topic, Event]:
        """What there are enough labels for."""
        labelled, head, own = self.labelled, self.labelled.model.aspects, self._counted
        fit, none = labelled.fit, [None] * len(self.classes)
        mentions = beliefs_of(
            labelled.frozen_chances[own],
            head.curves or none,
            exclusive=not head.rule.multilabel,
            given=(labelled.answers[own], labelled.known[own]),
            checks=self._placed(fit.checks.aspects if fit else None),
            elsewhere=not fit,
        )
        events: dict[Topic, Event] = {
            (name, None): [belief]
            for name, belief in zip(self.classes, mentions, strict=True)
            if belief
        }
        if (tones := labelled.model.tones) is None or labelled.tones is None:
            return events
        said = labelled.said[own]
        known = (said >= 0) | (labelled.known & ~labelled.answers)[own]
        for sentiment, index in COUNTED.items():
            felt = beliefs_of(
                labelled.tones[own, :, index],
                tones.curves.get(sentiment, none),
                exclusive=False,
                given=(MEANS[said, index], known),
                checks=self._placed(
                    fit.tones.checked.get(sentiment) if fit and fit.tones else None
                ),
                elsewhere=not fit,
                weights=mentions,
            )
            for name, mention, belief in zip(self.classes, mentions, felt, strict=True):
                if mention and belief and name != NO_ASPECT:
                    events[name, sentiment] = [mention, belief]
        return events

    @cached_property
    def overall(self) -> dict[Topic, Shares]:
        return {topic: shares_of(event, self.whole) for topic, event in self.events.items()}

    @cached_property
    def ranked(self) -> list[str]:
        """The aspects, the commonest first."""

        def size(name: str) -> float:
            found = self.overall.get((name, None))
            return float(found.value[0, 0] if found else self.given((name, None)).mean())

        return sorted(self.classes, key=size, reverse=True)

    @cached_property
    def summary(self) -> pa.Table:
        opinions, columns = self.labelled.opinions, dict[str, Any]()
        order = [self.classes.index(name) for name in self.ranked]

        def add_shares(sentiment: str | None, prefix: str) -> None:
            found = [self.overall.get((name, sentiment)) for name in self.ranked]
            rows = [self._columns(own, 0) if own else {} for own in found]
            for name in (share + bound for share in self.share_names for bound in BOUNDS):
                columns[prefix + name] = pa.array([row.get(name) for row in rows], pa.float64())

        columns |= {
            "aspect": self.ranked,
            "rows": self.labelled.answers[self._counted].sum(0)[order],
        }
        add_shares(None, "")
        if opinions is not None:
            for code, name in enumerate(SENTIMENTS):
                if (counts := (opinions[self._counted] == code).sum(0)).any() or name in COUNTED:
                    columns[name] = counts[order]
            add_shares("negative", "negative_")
        return pa.table(columns)

    @cached_property
    def shares(self) -> pa.Table:
        rows = [
            {
                "aspect": topic[0],
                "sentiment": topic[1],
                **self._sizes(self.whole, 0),
                **self._columns(self.overall[topic], 0),
            }
            for topic in self._in_order(None, *COUNTED)
        ]
        texts, sizes = ("by", "group", "aspect", "sentiment"), self._sizes(self.whole, 0)
        numbers = [name + bound for name in (*self.share_names, "difference") for bound in BOUNDS]
        schema = [(name, pa.string()) for name in texts] + [(name, pa.int64()) for name in sizes]
        schema += [(name, pa.float64()) for name in numbers]
        schema += [("differs", pa.bool_()), ("may_be_length", pa.bool_())]
        return pa.Table.from_pylist([*rows, *self._by_group()], pa.schema(schema))

    @cached_property
    def quality(self) -> pa.Table:
        copies, rows = self.whole.units[0].copies, []
        for topic in self._in_order(None, "negative"):
            found = quality_of(self.events[topic], self.given(topic), copies)
            rows.append(
                {
                    "aspect": topic[0],
                    "sentiment": topic[1],
                    "examples": self.examples(topic),
                    **found,
                }
            )
        schema = [("aspect", pa.string()), ("sentiment", pa.string()), ("examples", pa.int64())]
        schema += [(name + bound, pa.float64()) for name in MEASURES for bound in BOUNDS]
        return pa.Table.from_pylist(rows, pa.schema(schema))

    def given(self, topic: Topic) -> Marks:
        """[counted rows]: those that the output gives it."""
        column, labelled = self.classes.index(topic[0]), self.labelled
        if topic[1] is None or labelled.opinions is None:
            return np.asarray(labelled.answers[self._counted, column])
        return np.asarray(MEANS[labelled.opinions[self._counted, column], COUNTED[topic[1]]])

    def examples(self, topic: Topic) -> int | None:
        """How many texts people gave it."""
        if not self.labelled.fit:
            return None
        found, column = self.labelled.fit.checks.consensus, self.classes.index(topic[0])
        marks = (
            MEANS[found.opinions[:, column], COUNTED[topic[1]]]
            if topic[1]
            else found.targets[:, column]
        )
        return int(marks.sum())

    def _by_group(self) -> Iterator[dict[str, Any]]:
        if not self.groupings:
            return
        topics = self._in_order(None, "negative")
        censuses = [self._census(own.of_rows, len(own.names)) for own in self.groupings]
        comparisons = len(topics) * sum(map(comparisons_in, censuses))
        lengths = pc.utf8_length(self.labelled.rows.table["text"]).to_numpy()[self._counted]
        for grouping, census in zip(self.groupings, censuses, strict=True):
            bands = length_bands(census, lengths)
            for topic in topics:
                shares = shares_of(self.events[topic], census)
                gaps = differences_of(shares, census, bands, comparisons)
                for index, name in enumerate(grouping.names):
                    row = {
                        "by": grouping.column,
                        "group": name,
                        "aspect": topic[0],
                        "sentiment": topic[1],
                    }
                    row |= self._sizes(census, index) | self._columns(shares, index)
                    if not np.isnan(gap := gaps.value[index]):
                        bounds = (gap, gaps.low[index], gaps.high[index])
                        row |= {
                            "difference" + b: own for b, own in zip(BOUNDS, bounds, strict=True)
                        }
                        row |= {
                            "differs": gaps.differs[index],
                            "may_be_length": gaps.may_be_length[index],
                        }
                    yield row

    def _in_order(self, *sentiments: str | None) -> list[Topic]:
        return [(a, felt) for felt in sentiments for a in self.ranked if (a, felt) in self.events]

    def _census(self, groups: Indices, count: int) -> Census:
        return Census(self._texts, self._reviews, groups, count)

    def _sizes(self, census: Census, group: int) -> dict[str, Any]:
        return dict(zip(("of_rows", "of_reviews"), census.sizes[:, group], strict=False))

    def _columns(self, shares: Shares, group: int) -> dict[str, Any]:
        return {
            name + bound: round(float(own[kind, group]), 6)
            for kind, name in enumerate(self.share_names)
            for bound, own in zip(BOUNDS, (shares.value, shares.low, shares.high), strict=True)
        }

    def _placed(self, checked: Checked | None) -> tuple[Checked, Indices] | None:
        if checked is None or (fit := self.labelled.fit) is None:
            return None
        keys = self.labelled.corpus.keys[self._counted]
        return checked, places(fit.checks.consensus.keys[checked.texts], keys)
