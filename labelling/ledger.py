"""Keeping every answer that was ever read, so that no lost row or sheet loses a label."""

from collections import Counter
from collections.abc import Iterable, Sequence

from labelcurve.engine.progress import Progress
from labelcurve.labelling.project import EXPORT, Answer, Project

Place = tuple[str, str]  # file and key


def record(project: Project, fresh: Sequence[Answer], progress: Progress) -> None:
    """What a file says now replaces what it said. What no file says any more is kept.

    The exception is a row that has a new answer elsewhere, as in a renamed and corrected sheet.
    """
    before, now = _by_place(project.answers), _by_place(fresh)
    stands_for = {part: a.parts[0] for a in project.aspects.root for part in a.parts}

    def said(answers: Iterable[Answer]) -> set[object]:
        return {
            (a.labels is None, frozenset(map(stands_for.get, a.labels or ())), a.sentiment)
            for a in answers
        }

    changed = {
        key: said(own)
        for (file, key), own in now.items()
        if said(own) != said(before.get((file, key), ()))
    }
    kept: list[Answer] = []
    overruled: Counter[str] = Counter()
    for place, old in before.items():
        if place in now and said(now[place]) == said(old):
            for answer in now[place]:
                if answer.batch is None:  # the file may have gained aspects since
                    answer.asked = old[0].asked
        elif place not in now and place[1] not in changed:
            kept += old
        elif place in now or changed[place[1]] != said(old):
            project.superseded += old
            overruled[place[0]] += place not in now
    project.answers = [*kept, *fresh]

    still_given = {answer.key for answer in fresh}
    for file, count in Counter(a.file for a in kept if a.key not in still_given).items():
        progress.note(f"Labels kept, though no longer in {file_name(project, file)}: {count:,}.")
    for file, count in (+overruled).items():
        progress.note(
            f"Labels once in {file_name(project, file)} that new ones replace: {count:,}."
        )


def mark_rechecked(project: Project, file: str) -> bool:
    """The file's rows were checked for all of today's aspects. False if it has no answers."""
    answers = [answer for answer in project.answers if answer.file == file]
    for answer in answers:
        answer.asked = project.aspects.parts
        if answer.batch:
            project.batches[answer.batch].asked = answer.asked
    return bool(answers)


def file_name(project: Project, file: str) -> str:
    return "the export" if file == EXPORT else str(project.path_of(file))


def _by_place(answers: Iterable[Answer]) -> dict[Place, list[Answer]]:
    found: dict[Place, list[Answer]] = {}
    for answer in answers:
        found.setdefault((answer.file, answer.key), []).append(answer)
    return found
