"""The findings in sentences."""

import math
from collections.abc import Iterator, Mapping
from itertools import pairwise
from typing import Any

import pyarrow as pa

from labelcurve.engine.data.labels import NO_ASPECT
from labelcurve.engine.learners.guided.wording import catch_alls
from labelcurve.labelling.checking import Checks
from labelcurve.labelling.findings.calibration import MIN_LABELS, Origin, Z
from labelcurve.labelling.findings.findings import Findings
from labelcurve.labelling.tones import MIN_OPINIONS

Row = Mapping[str, Any]
FEW_EXAMPLES = 10
NAMED, DIFFERENCES_NAMED = 3, 8


def percent(share: float) -> str:
    return f"{share:.0%}" if share >= 0.0995 or not share else f"{share:.1%}"


def with_bounds(row: Row, name: str) -> str:
    if row[name] is None:
        return "too few labels"
    value, low, high = (percent(row[name + bound]) for bound in ("", "_low", "_high"))
    return value if low == high else f"{value} ({low} to {high})"


def headlines(findings: Findings) -> Iterator[str]:
    share, overall = findings.share_names[-1], overall_rows(findings.shares)
    vague = {NO_ASPECT, *catch_alls(findings.classes, None)}
    for sentiment, opening in (
        ("negative", "The commonest complaints are about"),
        ("positive", "The commonest praise is for"),
        (None, "People write most about"),
    ):
        rows = [
            row for row in overall if row["sentiment"] == sentiment and row["aspect"] not in vague
        ]
        rows = [row for row in rows if row[f"{share}_low"]]
        if not (rows := sorted(rows, key=lambda row: -row[share])):
            continue
        named = [f"{row['aspect']}, in {with_bounds(row, share)}" for row in rows[:NAMED]]
        named[0] += f" of the {unit_of(findings)}"
        sentence = f"{opening} {'; then '.join(named)}."
        least = rows[:NAMED][-1][f"{share}_low"]
        if any(a[f"{share}_low"] <= b[f"{share}_high"] for a, b in pairwise(rows[:NAMED])):
            sentence += " Their ranges overlap, so the order is not certain."
        if close := [row["aspect"] for row in rows[NAMED:] if row[share] >= least]:
            sentence += f" Close behind: {', '.join(close[:DIFFERENCES_NAMED])}."
        yield sentence


def differences(shares: pa.Table) -> list[str]:
    """The clearest first. Of two groups, only the one with more is named."""
    rows, share = [row for row in shares.to_pylist() if row["by"]], _last_share(shares)
    sentences = []
    for column in dict.fromkeys(row["by"] for row in rows):
        own = [row for row in rows if row["by"] == column]
        is_pair = len({row["group"] for row in own}) == 2
        found = [row for row in own if row["differs"] and (row["difference"] > 0 or not is_pair)]
        found.sort(key=lambda row: -min(abs(row["difference_low"]), abs(row["difference_high"])))
        for row in found[:DIFFERENCES_NAMED]:
            topic = "complaints about" if row["sentiment"] else "mentions of"
            low, high = sorted(abs(100 * row[f"difference_{end}"]) for end in ("low", "high"))
            sentences.append(
                f"Where {column} is {row['group']}, there are "
                f"{'more' if row['difference'] > 0 else 'fewer'} {topic} {row['aspect']}: "
                f"{percent(row[share])} against {percent(max(row[share] - row['difference'], 0))} "
                f"elsewhere, a gap of {low:.0f} to {high:.0f} points."
                + " That may only reflect how long the reviews are."
                * row["may_be_length"]
            )
        if len(found) > DIFFERENCES_NAMED:
            sentences.append(f"Further differences by {column}: {len(found) - DIFFERENCES_NAMED}.")
        if not found:
            sentences.append(
                f"No difference by {column} is certain. Real ones may still show with more labels "
                "or more reviews."
            )
    return sentences


