"""Labelling a whole export: people's labels where there are some, and the model's elsewhere."""

from collections.abc import Mapping
from contextlib import nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Unpack

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from labelcurve.engine.data.formats.in_memory import Source
from labelcurve.engine.data.language import foreign_language
from labelcurve.engine.data.reading import Reading
from labelcurve.engine.data.records import fold
from labelcurve.engine.encoding.model import DEFAULT_ENCODER
from labelcurve.engine.errors import InputError
from labelcurve.engine.metrics import Marks
from labelcurve.engine.progress import Progress
from labelcurve.labelling.audit import AuditScore
from labelcurve.labelling.consensus import Consensus
from labelcurve.labelling.corpus import NO_TEXT, Corpus, path_of, places
from labelcurve.labelling.corrections import STAMP_COLUMN, receipt, stamps
from labelcurve.labelling.gathering import gather
from labelcurve.labelling.head import Chances, Head, rounded
from labelcurve.labelling.ids import as_numbers, text_key
from labelcurve.labelling.location import ENDING, project_folder
from labelcurve.labelling.model import Model, check_model_folder, load_model
from labelcurve.labelling.options import Options, with_options
from labelcurve.labelling.project import Project, opened, writing
from labelcurve.labelling.sentiment import SENTIMENTS, sentiments_in_export
from labelcurve.labelling.settings import Settings
from labelcurve.labelling.table_writing import ENDINGS, as_arrow, write_table
from labelcurve.labelling.training import Training

READING_OPTIONS = frozenset({*Reading.model_fields, "sentences"}) - {"labels"}
SOURCES = ("model", "person and model", "person")


@dataclass(frozen=True, kw_only=True)
class Prediction:
    """What `predict` found.

    Attributes:
        rows: The export's columns, then `predicted_labels`, `labelled_by`, `confidence` and more.
        summary: For each `aspect`, its `rows` and `share`, and a count for each sentiment.
        estimate: The model's F1 on the audit rows, or None with a saved model.
        model: The model, which can label other texts or be saved.

    Example:
        >>> found = labelcurve.predict(["Far too dear.", "Loud."], aspects="price,noise")
        >>> found.rows["labelled_by"].to_pylist(), found.summary.column_names
        (['model', 'model'], ['aspect', 'rows', 'share'])
    """

    rows: pa.Table
    summary: pa.Table
    estimate: AuditScore | None
    model: Model


def predict(
    file: Source,
    out: str | Path | None = None,
    *,
    model: str | Path | Model | None = None,
    save_model: str | Path | None = None,
    progress: Progress | None = None,
    **options: Unpack[Options],
) -> Prediction:
    """Label every row of `file` with a model fitted on the project's labels, or a saved one.

    Args:
        file: The export: a path, a list, a pandas or Polars frame, an Arrow table or a `datasets`
            object. Anything but a path has a project only if `project` names one.
        out: The file to write: `.csv`, `.tsv`, `.xlsx`, `.json`, `.jsonl` or `.parquet`. Cells that
            someone changes in it are read as corrections.
        model: A saved model or its folder. It answers for every row, and no project is read.
        save_model: A folder to save the model in.
        progress: Receives the notes.
        **options: The command's other options, such as `aspects` or `sentences`.

    Returns:
        The labelled rows, their summary and the model. People's labels are kept.

    Raises:
        InputError: A file or an option cannot be used. The project stays as it was.

    Example:
        >>> rows = [{"text": "Too dear.", "labels": "price"}, {"text": "Loud.", "labels": "noise"}]
        >>> found = labelcurve.predict(rows, "labelled.xlsx", save_model="model")
        >>> labelcurve.predict(["It costs a fortune."], model="model").rows["predicted_labels"][0]
        <pyarrow.StringScalar: 'price'>
    """
    progress, path = progress or Progress(), None if out is None else Path(out)
    folder = project_folder(path_of(file), options)
    if path:
        _check_output(path, path_of(file))
    if save_model is not None:
        check_model_folder(Path(save_model))
    if model is None:
        corpus, training = _train(folder, file, path, options, progress)
        fitted, estimate, embedder = training.model(), training.estimate(), training.embedder
    else:
        learner = options.pop("learner", None)
        fitted = model if isinstance(model, Model) else load_model(model, learner=learner)
        corpus, training, estimate = _read_for(fitted, file, options), None, None
        embedder = fitted.embedder(progress)

    rows = embedder.rows(corpus.table(np.arange(len(corpus.texts))), fitted.needs)
    head = fitted.aspects
    if embedder.truncated:
        progress.note(
            f"Texts too long to be read whole (--sentences helps): {embedder.truncated:,}."
        )
    chances, source = head.chances(rows), np.zeros(len(rows), int)
    if training:
        source = _overrule(chances, training.consensus, corpus)
    has_text = corpus.keys != NO_TEXT
    answers = head.answers(chances) & has_text[:, None]
    ours: dict[str, Any] = {
        "predicted_labels": head.names(answers),
        "labelled_by": pa.array(SOURCES).take(source),
        "confidence": rounded(head.confidence(chances)),
        **head.by_class(chances),
    }
    feelings, by_person = np.full(len(rows), "", "U8"), np.zeros(len(rows), bool)
    if feeling := fitted.sentiment:
        feelings[:] = np.array(feeling.classes)[feeling.chances(rows).argmax(1)]
    if training and training.sentiments:
        given = np.array([sentiment for _, sentiment in training.sentiments.values()])
        found = places(corpus.keys, as_numbers(training.sentiments))
        by_person = found >= 0
        feelings[by_person] = given[found[by_person]]
    if (feelings != "").any():
        ours["predicted_sentiment"] = pa.array(feelings, mask=feelings == "")
        ours["sentiment_by"] = pa.array(np.where(by_person, "person", "model"), mask=feelings == "")
    if training and path:
        cells = ours["predicted_labels"]
        ours[STAMP_COLUMN] = stamps(training.project, corpus.keys, cells, feelings.tolist())
    ours = {name: pc.if_else(has_text, column, None) for name, column in ours.items()}
    table = _beside_the_export(corpus, ours, training, head)

    if save_model is not None:
        fitted.save(save_model)
    if path:
        _write(table, path, corpus)
    # Without a model of sentiment, only the few labelled rows would be counted.
    counted = has_text & ~corpus.further_annotations()
    summary = _summary(head, answers[counted], feelings[counted] if feeling else None)
    return Prediction(rows=table, summary=summary, estimate=estimate, model=fitted)


