"""The same picks or scores as scikit-activeml and small-text, where theirs follow the paper."""

from functools import partial

import numpy as np
import pytest
import torch
from strategy_states import clustered, given, on_circle, pick, scores

from labelcurve.engine.geometry import Geometry
from labelcurve.strategies import coreset
from labelcurve.strategies.clustering import kmeans
from labelcurve.strategies.disagreement import TIE_BREAK, bagged_probabilities

activeml = pytest.importorskip("skactiveml.pool")
small_text = pytest.importorskip("small_text")

from labelcurve.benchmarks.speed.peers import activeml as wrapped  # noqa: E402
from labelcurve.benchmarks.speed.peers import smalltext  # noqa: E402

pytestmark = pytest.mark.filterwarnings("ignore")


def lookup(vectors, table):
    """Our model's probabilities, so that only the strategies are compared."""

    def probabilities(rows):
        return table[torch.cdist(torch.tensor(rows).float(), vectors).argmin(1)].numpy()

    return wrapped.Fitted(probabilities, table.shape[1])


@pytest.fixture
def pool():
    return clustered()


def with_our_model(pool, state, kind, k, **settings):
    arguments = {"clf": lookup(state.vectors, state.probabilities), "fit_clf": False}
    return wrapped.query(pool.peer_run(k, {}), kind, arguments, **settings)


@pytest.mark.parametrize(
    ("name", "method"),
    [("least-confidence", "least_confident"), ("margin", "margin_sampling"), ("entropy",) * 2],
)
@pytest.mark.parametrize("classes", [2, 5, 7])
def test_uncertainty_picks(name, method, classes):
    pool = clustered(classes=classes)
    state = pool.state()
    theirs = with_our_model(pool, state, activeml.UncertaintySampling, 15, method=method)()
    assert pick(name, state, 15) == list(theirs)


@pytest.mark.parametrize(
    ("name", "labelled"), [("coreset", 24), ("maxherding", 24), ("maxherding", 0)]
)
def test_coverage_picks(name, labelled):
    pool = clustered(labelled=labelled)
    theirs = wrapped.CHOOSERS[name](pool.peer_run(12, {}))()
    assert pick(name, pool.state(), 12) == list(theirs)


def test_coreset_picks_as_small_text(pool):
    theirs = smalltext.CHOOSERS["coreset"](pool.peer_run(60, {}))()
    assert pick("coreset", pool.state(), 60) == list(theirs)


def test_each_probcover_pick_is_among_the_peers_best(pool):
    run = pool.peer_run(1, {})  # it breaks ties at random, so follow our picks one by one
    for row in pick("probcover", pool.state(), 10, radius=0.95):
        _, utilities = wrapped.query(run, activeml.ProbCover, deltas=[0.95])(return_utilities=True)
        assert row == np.nanargmax(utilities[0]) and utilities[0, row] > 1
        run.known = np.append(run.known, row)


def test_typiclust_picks_from_the_same_clusters():
    pool = clustered(labelled=4)
    state = pool.state()
    membership = kmeans(state.geometry, 12, np.random.default_rng(0)).membership

    class Ours:
        def __init__(self, n_clusters):
            assert n_clusters == 12

        def fit_predict(self, X):
            return membership

    theirs = wrapped.query(pool.peer_run(8, {}), activeml.TypiClust, cluster_algo=Ours, k=5)()
    ours = pick("typiclust", state, 8, neighbours=5)
    sizes = np.bincount(membership)[membership]
    assert sizes[ours].tolist() == sizes[theirs].tolist()
    # Among clusters of the last size taken, the peer chooses at random.
    settled = (sizes[ours] > sizes[ours[-1]]).sum()
    assert settled > 4 and set(ours[:settled]) == set(theirs[:settled])


def test_kmeans_picks_as_small_text():
    degrees = [centre + step for centre in (0, 90, 200) for step in (-9, -4, 1, 3, 8)]
    state = given(vectors=on_circle(*degrees))
    theirs = small_text.EmbeddingKMeans().sample(
        None, None, np.arange(15), None, None, 3, state.vectors.numpy()
    )
    assert set(pick("kmeans", state, 3)) == set(theirs) == {2, 7, 12}


def test_badge_draws_by_distance_between_the_peers_gradients():
    pool = clustered(rows=36)
    state = pool.state()
    (first,), (lengths,) = with_our_model(pool, state, activeml.Badge, 1)(return_utilities=True)
    residuals = state.probabilities - torch.eye(4)[state.probabilities.argmax(1)]
    gradients = (residuals[:, :, None] * state.vectors[:, None]).flatten(1).numpy()

    def chances(origin):
        squares = np.square(gradients - origin).sum(1) * state.is_unlabelled.numpy()
        return squares / squares.sum()

    assert chances(0) == pytest.approx(np.nan_to_num(lengths), abs=1e-5)
    # After the first pick the peer also counts the origin as a centre, which the paper does not.
    draws = np.array([pick("badge", state, 2, seed) for seed in range(1_000)])
    assert (draws[:, 0] == first).all()
    shares = np.bincount(draws[:, 1], minlength=36) / len(draws)
    assert shares == pytest.approx(chances(gradients[first]), abs=0.025)


def utilities(query, state):
    return query(return_utilities=True)[1][0][state.unlabelled]


def test_contrastive_scores(pool):
    state, settings = pool.state(), {"nearest_neighbors_dict": {"n_neighbors": 10}}
    theirs = utilities(with_our_model(pool, state, activeml.ContrastiveAL, 1, **settings), state)
    assert scores("contrastive", state)[state.unlabelled] == pytest.approx(theirs, abs=1e-3)


def test_disagreement_scores(pool):
    state, rng = pool.state(), partial(np.random.default_rng, 0)

    def theirs(kind, opinions, within=1e-4, **settings):
        members = [lookup(state.vectors, own) for own in opinions]
        query = wrapped.query(
            pool.peer_run(1, {}), kind, {"ensemble": members, "fit_ensemble": False}, **settings
        )
        return pytest.approx(utilities(query, state), abs=within)

    drawn = state.learner.sample(state.task.pool, 20, rng())
    assert scores("bald", state)[state.unlabelled] == theirs(activeml.GreedyBALD, drawn)
    bagged = bagged_probabilities(state, state.task.pool, 5, rng())
    for ours, method, ties in (
        ("kl-divergence", "KL_divergence", 0),
        ("vote-entropy", "vote_entropy", TIE_BREAK),
    ):
        own = scores("committee", state, disagreement=ours)[state.unlabelled]
        assert own == theirs(activeml.QueryByCommittee, bagged, 1e-4 + ties, method=method)
        assert own.max() > 0.1


def test_discriminative_picks():
    pool = clustered(rows=80)
    theirs = wrapped.discriminative(pool.peer_run(6, {"c": 1}), tol=1e-8)()
    assert pick("discriminative", pool.state(), 6) == list(theirs)


@pytest.mark.parametrize("distinct", [900, 12])
def test_coreset_picks_the_same_through_its_shortlists(distinct, monkeypatch):
    generator = torch.Generator().manual_seed(0)
    vectors = (
        torch.randint(9, (distinct, 6), generator=generator).float().repeat(900 // distinct, 1)
    )
    space = Geometry(vectors)
    nearest = space.distance_to_nearest(torch.tensor([0])).index_fill(0, torch.tensor([0]), -1)
    expected = coreset.farthest_first(space, nearest, 60)
    monkeypatch.setattr(coreset, "LARGE_POOL", 40)
    assert coreset.farthest_first(space, nearest, 60) == expected
