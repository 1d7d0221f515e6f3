"""Proposing aspects for a corpus, or for the rows that have none of a project's."""

from dataclasses import replace
from pathlib import Path
from typing import Unpack

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import torch

from labelcurve.engine.data.formats.in_memory import Source
from labelcurve.engine.data.labels import NO_ASPECT, label_key
from labelcurve.engine.devices import default_device
from labelcurve.engine.errors import InputError
from labelcurve.engine.learners.guided.context import ReadingOrder
from labelcurve.engine.learners.guided.sample import SAMPLE_ROWS, Sample, common_words
from labelcurve.engine.learners.guided.themes import EMPTY_WORDS, find_themes
from labelcurve.engine.learners.guided.wording import catch_alls
from labelcurve.engine.preparation.embedder import Embedder
from labelcurve.engine.progress import Progress
from labelcurve.engine.task import Rows, Task
from labelcurve.labelling.corpus import Corpus, path_of, places
from labelcurve.labelling.embedder import pin_encoder, pinned_model
from labelcurve.labelling.gathering import gather
from labelcurve.labelling.head import Head
from labelcurve.labelling.location import opened_if_any, project_folder
from labelcurve.labelling.options import Options, with_options
from labelcurve.labelling.outputs import check_outputs, output
from labelcurve.labelling.project import Project
from labelcurve.labelling.training import Training

USUAL_COUNT, MAX_COUNT, ROWS_A_THEME = 15, 200, 10
LONG_TEXT = 200  # characters
EXAMPLE_CHARACTERS = 200
# Links, mail addresses and HTML, whose pieces would pass for a theme's words.
NOT_PROSE = r"(?i)(https?://|www\.)\S+|\S+@\S+\.\S+|</?[a-z][^<>]*>|&[a-z]+;"
SCHEMA = pa.schema(
    [
        ("name", pa.string()),
        ("words", pa.list_(pa.string())),
        ("share", pa.float64()),
        ("examples", pa.list_(pa.string())),
        ("rows", pa.list_(pa.int64())),
    ]
)


def discover(
    file: Source,
    out: str | Path | None = None,
    *,
    k: int = USUAL_COUNT,
    everything: bool = False,
    progress: Progress | None = None,
    **options: Unpack[Options],
) -> pa.Table:
    """Propose aspects. Once a project has some, only the rows without any are looked at.

    Args:
        file: The export, as for `suggest`. Long reviews are read as sentences.
        out: A `.txt` file for the proposals, which `suggest` takes as `seed_words`.
        k: The most proposals.
        everything: Look at all rows, also those that have an aspect.
        progress: Receives the notes.
        **options: The other options of `suggest`. None of them is remembered.

    Returns:
        For each proposal a `name`, its `words`, its rough `share` of the texts, `examples`, and the
        positions of its `rows` among the at most 10,000 texts that were looked at.

    Example:
        >>> texts = [f"{what} {n}." for what in ("Loud noise", "High price") for n in range(15)]
        >>> sorted(map(sorted, labelcurve.discover(texts, k=2)["words"].to_pylist()))
        [['high', 'price'], ['loud', 'noise']]
    """
    progress, path = progress or Progress(), None if out is None else Path(out)
    if not 2 <= k <= MAX_COUNT:
        raise InputError(f"k should be from 2 to {MAX_COUNT}.")
    check_outputs([(path, (".txt",))], path_of(file))
    with opened_if_any(project_folder(path_of(file), options)) as project:
        is_named = project.aspects.names or {"aspects", "seed_words"} & options.keys()
        if is_named and not everything:
            corpus = gather(project, file, options, progress)
            training = Training(project, corpus, options, progress)
            indices, share = _without_aspect(training)
            progress.note(f"These are the themes of the {share:.0%} of texts without any aspect.")
        else:
            corpus, share = _read(project, file, options, progress), 1.0
            indices = corpus.distinct[:SAMPLE_ROWS]
        found = proposals(project, corpus, indices, k, progress)
    found = found.set_column(2, "share", [found["share"].to_numpy() * share])
    if path:
        with output(path) as scratch:
            scratch.write_text(_as_seed_file(found), encoding="utf-8")
    return found


