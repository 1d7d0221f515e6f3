"""Printing what the labelling commands found."""

from collections.abc import Mapping
from textwrap import shorten
from typing import Any

import pyarrow as pa

from labelcurve.labelling.findings.wording import differences, percent, with_bounds
from labelcurve.labelling.prediction import Prediction
from labelcurve.labelling.settling import Settlement
from labelcurve.terminal import print_rows, say

HEADINGS = {
    "share": "share of rows",
    "review_share": "share of reviews",
    "negative": "negative rows",
    "negative_share": "complaints, of rows",
    "negative_review_share": "complaints, of reviews",
}
MAX_GROUP_COLUMNS = 8


def print_prediction(found: Prediction) -> None:
    rows = found.summary.to_pylist()
    shown = [name for name in HEADINGS if any(row.get(name) is not None for row in rows)]
    if "negative_review_share" in shown:
        shown.remove("negative_share")

    def cell(row: Mapping[str, Any], name: str) -> str:
        return with_bounds(row, name) if name.endswith("share") else f"{row[name]:,}"

    lines = [
        {
            "aspect": row["aspect"],
            "rows": cell(row, "rows"),
            **{HEADINGS[name]: cell(row, name) for name in shown},
        }
        for row in rows
    ]
    print_rows(
        lines, "Rows as labelled, and shares with 95% intervals" if len(found.shares) else None
    )
    if measured := [row for row in found.quality.to_pylist() if row["recall"] is not None]:
        print_rows(list(map(_quality, measured)), "On the rows that the model labelled")
    _print_groups(found.shares)
    for sentence in differences(found.shares):
        say(sentence, "bold")
    for sentence in (*found.remarks, *(found.estimate.sentences() if found.estimate else ())):
        say(sentence)


def _quality(row: Mapping[str, Any]) -> dict[str, object]:
    name = row["aspect"] + (f":{row['sentiment']}" if row["sentiment"] else "")
    measures = {own: row[own] and with_bounds(row, own) for own in ("precision", "recall")}
    return {"label": name, "examples": row["examples"], **measures}


def _print_groups(shares: pa.Table) -> None:
    """The complaints if there are any, for the commonest aspects."""
    rows = [row for row in shares.to_pylist() if row["by"]]
    rows = [row for row in rows if row["sentiment"]] or rows
    share, unit = (
        ("review_share", "reviews") if "of_reviews" in shares.column_names else ("share", "rows")
    )
    aspects = list(dict.fromkeys(row["aspect"] for row in rows))[:MAX_GROUP_COLUMNS]
    for column in dict.fromkeys(row["by"] for row in rows):
        lines: dict[str, dict[str, str]] = {}
        for row in (row for row in rows if row["by"] == column and row["aspect"] in aspects):
            line = lines.setdefault(
                row["group"], {"": row["group"], f"{unit} in all": f"{row[f'of_{unit}']:,}"}
            )
            line[row["aspect"]] = with_bounds(row, share) + " *" * bool(row["differs"])
        topic = "Complaints" if rows[0]["sentiment"] else "Mentions"
        print_rows(list(lines.values()), f"{topic} by {column}; * differs from the others")


def print_proposals(found: pa.Table) -> None:
    lines = [
        {
            "name": row["name"],
            "about": percent(row["share"]),
            "words": ", ".join(row["words"]),
            "example": shorten(row["examples"][0], 90),
        }
        for row in found.to_pylist()
    ]
    if lines:
        print_rows(lines)
    else:
        say("No further theme was found.")


def print_settlement(found: Settlement) -> None:
    agreement = found.agreement
    if agreement.exact is None:
        say("To measure agreement, have two people each fill in a copy of one sheet.")
    else:
        rows = agreement.aspects.to_pylist()
        lines = [
            row | {"alpha": None if row["alpha"] is None else f"{row['alpha']:.2f}"} for row in rows
        ]
        print_rows(lines, "Krippendorff's alpha")
        say(f"On {agreement.texts:,} texts, people gave the same aspects in {agreement.exact:.0%}.")
        say(
            "An alpha under 0.67 means that people understand an aspect differently: --describe it."
        )
    say(f"Texts whose aspects or sentiments are disputed: {found.disputed:,}.")
    say(f"Texts whose aspects the model finds unlikely: {found.unlikely:,}.")
