"""Every command as a Python call. Each imports what it needs, to keep the others quick."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Unpack

from labelcurve.engine.errors import InputError, unknown
from labelcurve.engine.files import is_uri
from labelcurve.engine.progress import Progress
from labelcurve.engine.remote import results_folder, without_secrets

if TYPE_CHECKING:
    import pyarrow as pa

    from labelcurve.benchmarks.shipped import SweepLike
    from labelcurve.benchmarks.statistics import Summary
    from labelcurve.engine.data.reading_options import ReadingOptions
    from labelcurve.engine.runner.tuning import Tuned
    from labelcurve.engine.sweeps.dry_run import Plan

LISTS = ("strategies", "learners", "datasets", "sweeps")


@dataclass(frozen=True, kw_only=True)
class Outcome:
    curves: pa.Table
    picks: pa.Table
    summary: Summary
    folder: str  # or a URI, without any key that it held

    @property
    def failures(self) -> tuple[str, ...]:
        """A message for each group of runs that failed. The other runs are in the tables."""
        return self.summary.failures


def run(
    sweep: SweepLike,
    out: str | Path,
    *,
    address: str | None = None,
    workers: int | None = None,
    progress: Progress | None = None,
    **overrides: Any,
) -> Outcome:
    """Run what `out` lacks of a sweep, and write its tables and report there.

    `sweep` is a shipped sweep's name, a YAML file or a dict. `overrides` replace its keys.
    """
    from labelcurve.benchmarks.library import LIBRARY
    from labelcurve.benchmarks.report.write import REPORT_FILES
    from labelcurve.benchmarks.shipped import load_sweep
    from labelcurve.engine.runner import running
    from labelcurve.engine.runner.session import Session
    from labelcurve.engine.storage.manifest import FILE_NAME

    progress = progress or Progress()
    loaded, session = load_sweep(sweep, overrides), Session(address, workers, progress)
    configurations = running.plan(loaded, LIBRARY, progress)
    outputs = (FILE_NAME, *REPORT_FILES)
    with results_folder(out) as folder, running.claim_folder(folder, progress, outputs):
        with session:
            running.complete(loaded, configurations, folder, session, progress)
        return replace(report(folder), folder=without_secrets(out))


def dry_run(
    sweep: SweepLike, out: str | Path, *, workers: int | None = None, **overrides: Any
) -> Plan:
    """What `run` would do, with rough estimates of time and memory. It writes no results."""
    from labelcurve.benchmarks.library import LIBRARY
    from labelcurve.benchmarks.shipped import load_sweep
    from labelcurve.engine.runner.running import plan
    from labelcurve.engine.sweeps.dry_run import rehearse

    configurations = plan(load_sweep(sweep, overrides), LIBRARY, Progress())
    with results_folder(out) as folder:
        return rehearse(configurations, folder, workers)


def tune(
    sweep: SweepLike,
    out: str | Path,
    *,
    address: str | None = None,
    workers: int | None = None,
    progress: Progress | None = None,
    **overrides: Any,
) -> Tuned:
    """Search the settings that a sweep gives as ranges, and write the best as a sweep file."""
    from labelcurve.benchmarks.library import LIBRARY
    from labelcurve.benchmarks.shipped import load_sweep
    from labelcurve.engine.runner.running import claim_folder
    from labelcurve.engine.runner.session import Session
    from labelcurve.engine.runner.tuning import TUNING_FILES, Tuning

    progress = progress or Progress()
    tuning = Tuning(load_sweep(sweep, overrides), LIBRARY)
    session = Session(address, workers, progress)
    with results_folder(out) as folder, claim_folder(folder, progress, TUNING_FILES), session:
        tuned = tuning.run(folder, session, progress, portable=is_uri(out))
    return replace(tuned, sweep_file=f"{without_secrets(out)}/{Path(tuned.sweep_file).name}")


def report(
    folder: str | Path,
    *,
    metric: str | None = None,
    target: float | None = None,
    exports: Collection[str] = (),
) -> Outcome:
    """Write the tables and the report again from the runs that have finished so far."""
    from labelcurve.benchmarks.report.write import write_report
    from labelcurve.engine.storage.collection import load_results

    with results_folder(folder) as local:
        results = load_results(local, metric)
        summary = write_report(results, local, target=target, exports=exports)
    return Outcome(
        curves=results.curves, picks=results.picks, summary=summary, folder=without_secrets(folder)
    )


def embed(
    source: str | Path | Iterable[str],
    out: str | Path | None = None,
    *,
    encoder: str | Mapping[str, Any] | None = None,
    address: str | None = None,
    workers: int | None = None,
    progress: Progress | None = None,
    **reading: Unpack[ReadingOptions],
) -> pa.Table:
    """Embed a file's texts, or the texts given. Columns: row, text, vector, truncated."""
    from labelcurve.embedding import (
        embed_table,
        refuse_to_replace,
        write_embeddings,
    )
    from labelcurve.engine.data.columns import numbered, read_texts
    from labelcurve.engine.data.settings_file import validate
    from labelcurve.engine.encoding.model import DEFAULT_ENCODER
    from labelcurve.engine.runner.session import Session
    from labelcurve.engine.sweeps.schema import EncoderSpec

    if out is not None:
        refuse_to_replace(Path(out))
    if isinstance(source, str | Path):
        table = read_texts(Path(source), **reading)
    else:
        table = numbered(list(source))
    if not len(table):
        raise InputError("There is no text to embed.")
    spec = validate(EncoderSpec, encoder or DEFAULT_ENCODER, "The encoder")
    model = spec.resolve(automatic="float32")  # until `embed_table` has looked in the cache
    with Session(address, workers, progress) as session:
        embedded = embed_table(table, model, session, progress or Progress())
    if out is not None:
        write_embeddings(embedded, Path(out))
    return embedded


def inspect(file: str | Path, **reading: Unpack[ReadingOptions]) -> dict[str, Any]:
    """How a data file is understood: its columns, task type, classes and doubtful rows."""
    from labelcurve.engine.data.inspection import inspect_file

    return inspect_file(Path(file), **reading)


def listing(kind: str) -> pa.Table:
    """The names that a sweep can use: "strategies", "learners", "datasets" or "sweeps"."""
    import pyarrow as pa

    from labelcurve.benchmarks import catalogue, shipped

    if kind not in LISTS:
        raise unknown("list", kind, LISTS)
    if kind == "datasets":
        return pa.Table.from_pylist(catalogue.entries())
    if kind == "sweeps":
        sweeps = shipped.shipped_sweeps().items()
        rows = [
            {"name": name, "description": shipped.describe_sweep(path)} for name, path in sweeps
        ]
        return pa.Table.from_pylist(rows)

    from labelcurve.engine.learners import LEARNERS
    from labelcurve.strategies import STRATEGIES

    return pa.Table.from_pylist((STRATEGIES if kind == "strategies" else LEARNERS).describe())
