"""Settings that are written as ranges, such as `c: {low: 1, high: 100, log: true}`."""

from collections.abc import Iterator, Mapping
from typing import Any

from labelcurve.engine.errors import InputError, unknown

Place = tuple[str | int, ...]
RANGE_KEYS = ("low", "high", "log", "step")


def is_range(value: object) -> bool:
    return isinstance(value, Mapping) and not {"low", "high", "choices"}.isdisjoint(value)


def find_ranges(value: object, place: Place = ()) -> Iterator[tuple[Place, Mapping[str, Any]]]:
    if isinstance(value, Mapping) and is_range(value):
        yield place, value
    elif isinstance(value, Mapping | list):
        for key, item in value.items() if isinstance(value, Mapping) else enumerate(value):
            yield from find_ranges(item, (*place, key))


def filled_in(value: Any, chosen: Mapping[Place, object], place: Place = ()) -> Any:
    if place in chosen:
        return chosen[place]
    if isinstance(value, Mapping):
        return {key: filled_in(item, chosen, (*place, key)) for key, item in value.items()}
    if isinstance(value, list):
        return [filled_in(item, chosen, (*place, key)) for key, item in enumerate(value)]
    return value


def distribution(name: str, given: Mapping[str, Any]) -> Any:
    """Whole numbers only if both ends are written as whole numbers."""
    from optuna import distributions

    allowed = ("choices",) if "choices" in given else RANGE_KEYS
    if stray := [key for key in given if key not in allowed]:
        raise unknown(f"key in the range of {name}", stray[0], allowed)
    try:
        if "choices" in given:
            return distributions.CategoricalDistribution(given["choices"])
        if all(isinstance(given.get(key, 1), int) for key in ("low", "high", "step")):
            return distributions.IntDistribution(**given)
        numbers: dict[str, Any] = {
            key: value if key == "log" else float(value) for key, value in given.items()
        }
        return distributions.FloatDistribution(**numbers)
    except (TypeError, ValueError) as error:
        raise InputError(
            f"The range of {name} needs `low` and `high`, or `choices`: {error}"
        ) from None
