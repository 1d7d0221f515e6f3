"""What `suggest` and `predict` both accept."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from labelcurve.engine.data.reading_options import ReadingOptions
from labelcurve.engine.data.settings_file import validate
from labelcurve.engine.learners import LEARNERS
from labelcurve.labelling.components import accept, is_storable
from labelcurve.labelling.settings import Settings
from labelcurve.strategies import STRATEGIES


class Options(ReadingOptions, total=False):
    """The project remembers all of these except `project`, `encoding` and Python objects."""

    project: str | Path
    # The aspects
    aspects: str | Sequence[str]
    describe: Mapping[str, str]
    seed_words: str | Path
    rename: Mapping[str, str]
    unmerge: Sequence[str]
    drop: Sequence[str]
    subject: str
    multilabel: bool
    # The export
    no_labels: bool
    language: str
    sentiment: str
    stars: str
    random_labels: bool
    sentences: bool
    # The teacher
    weak_labels: str
    weak_confidence: str
    teacher: bool
    # The filled-in sheets
    sheets: Sequence[str | Path]
    rechecked: Sequence[str | Path]
    # The model
    encoder: str
    opinions: bool
    sentiment_encoder: str
    learner: Any
    strategy: Any
    candidates: int
    seed: int


def components_in(options: Mapping[str, Any]) -> dict[str, Any]:
    """The learner and the strategy, as far as the options name them."""
    named = (one for one in (LEARNERS, STRATEGIES) if options.get(one.kind) is not None)
    return {registry.kind: accept(registry, options[registry.kind]) for registry in named}


def with_options(settings: Settings, options: Options) -> Settings:
    plain = Settings.model_fields.keys() - {"learner", "strategy"}
    given = {name: value for name, value in options.items() if name in plain}
    given |= {kind: one for kind, one in components_in(options).items() if is_storable(one)}
    given.pop("encoding", None)  # the next export may have another
    if options.get("no_labels"):
        given["labels"] = None
    elif options.get("labels"):
        given["no_labels"] = False
    if given.get("weak_labels", settings.weak_labels) != settings.weak_labels:
        given.setdefault("weak_confidence", None)  # it was of the other column
    for name in ("encoder", "sentiment_encoder"):
        if given.get(name) and (folder := Path(str(given[name])).expanduser()).is_dir():
            given[name] = str(folder.resolve())
    return validate(Settings, settings.model_dump() | given, "The options")
