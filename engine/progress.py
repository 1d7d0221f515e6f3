"""What the engine tells a display."""

from collections.abc import Callable, Sequence

Ranking = Callable[[], Sequence[tuple[str, float]]]
"""Computes each arm's mean final micro-F1 so far, best first. In `tune`, its validation score."""


class Progress:
    """Receives a call's notes and counts. It shows nothing, so override what you want to see.

    Example:
        >>> class Notes(labelcurve.Progress):
        ...     def note(self, message):
        ...         print(message)
        >>> outcome = labelcurve.run("demo", "runs/demo", seeds=2, budget=40, progress=Notes())
        demo: ...
    """

    def note(self, message: str) -> None:
        """Called with something that the user should read, such as how the data was split."""

    def embedding(self, encoder: str, done: int, total: int) -> None:
        """Called as `encoder` embeds the `total` texts that were not in the cache."""

    def annotating(self, model: str, done: int, total: int) -> None:
        """Called as a language model replies about the `total` texts that were not in the cache."""

    def runs(self, done: int, total: int, ranking: Ranking) -> None:
        """Called as runs finish. `done` includes stored runs, and `ranking()` lists the arms."""
