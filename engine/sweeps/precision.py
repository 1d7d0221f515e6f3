"""What `precision: auto` means in a results folder: decided once, so no sweep mixes two."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import get_args

from labelcurve.engine.encoding.model import Precision
from labelcurve.engine.files import atomic_write
from labelcurve.engine.sweeps.configuration import Configuration

FILE_NAME = "store/precision"


def stored_precision(folder: Path) -> Precision | None:
    path = folder / FILE_NAME
    stored = path.read_bytes() if path.is_file() else b""
    return next((name for name in get_args(Precision) if name.encode() == stored), None)


def settle_precision(
    configurations: Sequence[Configuration], folder: Path, of_workers: Callable[[], Precision]
) -> Precision | None:
    """The folder's precision, which the workers of its first sweep with `auto` decide."""
    precision = stored_precision(folder)
    if not precision and any(c.used_encoder and c.used_encoder.automatic for c in configurations):
        precision = of_workers()
        with atomic_write(folder / FILE_NAME) as scratch:
            scratch.write_text(precision)
    return precision


def in_precision(
    configurations: Sequence[Configuration], precision: Precision | None
) -> list[Configuration]:
    """Planning took `auto` for this machine's precision, and None leaves it so."""

    @cache
    def changed(one: Configuration) -> Configuration:
        encoder, source = one.encoder, one.picks_from
        if precision and encoder and encoder.automatic:
            encoder = replace(encoder, precision=precision)
        return replace(one, encoder=encoder, picks_from=source and changed(source))

    return list(map(changed, configurations))
