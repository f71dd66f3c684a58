"""The snapshot of a dump on an endpoint: names from a local index, and all else from queries."""

import gzip
import hashlib
import json
import logging
import shutil
from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import date
from functools import lru_cache
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl
from filelock import FileLock
from rdflib import URIRef
from scipy.sparse import csr_array

from kgtopic.arrays import distinct, offsets_of
from kgtopic.errors import KgtopicError, listed
from kgtopic.files import whole_file
from kgtopic.snapshot.embedded import EmbeddedSnapshot
from kgtopic.snapshot.endpoint.connection import Connection, OutOfTimeError
from kgtopic.snapshot.endpoint.limits import ON_A_PUBLIC_ENDPOINT, hopeless
from kgtopic.snapshot.endpoint.queries import load_query
from kgtopic.snapshot.home import snapshot_folder
from kgtopic.snapshot.interface import FORMAT, Facet, Roots, Snapshot
from kgtopic.snapshot.store import list_snapshots, snapshot_path
from kgtopic.sources.catalogue import release_date
from kgtopic.sources.facts import LONGEST_DESCRIPTION
from kgtopic.sources.iris import canonical, full

if TYPE_CHECKING:
    from kgtopic.snapshot.endpoint.export import Export

logger = logging.getLogger(__name__)

BATCH_VALUES = 500
MAX_ANSWERS_KEPT = 5000
QUERY_DEPTH = 2
_MAX_REMEMBERED = 500_000
_FEATURE_QUERIES = {
    Facet.CLASS: ("entity-classes", "class"),
    Facet.CATEGORY: ("entity-categories", "category"),
    Facet.PROPERTY: ("entity-properties", "property"),
}
_WEIGHT_QUERIES = {
    Facet.CLASS: "weights-classes",
    Facet.CATEGORY: "weights-categories",
    Facet.PROPERTY: "weights-properties",
}
# The arrays that hold what the endpoint is asked for.
_ASKED = (
    "entity_",
    "category_entities.",
    "profile_classes.",
    "broader.",
    "narrower.",
    "descriptions.",
)

Row = dict[str, str]


