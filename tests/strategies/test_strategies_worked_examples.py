"""Small cases solved by hand, and plain transcriptions of the definitions."""

from collections import Counter
from itertools import product

import numpy as np
import pytest
import torch
from scipy import integrate, stats
from sklearn.cluster import AgglomerativeClustering
from strategy_states import clustered, given, make, on_circle, pick, scores

from labelcurve.engine.geometry import Geometry
from labelcurve.strategies.badge import GradientGeometry
from labelcurve.strategies.calibration import best_temperature, held_out_temperature
from labelcurve.strategies.disagreement import mutual_information
from labelcurve.strategies.inconsistency import inconsistency
from labelcurve.strategies.probcover import pure_reach


def bernoulli(p):
    return np.stack([p, 1 - np.asarray(p)])


def test_random_is_uniform_over_unlabelled_rows():
    state = given(vectors=np.eye(6), labelled=[1, 4])
    counts = Counter(row for seed in range(600) for row in pick("random", state, 2, seed))
    assert sorted(counts) == [0, 2, 3, 5]
    assert stats.chisquare(list(counts.values())).pvalue > 0.01


def test_multi_label_uncertainty():
    table = np.array([[0.9, 0.45], [0.1, 0.2], [0.7, 0.3]])
    state = given(probabilities=table, multilabel=True)
    assert scores("least-confidence", state) == pytest.approx([0.1, 0.8, 0.3])
    assert scores("margin", state) == pytest.approx([0.9, 0.4, 0.6])
    assert scores("entropy", state) == pytest.approx(stats.entropy(bernoulli(table)).sum(1))


@pytest.mark.parametrize("name", ["margin", "entropy", "cvirs"])
def test_multi_label_doubt_is_greatest_at_the_threshold(name):
    table = [[0.5, 0.99], [0.2, 0.99], [0.02, 0.99]]
    assert pick(name, given(probabilities=table, multilabel=True, threshold=0.2), 1) == [1]


def test_committee_breaks_ties_in_its_votes_by_the_margin():
    table = [[0.9, 0.1], [0.1, 0.9], [0.8, 0.2], [0.55, 0.45], [0.7, 0.3]]
    assert pick("committee", given(probabilities=table, labelled=[0, 1]), 2) == [3, 4]


def test_multi_label_information_adds_up_over_labels():
    # Two models, sure and opposed on both labels of one row, and equally unsure of the other.
    opinions = torch.tensor([[[1, 0], [0.5, 0.5]], [[0, 1], [0.5, 0.5]]])
    information = mutual_information(opinions, multilabel=True)
    assert information.tolist() == pytest.approx([2 * np.log(2), 0])


def test_multi_label_contrastive_adds_up_over_labels():
    table = np.array([[0.9, 0.2], [0.5, 0.5], [0.3, 0.6]])
    state = given(vectors=[[0], [9], [1]], probabilities=table, labelled=[0, 1], multilabel=True)
    expected = stats.entropy(bernoulli(table[0]), bernoulli(table[2])).sum()
    assert scores("contrastive", state, neighbours=1)[2] == pytest.approx(expected, abs=1e-6)


def test_multi_label_badge_works_on_the_gradients_of_the_loss():
    state = clustered(rows=40, multilabel=True).state()
    p = state.rule.centred(state.probabilities)
    logits = p.logit().requires_grad_()
    loss = torch.nn.functional.binary_cross_entropy_with_logits(logits, p.round(), reduction="sum")
    (residuals,) = torch.autograd.grad(loss, logits)
    gradients = (residuals[:, :, None] * state.vectors[:, None]).flatten(1)
    factored = GradientGeometry(residuals, state.geometry).distances(torch.arange(40))
    assert torch.allclose(factored, torch.cdist(gradients, gradients).square(), atol=1e-5)
    assert pick("badge", state, 1) == state.top(gradients.norm(dim=1), 1).tolist()


@pytest.mark.parametrize(("beta", "expected"), [(0, [1, 1, 1]), (1, [1, 2, 4]), (2, [1, 4, 16])])
def test_power_draws_in_proportion_to_a_power_of_the_score(beta, expected):
    state = given(probabilities=[[0.9, 0.1], [0.8, 0.2], [0.6, 0.4]])
    power, rng = make("power", strategy="least-confidence", beta=beta), np.random.default_rng(0)
    counts = np.bincount([int(power.select(state, 1, rng)) for _ in range(1_000)])
    assert stats.chisquare(counts, 1_000 * np.divide(expected, sum(expected))).pvalue > 0.01


