"""Features under which a linear model of vectors is a kernel model."""

from typing import Self

import numpy as np

from kgtopic.features.inputs import Inputs
from kgtopic.records import record

LANDMARKS = 1000
# exp(2 (cos - 1)) is the RBF kernel of unit vectors with gamma 1.
_SHARPNESS = 2.0


@record("Likeness")
class NystroemFeatures:
    """RBF kernel between a post's vector and those of landmark posts."""

    landmarks: np.ndarray

    @classmethod
    def of(cls, inputs: Inputs, seed: int) -> Self:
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
