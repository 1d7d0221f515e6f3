"""What `suggest` and `predict` both accept."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from labelcurve.engine.data.reading_options import ReadingOptions


class Options(ReadingOptions, total=False):
    """The project remembers all of these except `project` and `encoding`."""

    project: str | Path
    # The aspects
    aspects: str | Sequence[str]
    describe: Mapping[str, str]
    seed_words: str | Path
    rename: Mapping[str, str]
    drop: Sequence[str]
    subject: str
    multilabel: bool
    # The export
    sentiment: str
    sentences: bool
    # The filled-in sheets
    sheets: Sequence[str | Path]
    rechecked: Sequence[str | Path]
    # The model
    encoder: str
    learner: str
    strategy: str
    candidates: int
    seed: int
