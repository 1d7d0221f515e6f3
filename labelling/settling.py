"""Agreement between people, and a sheet of the labels to look at again."""

from dataclasses import dataclass
from pathlib import Path
from typing import Unpack

import pyarrow as pa

from labelcurve.engine.data.formats.in_memory import Source
from labelcurve.engine.errors import InputError
from labelcurve.engine.progress import Progress
from labelcurve.labelling.agreement import Agreement, agreement_in
from labelcurve.labelling.checking import Checks
from labelcurve.labelling.corpus import path_of
from labelcurve.labelling.doubts import disputes, likely_slips
from labelcurve.labelling.gathering import gather
from labelcurve.labelling.handing_out import check_sheet_name, hand_out, make_way, new_batch
from labelcurve.labelling.location import needed_folder
from labelcurve.labelling.options import Options
from labelcurve.labelling.project import opened
from labelcurve.labelling.sheet_writing import DOUBT
from labelcurve.labelling.training import Training


@dataclass(frozen=True, kw_only=True)
class Settlement:
    agreement: Agreement
    rows: pa.Table  # text, and why it is in doubt
    disputed: int
    unlikely: int


def settle(
    file: Source,
    out: str | Path | None = None,
    *,
    k: int = 50,
    progress: Progress | None = None,
    **options: Unpack[Options],
) -> Settlement:
    """Measure how well people agree, and write the disputed and unlikely labels to a sheet.

    Args:
        file: The export, as for `suggest`.
        out: The sheet. What someone writes in it overrules all earlier answers for those rows.
        k: The most rows to list. Disputes come first.
        progress: Receives the notes.
        **options: The other options of `suggest`.

    Returns:
        The `agreement`, the listed `rows`, and how many texts are `disputed` or `unlikely`.

    Example:
        >>> rows = [{"text": "Dear and loud.", "labels": own} for own in ("price", "noise")]
        >>> found = labelcurve.settle(rows, "settle.xlsx", project="disputes")
        >>> found.disputed, found.agreement.exact
        (1, 0.0)
    """
    progress, path = progress or Progress(), None if out is None else Path(out)
    if k < 1:
        raise InputError("k should be 1 or more.")
    if path:
        check_sheet_name(path)
    with opened(needed_folder(path_of(file), options)) as project:
        corpus = gather(project, file, options, progress)
        checks = Checks(Training(project, corpus, options, progress))
        disputed, unlikely = list(disputes(checks)), list(likely_slips(checks))
        doubts = [*disputed, *unlikely][:k]
        whys = [doubt.why for doubt in doubts]
        if path and doubts:
            make_way(project, path, progress)
            batch = new_batch(project, corpus, path, {doubt.key: doubt.text for doubt in doubts})
            batch.reason, batch.overrules = "correction", len(project.history)
            hand_out(project, batch, corpus, path, progress, {DOUBT: whys})
        elif project.is_saved:
            project.save()
    return Settlement(
        agreement=agreement_in(project),
        rows=pa.table({"text": [doubt.text for doubt in doubts], "why": whys}),
        disputed=len(disputed),
        unlikely=len(unlikely),
    )
