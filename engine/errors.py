"""Errors that users see as a message, with no traceback."""

from collections.abc import Iterable
from difflib import get_close_matches

MAX_NAMES_SHOWN = 30


class InputError(Exception):
    """Something that the user gave us cannot be used. The message names the cause.

    Example:
        >>> try:
        ...     labelcurve.listing("strategy")
        ... except labelcurve.InputError as error:
        ...     print(error)
        Unknown list 'strategy'. Did you mean 'strategies'?
    """


class RunError(Exception):
    """The work could not go on. What was finished is kept, and the same call resumes.

    A run that fails does not raise this. It is listed in `Outcome.failures`, and the others go on.

    Example:
        >>> try:
        ...     outcome = labelcurve.run("demo", "runs/demo", seeds=2, budget=40)
        ... except labelcurve.RunError as error:
        ...     print(f"Stopped, to be resumed: {error}")
    """


def unknown(kind: str, name: object, valid: Iterable[str]) -> InputError:
    """The error for a name that is not among `valid`, with the nearest one that is."""
    by_folded = {choice.casefold(): choice for choice in valid}
    nearest = get_close_matches(str(name).casefold(), by_folded, n=1, cutoff=0.55)
    choices = list(by_folded.values())
    if nearest:
        hint = f"Did you mean {by_folded[nearest[0]]!r}?"
    elif choices:
        more = ", ..." if len(choices) > MAX_NAMES_SHOWN else "."
        hint = f"Choose from: {', '.join(choices[:MAX_NAMES_SHOWN])}{more}"
    else:
        hint = "None is accepted here."
    return InputError(f"Unknown {kind} {name!r}. {hint}")
