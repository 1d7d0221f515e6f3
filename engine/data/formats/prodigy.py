"""Prodigy's tasks, in which `answer` says whether the labels beside it hold."""

from typing import Any

from labelcurve.engine.data.frame import as_text

ANSWERS = ("accept", "reject", "ignore")
OWN_KEYS = ("_task_hash", "_input_hash", "label", "accept", "spans")


def is_task(record: object) -> bool:
    return (
        isinstance(record, dict)
        and record.get("answer") in ANSWERS
        and any(key in record for key in OWN_KEYS)
    )


def plain_records(tasks: list[dict[str, Any]]) -> tuple[list[tuple[int, Any]], list[str]]:
    if any("accept" in task for task in tasks):
        numbered = enumerate(tasks, 1)
        return [(number, task | {"accept": _chosen(task)}) for number, task in numbered], ["accept"]
    if any("label" in task for task in tasks):
        return _by_text(tasks), ["label"]
    return list(enumerate(tasks, 1)), ["spans"]


def _chosen(task: dict[str, Any]) -> list[object] | None:
    """Options that are only numbered go by their text."""
    chosen, options = task.get("accept"), task.get("options")
    if task.get("answer") != "accept" or not isinstance(chosen, list):
        return None
    texts = {
        option["id"]: option.get("text", option["id"])
        for option in (options if isinstance(options, list) else ())
        if isinstance(option, dict) and isinstance(option.get("id"), int)
    }
    return [texts.get(choice, choice) if isinstance(choice, int) else choice for choice in chosen]


def _by_text(tasks: list[dict[str, Any]]) -> list[tuple[int, Any]]:
    """A task asks yes or no about one label, so a text's tasks make one record together."""
    every_label = {as_text(task.get("label")) for task in tasks} - {""}
    first: dict[str, tuple[int, dict[str, Any]]] = {}
    given: dict[tuple[str, str], set[str]] = {}
    for number, task in enumerate(tasks, 1):
        text = as_text(task.get("text", number))
        first.setdefault(text, (number, task))
        given.setdefault((text, as_text(task.get("answer"))), set()).add(as_text(task.get("label")))
    records: list[tuple[int, Any]] = []
    for text, (number, task) in first.items():
        rejected = given.get((text, "reject"), set())
        accepted = given.get((text, "accept"), set()) - {""}
        # Rejecting some labels says nothing about the others.
        is_known = accepted - rejected or (rejected >= every_label and not accepted)
        records.append(
            (number, task | {"label": sorted(accepted - rejected) if is_known else None})
        )
    return records
