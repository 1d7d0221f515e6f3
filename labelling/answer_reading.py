"""Answers from filled-in sheets and from the export's own label column."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cache
from itertools import chain, islice
from pathlib import Path
from typing import Any

from labelcurve.engine.data.column_choice import (
    find_column,
    named,
    text_column,
)
from labelcurve.engine.data.decoding import UnclearEncoding
from labelcurve.engine.data.formats import label_studio
from labelcurve.engine.data.formats.sheet import SKIP
from labelcurve.engine.data.formats.tables import read_frame
from labelcurve.engine.data.formats.workbook import SeveralSheets
from labelcurve.engine.data.formulas import unguarded
from labelcurve.engine.data.frame import LABEL_NAMES, SENTIMENT_NAMES, Cell, Frame, header_key
from labelcurve.engine.data.labels import SAVED_AS_MARKS
from labelcurve.engine.data.reading import Reading
from labelcurve.engine.data.records import LabelCell, Records, tidy
from labelcurve.engine.data.spec import DatasetSpec
from labelcurve.engine.data.table_records import table_records
from labelcurve.engine.errors import InputError
from labelcurve.engine.progress import Progress
from labelcurve.labelling.aspects import LabelReader
from labelcurve.labelling.ids import parse_id, text_key
from labelcurve.labelling.project import EXPORT, Answer, Project
from labelcurve.labelling.sentiment import read_sentiment
from labelcurve.labelling.sheet_writing import GUIDE_TAB

MAX_PROBLEMS_SHOWN = 10
ROWS_SEARCHED = 100_000


class AnswerReader:
    """Collects all problems, so that a sheet's slips can be put right in one go."""

    def __init__(self, project: Project, progress: Progress) -> None:
        self.project, self.progress = project, progress
        self.labels = LabelReader(project.aspects)
        self._read_cell = cache(self.labels.read)
        self._batch_of = {key: name for name, b in project.batches.items() for key in b.texts}
        self._problems: list[str] = []

    def raise_problems(self) -> None:
        if problems := self._problems:
            more = len(problems) - MAX_PROBLEMS_SHOWN
            lines = [*problems[:MAX_PROBLEMS_SHOWN], *([f"And {more:,} more."] * (more > 0))]
            advice = (
                "Correct this and run the command again. A new aspect is added with --aspects, "
                "and a word in the export that means 'not labelled' is named with --missing."
            )
            raise InputError("\n".join([*lines, advice]))

    def from_records(self, records: Records, file: str = EXPORT) -> list[Answer]:
        self._refuse_lost_names(records.origin, records.labels)
        answers: list[Answer] = []
        for row, cell in enumerate(records.labels):
            if cell is not None and (text := records.texts[row]):
                answers += self._answer(records.origin, file, records.numbers[row], cell, text)
        return self._with_asked(answers, records.classes)

    def from_sheet(self, path: Path) -> list[Answer]:
        file = self.project.stored_name(path)
        return [answer for frame in read_tabs(path) for answer in self._from_frame(frame, file)]

    def _from_frame(self, frame: Frame, file: str) -> list[Answer]:
        id_column = next((c for c in frame.columns if any(map(parse_id, frame.cells(c, 20)))), None)
        labels = named(frame, {"labels"}) or named(frame, LABEL_NAMES)
        if not labels and frame.numbers and not id_column:  # perhaps 0/1 columns
            records = table_records(frame, self._like_the_export(frame), "required")
            return self.from_records(records, file)
        if len(labels) != 1 and frame.numbers and (labels or frame.details["format"] != "json"):
            raise InputError(f"{frame.origin}: a sheet needs one column called 'labels'.")
        text = named(frame, {"text"})
        if not text and frame.numbers and not id_column:
            text = [text_column(frame, self._like_the_export(frame))]
        chosen = (
            labels,
            text,
            named(frame, SENTIMENT_NAMES),
            named(frame, {label_studio.SKIPPED}),
            [id_column],
        )
        blank: list[Cell] = [""] * len(frame.numbers)
        columns = [frame.cells(find_column(frame, c[0])) if c and c[0] else blank for c in chosen]
        for column in columns_of_labels(frame, self.labels, list(chain(*chosen))):
            self.progress.note(
                f"{frame.origin}: the column {column!r} seems to hold labels, but only 'labels' is "
                "read. Give each colleague a copy of the sheet."
            )
        self._refuse_lost_names(frame.origin, columns[0])
        answers: list[Answer] = []
        for number, cell, shown, sentiment, skipped, row_id in zip(
            frame.numbers, *columns, strict=True
        ):
            typed, shown = (
                SKIP if skipped else label_studio.chosen(cell),
                unguarded(tidy(str(shown))),
            )
            answers += self._answer(frame.origin, file, number, typed, shown, row_id, sentiment)
        return self._with_asked(answers, ())

    def _refuse_lost_names(self, origin: str, cells: Iterable[LabelCell]) -> None:
        """A name that became question marks would be read as a skip, or as a slip."""
        typed = {p.strip() for cell in set(cells) if cell for p in self.labels.pieces(cell) or ()}
        names = [name for name in self.project.aspects.names if not name.isascii()]
        lost = [name for name in names if name.encode("ascii", "replace").decode() in typed]
        if lost and typed.isdisjoint(names):
            raise InputError(
                f"{origin}: labels such as {lost[0]!r} have become question marks. "
                f"{SAVED_AS_MARKS} To skip a row, write {SKIP}."
            )

    def _answer(
        self,
        origin: str,
        file: str,
        row: int,
        cell: Cell,
        text: str,
        row_id: Cell = "",
        sentiment: Cell = "",
    ) -> Iterator[Answer]:
        try:
            feeling = read_sentiment(sentiment) if sentiment else None
            if (labels := self._read_cell(cell)) is None:
                return
            batch, key = self._identify(row_id, text)
        except InputError as error:
            self._problems.append(f"{origin}, row {row}: {error}")
            return
        issued = self.project.batches[batch] if batch else None
        yield Answer(
            file=file,
            row=row,
            key=key,
            text=issued.texts[key] if issued else text,
            labels=labels if isinstance(labels, list) else None,
            asked=issued.asked if issued else [],
            sentiment=feeling,
            batch=batch,
        )

    def _identify(self, row_id: Cell, text: str) -> tuple[str | None, str]:
        """The row's batch, if any, and its key. The id holds even where the text was garbled."""
        by_text = text_key(text)
        batch, key = parse_id(row_id) or ("", "")
        if batch not in self.project.batches or key not in self.project.batches[batch].texts:
            if not text:
                raise InputError("it has a label, but neither a known id nor a text.")
            return self._batch_of.get(by_text), by_text
        if by_text != key and by_text in self._batch_of:
            raise InputError(
                "its id belongs to another row's text, as if only some columns were sorted. "
                "If the labels fit the texts, delete the id column."
            )
        return batch, key

    def _with_asked(self, answers: list[Answer], declared: Sequence[str]) -> list[Answer]:
        """Whoever labelled rows that we did not hand out knew at least the aspects in the file."""
        used = {part for answer in answers for part in answer.labels or ()}
        used |= {
            self.project.aspects.find(name).parts[0]
            for name in declared
            if self.labels.knows_any([name])
        }
        asked = [p for a in self.project.aspects.root if a.parts[0] in used for p in a.parts]
        for answer in answers:
            answer.asked = answer.asked or asked
        return answers

    def _like_the_export(self, frame: Frame) -> DatasetSpec:
        given = self.project.settings.model_dump(include={"text", "labels"})
        shared = {
            key: name
            for key, name in given.items()
            if isinstance(name, tuple) or (name and named(frame, {header_key(name)}))
        }
        return DatasetSpec.model_validate({"name": frame.origin, **shared})


def read_tabs(path: Path) -> list[Frame]:
    """The file's table or, in a workbook where it was copied for each colleague, all of them."""

    def read(**how: Any) -> Frame:
        return read_frame(path, Reading(**how), ["text", "labels"])

    try:
        return [read()]
    except UnclearEncoding as unclear:
        # Ids are ASCII, and a misread label is reported, so either reading will do.
        return [read(encoding=unclear.likely)]
    except SeveralSheets as found:
        return [
            replace(read(sheet=name), origin=f"{path}, tab {name!r}")
            for name in found.names
            if name != GUIDE_TAB
        ]


def columns_of_labels(frame: Frame, reader: LabelReader, besides: Collection[object]) -> list[str]:
    """Columns that are not read as labels, though most of their values are."""

    def holds_labels(column: str) -> bool:
        values = list(islice(filter(None, dict.fromkeys(frame.cells(column, ROWS_SEARCHED))), 50))
        return sum(reader.knows_any([value]) for value in values) > len(values) / 2

    return [column for column in frame.columns if column not in besides and holds_labels(column)]
