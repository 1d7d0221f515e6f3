"""Hugging Face data sets, from the Hub or a folder. `datasets` runs no code that they hold."""

from collections.abc import Collection, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from labelcurve.engine.data.frame import Frame, check_size, frame_from_arrow
from labelcurve.engine.data.spec import DatasetSpec, Part, resolve_path
from labelcurve.engine.errors import InputError, unknown


def read_splits(spec: DatasetSpec, base: Path) -> dict[Part, Frame]:
    splits, named = _load(spec, base), {part: str(name) for part, name in spec.sources.items()}
    names = choose_splits(str(spec.hub), splits, named)
    return {part: split_frame(f"{spec.hub} [{name}]", splits[name]) for part, name in names.items()}


def choose_splits(
    origin: str, splits: Collection[str], named: Mapping[Part, str]
) -> dict[Part, str]:
    """The named splits, and those called train, test and validation for parts left unnamed."""
    usual: tuple[Part, ...] = ("test", "validation")
    names: dict[Part, str] = {"train": "train", **named}
    for part in usual:
        if part in splits and part not in names.values():
            names.setdefault(part, part)
    for name in names.values():
        if name not in splits:
            raise InputError(f"{origin}: {unknown('split', name, splits)}")
    return names


def _load(spec: DatasetSpec, base: Path) -> dict[str, Any]:
    import datasets

    folder = resolve_path(base, str(spec.hub))
    try:
        if (folder / "dataset_dict.json").is_file() or (folder / "state.json").is_file():
            loaded = datasets.load_from_disk(str(folder))
        else:
            source = str(folder) if folder.is_dir() else spec.hub
            loaded = datasets.load_dataset(source, spec.config, revision=spec.revision)
    except Exception as error:  # its loaders and their HTTP client share no narrower class
        raise InputError(f"Cannot load the data set {spec.hub}: {error}") from error
    return {str(k): v for k, v in loaded.items()} if isinstance(loaded, dict) else {"train": loaded}


def split_frame(origin: str, split: Any) -> Frame:
    check_size(origin, split.num_rows, split.num_columns)
    frame = frame_from_arrow(origin, split.with_format("arrow")[:], {"format": "datasets"})
    features = dict(zip(frame.columns, split.features.to_dict().values(), strict=True))
    return replace(frame, classes=class_names(features))


def class_names(features: Mapping[str, Any]) -> dict[str, list[str]]:
    """By column: the names behind the numbers in a ClassLabel, or in a list of them."""
    found = {}
    for column, feature in features.items():
        inner = feature[0] if isinstance(feature, list) else feature.get("feature", feature)
        if isinstance(inner, dict) and inner.get("_type") == "ClassLabel" and inner.get("names"):
            found[column] = list(map(str, inner["names"]))
    return found
