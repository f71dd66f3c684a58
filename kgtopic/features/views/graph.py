"""The graph views: the features in the meta graphs of a post's entities."""

from functools import partial

import numpy as np
from scipy.sparse import csr_array

from kgtopic.features.counts import Counts
from kgtopic.snapshot.embedded import Snapshot


def graph_counts(entities: csr_array, snapshot: Snapshot, view: str) -> Counts:
    """(posts x entities) @ (entities x features), for only the entities and features met."""
    snapshot.require(view)
    by_post, keys = without_empty_columns(entities)
    if view != "Res":
        by_entity, keys = without_empty_columns(snapshot.features(view, keys))
        by_post = by_post @ by_entity
    return Counts(by_post, keys, partial(snapshot.iris, view))


def without_empty_columns(matrix: csr_array) -> tuple[csr_array, np.ndarray]:
    """The matrix with only the columns that it uses, and which those are."""
    if matrix.shape[1] < 4 * matrix.nnz:
        is_used = np.bincount(matrix.indices, minlength=matrix.shape[1]) > 0
        used, columns = np.flatnonzero(is_used), (np.cumsum(is_used) - 1)[matrix.indices]
    else:
        used, columns = np.unique(matrix.indices, return_inverse=True)
    cells = (matrix.data, columns.astype(np.int32), matrix.indptr)
    return csr_array(cells, shape=(matrix.shape[0], len(used))), used.astype(np.int64)
