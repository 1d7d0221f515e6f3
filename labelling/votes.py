"""Which answers count: not those that a correction overrules, or that a skip takes back."""

from collections import defaultdict
from functools import cache

from labelcurve.labelling.facts import Answer
from labelcurve.labelling.project import Project

Votes = dict[str, list[Answer]]  # by key
Voice = tuple[int, str | None]  # source and tab


def votes(project: Project) -> tuple[Votes, Votes, dict[int, Votes]]:
    """Those on labels, on a row's sentiment, and by aspect on its sentiment.

    A skipped text is among the first, with none.
    """
    labels: Votes = {}
    sentiments: Votes = {}
    opinions: dict[int, Votes] = defaultdict(dict)
    for answer in project.answers:
        (sentiments if answer.sentiment else labels).setdefault(answer.key, []).append(answer)
        for aspect in {project.aspects.whole(part).id for part in answer.opinions or ()}:
            opinions[aspect].setdefault(answer.key, []).append(answer)

    @cache
    def ever_said() -> dict[Voice, dict[str, list[Answer]]]:
        found: dict[Voice, Votes] = defaultdict(dict)
        for answer in project.history:
            if answer.labels is not None:
                found[answer.source, answer.tab].setdefault(answer.key, []).append(answer)
        return found

    @cache
    def is_copy(voice: Voice, of: Voice) -> bool:
        """It says only what the other has said, where colleagues would differ somewhere."""
        own, other = ever_said()[voice], ever_said()[of]
        shared = own.keys() & other.keys()
        return bool(shared) and all(own[k][-1].said in [a.said for a in other[k]] for k in shared)

    def counted(answers: list[Answer]) -> list[Answer]:
        if len(answers) == 1:
            return [] if answers[0].is_skip else answers
        overruled = max(answer.overrules for answer in answers)
        skips = {(answer.source, answer.tab) for answer in answers if answer.is_skip}
        return [
            a
            for a in answers
            if a.id >= overruled or a.overrules == overruled
            if not a.is_skip
            if not any(is_copy((a.source, a.tab), skip) for skip in skips - {(a.source, a.tab)})
        ]

    labels = {key: counted(answers) for key, answers in labels.items()}

    def unless_skipped(cast: Votes) -> Votes:
        return {key: counted(own) for key, own in cast.items() if labels.get(key) != []}

    by_aspect = {aspect: unless_skipped(cast) for aspect, cast in opinions.items()}
    return labels, unless_skipped(sentiments), by_aspect
