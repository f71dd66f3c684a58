"""A vocabulary that a model stores: by name, so that it holds in any snapshot."""

from dataclasses import dataclass, field

import numpy as np
from scipy.sparse import csr_array

from kgtopic.features.inputs import CLASSES, Inputs
from kgtopic.snapshot.embedded import GRAPH_VIEWS
from kgtopic.text.tokens import text_keys

_FEATURES_OF = {view: view for view in GRAPH_VIEWS} | {CLASSES: "Cls"}


@dataclass(frozen=True)
class Vocabulary:
    """The features of one view that training met: stems, or IRIs."""

    view: str
    names: list[str]
    _keys: dict[str | None, np.ndarray] = field(
        default_factory=dict, init=False, repr=False, compare=False
    )

    @classmethod
    def of(
        cls, view: str, inputs: Inputs, *, least: int = 1, most: int | None = None
    ) -> "Vocabulary":
        """The features that at least `least` posts have; of those, the `most` frequent."""
        counts = inputs.counts(view)
        keys = counts.vocabulary(least, most)
        vocabulary = cls(view, counts.names_of(keys))
        vocabulary._keys[inputs.snapshot.identity if inputs.snapshot else None] = keys
        return vocabulary

    def keys(self, inputs: Inputs) -> np.ndarray:
        """The key of each feature in the inputs' snapshot."""
        identity = inputs.snapshot.identity if inputs.snapshot else None
        if identity not in self._keys:
            kind = _FEATURES_OF.get(self.view)
            self._keys[identity] = (
                inputs.graph.find(kind, self.names) if kind else text_keys(self.names)
            )
        return self._keys[identity]

    def counts(self, inputs: Inputs) -> csr_array:
        """A (posts x vocabulary) matrix."""
        return inputs.counts(self.view).over(self.keys(inputs))
