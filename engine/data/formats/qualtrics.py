"""Qualtrics, which writes a row of names, a row of questions and, in CSV, a row of import ids."""

import re
from collections.abc import Collection, Sequence

from labelcurve.engine.data.formats.header import Header, Row, is_known_header

IMPORT_ID = re.compile(r"""\{["']ImportId["']""")
# A name, and what the row of questions has below it.
RESTATED = frozenset({
    ("StartDate", "Start Date"), ("ResponseId", "Response ID"), ("RecordedDate", "Recorded Date"),
    ("V1", "ResponseID"),
})  # fmt: skip


def find_header(top: Sequence[Row], wanted: Collection[str]) -> Header | None:
    """The row of names, unless a column is asked for by its question."""
    if len(top) < 3:
        return None
    (_, names), (_, questions), (_, third) = top[:3]
    has_ids = any(map(IMPORT_ID.match, third))
    if not has_ids and RESTATED.isdisjoint(zip(names, questions, strict=False)):
        return None
    as_asked = [question.removesuffix(" - Selected Choice") for question in questions]
    rows = ((top[0][0], names), (top[1][0], questions), (top[1][0], as_asked))
    number, header = next((row for row in rows if is_known_header(row[1], wanted)), rows[0])
    return Header(names=header, number=number, body=2 + has_ids)
