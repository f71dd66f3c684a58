"""Adapting a model's scores to unlabelled new posts.

A model of the new posts' own words is fitted to their scores, so that a new storm's name comes to
mean what the posts around it meant. That only reorders the posts. How many get each topic
is estimated from the scores and never assumed, so an absent topic stays absent.
"""

from dataclasses import dataclass

import numpy as np

from kgtopic import linear
from kgtopic.features.inputs import Inputs
from kgtopic.features.views.words import SPLIT_WORDS
from kgtopic.features.vocabulary import TfIdf

MAX_POSTS = 20_000
MIN_POSTS = 50
COST = 0.3
NEW_WORDS_WEIGHT = 2.0
# The scores themselves drift, so a topic's share must move this much in log-odds to be believed.
MIN_PRIOR_SHIFT = 0.75
# On posts that have drifted, a model is too sure. Its logits shrink by this many times the rise
# in the share of unknown words, and by a tenth at most.
SHRINK_PER_RISE, MAX_SHRINK = 3.0, 0.1
_SOFTNESS = 0.4


@dataclass(frozen=True)
class Adaptation:
    """What the new posts taught."""

    words: TfIdf
    coefficients: np.ndarray
    is_exclusive: bool
    cut: float
    scale: float

    @classmethod
    def of(
        cls,
        inputs: Inputs,
        scores: np.ndarray,
        shares: np.ndarray,
        is_exclusive: bool,
        threshold: float,
        rise: float,
    ) -> Adaptation:
        """Learn from new posts and their scores.

        `shares` are those of training, and `rise` is that of the share of unknown words since.
        """
        words = TfIdf.of(SPLIT_WORDS, inputs, min_posts=3, topics=len(shares))
        rows = words(inputs)
        # The cost falls as the posts grow in number, so that their weight does not depend on it.
        cost = COST * min(3000 / len(inputs), 1)
        coefficients = NEW_WORDS_WEIGHT * linear.fit_linear(
            rows, scores, np.ones((len(scores), 1)), is_exclusive, cost
        )
        logits = linear.log_odds(scores, is_exclusive)
        if is_exclusive:
            # A model gives a tiny topic more than its share, which is no sign of a rise.
            shares = (shares + 0.2 / len(shares)) / 1.2
        shift = _share_shift(logits, shares, is_exclusive)
        believed = logits + np.sign(shift) * np.maximum(np.abs(shift) - MIN_PRIOR_SHIFT, 0) / 2
        reordered = logits + linear.linear_logits(rows, coefficients)
        bias = _bias_for_same_counts(reordered, believed, is_exclusive)
        coefficients[-1] += bias
        cut = float(linear.log_odds(np.array(threshold)))
        scale = _scale_for_same_doubt(reordered + bias, scores, cut, is_exclusive)
        return cls(
            words,
            coefficients,
            is_exclusive,
            cut,
            scale * (1 - min(SHRINK_PER_RISE * max(rise, 0), MAX_SHRINK)),
        )

    def __call__(self, inputs: Inputs, scores: np.ndarray) -> np.ndarray:
        """The adapted scores."""
        change = linear.linear_logits(self.words(inputs), self.coefficients)
        logits = linear.log_odds(scores, self.is_exclusive) + change
        return linear.probabilities(self.cut + self.scale * (logits - self.cut), self.is_exclusive)


def _scale_for_same_doubt(
    logits: np.ndarray, scores: np.ndarray, cut: float, is_exclusive: bool
) -> float:
    """The factor under which `logits` are on average no surer than `scores`. No label changes.

    The new words were fitted to the model's own scores, so they add no reason for confidence.
    """

    def sureness(values: np.ndarray, judge: np.ndarray) -> float:
        if is_exclusive:
            return float(np.take_along_axis(values, judge.argmax(axis=1)[:, None], 1).mean())
        return float(np.where(judge > 0, values, 1 - values).mean())

    # Where the two disagree on a label, either may be right.
    judges = (linear.log_odds(scores, is_exclusive), logits)
    low, high, wanted = 0.0, 1.0, sum(sureness(scores, judge) for judge in judges) / 2
    for _ in range(12):
        scale = (low + high) / 2
        scaled = linear.probabilities(cut + scale * (logits - cut), is_exclusive)
        low, high = (low, scale) if sureness(scaled, logits) > wanted else (scale, high)
    return high


def _share_shift(logits: np.ndarray, shares: np.ndarray, is_exclusive: bool) -> np.ndarray:
    """The change in each topic's log-odds, by the EM of Saerens, Latinne and Decaestecker."""
    shift = np.zeros(len(shares))
    for _ in range(30):
        found = linear.probabilities(logits + shift, is_exclusive).mean(axis=0)
        shift = linear.log_odds(0.98 * found + 0.02 * shares, is_exclusive) - linear.log_odds(
            shares, is_exclusive
        )
    return shift


def _bias_for_same_counts(logits: np.ndarray, model: np.ndarray, is_exclusive: bool) -> np.ndarray:
    """The biases under which `logits` give each topic about as many posts as `model` does."""

    def counted(values: np.ndarray) -> np.ndarray:
        shares = linear.probabilities(values / _SOFTNESS, is_exclusive).mean(axis=0)
        return linear.log_odds(shares, is_exclusive)

    wanted, bias = counted(model), (model - logits).mean(axis=0)
    for _ in range(100):
        bias += _SOFTNESS * (wanted - counted(logits + bias))
    return bias
