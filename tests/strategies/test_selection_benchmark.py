import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression
from strategy_states import clustered, make

from labelcurve.benchmarks.speed import selection
from labelcurve.benchmarks.speed.peers.choosers import PEERS, choosers
from labelcurve.benchmarks.speed.peers.model import Model, Problem

pytestmark = pytest.mark.filterwarnings("ignore")

TINY = {"rows": 300, "large_rows": 600, "dimensions": 16, "classes": 3, "labelled": 30, "k": 10}
SHARED = sorted({name for peer in PEERS.values() for name in peer.CHOOSERS})


@pytest.mark.parametrize("name", SHARED)
def test_every_peer_plays_a_run(name):
    for multilabel in [True] if name == "cvirs" else [False, True]:
        for peer, chooser in choosers(name, multilabel=multilabel).items():
            run = clustered(120, 120, multilabel=multilabel).peer_run(10, vars(make(name)))
            run.known, run.model = run.known[:30], Model(run.problem)
            assert len(list(run.play(chooser, [10, 10]))) == 3
            assert len(set(run.known)) == 50, peer


def test_the_peers_model_is_a_plain_fit_even_when_classes_arrive_late():
    pool = clustered(200, 200, classes=5)
    vectors, answers = pool.vectors.numpy(), pool.labels.targets.argmax(1).numpy()
    problem = Problem(vectors, np.eye(5, dtype=bool)[answers], vectors, False, 20)
    model = Model(problem)
    for classes in ([3], [1, 3], [1, 3, 4], range(5)):
        model.fit(np.flatnonzero(np.isin(answers, classes)))
        assert set(model.predict(vectors)) == set(classes)
    plain = LogisticRegression(alpha=problem.variance / 20, tol=1e-8).fit(vectors, answers)
    assert model.probabilities(vectors) == pytest.approx(plain.predict_proba(vectors), abs=0.02)


@pytest.mark.slow
def test_a_slow_peer_is_cut_off_and_marked():
    (whole,) = selection.measure(**TINY, strategies=["maxherding"])
    assert not whole["cut off"] and whole["peak MB when large"] > 50
    (cut,) = selection.measure(
        **TINY | {"rows": 2_000}, strategies=["maxherding"], peer_seconds=1e-3
    )
    assert cut["cut off"] and cut["ratio"] == pytest.approx(1 / cut["ms"])
