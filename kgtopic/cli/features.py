"""`kgtopic link`, `weights`, `graph` and `build-features`."""

import logging
from argparse import Namespace
from pathlib import Path

from kgtopic.cli.settings import Settings
from kgtopic.errors import KgtopicError, listed
from kgtopic.files import output_file
from kgtopic.linking.linker import THRESHOLD

logger = logging.getLogger(__name__)

_RDF_FORMATS = {".ttl": "turtle", ".nt": "nt", ".rdf": "xml", ".jsonld": "json-ld"}


def link(arguments: Namespace) -> None:
    """Write `links.jsonl`."""
    from kgtopic.linking.output import write_links

    settings = Settings(arguments, writes="jsonl")
    counts = write_links(
        settings.posts(),
        settings.snapshot(),
        arguments.output,
        threshold=_threshold(arguments),
        scheduler=arguments.scheduler,
    )
    logger.info(
        "%s links in %s of %s posts.",
        *(f"{counts[name]:,}" for name in ("links", "linked posts", "posts")),
    )


def weights(arguments: Namespace) -> None:
    """Write `weights.csv`."""
    from kgtopic.features.topic_weights import weight_table
    from kgtopic.spreadsheets import csv_bytes

    settings = Settings(arguments, writes="csv")
    topic = settings.roots()
    if not topic:
        raise KgtopicError("Give the topic's roots: --topic War, or --topic dbo:MilitaryConflict.")
    table = weight_table(settings.snapshot(), topic, settings.posts() if arguments.posts else None)
    with output_file(arguments.output) as file:
        file.write(csv_bytes(table))
    logger.info("Weights above 0: %s.", f"{len(table):,}")


def graph(arguments: Namespace) -> None:
    """Export a meta graph or a topic graph."""
    from kgtopic.features.graph_export import meta_graph, topic_graph

    settings = Settings(arguments)
    topic, suffix = settings.roots(), Path(arguments.output or "-").suffix.lower() or ".ttl"
    if bool(topic) == bool(arguments.entity):
        raise KgtopicError("Give either an ENTITY or --topic ROOT.")
    if suffix not in (*_RDF_FORMATS, ".graphml"):
        raise KgtopicError(
            f"The output's name ends in {listed(_RDF_FORMATS)} or .graphml, not {suffix}."
        )
    snapshot = settings.snapshot()
    subgraph = topic_graph(snapshot, topic) if topic else meta_graph(snapshot, arguments.entity)
    with output_file(arguments.output) as file:
        if suffix == ".graphml":
            import networkx as nx

            nx.write_graphml(subgraph.to_networkx(), file)
        else:
            file.write(
                subgraph.to_rdflib().serialize(format=_RDF_FORMATS[suffix], encoding="utf-8")
            )
    logger.info("Triples: %s.", f"{len(subgraph.triples):,}")


def build(arguments: Namespace) -> None:
    """Write the feature matrices."""
    from kgtopic.cli.printing import show_table
    from kgtopic.features.building import build_features

    settings = Settings(arguments)
    topic, folder = settings.roots(), settings.folder("features")
    blocks = build_features(
        settings.posts(),
        folder,
        dump=settings.dump(),
        topics=[topic] if topic else settings.topics(),
        weighting=arguments.weighting,
        views=arguments.views,
        train=arguments.train,
        threshold=_threshold(arguments),
        scheduler=arguments.scheduler,
    )
    show_table(
        blocks.columns,
        [(v, w, t or "", f"{n:,}") for v, w, t, n in blocks.iter_rows()],
        text_columns=3,
    )
    logger.info("Wrote %s, named by features.csv and posts.csv beside it.", folder / "features.npz")


def _threshold(arguments: Namespace) -> float:
    return THRESHOLD if arguments.threshold is None else arguments.threshold
