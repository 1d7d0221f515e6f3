"""doccano, which writes an empty list for a text that nobody has labelled, and "a#b" in CSV."""

from collections.abc import Collection
from typing import Any

from labelcurve.engine.data.reading import Reading
from labelcurve.engine.data.records import fold

LABEL_KEYS = ("label", "labels", "cats")
OWN_KEYS = ({"id", "data"}, {"annotation_approver"}, {"doc_id", "username"})


def is_example(record: object) -> bool:
    return isinstance(record, dict) and (
        isinstance(record.get("Comments"), list) or any(record.keys() >= keys for keys in OWN_KEYS)
    )


def plain_records(
    examples: list[dict[str, Any]], how: Reading
) -> tuple[list[tuple[int, Any]], list[str]]:
    if how.missing is None:
        examples = [
            example | {key: None for key in LABEL_KEYS if example.get(key) == []}
            for example in examples
        ]
    return list(enumerate(examples, 1)), list(LABEL_KEYS)


def joins_with_hashes(cells: Collection[str]) -> bool:
    """Whether "a#b" is two classes, as where both also occur alone. FOOD#QUALITY is one."""
    alone = set(map(fold, cells))
    return any(alone.issuperset(map(fold, cell.split("#"))) for cell in cells if "#" in cell)
