"""Sentiment for each aspect of a text."""

LEARNERS: dict[str, str] = {"opinions": f"{__name__}.learner:Opinions"}
