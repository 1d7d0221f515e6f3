"""The built-in selection strategies, one (or a close family) a file."""

from labelcurve.engine.registry.components import Registry
from labelcurve.engine.strategy import Strategy

_BUILT_IN = {
    "random": "random:Random",
    "auto": "auto:Auto",
    "least-confidence": "uncertainty:LeastConfidence",
    "margin": "uncertainty:Margin",
    "entropy": "uncertainty:Entropy",
    "bald": "disagreement:Bald",
    "committee": "disagreement:Committee",
    "power": "power:Power",
    "coreset": "coreset:CoreSet",
    "kmeans": "kmeans:KMeans",
    "typiclust": "typiclust:TypiClust",
    "probcover": "probcover:ProbCover",
    "maxherding": "herding:MaxHerding",
    "badge": "badge:Badge",
    "uncertainty-herding": "herding:UncertaintyHerding",
    "cluster-margin": "cluster_margin:ClusterMargin",
    "contrastive": "contrastive:Contrastive",
    "discriminative": "discriminative:Discriminative",
    "cardinality-inconsistency": "inconsistency:CardinalityInconsistency",
    "cvirs": "inconsistency:Cvirs",
    "besra": "besra:Besra",
    "subsample": "subsampling:Subsample",
    "anchoral": "subsampling:AnchorAL",
}

STRATEGIES = Registry(
    "strategy",
    "labelcurve.strategies",
    Strategy,  # type: ignore[type-abstract]
    {name: f"{__name__}.{target}" for name, target in _BUILT_IN.items()},
)
