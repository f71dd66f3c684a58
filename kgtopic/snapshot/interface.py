"""The questions that a snapshot answers, a batch at a time.

Entities and features are integer ids, which hold within one snapshot only.
"""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from kgtopic.archive import Arrays, Format, Header
from kgtopic.errors import KgtopicError
from kgtopic.snapshot.names import NameIndex
from kgtopic.snapshot.tables import IdLists, Strings, parts_of, under
from kgtopic.sources.iris import CATEGORY_PREFIX, Edition, iri_of, title_of
from kgtopic.text.languages import language_named

if TYPE_CHECKING:
    from scipy.sparse import csr_array


def _from_format_1(header: Header, arrays: Arrays) -> None:
    """Format 2 records the source and the edition, and has more counts for the linker."""
    header |= {"source": "dbpedia", "edition": {}}
    unknown = {"phrase": np.zeros(1, np.uint64), "anchors_counted": np.zeros(1, np.int64)}
    unknown |= dict.fromkeys(["phrase_lower", "phrase_capital"], np.zeros(1, np.uint32))
    unknown["anchor_count"] = np.zeros(len(arrays["names.key"]), np.uint8)
    arrays |= under("names", unknown)


FORMAT = Format(
    "snapshot", version=2, remedy="load its dump again", upgrades={1: _from_format_1}, mapped=True
)


class Facet(StrEnum):
    """What the graph says of an entity, by the abbreviations of Cano, He and Alani."""

    CATEGORY = "Cat"
    PROPERTY = "Prop"
    ENTITY = "Res"
    CLASS = "Cls"


_TABLES = {
    Facet.CATEGORY: "categories",
    Facet.PROPERTY: "properties",
    Facet.ENTITY: "entities",
    Facet.CLASS: "classes",
}
_DUMP_FILES = {Facet.CLASS: "instance types", Facet.CATEGORY: "article categories"}


@dataclass(frozen=True)
class Roots:
    """The categories and classes that a topic graph grows from, as ids."""

    categories: tuple[int, ...]
    classes: tuple[int, ...]
    depth: int


class Snapshot(ABC):
    """A loaded dump, with its date. Get one from `open_snapshot` or `load_dump`.

    Attributes: `name`, `date`, `language`, `identity` (a digest of the graph), `counts` (of
    entities, redirects and so on), `missing` (what the dump had no file for) and `sources`.
    Names and ids are always in a file on this machine. The facts are there too, or on an endpoint.
    """

    # The endpoint that holds its facts, if any does.
    store: Any = None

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
        self.source: str = header["source"]
        self.edition = Edition(**header["edition"])
        self.language = self.edition.language
        self.names = NameIndex(parts_of("names", arrays), language_named(self.language))
        self._arrays = arrays
        self._features = {facet: Strings(parts_of(t, arrays)) for facet, t in _TABLES.items()}
        self._redirects = Strings(parts_of("redirects", arrays))

    def __repr__(self) -> str:
        return f"Snapshot({self.name!r}, {self.date}, {self.counts['entities']:,} entities)"

    def __deepcopy__(self, memo: dict[int, Any]) -> Snapshot:
        # It never changes, so the clones of an estimator can share it.
        return self

    def has(self, facet: Facet) -> bool:
        """Whether the dump had the file that a facet comes from."""
        return _DUMP_FILES.get(facet) not in self.missing

    def require(self, facet: Facet) -> None:
        """Refuse a facet whose file the dump lacked."""
        if not self.has(facet):
            raise KgtopicError(
                f"The view {facet} is missing from snapshot {self.name}: its dump had no "
                f"{_DUMP_FILES[facet]} file."
            )

    def feature_names(self, facet: Facet) -> Strings:
        """The titles of all entities or categories, or the IRIs of all classes or properties."""
        return self._features[facet]

    def width(self, facet: Facet) -> int:
        """How many features of a facet the snapshot has."""
        return len(self._features[facet])

    def iris(self, facet: Facet, features: np.ndarray) -> list[str]:
        """The IRI of each feature."""
        names = self._features[facet].take(features)
        if facet == Facet.CATEGORY:
            return [iri_of(title, self.edition.category) for title in names]
        if facet == Facet.ENTITY:
            return [iri_of(title, self.edition.resource) for title in names]
        return names

    def find(self, facet: Facet, iris: Sequence[str]) -> np.ndarray:
        """The id of each feature, or -1."""
        if facet == Facet.ENTITY:
            return self.find_entities(iris)
        if facet == Facet.CATEGORY:
            titles = (title_of(iri).removeprefix(CATEGORY_PREFIX) for iri in iris)
            iris = [title.removeprefix(self.edition.category_prefix) for title in titles]
        return self._features[facet].find(iris)

    def find_entities(self, names: Sequence[str]) -> np.ndarray:
        """The entity behind each IRI or title, through redirects; -1 where there is none."""
        titles = list(map(self.edition.title_of, names))
        entities = self._features[Facet.ENTITY].find(titles)
        unknown = np.flatnonzero(entities < 0)
        redirects = self._redirects.find(titles[position] for position in unknown)
        found = redirects >= 0
        entities[unknown[found]] = self._arrays["redirects.entity"][redirects[found]]
        return entities

    def learned_classes(self) -> list[list[str]]:
        """The infoboxes that `--classes-from` gave a class, each with that class."""
        stored = parts_of("learned_classes", self._arrays)
        return [pair.split(" ") for pair in Strings(stored)] if stored else []

    def totals(self, facet: Facet) -> np.ndarray:
        """How many entities have each class, or each property."""
        return self._arrays[f"{_TABLES[facet]}.total"]

    def features(self, facet: Facet, entities: np.ndarray) -> csr_array:
        """An (entities x features) matrix with a 1 for each feature that an entity has."""
        if facet == Facet.ENTITY:
            own = IdLists(np.arange(len(entities) + 1), entities)
            return own.matrix(np.arange(len(entities)), self.width(facet))
        return self._facts(facet, entities)

    @abstractmethod
    def _facts(self, facet: Facet, entities: np.ndarray) -> csr_array:
        """`features`, for classes, categories or properties."""

    @abstractmethod
    def descriptions(self, entities: np.ndarray) -> list[str]:
        """Each entity's short abstract, or else the start of its long one, or an empty string."""

    @abstractmethod
    def parents(self, categories: np.ndarray) -> csr_array:
        """A (categories x all categories) matrix with a 1 for each `skos:broader` category."""

    @abstractmethod
    def topic_categories(self, roots: Roots) -> np.ndarray:
        """The root categories, and those up to `roots.depth` steps below them."""

    @abstractmethod
    def topic_entities(self, roots: Roots) -> np.ndarray:
        """The entities in any of a topic's categories, or of any of its classes."""

    @abstractmethod
    def topic_counts(self, facet: Facet, roots: Roots, entities: np.ndarray) -> np.ndarray:
        """The numerator of each feature's weight, for a topic and its `entities`."""

    @abstractmethod
    def sharing_counts(self, entities: np.ndarray) -> np.ndarray:
        """For each entity, how many share a category with it."""