def proposals(
    project: Project, corpus: Corpus, indices: np.ndarray, k: int, progress: Progress
) -> pa.Table:
    pinned = pin_encoder(project, corpus.records.texts, progress)
    embedder = Embedder(pinned_model(pinned), default_device(gpu_allowed=False), progress)
    table, count = corpus.table(indices), min(k, len(indices) // ROWS_A_THEME)
    language = project.settings.language or pinned.language or "english"
    cleaned = pc.replace_substring_regex(table["text"], NOT_PROSE, " ")
    prose = table.drop_columns("text").append_column("text", cleaned)
    task = Task(
        classes=(), multilabel=True, pool=Rows(prose, torch.empty(len(table), 0)), language=language
    )
    if count < 2 or len(words := common_words(task)) < 2:
        raise InputError(
            f"{corpus.records.origin}: {len(indices)} distinct texts are too few for themes."
        )
    task = replace(
        task,
        pool=replace(embedder.rows(table, {"vectors"}), table=prose),
        phrases=embedder.phrases([*words, *EMPTY_WORDS]),
    )
    copies, rows = corpus.copies(corpus.keys[indices]), []
    for theme in find_themes(Sample(task, ReadingOrder(task.pool)), count, project.settings.seed):
        members = theme.members.numpy()
        # A name that the project has would replace that aspect's seed words.
        if names := [word for word in theme.words if label_key(word) not in project.aspects.ids]:
            examples = table["text"].take(theme.examples).to_pylist()
            share = copies[members].sum() / copies.sum()
            rows.append([names[0], theme.words, share, examples, np.sort(indices[members])])
    return pa.Table.from_pylist([dict(zip(SCHEMA.names, row, strict=True)) for row in rows], SCHEMA)


def _read(project: Project, export: Source, options: Options, progress: Progress) -> Corpus:
    project.settings = settings = with_options(project.settings, options)
    corpus = Corpus.read(export, settings, options.get("encoding"))
    if "sentences" in options or corpus.in_sentences or not are_long(corpus):
        return corpus
    progress.note(
        "The reviews are long, so they are read as sentences. Label them so too, with --sentences."
    )
    return Corpus.read(
        export, settings.model_copy(update={"sentences": True}), options.get("encoding")
    )


def are_long(corpus: Corpus) -> bool:
    return bool(np.mean([len(text) for text in corpus.texts[:SAMPLE_ROWS]]) > LONG_TEXT)


def _without_aspect(training: Training) -> tuple[np.ndarray, float]:
    """Those of the pool's texts, as indices of the corpus, and their share."""
    head, found, corpus = Head.of(training.for_choosing), training.consensus, training.corpus
    answers = head.answers(head.chances(training.task.pool))
    answers[places(found.keys, training.keys)] = found.targets
    vague = {NO_ASPECT, *catch_alls(head.classes, training.settings.subject)}
    copies = corpus.copies(training.keys)
    left = (copies > 0) & ~answers[:, [name not in vague for name in head.classes]].any(1)
    return places(training.keys[left], corpus.keys)[:SAMPLE_ROWS], copies[left].sum() / copies.sum()


def _as_seed_file(found: pa.Table) -> str:
    lines = ["# Each line proposes an aspect. Rename, join and delete them, then use --seed-words."]
    for row in found.to_pylist():
        lines += ["", f"# About {row['share']:.0%} of the texts, such as:"]
        lines += [f"#   {' '.join(text.split())[:EXAMPLE_CHARACTERS]}" for text in row["examples"]]
        lines.append(f"{row['name']}: {', '.join(row['words'])}")
    return "\n".join(lines) + "\n"
