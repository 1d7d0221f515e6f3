"""Loading the data sets that a sweep names, from the catalogue or from the user's files."""

import csv
from pathlib import Path

from labelcurve.benchmarks.catalogue.entries import COLLECTIONS, ENTRIES
from labelcurve.benchmarks.catalogue.entry import Entry
from labelcurve.benchmarks.catalogue.files import fetch, local_path
from labelcurve.benchmarks.catalogue.pools import choose_pool
from labelcurve.engine.data.dataset import Dataset
from labelcurve.engine.data.long_forms import PoolSpec
from labelcurve.engine.data.spec import PARTS, DatasetSpec, resolve_path, shots_suffix
from labelcurve.engine.errors import unknown


def load(spec: DatasetSpec, base: Path) -> list[Dataset]:
    """The data sets that `spec` stands for, with its paths relative to `base`."""
    from labelcurve.engine.data.assembly import build_dataset  # listing needs no reader

    if own := _own_data(spec, base):
        return [build_dataset(own, base)]
    as_published = spec.test is None
    return [build_dataset(one, base, as_published=as_published) for one in _from_catalogue(spec)]


def entries() -> list[dict[str, object]]:
    """Every catalogue name, with what a user should know before using it."""
    collections = [
        _describe(members[0]) | {"name": name, "description": f"All {len(members)} of {name}/*"}
        for name, members in COLLECTIONS.items()
    ]
    listed = [*collections, *map(_describe, ENTRIES.values())]
    return sorted(listed, key=lambda entry: str(entry["name"]))


def is_available(name: str) -> bool:
    """Whether the entry's files are at hand or can be downloaded."""
    return all(_has_files(entry) for entry in _members(_name_and_task(name)[0]))


def _own_data(spec: DatasetSpec, base: Path) -> DatasetSpec | None:
    from labelcurve.engine.data.formats.folder import text_files

    if spec.train or spec.hub:
        return spec
    name, given = _name_and_keys(spec)
    path = resolve_path(base, name)
    if name.casefold() in ENTRIES | COLLECTIONS or not (path.suffix or path.exists()):
        return None
    key = "hub" if path.is_dir() and not text_files(path) else "train"
    return DatasetSpec.model_validate({**given, key: name})


def _name_and_keys(spec: DatasetSpec) -> tuple[str, dict[str, object]]:
    given = spec.model_dump(exclude_defaults=True, exclude={"name"})
    name, task = _name_and_task(spec.name)
    return name, given | {"task": task} if task else given


def _name_and_task(name: str) -> tuple[str, str | None]:
    start, _, task = name.rpartition(":")
    return (start, task) if task in ("sentiment", "opinions") else (name, None)


def _from_catalogue(spec: DatasetSpec) -> list[DatasetSpec]:
    name, given = _name_and_keys(spec)
    members = [entry for entry in _members(name) if _has_files(entry) or not spec.optional]
    if isinstance(pool := spec.unlabelled, PoolSpec) and pool.source:
        return [_with_files(one, given | {"unlabelled": choose_pool(one, pool)}) for one in members]
    return [_with_files(entry, given) for entry in members]


def _with_files(entry: Entry, given: dict[str, object]) -> DatasetSpec:
    files = {
        str(part): fetch(entry, file) for part, file in entry.files.items() if part not in given
    }
    keys = {"language": "english", **entry.settings, **files, **given}
    if entry.class_names and "rename" not in given:
        file, number, name = entry.class_names
        with fetch(entry, file).open(encoding="utf-8", newline="") as rows:
            keys["rename"] = {row[number]: row[name] for row in csv.DictReader(rows)}
    if given.keys().isdisjoint(PARTS):
        keys.setdefault("encoding", "utf_8")  # saves detecting it on every run
    other_task = keys.get("task") != entry.settings.get("task")
    name = f"{entry.name}:{keys['task']}" if other_task else entry.name
    name += shots_suffix(given.get("shots"))
    return DatasetSpec.model_validate({**keys, "name": name})


def _members(name: str) -> tuple[Entry, ...]:
    if name.casefold() in ENTRIES:
        return (ENTRIES[name.casefold()],)
    if name.casefold() in COLLECTIONS:
        return COLLECTIONS[name.casefold()]
    raise unknown("data set", name, [*COLLECTIONS, *ENTRIES])


def _has_files(entry: Entry) -> bool:
    return entry.url is not None or all(local_path(entry, file) for file in entry.files.values())


def _describe(entry: Entry) -> dict[str, object]:
    return {
        "name": entry.name,
        "description": entry.description,
        "credit": entry.credit,
        "licence": entry.licence,
        "downloads": entry.url is not None,
        "available": _has_files(entry),
    }