class EndpointSnapshot(Snapshot):
    """Finds names in an index on this machine, and asks the endpoint for all facts."""

    def __init__(self, folder: Path, name: str, endpoint: Connection, graph: str) -> None:
        super().__init__(folder / "names.snapshot", name)
        self._folder, self.store, self._graph = folder, endpoint, graph
        self._spellings = pl.read_parquet(folder / "spellings.parquet")
        self._known: dict[str, dict[int, list[int]]] = defaultdict(dict)

    def __reduce__(self) -> tuple[Any, ...]:
        return _reopened, (self.store.address, self.store.named_graph, self.name)

    def _facts(self, facet: Facet, entities: np.ndarray) -> csr_array:
        query, column = _FEATURE_QUERIES[facet]
        return self._related(query, ("entity", Facet.ENTITY), entities, (column, facet))

    def parents(self, categories: np.ndarray) -> csr_array:
        return self._related(
            "category-parents", ("category", Facet.CATEGORY), categories, ("parent", Facet.CATEGORY)
        )

    def topic_categories(self, roots: Roots) -> np.ndarray:
        found = frontier = distinct(np.array(roots.categories, np.int64))
        for done in range(0, roots.depth, QUERY_DEPTH):
            depth = min(roots.depth - done, QUERY_DEPTH)
            rows = list(
                self._batched(
                    "topic-categories", "root", self.iris(Facet.CATEGORY, frontier), depth=depth
                )
            )
            frontier = np.setdiff1d(
                self._ids(Facet.CATEGORY, rows, "category"), np.append(found, -1)
            )
            found = np.union1d(found, frontier)
            if not len(frontier):
                break
        return found

    def topic_entities(self, roots: Roots) -> np.ndarray:
        entities = self._ids(Facet.ENTITY, self._of_topic("topic-members", roots), "entity")
        return distinct(entities[entities >= 0])

    def topic_counts(self, facet: Facet, roots: Roots, entities: np.ndarray) -> np.ndarray:
        # The denominators are slow to ask for, and the export has counted them.
        return self._numerators(facet, self._of_topic(_WEIGHT_QUERIES[facet], roots, whole=0))

    def sharing_counts(self, entities: np.ndarray) -> np.ndarray:
        rows = self._batched(
            "weights-resources", "feature", self.iris(Facet.ENTITY, entities), whole=0
        )
        return self._numerators(Facet.ENTITY, list(rows))[entities]

    def descriptions(self, entities: np.ndarray) -> list[str]:
        iris = self.iris(Facet.ENTITY, entities)
        rows = self._batched("entity-description", "entity", iris)
        ordered = sorted(
            rows, key=lambda row: (row["predicate"] == full("rdfs:comment"), row["description"])
        )
        texts = {
            canonical(row["entity"]): row["description"][:LONGEST_DESCRIPTION] for row in ordered
        }
        return [texts.get(iri, "") for iri in iris]

    def _related(
        self, query: str, asked: tuple[str, Facet], ids: np.ndarray, answered: tuple[str, Facet]
    ) -> csr_array:
        """The matrix from what is asked for to what is answered, each a (variable, facet)."""
        if len(self._known[query]) > _MAX_REMEMBERED:
            self._known[query] = {}
        known = self._known[query]
        new: dict[int, set[int]] = {
            id_: set() for id_ in distinct(ids).tolist() if id_ not in known
        }
        rows = list(
            self._batched(query, asked[0], self.iris(asked[1], np.array(list(new), np.int64)))
        )
        for own, other in zip(
            *(self._ids(facet, rows, variable).tolist() for variable, facet in (asked, answered)),
            strict=True,
        ):
            new[own].add(other)
        known.update({id_: sorted(others - {-1}) for id_, others in new.items()})
        lists = [known[id_] for id_ in ids.tolist()]
        columns = np.fromiter(chain.from_iterable(lists), np.int32)
        offsets = offsets_of(np.fromiter(map(len, lists), np.int64)).astype(np.int32)
        return csr_array(
            (np.ones(len(columns), np.int32), columns, offsets),
            shape=(len(ids), self.width(answered[1])),
        )

    def _numerators(self, facet: Facet, rows: list[Row]) -> np.ndarray:
        counts = np.zeros(self.width(facet) + 1, np.int64)
        counts[self._ids(facet, rows, "feature")] = [int(row["numerator"]) for row in rows]
        return counts[:-1]

    def _of_topic(self, query: str, roots: Roots, **others: Any) -> list[Row]:
        # A query goes two steps down, so a deeper topic starts from categories further down.
        depth = min(roots.depth, QUERY_DEPTH)
        categories = self.topic_categories(Roots(roots.categories, (), roots.depth - depth))
        iris = self.iris(Facet.CATEGORY, categories) + self.iris(
            Facet.CLASS, np.array(roots.classes, np.int64)
        )
        return self._rows(query, root=self._spelled(iris), depth=depth, **others) if iris else []

    def _ids(self, facet: Facet, rows: list[Row], variable: str) -> np.ndarray:
        spelled = list(dict.fromkeys(row[variable] for row in rows))
        ids = dict(
            zip(spelled, self.find(facet, list(map(canonical, spelled))).tolist(), strict=True)
        )
        return np.array([ids[row[variable]] for row in rows], np.int64)

    def _spelled(self, iris: Sequence[str]) -> list[URIRef]:
        others = dict(self._spellings.filter(pl.col("iri").is_in(iris)).iter_rows())
        return [URIRef(others.get(iri, iri)) for iri in iris]

    def _batched(
        self, query: str, parameter: str, iris: Sequence[str], **others: Any
    ) -> Iterator[Row]:
        terms = self._spelled(sorted(set(iris))) if iris else []
        for start in range(0, len(terms), BATCH_VALUES):
            yield from self._rows(
                query, **{parameter: terms[start : start + BATCH_VALUES]}, **others
            )

    def _rows(self, name: str, **values: Any) -> list[Row]:
        """A query's whole answer, from the cache if it has been asked before."""
        query = load_query(name).in_edition(self.edition).bind(**values)
        path = self._folder / "answers" / f"{_digest(query.text)}.json.gz"
        if path.exists():
            return json.loads(gzip.decompress(path.read_bytes()))
        rows = self.store.table(query, self._graph).to_dicts()
        with whole_file(path) as file:
            file.write(gzip.compress(json.dumps(rows).encode(), 1))
        return rows


