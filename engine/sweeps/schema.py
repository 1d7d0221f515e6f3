"""The sweep file's schema."""

from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Discriminator,
    Field,
    PrivateAttr,
    Tag,
    field_validator,
    model_validator,
)

from labelcurve.engine.data.spec import DatasetSpec
from labelcurve.engine.encoding.model import (
    DEFAULT_ENCODER,
    EncoderModel,
    Precision,
    fastest_precision,
    locate,
)
from labelcurve.engine.encoding.recipe import read_recipe
from labelcurve.engine.metrics import Metric

MAX_SEEDS = 100_000
StoppingRule = Literal["stable-predictions", "plateau"]


def _as_list(given: object) -> object:
    return list(given) if isinstance(given, list | tuple | range) else [given]


def _not_boolean(given: object) -> object:
    if isinstance(given, bool):
        raise ValueError("should be a number")
    return given


def _path_as_text(given: object) -> object:
    return str(given) if isinstance(given, Path) else given


OneOrMore = (BeforeValidator(_as_list), Field(min_length=1))
Count = Annotated[int, BeforeValidator(_not_boolean), Field(ge=0, lt=2**62)]
Positive = Annotated[Count, Field(gt=0)]


class Section(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)


class EncoderSpec(Section):
    """A Hub id or a folder. The other keys override what the model declares."""

    name: str = Field(min_length=1)
    revision: str | None = None
    precision: Literal["auto", Precision] = "auto"
    pooling: str | None = None
    prompt: str | None = None
    max_length: Annotated[int, Field(ge=4)] | None = None

    @model_validator(mode="before")
    @classmethod
    def _from_name(cls, given: object) -> object:
        return {"name": str(given)} if isinstance(given, str | Path) else given

    @property
    def label(self) -> str:
        given = self.model_dump(exclude_defaults=True, exclude={"name"})
        arguments = ", ".join(f"{key}={value}" for key, value in given.items())
        return f"{self.name}({arguments})" if arguments else self.name

    def resolve(self, folder: Path = Path(), automatic: Precision | None = None) -> EncoderModel:
        """`precision: auto` becomes `automatic`, or else the fastest on this machine."""
        local = folder / Path(self.name).expanduser()
        files, revision = locate(str(local) if local.is_dir() else self.name, self.revision)
        overrides = self.model_dump(include={"pooling", "prompt", "max_length"})
        return EncoderModel(
            name=self.name,
            revision=revision,
            folder=files,
            recipe=read_recipe(self.name, files, **overrides),
            precision=(automatic or fastest_precision())
            if self.precision == "auto"
            else self.precision,
            automatic=self.precision == "auto",
        )


class Resources(Section):
    cpus_per_trial: Positive = 1
    gpus_per_trial: Annotated[float, Field(ge=0)] | None = None  # None: as the learner suggests

    @field_validator("gpus_per_trial")
    @classmethod
    def _whole_above_one(cls, gpus: float | None) -> float | None:
        if gpus and (gpus < 0.01 or (gpus > 1 and gpus % 1)):
            raise ValueError("should be 0, a fraction from 0.01 to 1, or a whole number")
        return gpus


class Cost(Section):
    per_row: Annotated[float, Field(ge=0)] = 0.0
    per_word: Annotated[float, Field(ge=0)] = 0.0
    teacher_per_row: Annotated[float, Field(ge=0)] = 0.0
    teacher_per_word: Annotated[float, Field(ge=0)] = 0.0


class Transfer(Section):
    """A model that is also trained on each run's picks. What is left out stays as in that run."""

    learner: Any = None
    encoder: EncoderSpec | None = None


class InitialSpec(Section):
    """The rows that every run starts from: so many of each class, or those listed."""

    per_class: Positive | None = None
    rows: Annotated[list[Count], *OneOrMore] | None = None  # records of the source, from 0
    # Of texts, or of such numbers.
    file: Annotated[str, BeforeValidator(_path_as_text)] | None = None

    @model_validator(mode="after")
    def _exactly_one(self) -> Self:
        if [self.per_class, self.rows, self.file].count(None) != 2:
            raise ValueError("should have one of per_class, rows and file")
        return self


