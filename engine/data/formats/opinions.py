"""From the opinions that SemEval and OATS mark in a sentence to its labels."""

from collections.abc import Iterable

from labelcurve.engine.data.formats.files import File
from labelcurve.engine.data.opinions import opinion
from labelcurve.engine.data.records import Records, fold
from labelcurve.engine.data.spec import DatasetSpec
from labelcurve.engine.errors import InputError, unknown

SENTIMENTS = ("negative", "positive")
POLARITIES = {
    "negative": ("negative",),
    "positive": ("positive",),
    "conflict": SENTIMENTS,
    "neutral": (),
}


def opinion_records(file: File, spec: DatasetSpec) -> Records:
    classes = SENTIMENTS if spec.task == "sentiment" else ()
    return Records(origin=file.origin, classes=classes, multilabel=True)


def opinion_labels(
    opinions: Iterable[tuple[str, str]], spec: DatasetSpec, where: str
) -> tuple[str, ...]:
    """A sentence's categories, sentiments or both. With no opinion it is a true negative."""
    labels: list[str] = []
    for category, polarity in opinions:
        if spec.task != "sentiment" and not category.strip():
            raise InputError(f"{where}: an opinion has no category.")
        if spec.task == "aspects":
            labels.append(category)
        elif fold(polarity) not in POLARITIES:
            raise InputError(f"{where}: {unknown('polarity', polarity, POLARITIES)}")
        elif spec.task == "opinions":
            labels.append(opinion(category, polarity))
        else:
            labels.extend(POLARITIES[fold(polarity)])
    return tuple(dict.fromkeys(labels))
