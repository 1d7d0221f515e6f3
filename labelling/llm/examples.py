"""A project's prompt. Its examples are pinned, since another prompt is paid for again."""

from collections.abc import Container
from itertools import chain, zip_longest

import numpy as np

from labelcurve.engine.data.labels import NO_ASPECT
from labelcurve.engine.progress import Progress
from labelcurve.labelling.consensus import Consensus
from labelcurve.labelling.llm.prompt import Prompt
from labelcurve.labelling.project import Project
from labelcurve.labelling.settings import PinnedPrompt

USUAL_EXAMPLES = 8
MAX_EXAMPLE_CHARACTERS = 1_000


def pin_prompt(
    project: Project, found: Consensus, wanted: int | None, *, anew: bool, progress: Progress
) -> None:
    settings, pinned = project.settings, project.settings.prompt
    if wanted is None:
        wanted = pinned.wanted if pinned else USUAL_EXAMPLES
    fresh = PinnedPrompt(
        wanted=wanted,
        examples=_varied(found, _usable(project, found))[:wanted],
        asked=project.aspects.current_ids,
        multilabel=found.multilabel,
        offers_none=NO_ASPECT in found.classes,
    )
    if (
        anew
        or not pinned
        or (pinned.wanted, pinned.asked) != (wanted, fresh.asked)
        or settings.multilabel not in (None, pinned.multilabel)
    ):
        settings.prompt = fresh
    elif len(fresh.examples) > len(pinned.examples):
        progress.note(
            f"The prompt keeps its {len(pinned.examples)} examples, so that its answers stay "
            "valid. There are more now: --new-examples uses them, and asks about every row again."
        )


def pinned_prompt(project: Project, found: Consensus, test_keys: Container[str]) -> Prompt:
    pinned, aspects = project.settings.prompt, project.aspects
    assert pinned
    usable, examples = _usable(project, found), []
    for key in pinned.examples:
        if key in usable and key not in test_keys:
            marks = found.targets[usable[key]]
            names = [name for name, mark in zip(aspects.names, marks, strict=False) if mark]
            if pinned.multilabel or len(names) == 1 or (pinned.offers_none and not names):
                examples.append((found.texts[key], names))
    classes = {aspect.name: aspect.description for aspect in aspects.current}
    return Prompt(
        classes=classes | ({NO_ASPECT: "none of the others"} if pinned.offers_none else {}),
        multilabel=pinned.multilabel,
        subject=project.settings.subject,
        examples=examples,
    )


def _usable(project: Project, found: Consensus) -> dict[str, int]:
    """The places in the consensus of the texts that may be examples, by key."""
    audited = set().union(*(batch.audit for batch in project.batches.values()))
    audited |= {answer.key for answer in project.history if answer.reason == "audit"}
    complete = np.asarray(found.known.all(1))
    return {
        key: row
        for row, (key, text) in enumerate(found.texts.items())
        if complete[row] and key not in audited and len(text) <= MAX_EXAMPLE_CHARACTERS
    }


def _varied(found: Consensus, usable: dict[str, int]) -> list[str]:
    """One for each class in turn, and one without any. Keys are in random order."""
    keys = np.array(sorted(usable), object)
    targets = found.targets[[usable[key] for key in keys]]
    groups = (keys[marks] for marks in (*targets.T, ~targets.any(1)))
    by_size = sorted(groups, key=len, reverse=True)
    return list(dict.fromkeys(filter(None, chain(*zip_longest(*by_size)))))
