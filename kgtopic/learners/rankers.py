"""The five learners of Bouadjenek and others. Each yields a scorer for every point of its grid."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
from scipy.sparse import csr_array, hstack

from kgtopic.features.smoothing import DotProducts, Smoothed
from kgtopic.linear import minimised

Scorer = Callable[[csr_array], np.ndarray]
Grid = Iterator[tuple[str, Scorer]]

COSTS = [10.0**power for power in range(-12, 13)]
SMOOTHINGS = (1e-20, 1e-15, 1e-8, 1e-3, 1e-1, 1.0)
TREES = (10, 20, 50, 100, 200)
NEIGHBOURS = range(1, 11)
_POSTS_AT_ONCE = 500


def logistic_regression(features: csr_array, is_positive: np.ndarray, seed: int) -> Grid:
    """L2-regularised. The intercept is too, as in LIBLINEAR, which the paper used."""
    from sklearn.linear_model import LogisticRegression

    rows = hstack([features, np.ones((features.shape[0], 1))], format="csr", dtype=float)
    model = LogisticRegression(solver="newton-cg", fit_intercept=False, warm_start=True)
    for cost in COSTS:
        model.set_params(alpha=1 / cost).fit(rows, is_positive)
        yield f"C={cost:g}", partial(_linear, model.coef_[0, :-1].copy())


def naive_bayes(features: csr_array, is_positive: np.ndarray, seed: int) -> Grid:
    """Multinomial, with a Dirichlet prior."""
    from sklearn.naive_bayes import MultinomialNB

    for alpha in SMOOTHINGS:
        negative, positive = MultinomialNB(alpha=alpha).fit(features, is_positive).feature_log_prob_
        yield f"alpha={alpha:g}", partial(_linear, positive - negative)


def rank_svm(features: csr_array, is_positive: np.ndarray, seed: int) -> Grid:
    """Linear and pairwise, with the squared hinge loss. Each cost starts from the one before."""
    weights = np.zeros(features.shape[1])
    pairs = is_positive.sum() * (~is_positive).sum()

    def loss(trial: np.ndarray, cost: float) -> tuple[float, np.ndarray]:
        value, gradient = pairwise_loss(features @ trial, is_positive)
        return (value + trial @ trial / (2 * cost)) / pairs, (
            gradient @ features + trial / cost
        ) / pairs

    for cost in COSTS:
        weights = minimised(
            partial(loss, cost=cost), weights, options={"maxiter": 40, "maxcor": 5, "ftol": 1e-7}
        )
        yield f"C={cost:g}", partial(_linear, weights)


def pairwise_loss(scores: np.ndarray, is_positive: np.ndarray) -> tuple[float, np.ndarray]:
    """The sum of max(0, 1 - positive + negative)² over all pairs, and its gradient by score.

    Once both sides are sorted, a post's pairs with a loss are a run, so no pair is built.
    """
    bars, negatives = scores[is_positive] - 1, scores[~is_positive]
    sorted_bars, sorted_negatives = np.sort(bars), np.sort(negatives)[::-1]
    above = np.searchsorted(-sorted_negatives, -bars)
    sums, squares = (np.append(0, np.cumsum(sorted_negatives**power))[above] for power in (1, 2))
    below = np.searchsorted(sorted_bars, negatives)
    gradient = np.empty(len(scores))
    gradient[is_positive] = 2 * (above * bars - sums)
    gradient[~is_positive] = 2 * (below * negatives - np.append(0, np.cumsum(sorted_bars))[below])
    return float((squares - 2 * bars * sums + above * bars**2).sum()), gradient


def random_forest(features: csr_array, is_positive: np.ndarray, seed: int) -> Grid:
    """One forest serves the whole grid: a smaller one is its first trees."""
    from sklearn.ensemble import RandomForestClassifier

    trees = (
        RandomForestClassifier(max(TREES), random_state=seed).fit(features, is_positive).estimators_
    )

    def votes(voters: list[Any], posts: csr_array) -> np.ndarray:
        rows = posts.astype(np.float32)
        return np.mean(
            [tree.predict_proba(rows, check_input=False)[:, -1] for tree in voters], axis=0
        )

    for count in TREES:
        yield f"trees={count}", partial(votes, trees[:count])


def nearest_neighbours(features: csr_array, is_positive: np.ndarray, seed: int) -> Grid:
    """The share of positives among the nearest training posts, by Euclidean distance."""
    products, most = DotProducts(Smoothed.plain(features)), min(max(NEIGHBOURS), features.shape[0])
    # Binary features tie often, and chance and not the posts' order must break the ties.
    halves = (
        np.diff(features.indptr) / 2 + np.random.default_rng(seed).random(features.shape[0]) / 4
    )
    searched: dict[int, tuple[csr_array, np.ndarray]] = {}

    def nearest(posts: csr_array) -> np.ndarray:
        distances = halves - products(Smoothed.plain(posts))
        found = np.argpartition(distances, most - 1, axis=1)[:, :most]
        return np.take_along_axis(found, np.take_along_axis(distances, found, 1).argsort(axis=1), 1)

    def votes(count: int, posts: csr_array) -> np.ndarray:
        if id(posts) not in searched:
            parts = [
                nearest(posts[at : at + _POSTS_AT_ONCE])
                for at in range(0, posts.shape[0], _POSTS_AT_ONCE)
            ]
            searched[id(posts)] = posts, is_positive[np.vstack(parts)]
        return searched[id(posts)][1][:, :count].mean(axis=1)

    for count in NEIGHBOURS:
        yield f"k={count}", partial(votes, count)


def _linear(weights: np.ndarray, posts: csr_array) -> np.ndarray:
    return posts @ weights


RANKERS = {
    "LR": logistic_regression,
    "NB": naive_bayes,
    "RankSVM": rank_svm,
    "RF": random_forest,
    "kNN": nearest_neighbours,
}
