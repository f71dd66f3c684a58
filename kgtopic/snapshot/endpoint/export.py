"""Exporting a graph once, to build the name index that linking needs on this machine."""

import gzip
import tempfile
from dataclasses import dataclass
from pathlib import Path

import polars as pl
from rdflib import URIRef

from kgtopic import progress
from kgtopic.archive import Arrays, Header
from kgtopic.errors import KgtopicError
from kgtopic.parallel import in_threads
from kgtopic.snapshot.builder.loading import compile_dump
from kgtopic.snapshot.endpoint.connection import Connection
from kgtopic.snapshot.endpoint.limits import hopeless
from kgtopic.snapshot.endpoint.queries import Query, load_query
from kgtopic.sources.canonical import canonical_iris, quoted
from kgtopic.sources.catalogue import SOURCES
from kgtopic.sources.facts import role_of

# Each page takes longer than the last, so more than this take days.
MAX_PAGES = 2500


@dataclass(frozen=True)
class Export:
    """A graph as a snapshot, and how it spells the IRIs that it does not spell canonically.

    If it `spells_twice` some entity, no query can count its entities rightly.
    """

    header: Header
    arrays: Arrays
    spellings: pl.DataFrame
    spells_twice: bool


def export_graph(endpoint: Connection, graph: str, size: int, folder: Path) -> Export:
    """Read every triple that a snapshot uses, a predicate at a time. The graph has `size`."""
    sizes = _planned(endpoint, graph, size)
    seen = [pl.Series(dtype=pl.String)]
    with tempfile.TemporaryDirectory(dir=folder) as scratch:

        def export(numbered: tuple[int, str]) -> pl.Series:
            number, predicate = numbered
            query, iris = load_query("dump-triples").bind(predicate=URIRef(predicate)), []
            with gzip.open(Path(scratch) / f"{number}.part", "wb", compresslevel=1) as file:
                for page in endpoint.pages(query, graph, sizes[predicate]):
                    triples = _triples(page, predicate)
                    file.write(triples["line"].str.join("").item().encode())
                    iris.append(
                        pl.concat(
                            [triples["subject"], triples["counted_object"].drop_nulls()]
                        ).unique()
                    )
                    advance(len(page))
            return pl.concat(iris).unique()

        whole = Path(scratch) / "graph.nt.gz"
        with (
            progress.task("Exporting names", sum(sizes.values())) as advance,
            whole.open("wb") as joined,
        ):
            for number, iris in enumerate(in_threads(export, enumerate(sizes))):
                part = Path(scratch) / f"{number}.part"
                joined.write(part.read_bytes())
                part.unlink()
                seen.append(iris)
                if sum(map(len, seen[1:])) > len(seen[0]) + 1_000_000:
                    seen = [pl.concat(seen).unique()]
        try:
            header, arrays = compile_dump(SOURCES["dbpedia"].reader([whole], None))
        except KgtopicError as error:
            raise KgtopicError(
                f"The graph <{graph}> at {endpoint} has no labels of DBpedia resources."
            ) from error
    spelled = pl.concat([*seen, pl.Series(list(sizes))]).unique()
    spellings = pl.DataFrame({"iri": canonical_iris(spelled), "spelled": spelled})
    return Export(
        header | {"source": "dbpedia"},
        arrays,
        spellings.filter(pl.col("iri") != pl.col("spelled")),
        spellings["iri"].n_unique() < len(spellings),
    )


def _planned(endpoint: Connection, graph: str, size: int) -> dict[str, int]:
    """The triples of each predicate to export, if the server's limits let the export finish."""
    everything = Query("all triples", "SELECT ?subject WHERE { ?subject ?predicate ?object }")
    at_once = len(endpoint.page(everything, graph, 0))
    if size > MAX_PAGES * at_once:
        raise hopeless(
            endpoint, f"<{graph}> has {size:,} triples, and it gives {at_once:,} rows at a time"
        )
    counted = endpoint.table(load_query("dump-predicates"), graph)
    # Labels first, because they tell the language.
    rows = sorted(counted.iter_rows(), key=lambda row: (role_of(row[0]) != "labels", row))
    sizes = {predicate: int(size) for predicate, size in rows if role_of(predicate) != "ignored"}
    largest = max(sizes, key=sizes.__getitem__, default="")
    if sizes.get(largest, 0) > at_once:
        # The last page is the slowest, so it is tried first.
        query = load_query("dump-triples").bind(predicate=URIRef(largest))
        endpoint.page(query, graph, sizes[largest] - 1)
    return sizes


def _triples(page: pl.DataFrame, predicate: str) -> pl.DataFrame:
    """The triples as N-Triples lines. Literals that no feature reads are left empty."""
    # Virtuoso writes a boolean as a number.
    is_iri = pl.col("is_iri").is_in(["true", "1"])
    literal = quoted(pl.col("object")) + pl.col("language").str.replace(".+", "@$0")
    object_ = (
        pl.when(is_iri)
        .then(pl.format("<{}>", "object"))
        .otherwise(pl.lit('""') if role_of(predicate) == "related" else literal)
    )
    is_category = role_of(predicate) in ("categories", "broader")
    return page.select(
        "subject",
        counted_object=pl.when(is_iri & is_category).then("object"),
        line=pl.format("<{}> <{}> {} .\n", "subject", pl.lit(predicate), object_),
    )