def _train(
    folder: Path | None, export: Source, out: Path | None, options: Options, progress: Progress
) -> tuple[Corpus, Training]:
    """Only `suggest` starts a project. Without one, nothing is locked or kept."""
    unsaved = nullcontext(Project(folder or Path(ENDING)))
    with opened(folder) if folder and folder.exists() else unsaved as project:
        handed_out = project.settings.sentences
        corpus = gather(project, export, options, progress)
        sentiments = sentiments_in_export(corpus, project.settings.sentiment, progress)
        training = Training(project, corpus, options, progress, sentiments)
        if not training.consensus.texts:
            if not training.unfitted.has_prior:
                raise InputError(f"The learner {training.setup.learner.name} needs some labels.")
            progress.note(
                "No labels were found, so the model goes by names and seed words alone, and its "
                "counts can be far off. Label a sheet from `suggest` to correct them."
            )
        if waiting := sum(map(len, project.waiting().values())):
            progress.note(f"Rows still out for labelling: {waiting:,}.")
        if project.is_saved:
            # Splitting this output must not change what later sheets show.
            project.settings = project.settings.model_copy(update={"sentences": handed_out})
            if out and (place := project.stored_name(out.parent)) not in project.setup.outputs:
                project.setup.outputs.append(place)
            project.save()
    return corpus, training


def _read_for(model: Model, export: Source, options: Options) -> Corpus:
    for name in sorted(options.keys() - READING_OPTIONS):
        raise InputError(f"--{name.replace('_', '-')} does not go with a saved model.")
    settings = with_options(Settings(sentences=model.sentences), options)
    corpus = Corpus.read(export, settings, options.get("encoding"))
    if model.encoder.name == DEFAULT_ENCODER and (foreign := foreign_language(corpus.texts)):
        raise InputError(
            f"About {foreign[1]:.0%} of {corpus.records.origin} is not English, and this model's "
            "encoder reads only English. Fit one on this file, or with a multilingual --encoder."
        )
    return corpus


def _overrule(chances: Chances, consensus: Consensus, corpus: Corpus) -> np.ndarray:
    """Put people's answers in place of the model's. Returns each row's index in `SOURCES`."""
    found, source = places(corpus.keys, consensus.keys), np.zeros(len(chances), int)
    rows = np.flatnonzero(found >= 0)
    known = consensus.known[found[rows]] | (not consensus.multilabel)
    chances[rows] = np.where(known, consensus.targets[found[rows]], chances[rows])
    is_disputed = np.isin(corpus.keys[rows], as_numbers(consensus.disputed))  # its sentiment
    source[rows] = 1 + (known.all(1) & ~is_disputed)
    return source


def _beside_the_export(
    corpus: Corpus, ours: Mapping[str, Any], training: Training | None, head: Head
) -> pa.Table:
    records, frame = corpus.records, corpus.frame
    if frame is None:
        table = pa.table({"text": records.texts})
    else:
        table = pa.table({name: as_arrow(column) for name, column in frame.columns.items()})
        if len(records) != len(table):  # a cell held a list of texts
            text = str(records.details["text_column"])
            table = table.take(np.searchsorted(frame.numbers, records.numbers))
            table = table.set_column(table.column_names.index(text), text, [records.texts])
    if corpus.in_sentences:
        table, ours = table.take(corpus.record_of), {"sentence": corpus.texts, **ours}
        if training and len(keys := training.consensus.keys):
            found = places(as_numbers(map(text_key, records.texts)), keys)[corpus.record_of]
            if (found >= 0).any():
                cells = head.names(training.consensus.targets)
                ours = {**ours, "review_labels": cells.take(pa.array(found, mask=found < 0))}
    for name, column in ours.items():
        while fold(name) in map(fold, table.column_names):
            name += "_new"
        table = table.append_column(name, pa.array(column) if isinstance(column, list) else column)
    return table


def _summary(head: Head, answers: Marks, feelings: np.ndarray | None) -> pa.Table:
    counts = answers.sum(0)
    columns = {"aspect": head.classes, "rows": counts, "share": counts / len(answers)}
    if feelings is not None:
        columns |= {
            name: answers[feelings == name].sum(0) for name in SENTIMENTS if name in feelings
        }
    return pa.table(columns).sort_by([("rows", "descending")])


def _check_output(out: Path, export: Path | None) -> None:
    if out.suffix.lower() not in ENDINGS:
        raise InputError(f"{out}: the name should end in {', '.join(ENDINGS)}.")
    if out.exists() and (
        out.is_dir() or (export and out.samefile(export)) or not receipt(out).exists()
    ):
        raise InputError(
            f"{out} exists, and is never overwritten unless it is an unchanged earlier output. "
            "Choose another --out."
        )


def _write(table: pa.Table, out: Path, corpus: Corpus) -> None:
    ending = out.suffix.lower()
    with writing(out) as scratch:
        write_table(table, scratch, ending, corpus.delimiter)
        with writing(receipt(scratch)) as mark:
            mark.touch()
