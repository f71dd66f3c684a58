"""Turning a view of posts into the rows that a linear model takes."""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array

from kgtopic.features.counts import inverse_frequencies, tf_idf
from kgtopic.features.inputs import Inputs
from kgtopic.features.vocabulary import Vocabulary

LANDMARKS = 1000
# A fit takes about 50 bytes for each coefficient. With 100 topics, this allows 60,000 features.
MOST_COEFFICIENTS = 6_000_000
_SHARPNESS = 2.0


@dataclass(frozen=True)
class TfIdf:
    """TF-IDF over one view, of the square roots of its counts."""

    vocabulary: Vocabulary
    idf: np.ndarray

    @classmethod
    def of(cls, view: str, inputs: Inputs, least: int = 1, topics: int = 1) -> "TfIdf":
        """Learn from training posts, keeping as many features as a model of `topics` can hold."""
        vocabulary = Vocabulary.of(view, inputs, least=least, most=MOST_COEFFICIENTS // topics)
        frequencies = np.bincount(
            vocabulary.counts(inputs).indices, minlength=len(vocabulary.names)
        )
        return cls(vocabulary, inverse_frequencies(frequencies, len(inputs)))

    def __call__(self, inputs: Inputs) -> csr_array:
        """The rows of some posts."""
        counts = self.vocabulary.counts(inputs)
        np.sqrt(counts.data, out=counts.data)
        return tf_idf(counts, self.idf)


@dataclass(frozen=True)
class Likeness:
    """How like each of some training posts a post is to the sentence encoder: a Gaussian kernel."""

    landmarks: np.ndarray

    @classmethod
    def of(cls, inputs: Inputs, seed: int) -> "Likeness":
        """Draw the landmarks from training posts."""
        chosen = np.random.default_rng(seed).permutation(len(inputs))[:LANDMARKS]
        return cls(inputs.vectors[chosen])

    def __call__(self, inputs: Inputs) -> np.ndarray:
        """The rows of some posts."""
        return self._kernel(inputs.vectors)

    def whitening(self) -> np.ndarray:
        """The matrix that makes a linear model of these rows a kernel one (Nyström's method)."""
        values, directions = np.linalg.eigh(self._kernel(self.landmarks))
        return directions / np.sqrt(np.maximum(values, 1e-4))

    def _kernel(self, vectors: np.ndarray) -> np.ndarray:
        return np.exp(_SHARPNESS * (vectors.astype(float) @ self.landmarks.T.astype(float) - 1))
