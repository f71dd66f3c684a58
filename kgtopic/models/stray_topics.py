"""Topics of a post or two among far larger ones, which are as likely as not slips of the hand.

They cannot be validated, and weighting them up would bend every other topic's scores. So the
learner never sees them, and such a topic is given only to posts that read like its own.
"""

import numpy as np
from scipy.sparse import csr_array

from kgtopic.features.inputs import Inputs
from kgtopic.features.views.words import SPLIT_WORDS
from kgtopic.features.vocabulary import TfIdf, tf_idf
from kgtopic.linear import FOLDS, probabilities
from kgtopic.posts.labels import nearly_alike
from kgtopic.records import record
from kgtopic.targets import Targets

# In a sample whose topics all have few posts, none is a stray.
TIMES_SMALLER = 10
TIMES_RARER_SLIP = 30
# The score climbs from 0.1 to 0.9 over a cosine of about 0.1.
_STEEPNESS = 40
_LEAST_COSINE = 0.3


def stray_columns(targets: Targets) -> np.ndarray:
    """The columns of the stray topics, provided that two others are left."""
    sizes = targets.matrix.sum(axis=0)
    is_stray = (sizes < FOLDS) & (TIMES_SMALLER * sizes <= np.average(sizes, weights=sizes))
    # A slip that was made a few times is known by its spelling.
    by_topic = dict(zip(targets.topics, sizes.tolist(), strict=True))
    for rare, common in nearly_alike(by_topic):
        is_stray[targets.topics.index(rare)] |= (
            TIMES_RARER_SLIP * by_topic[rare] <= by_topic[common]
        )
    return np.flatnonzero(is_stray & targets.is_exclusive & ((~is_stray).sum() >= 2))


@record("StrayTopics")
class StrayTopics:
    """Each stray topic's column, its posts' words, and the cosine with those that earns it."""

    columns: np.ndarray
    words: TfIdf
    centroids: csr_array
    cosines: np.ndarray

    @classmethod
    def of(cls, inputs: Inputs, targets: Targets, columns: np.ndarray) -> StrayTopics:
        """A post must be nearer than any training post of another topic is."""
        words, truth = TfIdf.of(SPLIT_WORDS, inputs), csr_array(targets.matrix[:, columns] * 1.0)
        rows = words(inputs)
        centroids = tf_idf(csr_array(truth.T @ rows), np.ones(rows.shape[1]))
        cosines = rows @ centroids.T
        nearest_other = (cosines - cosines * truth).max(axis=0).toarray().ravel()
        return cls(columns, words, centroids, np.maximum(nearest_other + 0.05, _LEAST_COSINE))

    def added_to(self, scores: np.ndarray, inputs: Inputs) -> np.ndarray:
        """The scores of all topics, from those of the others."""
        cosines = (self.words(inputs) @ self.centroids.T).toarray()
        logits = np.pad(_STEEPNESS * (cosines - self.cosines), [(0, 0), (1, 0)])
        none, own = np.hsplit(probabilities(logits, is_exclusive=True), [1])
        return np.insert(scores * none, self.columns - np.arange(len(self.columns)), own, axis=1)
