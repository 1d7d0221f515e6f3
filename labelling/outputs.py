"""Files that only report. One is replaced only while it is still as we wrote it."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from labelcurve.engine.errors import InputError
from labelcurve.labelling.corrections import receipt
from labelcurve.labelling.project import writing


def check_outputs(wanted: Sequence[tuple[Path | None, Sequence[str]]], export: Path | None) -> None:
    """Each path comes with the endings that it may have."""
    paths = [path.resolve() for path, _ in wanted if path]
    for path, endings in wanted:
        if path is None:
            continue
        if path.suffix.lower() not in endings:
            raise InputError(f"{path}: the name should end in {', '.join(endings)}.")
        if paths.count(path.resolve()) > 1:
            raise InputError(f"{path} is named for two outputs.")
        if path.exists() and (
            path.is_dir() or (export and path.samefile(export)) or not receipt(path).exists()
        ):
            raise InputError(
                f"{path} exists, and is never overwritten unless it is an unchanged earlier "
                "output. Choose another name."
            )


@contextmanager
def output(path: Path) -> Iterator[Path]:
    with writing(path) as scratch:
        yield scratch
        with writing(receipt(scratch)) as mark:
            mark.touch()
