"""The findings as one HTML file that loads nothing and runs nothing."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from jinja2 import Environment, PackageLoader, StrictUndefined

from labelcurve.engine.data.labels import NO_ASPECT
from labelcurve.labelling.findings import wording
from labelcurve.labelling.findings.findings import Findings
from labelcurve.labelling.findings.groups import Grouping
from labelcurve.labelling.findings.quotes import quotes_for
from labelcurve.labelling.findings.wording import Row

ASPECTS_IN_DETAIL = 12
TOPS = (0.02, 0.04, 0.1, 0.2, 0.3, 0.4, 0.6, 0.8, 1.0)
TITLES = {"negative": "Complaints", "positive": "Praise", None: "Mentions"}


@dataclass(frozen=True)
class Chart:
    title: str
    rows: Sequence[Row]
    top: float  # the share at the end of its axis


def render_page(findings: Findings) -> str:
    environment = Environment(
        loader=PackageLoader(__package__, "templates"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    labelled, share = findings.labelled, findings.share_names[-1]
    aspects = [name for name in findings.ranked if name != NO_ASPECT][:ASPECTS_IN_DETAIL]
    sentiments = [None] if labelled.opinions is None else ["negative", "positive"]
    return environment.get_template("findings.html.jinja").render(
        findings=findings,
        title=Path(labelled.corpus.records.origin).name,
        fit=labelled.fit,
        wording=wording,
        share=share,
        unit=wording.unit_of(findings),
        titles=TITLES,
        overall=list(_overall(findings, share)),
        groupings=[(own, _by_group(findings, own, aspects, share)) for own in findings.groupings],
        quotes={a: {felt: quotes_for(findings, (a, felt)) for felt in sentiments} for a in aspects},
    )


def _overall(findings: Findings, share: str) -> Iterator[Chart]:
    rows = sorted(wording.overall_rows(findings.shares), key=lambda row: -row[share])
    for sentiment, title in TITLES.items():
        if own := [row for row in rows if row["sentiment"] == sentiment]:
            yield Chart(title, own, _top(own, share))


def _by_group(
    findings: Findings, grouping: Grouping, aspects: Sequence[str], share: str
) -> dict[str, list[Chart]]:
    """By title: a chart for each aspect."""
    rows = [row for row in findings.shares.to_pylist() if row["by"] == grouping.column]
    found: dict[str, list[Chart]] = {}
    for sentiment, title in TITLES.items():
        for aspect in aspects:
            own = [row for row in rows if (row["aspect"], row["sentiment"]) == (aspect, sentiment)]
            # A trend has no place for the undated, and a few reviews would only show their luck.
            periods = zip(own, grouping.steps, strict=False)
            placed = [row | {"step": step} for row, step in periods if row["differs"] is not None]
            if own := placed if grouping.steps else own:
                found.setdefault(title, []).append(Chart(aspect, own, _top(own, share)))
    return found


def _top(rows: Sequence[Row], share: str) -> float:
    return next(top for top in TOPS if top >= max(row[f"{share}_high"] for row in rows))
