"""SurveyMonkey: a row of questions above a row of choices, and a column for each choice."""

from collections.abc import Sequence
from itertools import pairwise, zip_longest

from labelcurve.engine.data.formats.header import Header, Row
from labelcurve.engine.data.records import fold

WHOLE_ANSWER = ("", "response", "open-ended response")  # in place of a choice


def find_header(top: Sequence[Row]) -> Header | None:
    for index, ((number, questions), (_, choices)) in enumerate(pairwise(top)):
        by_ids = fold(questions[0]).replace(" ", "") == "respondentid" and not choices[0]
        if by_ids or "open-ended response" in map(fold, choices):
            names: list[str] = []
            columns: dict[str, list[int]] = {}
            current = ""
            for question, choice in zip_longest(questions, choices, fillvalue=""):
                current = question or current
                is_choice = fold(choice) not in WHOLE_ANSWER
                if is_choice and "specify" not in choice:  # the free text of "Other"
                    columns.setdefault(current, []).append(len(names))
                names.append(choice if is_choice else question)
            return Header(names=names, number=number, body=index + 2, choices=columns)
    return None


def ticked_choices(
    header: Header, columns: Sequence[Sequence[str]]
) -> dict[str, list[list[str] | None]]:
    """For each question that has tick boxes: every row's choices, or None if it has no tick."""
    return {
        question: [
            [header.names[index] for index in own if columns[index][row].strip()] or None
            for row in range(len(columns[0]))
        ]
        for question, own in header.choices.items()
        if question not in header.names
        and all(len(set(map(fold, columns[index])) - {""}) <= 1 for index in own)
    }
