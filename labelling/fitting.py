"""A project's final model, with the checks that were made of it."""

from dataclasses import dataclass

from labelcurve.engine.progress import Progress
from labelcurve.labelling.audit import AuditScore
from labelcurve.labelling.checking import Checks
from labelcurve.labelling.head import Head
from labelcurve.labelling.model import Model
from labelcurve.labelling.tones import ToneTraining
from labelcurve.labelling.training import Training


@dataclass(frozen=True)
class Fit:
    model: Model
    checks: Checks
    tones: ToneTraining | None
    estimate: AuditScore

    @classmethod
    def of(cls, training: Training, progress: Progress, *, for_a_report: bool = False) -> Fit:
        checks = Checks(training)
        aspects = checks.calibrated(Head.of(training.fit(training.everything)))
        wanted = wants_opinions(training, anyway=for_a_report)
        tones = ToneTraining(checks, aspects, progress) if wanted else None
        model = Model(
            learner=training.choices["learner"],
            needs=training.setup.needs,
            device=training.task.device,
            encoder=training.pinned.model_copy(update={"folder": None}),  # not to follow a change
            sentences=training.corpus.in_sentences,
            aspects=aspects,
            sentiment=training.row_sentiment(),
            tones=tones.head() if tones else None,
        )
        return cls(model, checks, tones, checks.estimate())


def wants_opinions(training: Training, *, anyway: bool = False) -> bool:
    """They take a second encoder, so by default there must be a sign that they are wanted."""
    settings = training.settings
    if settings.opinions is not None:
        return settings.opinions
    signs = (anyway, settings.stars, settings.sentiment_encoder, training.sentiments)
    return any(signs) or bool((training.consensus.opinions >= 0).any())
