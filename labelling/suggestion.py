"""Choosing the next rows to label, and writing them as a sheet."""

from dataclasses import dataclass
from pathlib import Path
from typing import Unpack

import numpy as np
import pyarrow as pa

from labelcurve.engine.errors import InputError
from labelcurve.engine.progress import Progress
from labelcurve.labelling.answer_reading import read_tabs
from labelcurve.labelling.audit import AuditScore
from labelcurve.labelling.corpus import Corpus, places
from labelcurve.labelling.gathering import gather, project_folder
from labelcurve.labelling.ids import as_key, as_numbers, batch_name
from labelcurve.labelling.options import Options
from labelcurve.labelling.project import Batch, Project, opened, writing
from labelcurve.labelling.sheet_search import ids_at_a_glance
from labelcurve.labelling.sheet_writing import SHEET_ENDINGS, label_studio_interface, write_sheet
from labelcurve.labelling.training import Training

MAX_BATCH = 100_000
INTERFACE_FILE = "label_studio.xml"


@dataclass(frozen=True, kw_only=True)
class Suggestion:
    rows: pa.Table  # id, text, audit
    counts: pa.Table  # aspect, rows (labelled with it), of (labelled rows that were asked about it)
    estimate: AuditScore
    labelled: int
    skipped: int
    disputed: int
    waiting: int  # out for labelling in earlier sheets
    project: Path


def suggest(
    file: str | Path,
    out: str | Path,
    *,
    k: int = 50,
    audit: float = 0.2,
    release: bool = False,
    progress: Progress | None = None,
    **options: Unpack[Options],
) -> Suggestion:
    """Read the sheets that have been filled in, and write the next `k` rows to label to `out`.

    `audit` is the share that is drawn at random. `release` frees rows that nobody has answered.
    """
    export, out, progress = Path(file), Path(out), progress or Progress()
    if not 1 <= k <= MAX_BATCH or not 0 <= audit <= 1:
        raise InputError(f"k should be from 1 to {MAX_BATCH:,}, and audit from 0 to 1.")
    if out.suffix.lower() not in SHEET_ENDINGS:
        raise InputError(f"{out}: a sheet's name should end in {', '.join(SHEET_ENDINGS)}.")
    with opened(project_folder(export, options)) as project:
        corpus = gather(project, export, options, progress)
        _make_way(project, out, progress)
        for batch in project.batches.values():
            batch.released |= release
        waiting = project.waiting()
        for name, keys in waiting.items():
            progress.note(
                f"Rows still out for labelling in {project.path_of(project.batches[name].file)}: "
                f"{len(keys):,}. Name a moved sheet with --sheets, or free them with --release."
            )
        training = Training(project, corpus, progress, k=k)
        number = 1 + sum(not batch.replaced for batch in project.batches.values())
        taken = {answer.key for answer in project.answers}.union(*waiting.values())
        free = np.flatnonzero(np.isin(training.keys, corpus.keys[corpus.distinct]))
        free = free[places(training.keys[free], as_numbers(taken)) < 0]
        if not len(free):
            project.save()
            raise InputError(f"{export}: every text is labelled, skipped or out for labelling.")
        picks, audited = training.choose(free, min(k, len(free)), audit, number, progress)
        texts = training.task.pool.table["text"].take(picks).to_pylist()
        batch = Batch(
            number=number,
            file=project.stored_name(out),
            texts=dict(zip(map(as_key, training.keys[picks]), texts, strict=True)),
            audit=[as_key(key) for key in training.keys[picks[audited]]],
            asked=project.aspects.parts,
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
    """Only a sheet of ours in which nobody has written anything may be replaced."""
    if not out.exists():
        return
    names = {name for name, _ in ids_at_a_glance(out)}
    if names and names <= project.batches.keys() - {a.batch for a in project.answers}:
        filled = [
            name for frame in read_tabs(out) for name in frame.columns if any(frame.cells(name))
        ]
        if len(filled) == 2:  # the id and the text
            for name in names:
                project.batches[name].released = project.batches[name].replaced = True
            progress.note(f"{out} was blank and is replaced. For further rows, use a new name.")
            return
    raise InputError(
        f"{out} exists, and is never overwritten unless it is a blank sheet. Choose another --out."
    )


def _hand_out(
    project: Project, batch: Batch, corpus: Corpus, out: Path, progress: Progress
) -> list[str]:
    name = batch_name(batch.number, [list(batch.texts), batch.audit, batch.asked])
    texts = {f"{name}-{key}": text for key, text in batch.texts.items()}
    project.batches[name] = batch
    aspects, ending = project.aspects.current, out.suffix.lower()
    with writing(out) as scratch:
        write_sheet(texts, aspects, scratch, ending, corpus.delimiter)
        project.save()  # before the sheet appears: a crash may reserve rows, but orphans no sheet
    if ending == ".json":
        with writing(project.folder / INTERFACE_FILE) as scratch:
            scratch.write_text(label_studio_interface(aspects), encoding="utf-8")
        progress.note(f"Label Studio's labelling interface: {project.folder / INTERFACE_FILE}")
    return list(texts)
