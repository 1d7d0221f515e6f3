"""Choosing the next rows to label, and writing them as a sheet."""

from dataclasses import dataclass
from pathlib import Path
from typing import Unpack

import numpy as np
import pyarrow as pa

from labelcurve.engine.data.decoding import reading
from labelcurve.engine.data.formats.in_memory import Source
from labelcurve.engine.errors import InputError
from labelcurve.engine.files import file_digest
from labelcurve.engine.progress import Progress
from labelcurve.labelling.audit import AuditScore
from labelcurve.labelling.corpus import Corpus, path_of
from labelcurve.labelling.facts import Batch, Release
from labelcurve.labelling.gathering import gather
from labelcurve.labelling.ids import as_key, as_numbers, batch_name
from labelcurve.labelling.location import project_folder
from labelcurve.labelling.options import Options
from labelcurve.labelling.project import Project, opened, writing
from labelcurve.labelling.sheet_writing import SHEET_ENDINGS, label_studio_interface, write_sheet
from labelcurve.labelling.training import Training

MAX_BATCH = 100_000
INTERFACE_FILE = "label_studio.xml"


@dataclass(frozen=True, kw_only=True)
class Suggestion:
    """What `suggest` handed out, and where the project stands.

    Attributes:
        rows: The sheet's rows: `id`, `text`, and `audit` for those drawn at random.
        counts: For each `aspect`, the `rows` labelled with it, `of` those asked about it.
        estimate: The model's F1 on the audit rows.
        labelled: How many texts have labels.
        skipped: How many texts were skipped.
        disputed: How many texts have labels or sentiments without a majority.
        waiting: How many texts are still out in earlier sheets.
        project: The project's folder.

    Example:
        >>> texts = ["Far too dear.", "Loud."]
        >>> found = labelcurve.suggest(texts, "all.csv", project="all", aspects="price,noise")
        >>> found.labelled, sorted(found.rows["text"].to_pylist())
        (0, ['Far too dear.', 'Loud.'])
    """

    rows: pa.Table
    counts: pa.Table
    estimate: AuditScore
    labelled: int
    skipped: int
    disputed: int
    waiting: int
    project: Path


def suggest(
    file: Source,
    out: str | Path,
    *,
    k: int = 50,
    audit: float = 0.2,
    release: bool = False,
    progress: Progress | None = None,
    **options: Unpack[Options],
) -> Suggestion:
    """Read the sheets that have been filled in, and write the next `k` rows to label to `out`.

    Args:
        file: The export: a path, a list, a pandas or Polars frame, an Arrow table or a `datasets`
            object. Anything but a path needs `project`.
        out: The sheet to write: `.xlsx`, `.csv`, `.tsv`, or `.json` for Label Studio.
        k: How many rows it gets.
        audit: The share of them that is drawn at random, to measure the model.
        release: Whether rows that nobody has answered may be suggested again.
        progress: Receives the notes.
        **options: The command's other options, such as `aspects`. The project remembers them.

    Returns:
        The rows that were handed out, and the state of the project.

    Raises:
        InputError: A file or an option cannot be used. The project stays as it was.

    Example:
        >>> texts = ["Far too dear.", "Loud.", "A bargain."]
        >>> first = labelcurve.suggest(texts, "1.xlsx", k=2, project="ours", aspects="price,noise")
        >>> labelcurve.suggest(texts, "2.xlsx", project="ours").waiting
        2
    """
    out, progress = Path(out), progress or Progress()
    if not 1 <= k <= MAX_BATCH or not 0 <= audit <= 1:
        raise InputError(f"k should be from 1 to {MAX_BATCH:,}, and audit from 0 to 1.")
    if out.suffix.lower() not in SHEET_ENDINGS:
        raise InputError(f"{out}: a sheet's name should end in {', '.join(SHEET_ENDINGS)}.")
    if (folder := project_folder(path_of(file), options)) is None:
        raise InputError('A table in memory needs a folder for its answers: project="NAME".')
    with opened(folder) as project:
        corpus = gather(project, file, options, progress)
        _make_way(project, out, progress)
        if release:
            project.add(*(Release(batch=name) for name in project.waiting()))
        waiting = project.waiting()
        for name, blank in waiting.items():
            progress.note(
                f"Rows still out for labelling in {project.path_of(project.batches[name].file)}: "
                f"{len(blank):,}. Name a moved sheet with --sheets, or free them with --release."
            )
        training = Training(project, corpus, options, progress, k=k)
        number = 1 + len(project.batches) - sum(r.replaced for r in project.releases.values())
        taken = as_numbers(project.answered().union(*waiting.values()))
        candidates = np.flatnonzero(np.isin(training.keys, corpus.keys[corpus.distinct]))
        free = candidates[~np.isin(training.keys[candidates], taken)]
        if not len(free):
            project.save()
            raise InputError(
                f"{corpus.records.origin}: every text is labelled, skipped or out for labelling."
            )
        picks, audited = training.choose(free, min(k, len(free)), audit, number, progress)
        texts = training.task.pool.table["text"].take(picks).to_pylist()
        keys = list(map(as_key, training.keys[picks]))
        audit_keys = [as_key(key) for key in training.keys[picks[audited]]]
        batch = Batch(
            name=batch_name(number, [keys, audit_keys, project.aspects.ids, project.aspects.names]),
            number=number,
            file=project.stored_name(out),
            texts=dict(zip(keys, texts, strict=True)),
            audit=audit_keys,
            # The candidates are themselves a random sample of the texts.
            probability=len(audit_keys) / len(free) * len(candidates) / len(corpus.distinct),
            asked=project.aspects.current_ids,
            naming=project.naming(),
        )
        estimate, found = training.estimate(), training.consensus
        ids = _hand_out(project, batch, corpus, out, progress)
    return Suggestion(
        rows=pa.table({"id": ids, "text": texts, "audit": audited}),
        counts=training.counts(),
        estimate=estimate,
        labelled=len(found.texts),
        skipped=found.skipped,
        disputed=len(found.disputed),
        waiting=sum(map(len, waiting.values())),
        project=project.folder,
    )


def _make_way(project: Project, out: Path, progress: Progress) -> None:
    """Only a sheet that is still as we wrote it, and that no copy answers, may be replaced."""
    if not out.exists():
        return
    with reading(out, "a sheet"):
        digest, begun = file_digest(out), {answer.batch for answer in project.answers}
    for batch in project.batches.values():
        if batch.digest == digest and batch.name not in begun:
            project.add(Release(batch=batch.name, replaced=True))
            progress.note(f"{out} was blank and is replaced. For further rows, use a new name.")
            return
    raise InputError(
        f"{out} exists, and is never overwritten unless it is an untouched blank sheet. "
        "Choose another --out."
    )


def _hand_out(
    project: Project, batch: Batch, corpus: Corpus, out: Path, progress: Progress
) -> list[str]:
    texts = {f"{batch.name}-{key}": text for key, text in batch.texts.items()}
    aspects, ending = project.aspects.current, out.suffix.lower()
    with writing(out) as scratch:
        write_sheet(texts, aspects, scratch, ending, corpus.delimiter)
        project.add(batch.model_copy(update={"digest": file_digest(scratch)}))
        project.save()  # before the sheet appears: a crash may reserve rows, but orphans no sheet
    if ending == ".json":
        with writing(project.folder / INTERFACE_FILE) as scratch:
            scratch.write_text(label_studio_interface(aspects), encoding="utf-8")
        progress.note(f"Label Studio's labelling interface: {project.folder / INTERFACE_FILE}")
    return list(texts)
