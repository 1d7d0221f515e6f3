"""Choosing the next rows to label, and writing them as a sheet."""

from dataclasses import dataclass
from pathlib import Path
from typing import Unpack

import pyarrow as pa

from labelcurve.engine.data.formats.in_memory import Source
from labelcurve.engine.errors import InputError
from labelcurve.engine.progress import Progress
from labelcurve.engine.randomness import stream
from labelcurve.labelling.audit import AuditScore
from labelcurve.labelling.checking import Checks
from labelcurve.labelling.choosing import AUDIT_SHARE, Wish, choose, free_rows
from labelcurve.labelling.corpus import path_of
from labelcurve.labelling.facts import Release
from labelcurve.labelling.gathering import gather
from labelcurve.labelling.handing_out import (
    check_sheet_name,
    hand_out,
    make_way,
    new_batch,
    next_number,
)
from labelcurve.labelling.location import needed_folder
from labelcurve.labelling.options import Options
from labelcurve.labelling.project import opened
from labelcurve.labelling.training import Training

MAX_BATCH = 100_000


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
    audit: float = AUDIT_SHARE,
    more: str | None = None,
    complaints: bool = False,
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
        more: An aspect of which the other rows should be likely examples.
        complaints: Whether they should be likely complaints.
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
    check_sheet_name(out)
    with opened(needed_folder(path_of(file), options)) as project:
        corpus = gather(project, file, options, progress)
        make_way(project, out, progress)
        if release:
            project.add(*(Release(batch=name) for name in project.waiting()))
        waiting = project.waiting()
        for name, blank in waiting.items():
            progress.note(
                f"Rows still out for labelling in {project.path_of(project.batches[name].file)}: "
                f"{len(blank):,}. Name a moved sheet with --sheets, or free them with --release."
            )
        training = Training(project, corpus, options, progress, k=k)
        if not len(free := free_rows(training)):
            project.save()
            raise InputError(
                f"{corpus.records.origin}: every text is labelled, skipped or out for labelling."
            )
        checks, number = Checks(training), next_number(project)
        wish = Wish(more and project.aspects.find(more).name, complaints)
        rng = stream(project.settings.seed, "oracle", number)
        picks = choose(checks, free, min(k, len(free)), audit, wish, rng, number, progress)
        batch = new_batch(project, corpus, out, picks.texts, picks.audit)
        batch.probability, batch.reason = picks.usual_probability, wish.reason
        batch.probabilities = {key: p for key, p in picks.audit.items() if p != batch.probability}
        estimate, found = checks.estimate(), training.consensus
        ids = hand_out(project, batch, corpus, out, progress)
    return Suggestion(
        rows=pa.table(
            {
                "id": ids,
                "text": list(picks.texts.values()),
                "audit": [key in picks.audit for key in picks.texts],
            }
        ),
        counts=training.counts(),
        estimate=estimate,
        labelled=len(found.texts),
        skipped=found.skipped,
        disputed=len(found.disputed),
        waiting=sum(map(len, waiting.values())),
        project=project.folder,
    )
