"""The graph views: the features in the meta graphs of a post's entities."""

from functools import partial
from typing import cast

import numpy as np
from scipy.sparse import csr_array

from kgtopic.features.counts import Counts
from kgtopic.features.inputs import Inputs, View
from kgtopic.snapshot.interface import Facet, Snapshot


class GraphView(View):
    """How many of a post's entities have each feature of the facet that names the view."""

    needs_graph = True

    @property
    def facet(self) -> Facet:
        return Facet(self.name)

    @property
    def fact(self) -> str | None:
        return None if self.facet == Facet.ENTITY else self.facet.name.lower()

    def count(self, inputs: Inputs) -> Counts:
        return self._product(inputs.entities, inputs.graph)

    def keys(self, names: list[str], snapshot: Snapshot | None) -> np.ndarray:
        return cast(Snapshot, snapshot).find(self.facet, names)

    def _product(self, entities: csr_array, snapshot: Snapshot) -> Counts:
        """(posts x entities) @ (entities x features), for only the entities and features met."""
        snapshot.require(self.facet)
        by_post, keys = without_empty_columns(entities)
        if self.facet != Facet.ENTITY:
            by_entity, keys = without_empty_columns(snapshot.features(self.facet, keys))
            by_post = by_post @ by_entity
        return Counts(by_post, keys, partial(snapshot.iris, self.facet))


class LikelyClasses(GraphView):
    """The classes of a post's entities, each weighted by its link's score."""

    facet = Facet.CLASS

    def count(self, inputs: Inputs) -> Counts:
        return self._product(inputs.entity_scores, inputs.graph)


LIKELY_CLASSES = LikelyClasses("likely-classes")


def without_empty_columns(matrix: csr_array) -> tuple[csr_array, np.ndarray]:
    """The matrix with only the columns that it uses, and which those are."""
    if matrix.shape[1] < 4 * matrix.nnz:
        is_used = np.bincount(matrix.indices, minlength=matrix.shape[1]) > 0
        used, columns = np.flatnonzero(is_used), (np.cumsum(is_used) - 1)[matrix.indices]
    else:
        used, columns = np.unique(matrix.indices, return_inverse=True)
    cells = (matrix.data, columns.astype(np.int32), matrix.indptr)
    return csr_array(cells, shape=(matrix.shape[0], len(used))), used.astype(np.int64)
