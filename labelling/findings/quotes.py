"""Texts that are typical of a topic."""

import numpy as np
import pyarrow.compute as pc
import torch
from torch.nn.functional import normalize

from labelcurve.labelling.findings.findings import Findings, Topic
from labelcurve.labelling.tones import COUNTED

QUOTES, CANDIDATES = 3, 100
READABLE = (25, 300)  # characters
CENTRALITY, LIKENESS = 0.5, 0.5  # their weights beside the probability


def quotes_for(findings: Findings, topic: Topic) -> list[tuple[str, str]]:
    """Ones that the model is sure of, that are like many such, and that are unlike each other.

    Each comes with its groups.
    """
    labelled, column = findings.labelled, findings.classes.index(topic[0])
    rows = labelled.corpus.counted[findings.given(topic)]
    rows = rows[np.unique(labelled.corpus.keys[rows], return_index=True)[1]]
    if topic[1] and labelled.opinions is not None:  # mixed feelings are typical of neither side
        rows = rows[labelled.opinions[rows, column] == COUNTED[topic[1]]]
    sure = labelled.chances[rows, column].copy()
    if topic[1] and labelled.tones is not None:
        sure *= np.where(
            labelled.said[rows, column] >= 0, 1, labelled.tones[rows, column, COUNTED[topic[1]]]
        )
    lengths = pc.utf8_length(labelled.rows.table["text"].take(rows)).to_numpy()
    sure -= (lengths < READABLE[0]) | (lengths > READABLE[1])
    best = (-sure).argsort(kind="stable")[:CANDIDATES]
    vectors = normalize(labelled.rows.vectors[torch.from_numpy(rows[best])]).cpu().numpy()
    likeness, chosen = vectors @ vectors.T, list[int]()
    merit = sure[best] + CENTRALITY * likeness.sum(1) / max(len(best), 1)
    for _ in range(min(QUOTES, len(best))):
        left = merit - LIKENESS * likeness[:, chosen].max(1, initial=0)
        left[chosen] = -np.inf
        chosen.append(int(left.argmax()))
    rows = rows[best[chosen]]
    return [
        (
            labelled.corpus.texts[row],
            ", ".join(
                f"{own.column}: {own.names[own.of_rows[place]]}" for own in findings.groupings
            ),
        )
        for row, place in zip(rows, labelled.corpus.counted.searchsorted(rows), strict=True)
    ]
