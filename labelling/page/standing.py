"""Where the project stands: the figures that cost too much to work out after every answer."""

from dataclasses import dataclass, field
from typing import Any

from labelcurve.engine.progress import Progress
from labelcurve.labelling.agreement import agreement_in
from labelcurve.labelling.checking import Checks
from labelcurve.labelling.doubts import Doubt, disputes, likely_slips
from labelcurve.labelling.findings.findings import USUAL_MARGIN, Findings
from labelcurve.labelling.findings.wording import with_bounds
from labelcurve.labelling.fitting import Fit
from labelcurve.labelling.labelled import Labelled
from labelcurve.labelling.training import Training


@dataclass(frozen=True)
class Standing:
    answers: int = -1  # the length of the history that it is for
    labelled: int = 0
    sentences: list[str] = field(default_factory=list)
    aspects: list[dict[str, Any]] = field(default_factory=list)
    doubts: list[Doubt] = field(default_factory=list)

    @classmethod
    def of(cls, training: Training) -> Standing:
        checks, agreement = Checks(training), agreement_in(training.project)
        sentences = checks.estimate().sentences()
        if agreement.exact is not None:
            sentences.append(
                f"Texts that several people labelled: {agreement.texts:,}. "
                f"They fully agree {agreement.exact:.0%} of the time."
            )
        alphas = {row["aspect"]: row["alpha"] for row in agreement.aspects.to_pylist()}
        return cls(
            len(training.project.history),
            len(training.consensus.texts),
            sentences,
            [row | {"alpha": alphas.get(row["aspect"])} for row in training.counts().to_pylist()],
            [*disputes(checks), *likely_slips(checks)],
        )


def shares_in_words(training: Training) -> dict[str, str]:
    """By aspect, as `predict` gives them. It reads the whole corpus."""
    fit = Fit.of(training, Progress())
    labelled = Labelled.of(training.corpus, fit.model, fit, Progress())
    rows = Findings(labelled, [], USUAL_MARGIN).summary.to_pylist()
    return {row["aspect"]: with_bounds(row, "share") for row in rows if row["share"] is not None}
