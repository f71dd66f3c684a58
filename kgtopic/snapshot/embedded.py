"""A snapshot on disk, and the batch questions that it answers.

Entities and features are integer ids, which hold within one snapshot only.
"""

from collections.abc import Sequence
from datetime import date
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from kgtopic.archive import read_archive
from kgtopic.dumps.iris import CATEGORY, iri_of, title_of
from kgtopic.errors import KgtopicError
from kgtopic.snapshot.names import NameIndex
from kgtopic.snapshot.tables import IdLists, Strings, parts_of

if TYPE_CHECKING:
    from scipy.sparse import csr_array

FORMAT_VERSION = 1

GRAPH_VIEWS = ("Cat", "Prop", "Res", "Cls")
_SOURCE_OF_VIEW = {"Cls": "instance types", "Cat": "article categories"}


class Snapshot:
    """A loaded dump, with its date. Get one from `open_snapshot` or `load_dump`.

    Attributes: `name`, `date`, `identity` (a digest of the graph), `counts` (of entities,
    redirects and so on), `missing` (what the dump had no file for) and `sources`.
    """

    def __init__(self, path: Path) -> None:
        header, arrays = read_archive(path, "snapshot", FORMAT_VERSION)
        self.path = path
        self.name: str = header["name"]
        self.date = date.fromisoformat(header["date"])
        self.identity: str = header["identity"]
        self.counts: dict[str, int] = header["counts"]
        self.missing: list[str] = header["missing"]
        self.sources: list[dict[str, Any]] = header["sources"]
        self.names = NameIndex(parts_of("names", arrays))

        self._arrays = arrays
        self.entity_titles = Strings(parts_of("entities", arrays))
        self.category_titles = Strings(parts_of("categories", arrays))
        self.class_iris = Strings(parts_of("classes", arrays))
        self._property_iris = Strings(parts_of("properties", arrays))
        self._redirect_titles = Strings(parts_of("redirects", arrays))
        self._descriptions = Strings(parts_of("descriptions", arrays))
        self.broader = IdLists(**parts_of("broader", arrays))
        self.narrower = IdLists(**parts_of("narrower", arrays))
        self.members = IdLists(**parts_of("category_entities", arrays))
        self._categories = IdLists(**parts_of("entity_categories", arrays))
        self._properties = IdLists(**parts_of("entity_properties", arrays))
        self._profile_classes = IdLists(**parts_of("profile_classes", arrays))

    def __repr__(self) -> str:
        return f"Snapshot({self.name!r}, {self.date}, {self.counts['entities']:,} entities)"

    def __deepcopy__(self, memo: dict[int, Any]) -> "Snapshot":
        # It never changes, so the clones of an estimator can share it.
        return self

    def __reduce__(self) -> tuple[Any, ...]:
        return _reopen, (self.path, self.identity)

    def find_entities(self, names: Sequence[str]) -> np.ndarray:
        """The entity behind each IRI or title, through redirects; -1 where there is none."""
        titles = [title_of(name) for name in names]
        entities = self.entity_titles.find(titles)
        unknown = np.flatnonzero(entities < 0)
        redirects = self._redirect_titles.find(titles[position] for position in unknown)
        found = redirects >= 0
        entities[unknown[found]] = self._arrays["redirects.entity"][redirects[found]]
        return entities

    def width(self, view: str) -> int:
        """How many features of a view the snapshot has."""
        return len(self._feature_names(view))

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
        names = self._feature_names(view).take(features)
        if view == "Cat":
            return [iri_of(title, CATEGORY) for title in names]
        return list(map(iri_of, names)) if view == "Res" else names

    def totals(self, view: str) -> np.ndarray:
        """How many entities have each feature of `Cls` or `Prop`."""
        return self._arrays["classes.total" if view == "Cls" else "properties.total"]

    def instances(self, classes: np.ndarray) -> np.ndarray:
        """The entities that are of any of the classes."""
        if not len(classes):
            return np.zeros(0, np.int64)
        matches = np.zeros(len(self._profile_classes.offsets) - 1, bool)
        profile, ids = self._profile_classes.pairs(np.arange(len(matches)))
        matches[profile[np.isin(ids, classes)]] = True
        return np.flatnonzero(matches.take(self._arrays["entity_profile"]))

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

    def _feature_names(self, view: str) -> Strings:
        return {
            "Res": self.entity_titles,
            "Cls": self.class_iris,
            "Cat": self.category_titles,
            "Prop": self._property_iris,
        }[view]


def _reopen(path: Path, identity: str) -> Snapshot:
    snapshot = Snapshot(path)
    if snapshot.identity != identity:
        raise KgtopicError(f"Snapshot {snapshot.name} has been replaced by another graph.")
    return snapshot
