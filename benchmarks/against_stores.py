"""Loading, topic weights and entity features, against Oxigraph, Virtuoso and kgextension."""

import sys
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
from measure import Cost, call, command, kgtopic, megabytes, peer, report, self_timed

from kgtopic import Endpoint, open_snapshot
from kgtopic.features.topic_weights import TopicGraph
from kgtopic.snapshot.endpoint.queries import Query
from kgtopic.sources.catalogue import dump_files
from kgtopic.sources.dbpedia.reader import line_chunks
from kgtopic.sources.iris import full
from kgtopic.topics import Topic

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from servers import Server, isql, virtuoso

GRAPH = "urn:benchmark"
CATEGORY, CLASS = "War", "dbo:MilitaryConflict"
ENTITIES = 10_000

_BROADER, _ROOT = f"<{full('skos:broader')}>", f"<{full('dbc:' + CATEGORY)}>"
_IN_CATEGORIES = (
    f"{{ ?c {_BROADER} {_ROOT} }} UNION {{ ?c {_BROADER}/{_BROADER} {_ROOT} }} "
    f"?e <{full('dct:subject')}> ?c"
)
_TOPIC = f"{{ SELECT DISTINCT ?e {{ {{ {_IN_CATEGORIES} }} UNION {{ ?e a <{full(CLASS)}> }} }} }}"
# These do less than kgtopic: they add no superclasses and leave no redirects out.
_GROUPED = [
    f"SELECT ?f (COUNT(DISTINCT ?e) AS ?n) {{ {pattern} }} GROUP BY ?f"
    for pattern in (
        f"{_TOPIC} ?e a ?f",
        "?e a ?f",
        f"{_TOPIC} ?e ?f ?o",
        "?e ?f ?o",
        f"{{ SELECT DISTINCT ?e ?c {{ {_IN_CATEGORIES} }} }} ?c {_BROADER} ?p . ?f {_BROADER} ?p",
    )
]


def run(paths: Sequence[Path], dump: str, scratch: Path) -> None:
    """Load the dump under the name `dump`, and into each peer."""
    ours = kgtopic("dump", "load", dump, *paths, "--date", "2026-08-31")
    size = megabytes(open_snapshot(dump).path)
    files = _unpacked(paths, scratch / "unpacked")
    theirs = peer("oxigraph_load.py", scratch / "oxigraph", *files)
    report(
        "Load",
        ours,
        "Oxigraph",
        theirs,
        f"disk: {size:,.0f} MB against {megabytes(scratch / 'oxigraph'):,.0f}",
    )

    (scratch / "virtuoso").mkdir()
    with virtuoso(scratch / "virtuoso", allowed=[scratch], buffers=500_000) as server:
        theirs = call(lambda: _bulk_load(server, scratch / "unpacked"))
        report(
            "Load",
            ours,
            "Virtuoso",
            theirs,
            f"disk: {size:,.0f} MB against {megabytes(server.folder / 'virtuoso.db'):,.0f}",
        )
        _weights(dump, Endpoint(server.address))
        _features(dump, Endpoint(server.address), scratch)


def _unpacked(paths: Sequence[Path], folder: Path) -> list[Path]:
    """In parts of about 130 MB, so that a peer's loaders can share the work."""
    folder.mkdir()
    chunks = (chunk for path in dump_files(paths)[1] for chunk, _ in line_chunks(path))
    written = 0
    for chunk in chunks:
        with (folder / f"{written >> 27}.nt").open("ab") as file:
            written += file.write(chunk)
    return sorted(folder.iterdir())


def _bulk_load(server: Server, folder: Path) -> None:
    isql(server, f"ld_dir('{folder}', '*.nt', '{GRAPH}');\n")
    with ThreadPoolExecutor(2) as pool:
        list(pool.map(lambda _: isql(server, "rdf_loader_run();\n"), range(2)))
    isql(server, "checkpoint;\n")


def _weights(dump: str, endpoint: Endpoint) -> None:
    def ours() -> None:
        graph = TopicGraph(open_snapshot(dump), Topic.of_roots([CATEGORY, CLASS]))
        for view in ("Cls", "Cat", "Prop"):
            graph.weights(view, np.arange(graph.snapshot.width(view)))

    theirs = call(
        lambda: [endpoint.table(Query("weights", f"\n{text}"), GRAPH) for text in _GROUPED], 3
    )
    report("Weights of a topic", call(ours, 3), "grouped SPARQL, warm Virtuoso", theirs)


def _features(dump: str, endpoint: Endpoint, scratch: Path) -> None:
    snapshot = open_snapshot(dump)
    drawn = snapshot.iris(
        "Res", np.random.default_rng(0).permutation(snapshot.width("Res"))[: 2 * ENTITIES]
    )
    # The peers would miss an entity that the dump spells otherwise.
    iris = [iri for iri in drawn if iri.isascii() and not set(iri) & set("%\\'\"")][:ENTITIES]

    def ours() -> None:
        fresh = open_snapshot(dump)
        entities = fresh.find_entities(iris)
        for view in ("Cls", "Cat", "Prop"):
            fresh.iris(view, np.unique(fresh.features(view, entities).indices))

    def batched() -> None:
        for at in range(0, len(iris), 500):
            values = " ".join(f"<{iri}>" for iri in iris[at : at + 500])
            for pattern in ("?e a ?f", f"?e <{full('dct:subject')}> ?f", "?e ?f ?o"):
                endpoint.table(
                    Query(
                        "features",
                        f"\nSELECT DISTINCT ?e ?f {{ VALUES ?e {{ {values} }} {pattern} }}",
                    ),
                    GRAPH,
                )

    work, own = f"Features of {ENTITIES:,} entities", call(ours, 3)
    report(work, own, "batched SPARQL, warm Virtuoso", call(batched, 2))
    (scratch / "entities.txt").write_text("\n".join(iris), "utf-8")
    script = Path(__file__).with_name("peers") / "kgextension_features.py"
    theirs: Cost = command(
        "uv", "run", "--quiet", script, endpoint.address, scratch / "entities.txt"
    )
    report(work, own, "kgextension, warm Virtuoso", self_timed(theirs))
