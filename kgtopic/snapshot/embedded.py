"""The embedded snapshot, which answers from memory-mapped arrays."""

from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from kgtopic.arrays import distinct
from kgtopic.errors import KgtopicError
from kgtopic.snapshot.counting import sharing_counts, sibling_counts
from kgtopic.snapshot.home import snapshot_folder
from kgtopic.snapshot.interface import Facet, Roots, Snapshot
from kgtopic.snapshot.tables import IdLists, Strings, parts_of

if TYPE_CHECKING:
    from scipy.sparse import csr_array


class EmbeddedSnapshot(Snapshot):
    """A dump that was compiled into one file."""

    def __init__(self, path: Path, name: str | None = None) -> None:
        super().__init__(path, name)
        arrays = self._arrays
        self._descriptions = Strings(parts_of("descriptions", arrays))
        self._broader = IdLists(**parts_of("broader", arrays))
        self._narrower = IdLists(**parts_of("narrower", arrays))
        self._members = IdLists(**parts_of("category_entities", arrays))
        self._categories = IdLists(**parts_of("entity_categories", arrays))
        self._properties = IdLists(**parts_of("entity_properties", arrays))
        self._profile_classes = IdLists(**parts_of("profile_classes", arrays))

    def __reduce__(self) -> tuple[Any, ...]:
        # By name, because another machine keeps its snapshots in another folder.
        return _reopen, (str(self.path.relative_to(snapshot_folder())), self.name, self.identity)

    def _facts(self, facet: Facet, entities: np.ndarray) -> csr_array:
        if facet == Facet.CLASS:
            profiles = self._arrays["entity_profile"][entities].astype(np.int64)
            return self._profile_classes.matrix(profiles, self.width(facet))
        lists = self._categories if facet == Facet.CATEGORY else self._properties
        return lists.matrix(entities, self.width(facet))

    def topic_categories(self, roots: Roots) -> np.ndarray:
        found = frontier = distinct(np.array(roots.categories, np.int64))
        for _ in range(roots.depth):
            frontier = np.setdiff1d(self._narrower.pairs(frontier)[1], found)
            if not len(frontier):
                break
            found = np.union1d(found, frontier)
        return found

    def parents(self, categories: np.ndarray) -> csr_array:
        return self._broader.matrix(categories, self.width(Facet.CATEGORY))

    def topic_entities(self, roots: Roots) -> np.ndarray:
        is_member = np.zeros(self.width(Facet.ENTITY), bool)
        if roots.classes:
            matches = np.zeros(len(self._profile_classes.offsets) - 1, bool)
            profile, ids = self._profile_classes.pairs(np.arange(len(matches)))
            matches[profile[np.isin(ids, roots.classes)]] = True
            is_member = matches.take(self._arrays["entity_profile"])
        is_member[self._members.pairs(self.topic_categories(roots))[1]] = True
        return np.flatnonzero(is_member)

    def topic_counts(self, facet: Facet, roots: Roots, entities: np.ndarray) -> np.ndarray:
        if facet == Facet.CATEGORY:
            categories = self.topic_categories(roots)
            return sibling_counts(categories, self._broader, self._narrower, self._members)
        if facet == Facet.PROPERTY:
            return np.bincount(self._properties.pairs(entities)[1], minlength=self.width(facet))
        sizes = np.bincount(self._arrays["entity_profile"][entities])
        profile, ids = self._profile_classes.pairs(np.arange(len(sizes)))
        return np.bincount(ids, sizes[profile], self.width(facet))

    def sharing_counts(self, entities: np.ndarray) -> np.ndarray:
        return sharing_counts(entities, self._categories, self._members)

    def descriptions(self, entities: np.ndarray) -> list[str]:
        positions = self._arrays["descriptions.position"][entities].astype(np.int64)
        texts = iter(self._descriptions.take(positions[positions > 0] - 1))
        return [next(texts) if position else "" for position in positions.tolist()]


@lru_cache(maxsize=4)
def _reopen(file_name: str, name: str, identity: str) -> Snapshot:
    snapshot = EmbeddedSnapshot(snapshot_folder() / file_name, name)
    if snapshot.identity != identity:
        raise KgtopicError(f"Snapshot {snapshot.name} is not the graph that the work began with.")
    return snapshot