def checked_graph(endpoint: Connection, name: str) -> tuple[str, int, dict[str, str]]:
    """A dump's graph, which must exist; its size; and what `dump push` recorded of it."""
    graph = endpoint.graph_of(snapshot_path(name).stem)
    pushed = endpoint.pushed()
    record = next((row for row in pushed if row["graph"] == graph), {})
    if record and not record["pushed"]:
        raise KgtopicError(
            f"The push of {name} to <{graph}> at {endpoint} has not finished. "
            "If it was stopped, run it again."
        )
    size = endpoint.size(graph) if record or endpoint.named_graph else 0
    if not size:
        public = "" if pushed else f" {ON_A_PUBLIC_ENDPOINT}"
        raise KgtopicError(
            f"{endpoint} has no graph <{graph}> for the dump {name} (pushed: "
            f"{listed(row['name'] for row in pushed)}). "
            f"Run `kgtopic dump push {name} --endpoint URL`, "
            f"or name a graph of your own with --named-graph.{public}"
        )
    return graph, size, record


def open_on_endpoint(endpoint: Connection, name: str) -> Snapshot:
    """Open a dump, first making its name index if the graph is new or has changed."""
    try:
        folder, graph = _indexed(endpoint, name)
    except OutOfTimeError as error:
        raise hopeless(endpoint, "a query over the whole graph ran out of time") from error
    whole = folder / "whole.snapshot"
    if whole.exists():
        return EmbeddedSnapshot(whole, name)
    return EndpointSnapshot(folder, name, endpoint, graph)


def _indexed(endpoint: Connection, name: str) -> tuple[Path, str]:
    """The folder of a dump's name index, and its graph."""
    graph, size, record = checked_graph(endpoint, name)
    versions = snapshot_folder() / "endpoints" / _digest(endpoint.address, graph, name)
    folder = versions / _digest(str(size), record.get("pushed", ""))
    versions.mkdir(parents=True, exist_ok=True)
    with FileLock(versions.with_suffix(".lock")):
        if not any(folder.glob("*.snapshot")):
            shutil.rmtree(versions)
            folder.mkdir(parents=True)
            about = {"name": name, "date": str(_date_of(name, record))}
            _write_index(
                endpoint, graph, _export(endpoint, graph, size, record, folder), folder, about
            )
        answers = sorted(folder.glob("answers/*.gz"), key=lambda path: path.stat().st_mtime)
        for path in answers[:-MAX_ANSWERS_KEPT]:
            path.unlink()
    return folder, graph


def _export(endpoint: Connection, graph: str, size: int, record: Row, folder: Path) -> Export:
    """The graph: from the snapshot that was pushed, if that is here and the graph is as it was."""
    from kgtopic.snapshot.endpoint.export import Export, export_graph

    for name, header in list_snapshots().items() if record.get("triples") == str(size) else ():
        if header["identity"] == record["identity"]:
            logger.info("Taking the names of <%s> from snapshot %s, which was pushed.", graph, name)
            no_spellings = pl.DataFrame(schema={"iri": pl.String, "spelled": pl.String})
            pushed = FORMAT.read(snapshot_path(name))
            return Export(pushed.header, pushed.arrays, no_spellings, False)
    return export_graph(endpoint, graph, size, folder)


def _write_index(
    endpoint: Connection, graph: str, export: Export, folder: Path, about: dict[str, str]
) -> None:
    source = {"path": f"{endpoint} <{graph}>", "sha256": ""}
    header = export.header | about | {"sources": [export.header["sources"][0] | source]}
    if export.spells_twice:
        logger.info(
            "<%s> spells some IRIs in two ways, which queries would count twice, "
            "so its export is used whole.",
            graph,
        )
        FORMAT.write(folder / "whole.snapshot", header, export.arrays)
        return
    export.spellings.write_parquet(folder / "spellings.parquet")
    arrays = {name: array for name, array in export.arrays.items() if not name.startswith(_ASKED)}
    FORMAT.write(folder / "names.snapshot", header, arrays)


def _date_of(name: str, record: dict[str, str]) -> date:
    if day := date.fromisoformat(record["date"][:10]) if record else release_date(name):
        return day
    logger.info(
        "%s is no DBpedia release, so its graph counts as knowing everything up to today.", name
    )
    return date.today()


def _digest(*texts: str) -> str:
    return hashlib.sha256("\n".join(texts).encode()).hexdigest()[:24]


@lru_cache(maxsize=4)
def _reopened(address: str, named_graph: str | None, name: str) -> Snapshot:
    return open_on_endpoint(Connection(address, named_graph=named_graph), name)
