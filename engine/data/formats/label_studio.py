"""Label Studio: its JSON tasks, and the cells of its flat exports (JSON-MIN and CSV)."""

import json
import re
from contextlib import suppress
from typing import Any

from labelcurve.engine.data.frame import Cell, as_text
from labelcurve.engine.errors import InputError

SKIPPED = "skipped"  # the key that marks an annotation which its annotator cancelled
FLAT_ANSWER = re.compile(r'\[?\{\s*"(choices|taxonomy)"\s*:')


def is_task(record: object) -> bool:
    return (
        isinstance(record, dict)
        and isinstance(record.get("data"), dict)
        and (
            record.keys() == {"data"}
            or not record.keys().isdisjoint(["annotations", "completions", "predictions"])
        )
    )


def is_answer(value: dict[str, Any]) -> bool:
    return len(value) == 1 and ("choices" in value or "taxonomy" in value)


def plain_records(origin: str, tasks: list[Any]) -> tuple[list[tuple[int, Any]], list[str]]:
    """A record an annotation, and the keys of its answers. Predictions are ignored."""
    records: list[tuple[int, Any]] = []
    keys: dict[str, object] = {}
    for number, task in enumerate(tasks, 1):
        try:
            for annotation in task.get("annotations") or task.get("completions") or [{}]:
                answers = _answers(annotation)
                records.append((number, task["data"] | answers))
                keys |= answers
        except (AttributeError, KeyError, TypeError) as error:
            raise InputError(
                f"{origin}, row {number}: its annotations are not as Label Studio writes them."
            ) from error
    return records, [key for key in keys if key != SKIPPED]


def chosen(cell: Cell) -> Cell:
    """The choices in a cell of a flat export. Any other cell stays as it is."""
    text = cell if isinstance(cell, str) else f"[{','.join(cell)}]"
    if FLAT_ANSWER.match(text):
        with suppress(ValueError, KeyError, TypeError, RecursionError):
            found = json.loads(text)
            values = found if isinstance(found, list) else [found]
            return tuple(name for value in values for name in _names(value))
    return cell


def _answers(annotation: dict[str, Any]) -> dict[str, Any]:
    if annotation.get("was_cancelled"):
        return {SKIPPED: "yes"}
    answers: dict[str, list[object]] = {}
    for result in annotation.get("result") or []:
        value = result.get("value", {})  # a relation has none
        if "start" in value:  # kept, so that spans are refused by name
            answers.setdefault(str(result["from_name"]), []).append(value)
        elif "choices" in value or "taxonomy" in value:
            answers.setdefault(str(result["from_name"]), []).extend(_names(value))
    return answers


def _names(value: dict[str, Any]) -> list[str]:
    """A choice is a name or, in a taxonomy or among nested choices, a path of names."""
    paths = value["choices"] if "choices" in value else value["taxonomy"]
    paths = [paths] if isinstance(paths, str) else paths
    return [" > ".join(path) if isinstance(path, list) else as_text(path) for path in paths]