def test_probcover_radius_is_the_largest_that_keeps_enough_balls_pure():
    points = torch.tensor([0.0, 1, 2, 3, 5, 9, 10, 11, 12, 13])
    space, membership = Geometry(points[:, None]), (points > 4).long()
    # The nearest row of the other cluster is 2, 2, 3, 4, 5, 6, ... away.
    reaches = [pure_reach(space, membership, purity) for purity in (1, 0.9, 0.8, 0.7)]
    assert reaches == [4, 4, 9, 16]


def test_probcover_starts_in_the_largest_group_and_then_leaves_it():
    state = given(vectors=on_circle(170, 180, 190, 0, 5, 10, 15, 20))
    assert pick("probcover", state, 2) == [3, 0]


@pytest.mark.parametrize("multilabel", [False, True])
def test_uncertainty_herding_follows_its_definition(multilabel):
    state = clustered(multilabel=multilabel).state()
    temperature = held_out_temperature(state, np.random.default_rng(0))
    p, x = state.rule.centred(state.probabilities).double(), state.vectors.double()
    if multilabel:
        lead = (2 * (p.logit() / temperature).sigmoid() - 1).abs().amin(1)
    else:
        lead = -(p.log() / temperature).softmax(1).topk(2).values.diff()[:, 0]
    kernel = (-((torch.cdist(x, x) / torch.pdist(x[state.labelled]).min()) ** 2)).exp()
    chosen = state.labelled.tolist()
    for _ in range(10):
        coverage = torch.maximum(kernel, kernel[chosen].amax(0)) @ (1 - lead)
        chosen.append(int(coverage.argmax()))
    assert pick("uncertainty-herding", state, 10) == chosen[-10:]


def test_uncertainty_herding_with_a_tiny_radius_is_margin():
    state = clustered().state()
    herded = pick("uncertainty-herding", state, 10, radius=0.05, calibrate=False)
    assert herded == pick("margin", state, 10)


@pytest.mark.parametrize("multilabel", [False, True])
def test_calibration_undoes_overconfidence(multilabel):
    # Right 8 times in 10, with logits three times those that would say so.
    sure = float(torch.tensor(0.8).logit().mul(3).sigmoid())
    probabilities = torch.tensor([[sure, 1 - sure]] * 10)
    targets = torch.eye(2)[[0] * 8 + [1] * 2]
    found = best_temperature(probabilities, targets, multilabel=multilabel)
    assert found == pytest.approx(3, rel=0.05)


def test_cluster_margin_takes_turns_among_average_linkage_clusters():
    state = clustered().state()
    clusters = AgglomerativeClustering(15, linkage="average").fit_predict(state.vectors)
    shortlist = pick("margin", state, 40)
    sizes = Counter(clusters[shortlist])
    picks = pick("cluster-margin", state, 20, shortlist_factor=2, cluster_size=10)
    assert set(picks) < set(shortlist)
    turns = [size for turn in range(20) for size in sorted(sizes.values()) if size > turn]
    assert [sizes[cluster] for cluster in clusters[picks]] == turns[:20]
    assert len(set(clusters[picks[: len(sizes)]])) == len(sizes)
    assert picks != pick("cluster-margin", state, 20, seed=1, shortlist_factor=2, cluster_size=10)


def test_cluster_margin_gives_rows_outside_its_sample_the_nearest_cluster():
    state = given(vectors=[[0], [1], [2], [3], [4], [5], [50], [51]])
    settings = {"max_rows": 4, "cluster_size": 2, "shortlist_factor": 4}
    for seed in range(8):
        first, second = pick("cluster-margin", state, 2, seed, **settings)
        assert first >= 6 > second


def test_anchoral_keeps_the_rows_most_like_the_anchors():
    # Anchors at 0° and 90° each retrieve three rows. The one at 40° averages its two cosines.
    state = given(vectors=on_circle(0, 90, 5, 20, 40, 80, 132, 200, 270), labelled=[0, 1])
    anchoral = make("anchoral", neighbours=3, candidates=9)
    assert anchoral.shortlist(state, 1, np.random.default_rng(0)).tolist() == [2, 5, 3, 6, 4]
    assert sorted(pick("anchoral", state, 2, neighbours=3, candidates=2)) == [2, 5]


