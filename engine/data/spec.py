"""One entry of a sweep's `datasets` list."""

from pathlib import Path, PurePath
from typing import Annotated, Any, Literal, Self

from pydantic import (
    BaseModel,
    ConfigDict,
    Discriminator,
    Field,
    Tag,
    field_validator,
    model_validator,
)

from labelcurve.engine.data.long_forms import PoolSpec, SeedsFromLabels
from labelcurve.engine.data.reading import Reading

Part = Literal["train", "test", "validation", "unlabelled"]
PARTS: tuple[Part, ...] = ("train", "test", "validation", "unlabelled")


def _form(given: object) -> str:
    """Which form of a key was meant, so that an error is about that form alone."""
    return "settings" if isinstance(given, dict | BaseModel) else "file"


def _seed_form(given: object) -> str:
    return "words" if isinstance(given, dict) and "from" not in given else _form(given)


FileName = Annotated[str, Tag("file")]
Pool = Annotated[FileName | Annotated[PoolSpec, Tag("settings")], Discriminator(_form)]
Seeds = Annotated[
    FileName
    | Annotated[SeedsFromLabels, Tag("settings")]
    | Annotated[dict[str, Any], Tag("words")],
    Discriminator(_seed_form),
]


class DatasetSpec(Reading):
    """A catalogue name, files or a Hugging Face data set, and how to read it."""

    model_config = ConfigDict(frozen=True, extra="forbid", coerce_numbers_to_str=True)

    name: str = Field(min_length=1)
    optional: bool = False  # skip a catalogue entry whose local-only files are absent

    # Where the rows are: files or, with `hub`, the names of splits.
    train: str | None = None
    test: str | None = None
    validation: str | None = None
    unlabelled: Pool | None = None
    test_share: float = Field(default=0.25, gt=0, lt=1)
    hub: str | None = None  # a Hub id, or a folder that `datasets` can load
    config: str | None = None
    revision: str | None = None
    vectors: str | dict[Part, str] | None = None

    # What the labels mean.
    task: Literal["aspects", "sentiment"] = "aspects"
    subject: str | None = None
    general: str | None = None
    aspects: tuple[str, ...] | dict[str, str | None] | None = None
    multilabel: bool | None = None
    rename: dict[str, str] = Field(default_factory=dict)
    ignore: tuple[str, ...] = ()

    # What is known before any label.
    seed_words: Seeds | None = None
    language: str | None = None  # None: as detected
    related: tuple["DatasetSpec", ...] = ()  # other domains, whose text learners may read

    @model_validator(mode="before")
    @classmethod
    def _supply_name(cls, given: object) -> object:
        if isinstance(given, str | PurePath):
            return {"name": str(given)}
        if not isinstance(given, dict):
            return given
        keys = {k: str(v) if isinstance(v, PurePath) else v for k, v in given.items()}
        if keys.get("name") is None:
            if not (keys.get("hub") or keys.get("train")):
                raise ValueError("a data set needs a catalogue `name`, a `train` file or `hub`")
            name = keys.get("hub") or PurePath(str(keys["train"])).stem
            keys["name"] = f"{name}:sentiment" if keys.get("task") == "sentiment" else name
        return keys

    @model_validator(mode="after")
    def _check_hub_keys(self) -> Self:
        if (self.config or self.revision) and not self.hub:
            raise ValueError("`config` and `revision` only go with `hub`")
        return self

    @field_validator("language")
    @classmethod
    def _has_a_stemmer(cls, language: str | None) -> str | None:
        if language is None:
            return None
        from labelcurve.engine.data.words import stem  # slow to import, and seldom needed

        stem([], language.casefold())
        return language.casefold()

    @property
    def sources(self) -> dict[Part, str]:
        return {
            part: source
            for part in PARTS
            if (source := getattr(self, part)) and isinstance(source, str)
        }


def resolve_path(base: Path, name: str) -> Path:
    """Where a path in a spec points. Only `~/` means home: other file names may begin with `~`."""
    return Path(name).expanduser() if name.startswith("~/") else base / name
