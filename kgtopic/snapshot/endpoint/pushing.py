"""`dump push`: loading a snapshot's dump into Virtuoso or Fuseki, and checking that all arrived."""

import gzip
import re
import secrets
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from urllib.parse import urlencode

import numpy as np
import polars as pl
from rdflib import Literal, URIRef

from kgtopic.arrays import distinct
from kgtopic.errors import KgtopicError
from kgtopic.snapshot.endpoint.connection import Connection
from kgtopic.snapshot.interface import Snapshot
from kgtopic.snapshot.triples import triples_of
from kgtopic.sources.canonical import lines_of
from kgtopic.sources.iris import full

DUMPS_GRAPH = "<urn:kgtopic:dumps>"
# Virtuoso takes no request of over 10 MB.
UPLOAD_BYTES = 8_000_000
_FORM = "application/x-www-form-urlencoded"


@dataclass(frozen=True)
class BulkFolder:
    """A folder that Virtuoso's bulk loader may read: its path here, and there if that differs."""

    here: Path
    on_server: str | None = None


def push_dump(snapshot: Snapshot, endpoint: Connection, bulk: BulkFolder | None = None) -> int:
    """Load the triples with canonical IRIs, in place of an earlier push; return their number."""
    graph = endpoint.graph_of(snapshot.name)
    if not re.fullmatch(r'[a-z]+:[^\x00-\x20<>"{}|\\^`]+', graph):
        raise KgtopicError(
            f"The named graph must be an IRI, such as http://example.org/3.7, not {graph!r}."
        )
    if bulk and not endpoint.is_virtuoso:
        raise KgtopicError(f"--bulk-folder is for Virtuoso, and {endpoint} is not one.")
    is_ours = not endpoint.named_graph or any(row["graph"] == graph for row in endpoint.pushed())
    if not is_ours and endpoint.size(graph):
        raise KgtopicError(
            f"<{graph}> holds triples that `dump push` did not load. Name an empty graph."
        )
    tally = _Tally()
    batches = tally.counting(triples_of(snapshot))

    # Until the record has its time again, nothing takes the graph for a whole dump.
    _update(endpoint, _forgetting(graph, f"<{full('dct:modified')}>"))
    _update(endpoint, _recording(graph, identifier=snapshot.name, date=str(snapshot.date)))
    _clear(endpoint, graph)
    try:
        if bulk:
            _bulk_load(endpoint, graph, batches, bulk)
        else:
            _upload(endpoint, graph, batches)
        fewest, most = tally.bounds()
        if not fewest <= (found := endpoint.size(graph)) <= most:
            raise KgtopicError(
                f"{endpoint} holds {found:,} triples of the {most:,} that were sent: "
                "it dropped some."
            )
    except KgtopicError:
        _clear(endpoint, graph)
        _update(endpoint, _forgetting(graph))
        raise
    _update(endpoint, _forgetting(graph))
    _update(endpoint, record_update(graph, snapshot, source=snapshot.identity, extent=str(found)))
    return found


def record_update(graph: str, snapshot: Snapshot, **more: str) -> str:
    """The update that records which dump a graph holds."""
    return _recording(
        graph,
        identifier=snapshot.name,
        date=str(snapshot.date),
        language=snapshot.language,
        subject=snapshot.edition.category,
        modified=datetime.now(UTC).isoformat(),
        **more,
    )


def _forgetting(graph: str, predicate: str = "?p") -> str:
    return f"DELETE WHERE {{ GRAPH {DUMPS_GRAPH} {{ <{graph}> {predicate} ?o }} }}"


def _recording(graph: str, **facts: str) -> str:
    record = " ; ".join(
        f"{URIRef(full(f'dct:{name}')).n3()} {Literal(value).n3()}" for name, value in facts.items()
    )
    return f"INSERT DATA {{ GRAPH {DUMPS_GRAPH} {{ <{graph}> {record} }} }}"


class _Tally:
    """Counts distinct triples, as a range: a server may merge values such as 1.0 and 1.00."""

    def __init__(self) -> None:
        self._hashes: tuple[list[np.ndarray], list[np.ndarray]] = [], []

    def counting(self, batches: Iterator[pl.DataFrame]) -> Iterator[pl.DataFrame]:
        for triples in batches:
            is_typed = pl.col("object").str.contains(r'^".*"\^\^<[^"]*$')
            merged = triples.with_columns(pl.when(~is_typed).then("object"))
            for hashes, rows in zip(self._hashes, (merged, triples), strict=True):
                hashes.append(distinct(rows.hash_rows().to_numpy()))
            yield triples

    def bounds(self) -> tuple[int, ...]:
        return tuple(len(distinct(np.concatenate(hashes))) for hashes in self._hashes)


def _service(endpoint: Connection, on_virtuoso: str, on_fuseki: str) -> str:
    base = re.sub(r"/(?:sparql(?:-auth)?|query)?/?$", "", endpoint.address)
    return f"{base}/{on_virtuoso if endpoint.is_virtuoso else on_fuseki}"


def _update(endpoint: Connection, text: str) -> None:
    field = "query" if endpoint.is_virtuoso else "update"
    endpoint.send(
        _service(endpoint, "sparql-auth", "update"), urlencode({field: text}).encode(), _FORM
    )


def _clear(endpoint: Connection, graph: str) -> None:
    # Committing row by row keeps Virtuoso's transaction within its limit.
    _update(
        endpoint, f"{'DEFINE sql:log-enable 3 ' * endpoint.is_virtuoso}CLEAR SILENT GRAPH <{graph}>"
    )


def _upload(endpoint: Connection, graph: str, batches: Iterator[pl.DataFrame]) -> None:
    """By the Graph Store Protocol, which hands each part to the server's own parser."""
    address = (
        f"{_service(endpoint, 'sparql-graph-crud-auth', 'data')}?{urlencode({'graph': graph})}"
    )
    for triples in batches:
        lines = lines_of(triples)
        parts = lines.to_frame("line").group_by(
            (pl.col("line").str.len_bytes().cum_sum() // UPLOAD_BYTES).alias("part")
        )
        for _, part in parts:
            endpoint.send(
                address,
                part["line"].str.join("").item().encode(),
                "text/turtle" if endpoint.is_virtuoso else "application/n-triples",
            )


def _bulk_load(
    endpoint: Connection, graph: str, batches: Iterator[pl.DataFrame], bulk: BulkFolder
) -> None:
    path = bulk.here / f"kgtopic-{secrets.token_hex(8)}.nt.gz"
    on_server = (
        f"{bulk.on_server.rstrip('/')}/{path.name}" if bulk.on_server else str(path.resolve())
    )
    try:
        with gzip.open(path, "wb", compresslevel=1) as file:
            for triples in batches:
                file.write(lines_of(triples).str.join("").item().encode())
        add = f"sql:ld_add({Literal(on_server).n3()}, {Literal(graph).n3()})"
        # The loader keeps no log, so only a checkpoint makes its work outlast a restart.
        for call in (add, "sql:rdf_loader_run()", "bif:exec('checkpoint')"):
            _update(endpoint, f"SELECT ({call} AS ?done) WHERE {{}}")
        if not endpoint.size(graph):
            raise KgtopicError(
                f"Virtuoso read nothing from {on_server}. "
                "Add its folder to DirsAllowed in virtuoso.ini."
            )
    finally:
        path.unlink(missing_ok=True)
