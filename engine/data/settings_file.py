"""Reading YAML settings, with errors that name the place and the nearest valid key."""

from collections.abc import Hashable, Iterator
from pathlib import Path
from typing import Any, get_args

import yaml
from pydantic import BaseModel, ValidationError

from labelcurve.engine.data.decoding import read_text
from labelcurve.engine.errors import InputError, unknown

MAX_BYTES = 1_000_000
MAX_DEPTH = 30
MAX_VALUES = 500_000


class _Loader(yaml.SafeLoader):
    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Hashable, Any]:
        seen = set()
        for key, _ in node.value:
            if isinstance(key, yaml.ScalarNode):
                if key.value in seen:
                    raise yaml.MarkedYAMLError(
                        None, None, f"{key.value!r} is given twice", key.start_mark
                    )
                seen.add(key.value)
        return super().construct_mapping(node, deep)

    def construct_yaml_int(self, node: yaml.ScalarNode) -> Any:
        """A class called 007 stays that class, and `budget: 010` is not eight."""
        return (
            int(node.value) if node.value == str(super().construct_yaml_int(node)) else node.value
        )


_Loader.add_constructor("tag:yaml.org,2002:int", _Loader.construct_yaml_int)
# Classes called "no", "on" or "2024-01-01" stay text; settings that are flags still accept these.
_Loader.add_constructor("tag:yaml.org,2002:timestamp", lambda _, node: node.value)
_Loader.add_constructor(
    "tag:yaml.org,2002:bool",
    lambda _, node: {"true": True, "false": False}.get(node.value.lower(), node.value),
)


def read_settings(path: Path) -> dict[str, Any]:
    if path.is_file() and path.stat().st_size > MAX_BYTES:
        raise InputError(f"{path} is over the limit of {MAX_BYTES:,} bytes for a settings file.")
    text = read_text(path).replace("\xa0", " ")  # pasted from a web page, it looks like a space
    try:
        _check_size(text, path)
        settings = yaml.load(text, _Loader)
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        raise InputError(f"{path}, line {line}: {error.problem}.") from None
    except (yaml.YAMLError, ValueError) as error:
        raise InputError(f"{path} is not valid YAML: {error}") from None
    if not isinstance(settings, dict):
        raise InputError(f"{path} should hold `key: value` settings, such as `datasets: [demo]`.")
    return settings


def _check_size(text: str, path: Path) -> None:
    """Counts what aliases would expand to, without expanding them."""
    total, sizes = 0, dict[str | None, int]()
    open_collections: list[tuple[str | None, int]] = []
    for event in yaml.parse(text, _Loader):
        if isinstance(event, yaml.CollectionStartEvent):
            open_collections.append((event.anchor, total))
            sizes[event.anchor] = MAX_VALUES  # an alias inside its own anchor never ends
        elif isinstance(event, yaml.CollectionEndEvent):
            anchor, before = open_collections.pop()
            sizes[anchor] = total - before
        total += sizes.get(event.anchor, 1) if isinstance(event, yaml.AliasEvent) else 1
        if total > MAX_VALUES or len(open_collections) > MAX_DEPTH:
            raise InputError(
                f"{path} has over {MAX_VALUES:,} values or {MAX_DEPTH} levels of nesting."
            )


def validate[M: BaseModel](model: type[M], settings: object, source: str) -> M:
    try:
        return model.model_validate(settings)
    except ValidationError as error:
        # A mistyped key is the likely cause of any other complaint.
        problem = min(error.errors(), key=lambda found: found["type"] != "extra_forbidden")
        path = problem["loc"]
        if problem["type"] == "extra_forbidden":
            path, message = path[:-1], str(unknown("key", path[-1], _keys_at(model, path[:-1])))
        else:
            shown = str(problem["input"])[:80]
            message = f"{problem['msg'].removeprefix('Value error, ')} (got {shown})."
        steps = [f"item {step + 1}" if isinstance(step, int) else step for step in path]
        raise InputError(f"{', '.join([source, *steps])}: {message}") from None


def _keys_at(model: type[BaseModel], path: tuple[int | str, ...]) -> list[str]:
    for step in path:
        if step in model.model_fields:
            model = next(_models_in(model.model_fields[str(step)].annotation), model)
    return list(model.model_fields)


def _models_in(annotation: object) -> Iterator[type[BaseModel]]:
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        yield annotation
    for argument in get_args(annotation):
        yield from _models_in(argument)
