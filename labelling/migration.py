"""A project of format 1, which was one JSON file, as the facts of a log."""

from collections.abc import Iterable
from typing import Self

from pydantic import BaseModel, model_validator

from labelcurve.engine.data.labels import label_key
from labelcurve.labelling.aspects import Aspect, Aspects
from labelcurve.labelling.facts import (
    Answer,
    AnswerSource,
    Batch,
    Fact,
    ProjectSetup,
    Release,
    Withdrawal,
)
from labelcurve.labelling.ids import text_key
from labelcurve.labelling.settings import PinnedEncoder, Settings


class OldAspect(BaseModel):
    name: str
    parts: list[str]  # what answers stored: its first name, and those of aspects merged into it
    earlier_names: list[str] = []
    description: str | None = None
    seeds: dict[str, float] = {}
    dropped: bool = False


class OldBatch(BaseModel):
    number: int
    file: str
    texts: dict[str, str]
    audit: list[str]
    asked: list[str]
    released: bool = False
    replaced: bool = False


class OldAnswer(BaseModel):
    file: str  # empty for the export
    row: int
    key: str
    text: str
    labels: list[str] | None
    asked: list[str]
    sentiment: str | None = None
    batch: str | None = None


class Format1(BaseModel):
    format: int = 1
    settings: Settings
    encoder: PinnedEncoder | None = None
    aspects: list[OldAspect]
    sheets: list[str] = []
    batches: dict[str, OldBatch]
    answers: list[OldAnswer]
    superseded: list[OldAnswer] = []

    @model_validator(mode="after")
    def _whole(self) -> Self:
        parts = {part for aspect in self.aspects for part in aspect.parts}
        for answer in (*self.answers, *self.superseded):
            if not parts.issuperset(answer.labels or ()) or (
                answer.batch and answer.batch not in self.batches
            ):
                raise ValueError("it is damaged: an answer has an unknown aspect or batch")
        return self


def migrated(old: Format1, tag: str) -> list[Fact]:
    """Format 1 kept neither times nor the audit's probabilities, so those stay unknown."""
    id_of = {part: number for number, a in enumerate(old.aspects) for part in a.parts}

    def asked(parts: Iterable[str]) -> list[int]:
        return [n for n, aspect in enumerate(old.aspects) if set(aspect.parts).issubset(parts)]

    # Format 1 let a column of the model's guesses pass for people's labels.
    took_guesses = str(old.settings.labels).startswith("predicted_labels")
    settings = old.settings.model_copy(update={"labels": None} if took_guesses else {})
    facts: list[Fact] = [
        ProjectSetup(tag=tag, settings=settings, encoder=old.encoder, sheets=old.sheets),
        Aspects(
            all=[Aspect(id=n, **aspect.model_dump()) for n, aspect in enumerate(old.aspects)],
            ids={
                label_key(name): number
                for number, aspect in enumerate(old.aspects)
                for name in (*aspect.earlier_names, aspect.name)
            },
        ),
    ]
    for name, batch in old.batches.items():
        keys = {printed: text_key(text) for printed, text in batch.texts.items()}
        facts.append(
            Batch(
                name=name,
                number=batch.number,
                file=batch.file,
                texts={keys[printed]: text for printed, text in batch.texts.items()},
                printed_keys={printed: key for printed, key in keys.items() if printed != key},
                audit=[keys[printed] for printed in batch.audit if printed in keys],
                asked=asked(batch.asked),
                naming=0,
            )
        )
        if batch.released:
            facts.append(Release(batch=name, replaced=batch.replaced))

    given = [*old.superseded, *old.answers]
    sources = {file: n for n, file in enumerate(dict.fromkeys(answer.file for answer in given))}
    facts += [
        AnswerSource(id=number, through="sheet" if file else "export", file=file or None, naming=0)
        for file, number in sources.items()
    ]
    audited = {(name, key) for name, batch in old.batches.items() for key in batch.audit}
    answers: list[Answer] = []
    withdrawn: list[int] = []
    for position, was in enumerate(given):
        answer = Answer(
            id=len(answers),
            source=sources[was.file],
            key=text_key(was.text),
            text=was.text,
            labels=None if was.labels is None else tuple(sorted({id_of[p] for p in was.labels})),
            asked=tuple(asked(was.asked)),
            row=was.row,
            batch=was.batch,
        )
        if was.batch:
            answer.reason = "audit" if (was.batch, was.key) in audited else "strategy"
        answers.append(answer)
        if was.sentiment:
            update = {"id": len(answers), "labels": None, "sentiment": was.sentiment}
            answers.append(answer.model_copy(update=update))
        if position < len(old.superseded) or (took_guesses and not was.file):
            withdrawn += range(answer.id, len(answers))
    return [*facts, *answers, Withdrawal(answers=withdrawn)]