def test_anchoral_takes_as_many_anchors_from_a_rare_class_as_from_a_common_one():
    targets = [[1, 0]] * 12 + [[0, 1]] * 2 + [[0, 0]] * 3
    state = given(vectors=np.eye(20), labelled=range(17), targets=targets, multilabel=True)
    anchors = make("anchoral", anchors=2).choose_anchors(state, np.random.default_rng(0))
    assert np.histogram(anchors, [0, 12, 14, 17])[0].tolist() == [2, 2, 2]


def test_cardinality_inconsistency():
    table = [[0.5] * 3] * 2 + [[0.9, 0.8, 0.7], [0.6, 0.1, 0.1], [0.4, 0.3, 0.2]]
    known = {"labelled": [0, 1], "targets": [[1, 0, 0], [0, 1, 1]]}
    state = given(probabilities=table, multilabel=True, **known)
    assert scores("cardinality-inconsistency", state)[2:].tolist() == [1.5, 0.5, 1.5]


def plain_inconsistency(answer, known):
    def distance(other):
        if (answer == other).all() or (answer != other).all():
            return float((answer != other).all())
        pairs = zip(answer, other, strict=True)
        joint, a, b = (stats.entropy(list(Counter(v).values())) for v in (pairs, answer, other))
        return (2 * joint - a - b) / joint

    return np.mean([distance(other) for other in known])


def test_cvirs_follows_its_definition():
    rng = np.random.default_rng(0)
    table, known = rng.integers(1, 16, (26, 4)) / 16, rng.random((6, 4)) < 0.4  # with ties
    state = given(probabilities=table, labelled=range(6), targets=known, multilabel=True)
    ranks = stats.rankdata(np.abs(2 * table[6:] - 1), axis=0)
    borda = (20 - ranks).sum(1) / (4 * 19)
    expected = borda * [plain_inconsistency(row > 0.5, known) for row in table[6:]]
    assert scores("cvirs", state)[6:] == pytest.approx(expected, abs=1e-6)


def test_cvirs_tells_apart_sets_of_many_labels():
    answers = np.tile(np.random.default_rng(0).random(70) < 0.5, (5, 1))
    answers[[0, 1, 2], [0, 35, 69]] ^= True
    expected = [plain_inconsistency(row, answers[1:]) for row in answers]
    marks = torch.from_numpy(answers)
    assert inconsistency(marks, marks[1:]).tolist() == pytest.approx(expected, abs=1e-5)


@pytest.mark.parametrize(("alpha", "beta"), [(0.1, 3), (1, 1), (2, 5)])
def test_besra_gains_are_expected_falls_of_the_beta_loss(alpha, beta):
    def loss(truth, forecast):
        def weight(t):
            return t ** (alpha - 1) * (1 - t) ** (beta - 1)

        missed = integrate.quad(lambda t: (1 - t) * weight(t), forecast, 1)[0]
        false_alarm = integrate.quad(lambda t: t * weight(t), 0, forecast)[0]
        return truth * missed + (1 - truth) * false_alarm

    rng = np.random.default_rng(0)
    candidates, reference = rng.random((3, 2, 2)), rng.random((3, 2, 2))
    expected = np.zeros((2, 2))
    for row, other, label in product(range(2), repeat=3):
        beliefs = reference[:, other, label]
        for likelihood in bernoulli(candidates[:, row, label]):
            updated = likelihood @ beliefs / likelihood.sum()
            falls = [loss(own, beliefs.mean()) - loss(own, updated) for own in beliefs]
            expected[row, other] += likelihood @ falls / 3
    besra = make("besra", alpha=alpha, beta=beta)
    gains = besra.expected_gains(torch.tensor(candidates).float(), torch.tensor(reference).float())
    assert gains.numpy() == pytest.approx(expected, rel=0.01, abs=2e-6)


def test_besra_takes_one_row_for_each_thing_that_the_ensemble_disputes(monkeypatch):
    opinions = torch.full((2, 8, 2), 0.1)
    opinions[0, [1, 2], 0] = opinions[0, [5, 6], 1] = 0.9
    monkeypatch.setattr("labelcurve.strategies.besra.bagged_probabilities", lambda *_: opinions)
    assert sorted(pick("besra", given(vectors=np.eye(8), multilabel=True), 2)) == [1, 5]
