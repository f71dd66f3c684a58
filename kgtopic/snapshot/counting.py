"""Counting the distinct entities in unions of categories, for the `Cat` and `Res` weights."""

import itertools
from typing import TYPE_CHECKING

import numpy as np

from kgtopic.arrays import distinct, offsets_of, opens_run, pack
from kgtopic.snapshot.tables import IdLists

if TYPE_CHECKING:
    from scipy.sparse import csr_array

HUGE_CATEGORY = 5_000
_CELLS_AT_ONCE = 8_000_000


def sibling_counts(
    topic: np.ndarray, broader: IdLists, narrower: IdLists, members: IdLists
) -> np.ndarray:
    """For each category f, the entities in a `topic` one that is f or shares a parent with f."""
    counts = np.zeros(len(broader.offsets) - 1, np.int64)
    counts[topic] = members.sizes(topic)
    child, parent = broader.pairs(topic)
    parents, parent = np.unique(parent, return_inverse=True)
    edge, entity = members.pairs(topic[child])
    below_parent = IdLists.from_pairs(distinct(pack(parent[edge], entity)), len(parents))

    parent, sibling = narrower.pairs(parents)
    siblings, sibling = np.unique(sibling, return_inverse=True)
    parents_of = IdLists.from_pairs(distinct(pack(sibling, parent)), len(siblings))
    counts[siblings] = _union_sizes(parents_of, below_parent)
    return counts


def sharing_counts(entities: np.ndarray, categories: IdLists, members: IdLists) -> np.ndarray:
    """For each entity, the entities that share a category with it."""
    return _union_sizes(
        IdLists.from_pairs(pack(*categories.pairs(entities)), len(entities)), members
    )


def _union_sizes(rows: IdLists, sets: IdLists) -> np.ndarray:
    """For each row, the size of the union of the sets that it lists.

    Rows with the same huge largest set, such as `Living people`, count that set once.
    """
    sizes = np.zeros(len(rows.offsets) - 1, np.int64)
    row, set_ = rows.pairs(np.arange(len(sizes)))
    order = np.lexsort((set_, -sets.sizes(set_), row))
    row, set_ = row[order], set_[order]
    is_largest = opens_run(row)
    is_alone = rows.sizes(row) == 1
    sizes[row[is_alone]] = sets.sizes(set_[is_alone])

    is_huge = is_largest & (sets.sizes(set_) > HUGE_CATEGORY)
    huge_of_row = np.full(len(sizes), -1)
    huge_of_row[row[is_huge]] = set_[is_huge]
    row, set_ = row[~is_alone & ~is_huge], set_[~is_alone & ~is_huge]
    for huge in distinct(huge_of_row[row]).tolist():
        in_group = huge_of_row[row] == huge
        counted = sets.pairs(np.array([huge] if huge >= 0 else [], np.int64))[1]
        group, group_row = np.unique(row[in_group], return_inverse=True)
        used, used_set = np.unique(set_[in_group], return_inverse=True)
        owner, member = sets.pairs(used)
        is_new = ~np.isin(member, counted, kind="table")
        members, member = np.unique(member[is_new], return_inverse=True)
        left = _ones(group_row, used_set, len(group), len(used))
        right = _ones(owner[is_new], member, len(used), len(members))
        sizes[group] = len(counted) + _product_row_sizes(left, right)
    return sizes


def _ones(rows: np.ndarray, columns: np.ndarray, height: int, width: int) -> csr_array:
    from scipy.sparse import csr_array

    offsets = offsets_of(np.bincount(rows, minlength=height)).astype(np.int32)
    return csr_array((np.ones(len(rows), bool), columns.astype(np.int32), offsets), (height, width))


def _product_row_sizes(left: csr_array, right: csr_array) -> np.ndarray:
    work = np.cumsum(left @ np.diff(right.indptr).astype(np.int64)) // _CELLS_AT_ONCE
    edges = [*np.flatnonzero(opens_run(work)).tolist(), len(work)]
    parts = (left[start:stop] @ right for start, stop in itertools.pairwise(edges))
    return np.concatenate([np.diff(part.indptr) for part in parts])
