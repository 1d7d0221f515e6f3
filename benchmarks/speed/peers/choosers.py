"""Which peers have which of our strategies."""

from labelcurve.benchmarks.speed.peers import activeml, plain, smalltext
from labelcurve.benchmarks.speed.peers.run import Chooser

PEERS = {"plain loop": plain, "scikit-activeml": activeml, "small-text": smalltext}


def choosers(strategy: str, *, multilabel: bool) -> dict[str, Chooser]:
    return {
        name: peer.CHOOSERS[strategy]
        for name, peer in PEERS.items()
        if strategy in (peer.MULTILABEL if multilabel else peer.CHOOSERS)
    }
