"""Writing a batch as a sheet, and recording that it is out."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from labelcurve.engine.data.decoding import reading
from labelcurve.engine.errors import InputError
from labelcurve.engine.files import file_digest
from labelcurve.engine.progress import Progress
from labelcurve.labelling.corpus import Corpus, places
from labelcurve.labelling.facts import Batch, Release
from labelcurve.labelling.ids import as_numbers, batch_name
from labelcurve.labelling.project import Project, writing
from labelcurve.labelling.sheet_writing import (
    CONTEXT,
    SHEET_ENDINGS,
    label_studio_interface,
    write_sheet,
)

INTERFACE_FILE = "label_studio.xml"
CONTEXT_CHARACTERS = 400  # on each side


def check_sheet_name(out: Path) -> None:
    if out.suffix.lower() not in SHEET_ENDINGS:
        raise InputError(f"{out}: a sheet's name should end in {', '.join(SHEET_ENDINGS)}.")


def make_way(project: Project, out: Path, progress: Progress) -> None:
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


def next_number(project: Project) -> int:
    sheets = sum(not batch.on_page for batch in project.batches.values())
    return 1 + sheets - sum(own.replaced for own in project.releases.values())


def new_batch(
    project: Project, corpus: Corpus, out: Path, texts: dict[str, str], audit: Iterable[str] = ()
) -> Batch:
    number, aspects, audit = next_number(project), project.aspects, list(audit)
    return Batch(
        name=batch_name(number, [list(texts), audit, aspects.ids, aspects.names]),
        number=number,
        file=project.stored_name(out),
        texts=texts,
        audit=audit,
        sentences=corpus.in_sentences,
        asked=aspects.current_ids,
        naming=project.naming(),
    )


def hand_out(
    project: Project,
    batch: Batch,
    corpus: Corpus,
    out: Path,
    progress: Progress,
    asides: Mapping[str, Sequence[str]] | None = None,
) -> list[str]:
    """The rows' ids. `asides` are further columns."""
    texts = {f"{batch.name}-{key}": text for key, text in batch.texts.items()}
    aspects, ending, asides = project.aspects.current, out.suffix.lower(), dict(asides or {})
    if corpus.review_starts is not None:
        indices = places(as_numbers(batch.texts), corpus.keys).tolist()
        asides[CONTEXT] = [_in_its_review(corpus, index) for index in indices]
    with writing(out) as scratch:
        write_sheet(texts, asides, aspects, scratch, ending, corpus.delimiter)
        project.add(batch.model_copy(update={"digest": file_digest(scratch)}))
        project.save()  # before the sheet appears: a crash may reserve rows, but orphans no sheet
    if ending == ".json":
        with writing(project.folder / INTERFACE_FILE) as scratch:
            scratch.write_text(label_studio_interface(aspects, CONTEXT in asides), encoding="utf-8")
        progress.note(f"Label Studio's labelling interface: {project.folder / INTERFACE_FILE}")
    return list(texts)


def _in_its_review(corpus: Corpus, index: int) -> str:
    before, after = corpus.around(index) if index >= 0 else ("", "")
    if not (before or after):
        return ""
    before, after = before[-CONTEXT_CHARACTERS:], after[:CONTEXT_CHARACTERS]
    return f"{before} ⟦{corpus.texts[index][:CONTEXT_CHARACTERS]}⟧ {after}".strip()
