"""JSON and JSON Lines, in the shapes in which programs export records."""

import json
import re
from collections.abc import Iterator
from typing import Any

from labelcurve.engine.data.formats import doccano, label_studio, prodigy
from labelcurve.engine.data.frame import Frame, check_size
from labelcurve.engine.data.limits import MAX_NESTING, check_limit
from labelcurve.engine.data.reading import Reading
from labelcurve.engine.data.records import fold
from labelcurve.engine.errors import InputError

SPACE = re.compile(r"\s*")
STARTS_AS_JSON = re.compile(r'\s*(\[\s*)?\{\s*"[^"\n]*"\s*:')
# Programs that cut text at a fixed length leave half an emoji. Valid escapes match as group 1.
ESCAPE = re.compile(r"(\\\\|\\ud[89ab]\w\w\\ud[c-f]\w\w)|\\ud[89a-f]\w\w", re.IGNORECASE)


def read_json(origin: str, text: str, how: Reading) -> Frame:
    values = _values(origin, ESCAPE.sub(lambda found: found[1] or "\ufffd", text))
    records = _unwrap(origin, values[0]) if len(values) == 1 else values
    numbered, annotated = _as_plain_records(origin, records, how)
    columns: dict[str, list[object]] = {}
    names: dict[str, str] = {}  # records may spell a key in different ways
    numbers: list[int] = []
    for number, record in numbered:
        if not isinstance(record, dict | str | None):
            raise InputError(f"{origin}, row {number}: expected an object or a text.")
        fields = dict(_flatten(origin, record if isinstance(record, dict) else {"text": record}))
        if all(value in ("", None) or value != value for value in fields.values()):
            continue
        for key, value in fields.items():
            name = names.setdefault(fold(key), key.strip())
            column = columns.setdefault(name, [])
            if len(column) > len(numbers):
                raise InputError(f"{origin}, row {number}: the key {name!r} occurs twice.")
            column += [*[None] * (len(numbers) - len(column)), value]
        numbers.append(number)
        check_size(origin, len(numbers), len(columns))
    for column in columns.values():
        column += [None] * (len(numbers) - len(column))
    return Frame(
        origin=origin,
        columns=columns,
        numbers=numbers,
        details={"format": "json"},
        annotated=[name for name in annotated if name in columns],
    )


def _as_plain_records(
    origin: str, records: list[Any], how: Reading
) -> tuple[list[tuple[int, Any]], list[str]]:
    """Numbered records and, in a labelling tool's export, the keys that hold the answers."""
    if any(map(label_studio.is_task, records)):
        return label_studio.plain_records(origin, records)
    if any(map(prodigy.is_task, records)) and all(isinstance(one, dict) for one in records):
        return prodigy.plain_records(records)
    if records and all(map(doccano.is_example, records)):
        return doccano.plain_records(records, how)
    return list(enumerate(records, 1)), []


def _values(origin: str, text: str) -> list[Any]:
    """Every top-level value: one in JSON, and one a line in JSON Lines."""
    decoder = json.JSONDecoder(strict=False)
    values, end = [], 0
    try:
        while (space := SPACE.match(text, end)) and space.end() < len(text):
            value, end = decoder.raw_decode(text, space.end())
            values.append(value)
            check_size(origin, len(values), 1)
    except ValueError as error:
        raise InputError(f"{origin}: not valid JSON: {error}.") from error
    return values


def _unwrap(origin: str, value: Any) -> list[Any]:
    """The records in a list, in a list under one key, or in one list or mapping per column."""
    if not isinstance(value, dict):
        return value if isinstance(value, list) else [value]
    lists = [k for k, v in value.items() if v and isinstance(v, list) and isinstance(v[0], dict)]
    if len(lists) > 1:
        raise InputError(f"{origin}: it holds several lists of records ({', '.join(lists)}).")
    if lists:
        return list(value[lists[0]])
    if all(isinstance(column, list) for column in value.values()):
        if len({len(column) for column in value.values()}) > 1:
            raise InputError(f"{origin}: its columns differ in length.")
        return [dict(zip(value, row, strict=True)) for row in zip(*value.values(), strict=True)]
    if all(isinstance(item, dict) for item in value.values()):
        ids = list(dict.fromkeys(key for item in value.values() for key in item))
        if not all(key.isdigit() for key in ids):
            return list(value.values())  # records by id
        check_size(origin, len(ids), len(value))
        return [{name: column.get(key) for name, column in value.items()} for key in ids]
    return [value]


def _flatten(
    origin: str, record: dict[str, Any], prefix: str = "", depth: int = 1
) -> Iterator[tuple[str, object]]:
    check_limit(origin, depth, MAX_NESTING, "levels of nesting")
    for key, value in record.items():
        if isinstance(value, dict) and not label_studio.is_answer(value):
            yield from _flatten(origin, value, f"{prefix}{key}.", depth + 1)
        else:
            yield prefix + key, value
