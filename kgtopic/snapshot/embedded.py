"""A snapshot on disk, and the batch questions that it answers.

Entities and features are integer ids, which hold within one snapshot only.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from kgtopic.archive import Format
from kgtopic.arrays import distinct
from kgtopic.errors import KgtopicError
from kgtopic.snapshot.counting import sharing_counts, sibling_counts
from kgtopic.snapshot.home import snapshot_folder
from kgtopic.snapshot.names import NameIndex
from kgtopic.snapshot.tables import IdLists, Strings, parts_of
from kgtopic.sources.iris import CATEGORY, CATEGORY_PREFIX, iri_of, title_of

if TYPE_CHECKING:
    from scipy.sparse import csr_array

FORMAT = Format("snapshot", version=1, remedy="load its dump again", mapped=True)
LONGEST_DESCRIPTION = 500

GRAPH_VIEWS = ("Cat", "Prop", "Res", "Cls")
_SOURCE_OF_VIEW = {"Cls": "instance types", "Cat": "article categories"}


@dataclass(frozen=True)
class Roots:
    """The categories and classes that a topic graph grows from, as ids."""

    categories: tuple[int, ...]
    classes: tuple[int, ...]
    depth: int


class Snapshot:
    """A loaded dump, with its date. Get one from `open_snapshot` or `load_dump`.

    Attributes: `name`, `date`, `identity` (a digest of the graph), `counts` (of entities,
    redirects and so on), `missing` (what the dump had no file for) and `sources`.
    """

    def __init__(self, path: Path, name: str | None = None) -> None:
        archive = FORMAT.read(path)
        header, arrays = archive.header, archive.arrays
        self.path = path
        self.name = name or path.stem
        self.date = date.fromisoformat(header["date"])
        self.identity: str = header["identity"]
        self.counts: dict[str, int] = header["counts"]
        self.missing: list[str] = header["missing"]
        self.sources: list[dict[str, Any]] = header["sources"]
        self.names = NameIndex(parts_of("names", arrays))

        self._arrays = arrays
        self._entity_titles = Strings(parts_of("entities", arrays))
        self._category_titles = Strings(parts_of("categories", arrays))
        self._class_iris = Strings(parts_of("classes", arrays))
        self._property_iris = Strings(parts_of("properties", arrays))
        self._redirect_titles = Strings(parts_of("redirects", arrays))
        self._descriptions = Strings(parts_of("descriptions", arrays))
        self._broader = IdLists(**parts_of("broader", arrays))
        self._narrower = IdLists(**parts_of("narrower", arrays))
        self._members = IdLists(**parts_of("category_entities", arrays))
        self._categories = IdLists(**parts_of("entity_categories", arrays))
        self._properties = IdLists(**parts_of("entity_properties", arrays))
        self._profile_classes = IdLists(**parts_of("profile_classes", arrays))

    def __repr__(self) -> str:
        return f"Snapshot({self.name!r}, {self.date}, {self.counts['entities']:,} entities)"

    def __deepcopy__(self, memo: dict[int, Any]) -> "Snapshot":
        # It never changes, so the clones of an estimator can share it.
        return self

    def __reduce__(self) -> tuple[Any, ...]:
        # By name, because another machine keeps its snapshots in another folder.
        return _reopen, (str(self.path.relative_to(snapshot_folder())), self.name, self.identity)

    def find_entities(self, names: Sequence[str]) -> np.ndarray:
        """The entity behind each IRI or title, through redirects; -1 where there is none."""
        titles = [title_of(name) for name in names]
        entities = self._entity_titles.find(titles)
        unknown = np.flatnonzero(entities < 0)
        redirects = self._redirect_titles.find(titles[position] for position in unknown)
        found = redirects >= 0
        entities[unknown[found]] = self._arrays["redirects.entity"][redirects[found]]
        return entities

    def width(self, view: str) -> int:
        """How many features of a view the snapshot has."""
        return len(self.feature_names(view))

    def features(self, view: str, entities: np.ndarray) -> "csr_array":
        """An (entities x features) matrix with a 1 for each feature that an entity has."""
        if view == "Res":
            own = IdLists(np.arange(len(entities) + 1), entities)
            return own.matrix(np.arange(len(entities)), self.width(view))
        if view == "Cls":
            profiles = self._arrays["entity_profile"][entities].astype(np.int64)
            return self._profile_classes.matrix(profiles, self.width(view))
        lists = self._categories if view == "Cat" else self._properties
        return lists.matrix(entities, self.width(view))

    def iris(self, view: str, features: np.ndarray) -> list[str]:
        """The IRI of each feature; the features of `Res` are the entities."""
        names = self.feature_names(view).take(features)
        if view == "Cat":
            return [iri_of(title, CATEGORY) for title in names]
        return list(map(iri_of, names)) if view == "Res" else names

    def find(self, view: str, iris: Sequence[str]) -> np.ndarray:
        """The id of each feature, or -1."""
        if view == "Res":
            return self.find_entities(iris)
        names = (
            [title_of(iri).removeprefix(CATEGORY_PREFIX) for iri in iris] if view == "Cat" else iris
        )
        return self.feature_names(view).find(names)

    def topic_categories(self, roots: Roots) -> np.ndarray:
        """The root categories, and those up to `roots.depth` steps below them."""
        found = frontier = distinct(np.array(roots.categories, np.int64))
        for _ in range(roots.depth):
            frontier = np.setdiff1d(self._narrower.pairs(frontier)[1], found)
            if not len(frontier):
                break
            found = np.union1d(found, frontier)
        return found

    def parents(self, categories: np.ndarray) -> "csr_array":
        """A (categories x all categories) matrix with a 1 for each `skos:broader` category."""
        return self._broader.matrix(categories, self.width("Cat"))

    def topic_entities(self, roots: Roots) -> np.ndarray:
        """The entities in any of a topic's categories, or of any of its classes."""
        is_member = np.zeros(self.width("Res"), bool)
        if roots.classes:
            matches = np.zeros(len(self._profile_classes.offsets) - 1, bool)
            profile, ids = self._profile_classes.pairs(np.arange(len(matches)))
            matches[profile[np.isin(ids, roots.classes)]] = True
            is_member = matches.take(self._arrays["entity_profile"])
        is_member[self._members.pairs(self.topic_categories(roots))[1]] = True
        return np.flatnonzero(is_member)

    def topic_counts(self, view: str, roots: Roots, entities: np.ndarray) -> np.ndarray:
        """The numerator of the weight of each feature of `Cls`, `Prop` or `Cat`.

        `entities` are the topic's entities.
        """
        if view == "Cat":
            categories = self.topic_categories(roots)
            return sibling_counts(categories, self._broader, self._narrower, self._members)
        if view == "Prop":
            return np.bincount(self._properties.pairs(entities)[1], minlength=self.width(view))
        sizes = np.bincount(self._arrays["entity_profile"][entities])
        profile, ids = self._profile_classes.pairs(np.arange(len(sizes)))
        return np.bincount(ids, sizes[profile], self.width(view))

    def totals(self, view: str) -> np.ndarray:
        """How many entities have each feature of `Cls` or `Prop`."""
        return self._arrays["classes.total" if view == "Cls" else "properties.total"]

    def sharing_counts(self, entities: np.ndarray) -> np.ndarray:
        """For each entity, how many share a category with it."""
        return sharing_counts(entities, self._categories, self._members)

    def descriptions(self, entities: np.ndarray) -> list[str]:
        """Each entity's short abstract, or an empty string."""
        positions = self._arrays["descriptions.position"][entities].astype(np.int64)
        texts = iter(self._descriptions.take(positions[positions > 0] - 1))
        return [next(texts) if position else "" for position in positions.tolist()]

    def has(self, view: str) -> bool:
        """Whether the dump had the file that a view comes from."""
        return _SOURCE_OF_VIEW.get(view) not in self.missing

    def require(self, view: str) -> None:
        """Refuse a view whose file the dump lacked."""
        if not self.has(view):
            raise KgtopicError(
                f"The view {view} is missing from snapshot {self.name}: its dump had no "
                f"{_SOURCE_OF_VIEW[view]} file."
            )

    def feature_names(self, view: str) -> Strings:
        """The titles of all entities or categories, or the IRIs of all classes or properties."""
        return {
            "Res": self._entity_titles,
            "Cls": self._class_iris,
            "Cat": self._category_titles,
            "Prop": self._property_iris,
        }[view]


@lru_cache(maxsize=4)
def _reopen(file_name: str, name: str, identity: str) -> Snapshot:
    snapshot = Snapshot(snapshot_folder() / file_name, name)
    if snapshot.identity != identity:
        raise KgtopicError(f"Snapshot {snapshot.name} is not the graph that the work began with.")
    return snapshot
