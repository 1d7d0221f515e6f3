"""Answers from filled-in sheets and from the export's own label column."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from itertools import chain

from labelcurve.engine.data.column_choice import (
    find_column,
    named,
    text_column,
)
from labelcurve.engine.data.formats import label_studio
from labelcurve.engine.data.formats.sheet import SKIP
from labelcurve.engine.data.formulas import unguarded
from labelcurve.engine.data.frame import LABEL_NAMES, SENTIMENT_NAMES, Cell, Frame, header_key
from labelcurve.engine.data.labels import SAVED_AS_MARKS, label_key
from labelcurve.engine.data.records import LabelCell, Records, tidy
from labelcurve.engine.data.spec import DatasetSpec
from labelcurve.engine.data.table_records import table_records
from labelcurve.engine.errors import InputError
from labelcurve.engine.progress import Progress
from labelcurve.labelling.aspects import LabelReader
from labelcurve.labelling.corrections import guess_columns
from labelcurve.labelling.facts import Answer, Batch
from labelcurve.labelling.ids import parse_id, text_key
from labelcurve.labelling.project import Project
from labelcurve.labelling.sentiment import read_sentiment
from labelcurve.labelling.sheet_writing import ASIDES

MAX_PROBLEMS_SHOWN = 10
ROWS_SEARCHED = 100_000
WHO_NAMES = frozenset({"annotator", "labeler", "labeller"})


class AnswerReader:
    """Collects all problems, so that a sheet's slips can be put right in one go."""

    def __init__(self, project: Project, progress: Progress) -> None:
        self.project, self.progress = project, progress
        self.labels = cache(self._label_reader)
        self.today: LabelReader = self.labels(project.naming())
        self._batch_of = {
            key: batch
            for batch in project.batches.values()
            if not batch.overrules
            for key in batch.texts
        }
        self._problems: list[str] = []

    def _label_reader(self, naming: int) -> LabelReader:
        aspects, ids = self.project.aspects, self.project.names_since(naming)
        for aspect in aspects.current:
            if (meant := aspects.whole(ids[label_key(aspect.name)])).name != aspect.name:
                self.progress.note(
                    f"In files from before it was renamed, {aspect.name!r} is read as what is now "
                    f"called {meant.name!r}."
                )
        return LabelReader(ids, aspects.names)

    @contextmanager
    def problems_at(self, origin: str, row: int) -> Iterator[None]:
        try:
            yield
        except InputError as error:
            self._problems.append(f"{origin}, row {row}: {error}")

    def raise_problems(self) -> None:
        if problems := self._problems:
            more = len(problems) - MAX_PROBLEMS_SHOWN
            lines = [*problems[:MAX_PROBLEMS_SHOWN], *([f"And {more:,} more."] * (more > 0))]
            advice = (
                "Correct this and run the command again. A new aspect is added with --aspects, "
                "and a word in the export that means 'not labelled' is named with --missing."
            )
            raise InputError("\n".join([*lines, advice]))

    def from_records(self, records: Records, naming: int) -> list[Answer]:
        self.refuse_lost_names(records.origin, records.labels)
        answers: list[Answer] = []
        for number, text, cell in zip(records.numbers, records.texts, records.labels, strict=True):
            if cell is not None and text:
                with self.problems_at(records.origin, number):
                    answers += self._answers(naming, number, cell, text, None, "")
        return self._with_asked(answers, naming, records.classes)

    def from_tabs(self, tabs: Sequence[Frame], naming: int) -> list[Answer]:
        """Beside a tab with labels, one without them may just hold remarks on some rows."""
        labelled = [tab for tab in tabs if named(tab, LABEL_NAMES)] or tabs
        for tab in tabs:
            if tab not in labelled:
                self._point_out_labels(tab, ())
        return [answer for tab in labelled for answer in self._from_frame(tab, naming)]

    def _point_out_labels(self, frame: Frame, besides: Collection[object]) -> None:
        for column in columns_of_labels(frame, self.today, besides):
            self.progress.note(
                f"{frame.origin}: the column {column!r} seems to hold labels, but only 'labels' is "
                "read. Give each colleague a copy of the sheet."
            )

    def _from_frame(self, frame: Frame, naming: int) -> list[Answer]:
        id_column = next((c for c in frame.columns if any(map(parse_id, frame.cells(c, 20)))), None)
        labels = named(frame, {"labels"}) or named(frame, LABEL_NAMES)
        if not labels and frame.numbers and not id_column:  # perhaps 0/1 columns
            records = table_records(frame, self._like_the_export(frame), "required")
            return self.from_records(records, naming)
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
            named(frame, WHO_NAMES),
            [id_column],
        )
        blank: list[Cell] = [""] * len(frame.numbers)
        columns = [frame.cells(find_column(frame, c[0])) if c and c[0] else blank for c in chosen]
        self._point_out_labels(frame, [*chain(*chosen), *ASIDES])
        self.refuse_lost_names(frame.origin, columns[0])
        answers: list[Answer] = []
        tab = str(frame.details.get("sheet", "")) or None
        for number, cell, shown, sentiment, skipped, who, row_id in zip(
            frame.numbers, *columns, strict=True
        ):
            typed = SKIP if skipped else label_studio.chosen(cell)
            with self.problems_at(frame.origin, number):
                shown = unguarded(tidy(str(shown)))
                for answer in self._answers(naming, number, typed, shown, row_id, sentiment):
                    answer.tab, answer.who = tab, str(who).strip() or None
                    answers.append(answer)
        return self._with_asked(answers, naming, ())

    def refuse_lost_names(self, origin: str, cells: Iterable[LabelCell]) -> None:
        """A name that became question marks would be read as a skip, or as a slip."""
        typed = {p.strip() for cell in set(cells) if cell for p in self.today.pieces(cell) or ()}
        names = [name for name in self.project.aspects.names if not name.isascii()]
        lost = [name for name in names if name.encode("ascii", "replace").decode() in typed]
        if lost and typed.isdisjoint(names):
            raise InputError(
                f"{origin}: labels such as {lost[0]!r} have become question marks. "
                f"{SAVED_AS_MARKS} To skip a row, write {SKIP}."
            )

    def _answers(
        self, naming: int, row: int, cell: Cell, text: str, row_id: Cell | None, sentiment: Cell
    ) -> list[Answer]:
        """`row_id` is None where the file is no sheet of ours, and so has its own `naming`."""
        feeling = read_sentiment(sentiment) if sentiment else None
        if not feeling and isinstance(cell, str) and not cell.strip():
            return []
        batch, key = self._identify(row_id or "", text)
        reader = self.labels(batch.naming if batch and row_id is not None else naming)
        labels = reader.read(cell)
        answer = batch.question(key, row) if batch else Answer(key=key, text=text, row=row)
        felt = [answer.model_copy(update={"sentiment": feeling})] if feeling else []
        if isinstance(labels, tuple):
            answer.labels, answer.opinions = labels, reader.opinions(cell)
        return felt if labels is None else [answer, *felt]

    def _identify(self, row_id: Cell, text: str) -> tuple[Batch | None, str]:
        """The row's batch, if any, and its key. The id holds even where the text was garbled."""
        by_text = text_key(text)
        name, key = parse_id(row_id) or ("", "")
        if batch := self.project.batches.get(name):
            key = batch.printed_keys.get(key, key)
        if not batch or key not in batch.texts:
            if not text:
                raise InputError("it has a label, but neither a known id nor a text.")
            return self._batch_of.get(by_text), by_text
        if by_text != key and by_text in self._batch_of:
            raise InputError(
                "its id belongs to another row's text, as if only some columns were sorted. "
                "If the labels fit the texts, delete the id column."
            )
        return batch, key

    def _with_asked(
        self, answers: list[Answer], naming: int, declared: Sequence[str]
    ) -> list[Answer]:
        """Whoever labelled rows that we did not hand out knew at least the aspects in the file."""
        ids = self.project.names_since(naming)
        used = {part for answer in answers for part in answer.labels or ()}
        asked = tuple(sorted(used | {ids[key] for key in map(label_key, declared) if key in ids}))
        for answer in answers:
            answer.asked = answer.asked or asked
        return answers

    def _like_the_export(self, frame: Frame) -> DatasetSpec:
        given = self.project.settings.model_dump(include={"text", "labels"})
        shared = {
            key: name
            for key, name in given.items()
            if isinstance(name, tuple) or (name and named(frame, {header_key(name)}))
            if name not in guess_columns(frame)
        }
        return DatasetSpec.model_validate({"name": frame.origin, **shared})


def columns_of_labels(frame: Frame, reader: LabelReader, besides: Collection[object]) -> list[str]:
    """Columns that are not read as labels, though most of their values are."""
    left_out = (*besides, *guess_columns(frame))
    others = (column for column in frame.columns if column not in left_out)
    return [column for column in others if reader.knows_most(frame.cells(column, ROWS_SEARCHED))]