def remarks(findings: Findings) -> list[str]:
    """How far to trust the numbers, and what would make them better."""
    fit, events = findings.labelled.fit, findings.events
    if not events:
        return [
            _too_few(fit.checks)
            if fit
            else "This model was saved with too few labels to give shares."
        ]
    found = list(_about_labels(findings, fit.checks)) if fit else []
    if not fit:
        found.append("Nobody checked the model on this file, so the intervals are wider.")
    if findings.labelled.tones is None:
        found.append("For complaints and praise, add --opinions or give aspects their sentiment.")
    elif not any(sentiment for _, sentiment in events):
        found.append(
            f"Too few sentiments to say how common complaints are: that takes {MIN_OPINIONS}, "
            "given as in food:negative. The counts of rows are the model's first guess."
        )
    elif fit and fit.tones and len(right := fit.tones.right_answers()):
        low, high = _wilson(int(right.sum()), len(right))
        found.append(
            f"An aspect's sentiment is right {right.mean():.0%} of the time ({low:.0%} to "
            f"{high:.0%}), on {len(right):,} that the model had not seen."
        )
    return found


def overall_rows(shares: pa.Table) -> list[dict[str, Any]]:
    return [row for row in shares.to_pylist() if row["by"] is None]


def unit_of(findings: Findings) -> str:
    return "reviews" if len(findings.share_names) > 1 else "texts"


def _last_share(shares: pa.Table) -> str:
    return "review_share" if "review_share" in shares.column_names else "share"


def _too_few(checks: Checks) -> str:
    usable, labelled = len(checks.usable), len(checks.consensus.texts)
    sentence = (
        f"Too few labels to give shares: {usable} of {MIN_LABELS}. Label a sheet from `suggest`."
    )
    if usable == labelled:
        return sentence
    return (
        f"{sentence} The other {labelled - usable:,} are corrections, or other kinds of text: "
        "labels of whole reviews cannot measure sentences, nor the other way round (--sentences)."
    )


def _about_labels(findings: Findings, checks: Checks) -> Iterator[str]:
    if findings.labelled.known[findings.labelled.corpus.counted].all():
        yield "People labelled every row, so the shares of aspects are exact counts."
        return
    examples = {name: findings.examples((name, None)) or 0 for name in findings.ranked}
    if few := [f"{name} ({count})" for name, count in examples.items() if count < FEW_EXAMPLES]:
        yield (
            f"These rest on very few labelled examples, so do not rely on their rows: "
            f"{', '.join(few)}. `suggest --more ASPECT` finds more."
        )
    if checks.skipped:
        yield f"People skipped {checks.skipped:.0%} of the rows, which widens the intervals."
    origins = checks.origins[checks.usable]
    if not (origins == Origin.RANDOM).any():
        yield (
            "No labelled row is known to have been drawn at random, so the intervals are wide. "
            "Label a sheet from `suggest` or, if your own labels are a random sample, add "
            "--random-labels."
        )
    elif mentions := [own for topic, own in findings.overall.items() if topic[1] is None]:
        reach = 50 * max(float((own.high - own.low)[0, 0]) for own in mentions)
        rows = "sentences" if len(findings.share_names) > 1 else "texts"
        sentence = f"An aspect's share of the {rows} is known to ±{reach:.1f} points or better."
        labels, texts = len(origins), len(findings.labelled.corpus.distinct)
        if reach > findings.margin and labels < texts:
            # The squared error falls as 1 / labels − 1 / texts.
            needed = 1 / ((findings.margin / reach) ** 2 * (1 / labels - 1 / texts) + 1 / texts)
            more = min(50 * math.ceil((needed - labels) / 50), texts - labels)
            sentence += f" For ±{findings.margin:g}, it takes about {more:,} more labels."
        if len(findings.share_names) > 1:
            reach = 50 * max(float((own.high - own.low)[1, 0]) for own in mentions)
            sentence += f" Shares of reviews are known to ±{reach:.0f} points or better."
        yield sentence


def _wilson(hits: int, count: int) -> tuple[float, float]:
    centre, reach = hits + Z**2 / 2, Z * math.sqrt(hits * (count - hits) / count + Z**2 / 4)
    return (centre - reach) / (count + Z**2), (centre + reach) / (count + Z**2)
