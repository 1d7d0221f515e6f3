"""One entry of a sweep's `datasets` list."""

from pathlib import Path, PurePath
from typing import Annotated, Any, Literal, Self

from pydantic import (
    AfterValidator,
    BaseModel,
    ConfigDict,
    Discriminator,
    Field,
    Tag,
    model_validator,
)

from labelcurve.engine.data.held_table import PLACEHOLDER, HeldTable, is_table
from labelcurve.engine.data.long_forms import PoolSpec, SeedsFromLabels, VotesFile
from labelcurve.engine.data.reading import Reading
from labelcurve.engine.errors import InputError

Part = Literal["train", "test", "validation", "unlabelled"]
Task = Literal["aspects", "sentiment", "opinions"]
PARTS: tuple[Part, ...] = ("train", "test", "validation", "unlabelled")


def _form(given: object) -> str:
    """Which form of a key was meant, so that an error is about that form alone."""
    if is_table(given):
        return "table"
    return "settings" if isinstance(given, dict | BaseModel) else "file"


def _rows_form(given: object) -> str:
    return "file" if _form(given) == "file" else "table"  # a mapping holds columns


def _seed_form(given: object) -> str:
    if isinstance(given, dict) and "from" not in given:
        return "words"
    return "settings" if _form(given) == "settings" else "file"


def _with_a_stemmer(language: str) -> str:
    from labelcurve.engine.data.words import stem  # slow to import, and seldom needed

    stem([], language.casefold())
    return language.casefold()


Language = Annotated[str, AfterValidator(_with_a_stemmer)]
FileName = Annotated[str, Tag("file")]
Table = Annotated[HeldTable, Tag("table")]
Rows = Annotated[FileName | Table, Discriminator(_rows_form)]
Pool = Annotated[FileName | Table | Annotated[PoolSpec, Tag("settings")], Discriminator(_form)]
Seeds = Annotated[
    FileName
    | Annotated[SeedsFromLabels, Tag("settings")]
    | Annotated[dict[str, Any], Tag("words")],
    Discriminator(_seed_form),
]
Annotators = Annotated[
    Annotated[str | tuple[str, ...], Tag("columns")] | Annotated[VotesFile, Tag("settings")],
    Discriminator(lambda given: "settings" if isinstance(given, dict | VotesFile) else "columns"),
]


class DatasetSpec(Reading):
    """A catalogue name, files, tables or a Hugging Face data set, and how to read it."""

    model_config = ConfigDict(frozen=True, extra="forbid", coerce_numbers_to_str=True)

    name: str = Field(min_length=1)
    optional: bool = False  # skip a catalogue entry whose local-only files are absent

    # Where the rows are: files, tables or, with `hub`, the names of splits.
    train: Rows | None = None
    test: Rows | None = None
    validation: Rows | None = None
    unlabelled: Pool | None = None
    test_share: float = Field(default=0.25, gt=0, lt=1)
    hub: str | None = None  # a Hub id, or a folder that `datasets` can load
    config: str | None = None
    revision: str | None = None
    vectors: str | dict[Part, str] | None = None

    # What the labels mean.
    task: Task = "aspects"
    subject: str | None = None
    general: str | None = None
    aspects: tuple[str, ...] | dict[str, str | None] | None = None
    multilabel: bool | None = None
    rename: dict[str, str] = Field(default_factory=dict)
    ignore: tuple[str, ...] = ()

    # Columns of recorded answers: a teacher's, and those of the people whom a run asks.
    weak_labels: str | None = None
    weak_confidence: str | None = None
    annotators: Annotators | None = None

    # In place of the sweep's `initial`: so many rows of each class, or a file of rows.
    shots: Annotated[int, Field(gt=0, strict=True)] | str | None = None

    # What is known before any label.
    seed_words: Seeds | None = None
    language: Language | None = None  # None: as detected
    related: tuple[DatasetSpec, ...] = ()  # other domains, whose text learners may read

    @model_validator(mode="before")
    @classmethod
    def _supply_name(cls, given: object) -> object:
        if isinstance(given, str | PurePath):
            return {"name": str(given)}
        if is_table(given):
            given = {"train": given}
        if not isinstance(given, dict):
            return given
        keys = {k: str(v) if isinstance(v, PurePath) else v for k, v in given.items()}
        if keys.get("name") is None:
            train = "table" if _rows_form(keys.get("train")) == "table" else keys.get("train")
            if not (keys.get("hub") or train):
                raise ValueError("a data set needs a catalogue `name`, a `train` file or `hub`")
            name = keys.get("hub") or PurePath(str(train)).stem
            task = keys.get("task", "aspects")
            keys["name"] = name if task == "aspects" else f"{name}:{task}"
            keys["name"] += shots_suffix(keys.get("shots"))
        return keys

    @model_validator(mode="after")
    def _check_hub_keys(self) -> Self:
        if (self.config or self.revision) and not self.hub:
            raise ValueError("`config` and `revision` only go with `hub`")
        if self.hub and any(isinstance(source, HeldTable) for source in self.sources.values()):
            raise ValueError("with `hub`, the parts are names of splits and not tables")
        return self

    @model_validator(mode="after")
    def _check_teacher_keys(self) -> Self:
        if self.weak_confidence and not self.weak_labels:
            raise ValueError("`weak_confidence` only goes with `weak_labels`")
        return self

    @property
    def sources(self) -> dict[Part, str | HeldTable]:
        return {
            part: source
            for part in PARTS
            if (source := getattr(self, part)) and isinstance(source, str | HeldTable)
        }


def shots_suffix(shots: object) -> str:
    """Lets one sweep hold a data set at several sizes."""
    return f":{shots}-shot" if isinstance(shots, int) else ""


def resolve_path(base: Path, name: str) -> Path:
    """Where a path in a spec points. Only `~/` means home: other file names may begin with `~`."""
    if name.startswith(PLACEHOLDER):
        raise InputError(
            "This sweep's data was a table in memory, which is not stored. Give it again, as in "
            "labelcurve.run(sweep, out, datasets=[table])."
        )
    return Path(name).expanduser() if name.startswith("~/") else base / name
