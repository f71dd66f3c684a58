"""Running queries with no server, on an Oxigraph store that is built when first needed."""

import json
import shutil
from collections.abc import Sequence
from pathlib import Path
from typing import Any, cast

import pyoxigraph
from filelock import FileLock

from kgtopic.errors import KgtopicError
from kgtopic.snapshot.endpoint.connection import GRAPH_PREFIX, Answer
from kgtopic.snapshot.endpoint.pushing import record_update
from kgtopic.snapshot.endpoint.queries import Query
from kgtopic.snapshot.home import triple_stores
from kgtopic.snapshot.interface import Snapshot
from kgtopic.snapshot.triples import triples_of
from kgtopic.sources.canonical import lines_of


def answer_locally(query: Query, snapshots: Sequence[Snapshot]) -> Answer:
    """Every solution of a query. Each snapshot is a named graph, and the first the default."""
    results = json.loads(document_locally(query, snapshots))
    return Answer(results["head"]["vars"], results["results"]["bindings"])


def document_locally(query: Query, snapshots: Sequence[Snapshot]) -> bytes:
    """The answer to a CONSTRUCT or DESCRIBE as Turtle, or to another query as JSON."""
    folder = triple_stores() / "@".join(f"{s.name}@{s.identity}" for s in snapshots)
    folder.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(folder.parent / ".lock"):
        if not folder.exists():
            _build(folder, snapshots)
    store = pyoxigraph.Store.read_only(str(folder))
    graph = pyoxigraph.NamedNode(GRAPH_PREFIX + snapshots[0].name)
    try:
        answer: Any = store.query(query.text, default_graph=graph)
        if isinstance(answer, pyoxigraph.QueryTriples):
            return cast(bytes, answer.serialize(format=pyoxigraph.RdfFormat.TURTLE))
        return answer.serialize(format=pyoxigraph.QueryResultsFormat.JSON)
    except (SyntaxError, RuntimeError) as error:
        raise KgtopicError(f"Cannot run {query.name}: {error}") from error


def _build(folder: Path, snapshots: Sequence[Snapshot]) -> None:
    partial = folder.with_name(".partial")
    shutil.rmtree(partial, ignore_errors=True)
    try:
        store = pyoxigraph.Store(partial)
        for snapshot in snapshots:
            triples = partial / "triples.nt"
            with triples.open("wb") as file:
                for batch in triples_of(snapshot):
                    file.write(lines_of(batch).str.join("").item().encode())
            graph = pyoxigraph.NamedNode(GRAPH_PREFIX + snapshot.name)
            store.bulk_load(path=triples, to_graph=graph, lenient=True)
            triples.unlink()
            store.update(record_update(graph.value, snapshot))
        store.flush()
        del store
        partial.rename(folder)
    finally:
        shutil.rmtree(partial, ignore_errors=True)