Initial = Annotated[
    Annotated[Positive, Tag("as a count")] | Annotated[InitialSpec, Tag("as a set")],
    Discriminator(lambda v: "as a set" if isinstance(v, Mapping | InitialSpec) else "as a count"),
]
Budget = Annotated[
    Annotated[Count, Tag("as a count")] | Annotated[Literal["initial"], Tag("by name")],
    Discriminator(lambda v: "by name" if isinstance(v, str) and v.isalpha() else "as a count"),
]


class Grid(Section):
    """Every combination of these lists is run."""

    datasets: Annotated[list[DatasetSpec], BeforeValidator(_as_list)] = []
    encoders: Annotated[list[EncoderSpec], *OneOrMore] = [EncoderSpec(name=DEFAULT_ENCODER)]
    learners: Annotated[list[Any], *OneOrMore] = ["linear"]
    strategies: Annotated[list[Any], *OneOrMore] = ["random", "margin", "badge"]
    batch_size: Annotated[list[Positive], *OneOrMore] = [20]
    budget: Annotated[list[Budget], *OneOrMore] = [400]
    votes: Annotated[list[Positive], *OneOrMore] = [1]  # for each row, from its `annotators`
    # Whether learners get the `weak_labels`. None: yes, and also no if they have a price.
    teacher: Annotated[list[bool], *OneOrMore] | None = None
    seeds: Annotated[list[Count], Field(min_length=1, max_length=MAX_SEEDS)] = list(range(10))

    @field_validator("seeds", mode="before")
    @classmethod
    def _from_count(cls, given: object) -> object:
        if isinstance(given, str) and given.strip().isdecimal():
            given = int(given)
        if isinstance(given, int) and not isinstance(given, bool):
            if not 1 <= given <= MAX_SEEDS:
                raise ValueError(f"should be a count from 1 to {MAX_SEEDS:,}, or a list")
            return list(range(given))
        return given


class Sweep(Grid):
    """A sweep file's keys as a checked, frozen object, which `run`, `dry_run` and `tune` take."""

    grids: list[Grid] = []  # if any, these are run, each taking what it omits from the top level
    initial: Initial | None = None
    noise: Annotated[float, Field(ge=0, le=1)] = 0.0
    threshold: Annotated[float, Field(gt=0, lt=1)] | None = None  # None is written `auto`
    imbalance: Annotated[float, Field(ge=1)] | None = None
    cost: Cost | None = None
    stopping: Annotated[list[StoppingRule], BeforeValidator(_as_list)] = []
    transfer: Annotated[list[Transfer], BeforeValidator(_as_list)] = []
    cross_validate: Annotated[int, Field(ge=2, le=100)] | None = None
    all_labels: bool | None = None  # None: unless the pool is large
    metric: str | None = None  # None: micro-F1, unless a constant answer nearly tops it
    target: Annotated[float, Field(gt=0, le=1)] | None = None
    # Learner → data set → score in points, to print beside ours.
    published: dict[str, dict[str, Annotated[float, Field(ge=0, le=100)]]] = {}
    published_in: dict[str, str] = {}  # data set → the metric of its figures, if not the sweep's
    resources: Resources = Resources()
    plugin_timeout: Annotated[float, Field(gt=0, le=1e7)] = 600.0
    trials: Annotated[Positive, Field(le=100_000)] = 30  # for `labelcurve tune`
    paths_from: str = "."

    _folder: Path = PrivateAttr(default_factory=Path.cwd)

    @field_validator("threshold", mode="before")
    @classmethod
    def _from_auto(cls, given: object) -> object:
        return None if given == "auto" else given

    @field_validator("metric")
    @classmethod
    def _known_metric(cls, name: str | None) -> str | None:
        return name if name is None else Metric(name).name

    @field_validator("published_in")
    @classmethod
    def _known_metrics(cls, names: dict[str, str]) -> dict[str, str]:
        return {dataset: Metric(name).name for dataset, name in names.items()}

    @property
    def folder(self) -> Path:
        """Where relative paths start."""
        return (self._folder / self.paths_from).resolve()

    def all_grids(self) -> list[Grid]:
        return [
            self.model_copy(update={key: getattr(grid, key) for key in grid.model_fields_set})
            for grid in self.grids
        ] or [self]
