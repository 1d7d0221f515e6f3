"""What one round of one run produces."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from labelcurve.engine.metrics import Marks


@dataclass(frozen=True, kw_only=True, slots=True)
class Round:
    seed: int
    round: int
    n_labels: int
    picks: NDArray[np.int64]  # ids in the pool
    chosen_by: str
    predictions: bytes
    micro_f1: float
    macro_f1: float
    expected_f1: float  # the model's own estimate, which uses no test label
    select_seconds: float
    fit_seconds: float
    device: str


@dataclass(frozen=True)
class Failure:
    seed: int
    message: str
    details: str


def pack_predictions(answers: Marks) -> bytes:
    """[test rows, classes] as bits, class by class."""
    return np.packbits(answers.T).tobytes()


def unpack_predictions(packed: list[bytes], rows: int, classes: int) -> Marks:
    """[len(packed), test rows, classes]"""
    octets = np.frombuffer(b"".join(packed), np.uint8).reshape(len(packed), -1)
    bits = np.unpackbits(octets, axis=1, count=rows * classes).view(bool)
    return bits.reshape(len(packed), classes, rows).transpose(0, 2, 1)
