"""Estimating topics' shares from a model's scores, which counting its labels gets far wrong."""

import numpy as np
from scipy.sparse import csr_array

BINS = 4
# The cells of a topic are taken as if it also had this many posts that behaved as the scores say.
SMOOTHING_POSTS = 10
RESAMPLES, ROUNDS = 200, 100
_Z = 1.96


def cells_of(scores: np.ndarray) -> np.ndarray:
    """For each of (posts x classes) scores, a cell: its best class, and how sure that is."""
    sureness = (scores.max(axis=1) - 1 / scores.shape[1]) / (1 - 1 / scores.shape[1])
    return scores.argmax(axis=1) * BINS + np.minimum(sureness**2 * BINS, BINS - 1).astype(np.int64)


def by_cell(scores: np.ndarray, values: np.ndarray) -> np.ndarray:
    """The sums of (posts x classes) `values` in each cell."""
    posts, classes = scores.shape
    return (
        csr_array(
            (np.ones(posts), (cells_of(scores), np.arange(posts))), shape=(classes * BINS, posts)
        )
        @ values
    )


def uses_of(sums: np.ndarray, scores: np.ndarray, truth: np.ndarray) -> np.ndarray:
    """How many held-out posts of each class fall in each cell, smoothed by new posts' `sums`."""
    return by_cell(scores, truth.astype(float)) + SMOOTHING_POSTS * sums / np.maximum(
        sums.sum(axis=0), 1e-9
    )


def likeliest_shares(counts: np.ndarray, uses: np.ndarray, seed: int) -> np.ndarray:
    """The shares under which the `counts` of posts by cell are likeliest, then their resamples.

    `uses` says, for (cells x classes), how many known posts of each class fell in each cell.
    This is maximum likelihood by EM, and assumes that each class's posts still score as those did.
    """
    random, total = np.random.default_rng(seed), counts.sum()
    # With hundreds of topics, fewer resamples keep the memory bounded.
    size = int(np.clip(4e6 // uses.size, 20, RESAMPLES))
    counts = np.vstack([counts, random.multinomial(round(total), counts / total, size)])
    chances = np.vstack([uses[None], random.gamma(uses, size=(size, *uses.shape))]) + 1e-9
    chances /= chances.sum(axis=1, keepdims=True)
    shares = np.full((size + 1, 1, uses.shape[1]), 1 / uses.shape[1])
    for _ in range(ROUNDS):
        expected = shares @ chances.swapaxes(1, 2)
        shares = shares * ((counts[:, None] / expected) @ chances) / total
    return shares[:, 0]


def prediction_powered(
    truth: np.ndarray, scores: np.ndarray, mean_score: float, posts: int
) -> tuple[float, float, float]:
    """A share and its 95% interval, from the labels and scores of posts that were drawn at random.

    This is PPI++ of Angelopoulos, Duchi and Zrnic: the labels' share, corrected by how far their
    mean score is from that of all `posts`. The interval is Wilson's, for as many labels as would
    alone give that variance.
    """
    size, spread = len(truth), scores.var()
    weight = np.cov(truth, scores, ddof=0)[0, 1] / spread if spread > 1e-12 else 0.0
    share = float(np.clip(truth.mean() + weight * (mean_score - scores.mean()), 0, 1))
    # Where a model was right on every label, rare errors may have been missed: two are added.
    left = ((truth - weight * scores).var() * size + 2) / (size - 1)
    variance = left / size + weight**2 * spread / posts
    return share, *wilson(share, max(max(share * (1 - share), truth.var()) / variance, size))


def wilson(share: float, size: float) -> tuple[float, float]:
    """Wilson's 95% interval of a share among `size` posts."""
    pull = _Z**2 / size
    middle, half = share + pull / 2, np.sqrt(pull * share * (1 - share) + pull**2 / 4)
    return max((middle - half) / (1 + pull), 0), min((middle + half) / (1 + pull), 1)
