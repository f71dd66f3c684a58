import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics as reference

from kgtopic import metrics


@given(st.lists(st.tuples(st.integers(0, 4), st.booleans(), st.integers(1, 3)), min_size=1))
def test_metrics_equal_scikit_learns(rows):
    scores, truth, weights = map(np.array, zip(*rows, strict=True))
    expected = reference.precision_recall_fscore_support(
        truth, scores > 2, labels=[True], average=None, zero_division=0
    )
    assert np.nan_to_num(metrics.precision_recall_f1(scores > 2, truth, 0)[0]) == pytest.approx(
        np.ravel(expected[:3])
    )
    if truth.any():
        expected = reference.average_precision_score(truth, scores, sample_weight=weights)
        assert metrics.average_precision(scores, truth, weights[None])[0] == pytest.approx(expected)


@given(st.lists(st.booleans(), min_size=1, max_size=300), st.integers(1, 30))
def test_precision_at_k_is_the_share_of_the_top(truth, k):
    assert metrics.precision_at(k, -np.arange(len(truth)), np.array(truth))[0] == pytest.approx(
        np.mean(truth[:k])
    )
    assert metrics.precision_at(k, np.zeros(len(truth)), np.array(truth))[0] == pytest.approx(
        np.mean(truth)
    )


def test_the_bootstrap_tells_a_real_difference_from_chance():
    random = np.random.default_rng(0)
    truth = random.random(400) < 0.5
    good, alike, poor = (
        metrics.precision_recall_f1(truth ^ (random.random(400) < p), truth, 1)[:, 2]
        for p in (0.1, 0.1, 0.3)
    )
    assert metrics.p_value(good, poor) < 0.01 < metrics.p_value(good, alike)
    assert metrics.interval(good)[0] < good[0] < metrics.interval(good)[1]


@given(st.integers(0, 10**6), st.sampled_from([10, 100]), st.sampled_from([0.01, 0.2]))
def test_precision_at_k_counts_posts_by_their_weights(seed, k, weight):
    random = np.random.default_rng(seed)
    truth = np.sort(random.random(1500) + np.linspace(0, 3, 1500)) < 1.2
    weights = np.where(truth, 1, weight) * (random.random(1500) < 0.3)
    inside = np.diff(np.minimum(np.append(0, weights.cumsum()), k))
    assert metrics.precision_at(k, -np.arange(1500), truth, weights[None])[0] == pytest.approx(
        inside @ truth / inside.sum()
    )


def test_a_rare_topic_missing_from_a_resample_does_not_lower_the_interval():
    truth = np.eye(12, dtype=bool)[[*range(12), *[0, 1] * 40]]
    f1 = metrics.precision_recall_f1(truth, truth, 0)[:, 2]
    assert metrics.interval(metrics.macro_average(f1)) == metrics.interval(f1[:, -1]) == (1, 1)
