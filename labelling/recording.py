"""From what the files say now to new facts. What no file says any more is kept."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass

from labelcurve.engine.progress import Progress
from labelcurve.labelling.facts import Answer, AnswerSource, Withdrawal
from labelcurve.labelling.log import now
from labelcurve.labelling.project import Project


@dataclass(frozen=True)
class Contents:
    source: AnswerSource  # its id is found here
    answers: Sequence[Answer]
    undone: Collection[int] = ()  # corrections whose cell holds the model's guess again


def record(project: Project, files: Sequence[Contents], progress: Progress) -> None:
    before: dict[int, list[Answer]] = defaultdict(list)
    for answer in project.answers:
        before[answer.source].append(answer)
    by_place = {(source.through, source.file): source for source in project.sources.values()}
    gone = [s for s in project.sources.values() if s.file and not project.path_of(s.file).exists()]
    for file in files:
        known = by_place.get((file.source.through, file.source.file))
        if not known and not file.answers:
            continue
        if not known and (known := _moved(file, gone, before)):
            gone.remove(known)
        source = file.source.model_copy(update={"id": known.id if known else len(project.sources)})
        if source != known:
            project.add(source)
        new, changed = _differences(before[source.id], file.answers)
        if withdrawn := sorted({*changed, *file.undone}):
            project.add(Withdrawal(answers=withdrawn))
        if count := max(len(withdrawn), sum(answer.reason == "correction" for answer in new)):
            progress.note(f"Corrections read from {project.source_name(source.id)}: {count:,}.")
        time = now()
        for answer in new:
            answer.id, answer.source, answer.time = len(project.history), source.id, time
            project.add(answer)

    given = {answer.key for file in files for answer in file.answers}
    from_files = (a for a in project.answers if project.sources[a.source].through != "page")
    kept = Counter(a.source for a in from_files if a.key not in given and not a.sentiment)
    for number, count in kept.items():
        name = project.source_name(number)
        progress.note(f"Labels kept, though no longer in {name} or any other file: {count:,}.")


def _moved(
    file: Contents, gone: Iterable[AnswerSource], before: Mapping[int, Sequence[Answer]]
) -> AnswerSource | None:
    """The vanished file that this one repeats. One that contradicts it may be a colleague's."""
    said = {answer.said for answer in file.answers}
    questions = set(map(_question, file.answers))

    def repeated(source: AnswerSource) -> tuple[float, int]:
        shared = [answer for answer in before[source.id] if _question(answer) in questions]
        if not shared or any(answer.said not in said for answer in shared):
            return 0, 0
        return len(shared) / len(before[source.id]), len(shared)

    alike = (s for s in gone if s.through == file.source.through and repeated(s)[0] > 0.5)
    return max(alike, key=lambda s: (s.digest == file.source.digest, repeated(s)), default=None)


def _differences(old: Sequence[Answer], fresh: Sequence[Answer]) -> tuple[list[Answer], list[int]]:
    """The answers that are new, and the ids of those that they replace."""
    old, fresh = _unmatched(old, fresh, by_tab=True)
    old, fresh = _unmatched(old, fresh, by_tab=False)
    lost: dict[object, list[Answer]] = defaultdict(list)
    for answer in old:
        lost[_question(answer)].append(answer)
    changed: list[int] = []
    for answer in fresh:
        # Where both have a name, one person's answer never replaces another's.
        own = [a for a in lost[_question(answer)] if a.who in (None, answer.who or a.who)]
        replaced = [a for a in own if a.tab == answer.tab] or own[:1]
        if replaced and answer.reason == "given":  # it may have been rechecked
            answer.asked = tuple(sorted({*answer.asked, *replaced[0].asked}))
        changed += [a.id for a in replaced]
    return fresh, changed


def _unmatched(
    old: Sequence[Answer], fresh: Sequence[Answer], *, by_tab: bool
) -> tuple[list[Answer], list[Answer]]:
    """Both without the answers that they have in common."""
    waiting: dict[object, list[Answer]] = defaultdict(list)
    for answer in old:
        waiting[answer.said, by_tab and answer.tab].append(answer)
    new = []
    for answer in fresh:
        if same := waiting.get((answer.said, by_tab and answer.tab)):
            same.pop()
        else:
            new.append(answer)
    return [answer for answers in waiting.values() for answer in answers], new


def _question(answer: Answer) -> tuple[str, bool]:
    return answer.key, bool(answer.sentiment)
