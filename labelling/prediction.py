"""Labelling a whole export: people's labels where there are some, and the model's elsewhere."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Unpack

import pyarrow as pa

from labelcurve.engine.data.formats.in_memory import Source
from labelcurve.engine.data.language import foreign_language
from labelcurve.engine.data.reading import Reading
from labelcurve.engine.encoding.model import DEFAULT_ENCODER
from labelcurve.engine.errors import InputError
from labelcurve.engine.progress import Progress
from labelcurve.labelling.audit import AuditScore
from labelcurve.labelling.corpus import Corpus, path_of
from labelcurve.labelling.findings.findings import USUAL_MARGIN, Findings
from labelcurve.labelling.findings.groups import Grouping, by_periods, by_values
from labelcurve.labelling.findings.wording import remarks
from labelcurve.labelling.fitting import Fit
from labelcurve.labelling.gathering import gather
from labelcurve.labelling.labelled import Labelled
from labelcurve.labelling.location import opened_if_any, project_folder
from labelcurve.labelling.model import Model, check_model_folder, load_model
from labelcurve.labelling.options import Options, with_options
from labelcurve.labelling.outputs import check_outputs, output
from labelcurve.labelling.settings import Settings
from labelcurve.labelling.table_writing import ENDINGS, write_table
from labelcurve.labelling.training import Training

READING_OPTIONS = frozenset({*Reading.model_fields, "sentences"}) - {"labels"}


@dataclass(frozen=True, kw_only=True)
class Prediction:
    """What `predict` found.

    Attributes:
        rows: The export's columns, then `predicted_labels`, `labelled_by`, `confidence` and more.
        summary: For each `aspect`, the `rows` that were given it, and its estimated `share` with
            the 95% bounds `share_low` and `share_high`. Those are null with too few labels.
        shares: The same for each aspect, sentiment and group, with the differences between groups.
        quality: Precision, recall and F1 for each aspect and its complaints.
        remarks: How far to trust all this, in sentences.
        estimate: The model's F1 on the audit rows, or None with a saved model.
        model: The model, which can label other texts or be saved.

    Example:
        >>> found = labelcurve.predict(["Far too dear.", "Loud."], aspects="price,noise")
        >>> found.rows["labelled_by"].to_pylist(), found.summary.column_names
        (['model', 'model'], ['aspect', 'rows', 'share', 'share_low', 'share_high'])
    """

    rows: pa.Table
    summary: pa.Table
    shares: pa.Table
    quality: pa.Table
    remarks: Sequence[str]
    estimate: AuditScore | None
    model: Model


def predict(
    file: Source,
    out: str | Path | None = None,
    *,
    model: str | Path | Model | None = None,
    save_model: str | Path | None = None,
    by: str | Sequence[str] = (),
    date: str | None = None,
    period: str | None = None,
    date_order: str | None = None,
    margin: float = USUAL_MARGIN,
    shares: str | Path | None = None,
    report: str | Path | None = None,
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
        by: Columns whose values are compared, such as the product.
        date: A column of dates, for trends.
        period: `day`, `week`, `month`, `quarter` or `year`; by default as suits the dates.
        date_order: `dmy`, `mdy` or `ymd`, where the dates do not show it.
        margin: The precision that you want of the shares, in percentage points.
        shares: A file for the table of all shares and differences.
        report: An HTML file for the findings. It quotes reviews.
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
    progress = progress or Progress()
    folder = project_folder(path_of(file), options)
    path, shares_path, page = (None if own is None else Path(own) for own in (out, shares, report))
    check_outputs([(path, ENDINGS), (shares_path, ENDINGS), (page, (".html",))], path_of(file))
    if not margin > 0:
        raise InputError("--margin is a number of percentage points above 0.")
    if save_model is not None:
        check_model_folder(Path(save_model))

    def divide(corpus: Corpus) -> list[Grouping]:
        columns = dict.fromkeys([by] if isinstance(by, str) else by)
        periods = [by_periods(corpus, date, period, date_order)] if date else []
        return [*(by_values(corpus, column) for column in columns), *periods]

    if model is None:
        training, groupings = _train(folder, file, path, options, divide, progress)
        fit = Fit.of(training, progress, for_a_report=bool(page))
        corpus, fitted = training.corpus, fit.model
    else:
        learner = options.pop("learner", None)
        fitted = model if isinstance(model, Model) else load_model(model, learner=learner)
        corpus, fit = _read_for(fitted, file, options), None
        groupings = divide(corpus)
    labelled = Labelled.of(corpus, fitted, fit, progress)
    table = labelled.table(stamped=bool(path))
    findings = Findings(labelled, groupings, margin)

    if save_model is not None:
        fitted.save(save_model)
    for place, content in ((path, table), (shares_path, findings.shares)):
        if place:
            with output(place) as scratch:
                write_table(content, scratch, place.suffix.lower(), corpus.delimiter)
    if page:
        from labelcurve.labelling.findings.page import render_page  # Jinja is slow to import

        with output(page) as scratch:
            scratch.write_text(render_page(findings), encoding="utf-8")
    return Prediction(
        rows=table,
        summary=findings.summary,
        shares=findings.shares,
        quality=findings.quality,
        remarks=remarks(findings),
        estimate=fit.estimate if fit else None,
        model=fitted,
    )


def _train(
    folder: Path | None,
    export: Source,
    out: Path | None,
    options: Options,
    divide: Callable[[Corpus], list[Grouping]],
    progress: Progress,
) -> tuple[Training, list[Grouping]]:
    """Only `suggest` starts a project. Without one, nothing is locked or kept."""
    with opened_if_any(folder) as project:
        handed_out = project.settings.sentences
        corpus = gather(project, export, options, progress)
        groupings = divide(corpus)  # before any embedding, in case a column is wrong
        training = Training(project, corpus, options, progress, whole_rows=True)
        if not training.consensus.texts:
            if not training.unfitted.has_prior:
                raise InputError(f"The learner {training.setup.learner.name} needs some labels.")
            progress.note(
                "No labels were found, so the model goes by names and seed words alone, and its "
                "counts can be far off."
            )
        if waiting := sum(map(len, project.waiting().values())):
            progress.note(f"Rows still out for labelling: {waiting:,}.")
        if project.is_saved:
            # Splitting this output must not change what later sheets show.
            project.settings = project.settings.model_copy(update={"sentences": handed_out})
            if out and (place := project.stored_name(out.parent)) not in project.setup.outputs:
                project.setup.outputs.append(place)
            project.save()
    return training, groupings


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
