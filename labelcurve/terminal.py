"""Printing results. Users' text is never read as markup or as control codes."""

from __future__ import annotations

import re
import shlex
from collections import Counter
from collections.abc import Container, Mapping, Sequence
from datetime import timedelta
from typing import TYPE_CHECKING, Any

from rich import box
from rich.console import Console
from rich.table import Column, Table
from rich.text import Text

if TYPE_CHECKING:
    from labelcurve.api import Outcome
    from labelcurve.benchmarks.statistics import Summary
    from labelcurve.benchmarks.statistics.standings import Standings
    from labelcurve.engine.runner.tuning import Tuned
    from labelcurve.engine.sweeps.dry_run import Plan

output = Console(highlight=False, markup=False, emoji=False)
errors = Console(highlight=False, markup=False, emoji=False, stderr=True)
CONTROL_CODES = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")
WIDTH_IN_LOGS = 160


def plain(value: object, style: str = "") -> Text:
    return Text(CONTROL_CODES.sub(lambda found: repr(found[0])[1:-1], str(value)), style)


def say(message: object, style: str = "") -> None:
    output.print(plain(message, style), soft_wrap=True)


def print_rows(rows: Sequence[Mapping[str, object]], title: str | None = None) -> None:
    columns = (Column(plain(name), overflow="fold") for name in rows[0])
    table = Table(*columns, box=box.SIMPLE_HEAD, title=title and plain(title), title_justify="left")
    for row in rows:
        table.add_row(*(plain("" if value is None else value) for value in row.values()))
    if not output.is_terminal:
        output.width = WIDTH_IN_LOGS
    output.print(table)


def print_outcome(outcome: Outcome, already_said: Container[str] = ()) -> None:
    from labelcurve.benchmarks.published import comparison_rows

    summary = outcome.summary
    for standings in summary.judged:
        _print_standings(summary, standings)
    if beside_published := comparison_rows(summary):
        print_rows(beside_published, f"{summary.metric.heading} in points")
    for sentence in summary.verdict:
        say(sentence, "bold")
    for note in summary.notes:
        if note not in already_said:
            say(note, "dim")
    say(f"Report: {outcome.folder}/report.html")
    _print_failures(outcome.failures)
    if outcome.failures:
        errors.print(plain(f"Tracebacks: {outcome.folder}/store/failures.log"), soft_wrap=True)


def _print_standings(summary: Summary, standings: Standings) -> None:
    rows = (summary.final_by_dataset if standings.dataset else summary.final).to_pylist()
    baseline = "random" if standings.selects_labels else standings.baseline_name
    shown = [
        _final_row(row, summary.metric.title, baseline)
        for row in rows
        if row["dataset"] == standings.dataset
    ]
    filled = [name for name in shown[0] if any(row[name] for row in shown)]
    title = f"{standings.dataset or summary.title}, 95% intervals"
    print_rows([{name: row[name] for name in filled} for row in shown], title)
    say(f"Best constant answer: {standings.lines.best_constant:.3f}")
    for model, score in standings.lines.all_labels.items():
        say(f"With all labels ({model}): {score:.3f}")
    say("")


def _final_row(row: Mapping[str, Any], metric: str, baseline: str) -> dict[str, str]:
    def with_interval(name: str, form: str) -> str:
        if row.get(name) is None:
            return ""
        low, high = row.get(f"{name}_low"), row.get(f"{name}_high")
        bounds = "" if low is None or high is None else f" ({low:{form}} to {high:{form}})"
        return f"{row[name]:{form}}{bounds}"

    return {
        "": row["name"],
        "labels": f"{row['n_labels']:,}",
        "micro-F1": with_interval("micro_f1", ".3f"),
        "macro-F1": with_interval("macro_f1", ".3f"),
        metric: with_interval("score", "z.3f"),  # replaces a column of the same name
        "any gold": with_interval("any_gold_f1", ".3f"),
        "labels for seeds": with_interval("labels_for_seeds", ",.0f"),
        "cost": with_interval("cost", ",.4g"),
        "curve mean": with_interval("area", ".3f"),
        f"vs {baseline}": with_interval("difference", "+z.3f") + " *" * bool(row["significant"]),
    }


def print_plan(plan: Plan) -> None:
    def timed(row: dict[str, Any]) -> dict[str, object]:
        seconds = row.pop("core_seconds")
        return row | {"time on one core": timedelta(seconds=round(seconds))}

    for table in (plan.runs, plan.encoding):
        if len(table):
            print_rows([timed(row) for row in table.to_pylist()])
    runs, stored = (sum(plan.runs[name].to_pylist()) for name in ("runs", "stored"))
    say(f"{runs:,} runs, of which {stored:,} are stored.", "bold")
    if stored < runs:
        say(
            f"Roughly {timedelta(seconds=round(plan.seconds))} and "
            f"{plan.memory_bytes / 1e9:.1f} GB on {plan.workers} CPU workers like this machine's."
        )


def print_tuned(tuned: Tuned) -> None:
    from labelcurve.engine.metrics import Metric
    from labelcurve.engine.runner.tuning import TRIALS_FILE

    states = Counter(tuned.trials["state"].to_pylist())
    say(f"Trials: {', '.join(f'{count} {state}' for state, count in states.items())}.")
    say(f"Best: {', '.join(f'{name} = {value}' for name, value in tuned.best.items())}", "bold")
    metric = Metric(tuned.metric).title
    say(f"Mean validation {metric}: {tuned.score:.3f} (the best of many, so optimistic).")
    say(f"Every trial: {tuned.sweep_file.rpartition('/')[0]}/{TRIALS_FILE}")
    say(f"Score it on test data with: labelcurve run {shlex.quote(tuned.sweep_file)}")
    _print_failures(tuned.failures)


def _print_failures(failures: Sequence[str]) -> None:
    for failure in failures:
        errors.print(plain(f"Failed: {failure}", "red"), soft_wrap=True)


def print_seed_advice(rows: Sequence[Mapping[str, Any]]) -> None:
    words: dict[tuple[str, ...], list[str]] = {}
    for row in rows:
        word = f"{row['word']} (rather {row['rather']})" if row["rather"] else row["word"]
        words.setdefault((row["dataset"], row["advice"], row["aspect"]), []).append(word)
    columns = ("data set", "advice", "aspect", "words")
    lines = [dict(zip(columns, (*key, ", ".join(own)), strict=True)) for key, own in words.items()]
    if lines:
        print_rows(lines)
    else:
        say("There is no word to add or to drop.")


def print_facts(facts: Mapping[str, Any]) -> None:
    for name, value in facts.items():
        label = name.replace("_", " ")
        if isinstance(value, Mapping):
            if value:
                print_rows([{label: key, "rows": item} for key, item in value.items()])
        elif isinstance(value, list | tuple):
            if value:
                say(f"{label}: {(' ' if label == 'notes' else ', ').join(map(str, value))}")
        elif value is not None:
            say(f"{label}: {value}")
