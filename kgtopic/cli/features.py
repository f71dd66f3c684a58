"""`kgtopic link`, `weights`, `graph` and `build-features`."""

import logging
from argparse import Namespace
from pathlib import Path
from typing import TYPE_CHECKING

from kgtopic import defaults
from kgtopic.cli import options
from kgtopic.cli.commands import command
from kgtopic.cli.options import option, settings_of
from kgtopic.errors import KgtopicError, listed
from kgtopic.files import output_file

if TYPE_CHECKING:
    from kgtopic.topics import Topic

logger = logging.getLogger(__name__)

_THRESHOLD = option(
    "--threshold THRESHOLD",
    "the least score of a link",
    type=float,
    default=defaults.LINK_THRESHOLD,
)
_RDF_FORMATS = {".ttl": "turtle", ".nt": "nt", ".rdf": "xml", ".jsonld": "json-ld"}


@command(
    "link",
    options.POSTS,
    options.dump(),
    options.output("links.jsonl"),
    _THRESHOLD,
    options.SCHEDULER,
)
def link(arguments: Namespace) -> None:
    """Link the names in posts to entities."""
    from kgtopic.linking.output import write_links

    settings = settings_of(arguments, writes="jsonl")
    reader, snapshot = settings.posts(), settings.snapshot()
    counts = write_links(
        reader,
        snapshot,
        arguments.output,
        threshold=arguments.threshold,
        scheduler=arguments.scheduler,
    )
    logger.info(
        "%s links in %s of %s posts, to snapshot %s of %s.",
        *(f"{counts[name]:,}" for name in ("links", "linked posts", "posts")),
        snapshot.name,
        snapshot.date,
    )


@command(
    "weights",
    options.dump(),
    options.ROOTS,
    option("--topics TOML", "take the roots of the topic in this file that --topic names"),
    option("--posts POSTS...", "list Res for their entities, and say how many the graph reaches"),
    options.output("weights.csv"),
    options.READING,
)
def weights(arguments: Namespace) -> None:
    """Weigh features by a topic's graph."""
    from kgtopic.features.weight_tables import weight_table
    from kgtopic.spreadsheets import csv_bytes

    settings = settings_of(arguments, writes="csv")
    topic = _topic_in(settings.topics(), arguments.topic) if arguments.topics else settings.roots()
    if not topic:
        raise KgtopicError("Give the topic's roots: --topic War, or --topic dbo:MilitaryConflict.")
    table = weight_table(settings.snapshot(), topic, settings.posts() if arguments.posts else None)
    with output_file(arguments.output) as file:
        file.write(csv_bytes(table))
    logger.info("Weights above 0: %s.", f"{len(table):,}")


def _topic_in(path: Path | None, names: list[str] | None) -> Topic:
    from kgtopic.topics import read_topics

    rooted = {topic.name.casefold(): topic for topic in read_topics(path) if topic.has_roots}
    wanted = [name.casefold() for name in names or rooted]
    if len(wanted) != 1 or wanted[0] not in rooted:
        known = listed(topic.name for topic in rooted.values())
        raise KgtopicError(f"Name one topic of {path} with --topic. Those with roots: {known}.")
    return rooted[wanted[0]]


@command(
    "graph",
    option("[ENTITY]"),
    options.dump(),
    options.ROOTS,
    options.output(
        "FILE", "Turtle on standard output; else by the ending: .ttl, .nt, .rdf, .jsonld, .graphml"
    ),
)
def graph(arguments: Namespace) -> None:
    """Export an entity's meta graph, or a topic graph."""
    from kgtopic.features.graph_export import meta_graph, topic_graph

    settings = settings_of(arguments)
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


@command(
    "build-features",
    options.POSTS,
    options.dump(options.BY_DATE),
    options.ROOTS,
    option("--topics TOML", "several topics' roots (default: those of kgtopic.toml)"),
    option("--weighting {sff,sfg,joint}", "default: joint if there are roots, else sff"),
    option("--views VIEW...", "default: BoW Cat Prop Res Cls"),
    option("--train EPOCH", "take the vocabulary from this epoch alone (default: all posts)"),
    _THRESHOLD,
    options.output("DIR", "features"),
    options.SCHEDULER,
)
def build(arguments: Namespace) -> None:
    """Write the posts' feature matrices."""
    from kgtopic.cli.printing import show_table
    from kgtopic.features.building import build_features

    settings = settings_of(arguments)
    topic, folder = settings.roots(), settings.folder("features")
    blocks = build_features(
        settings.posts(),
        folder,
        dump=settings.dump(),
        topics=[topic] if topic else settings.topics(),
        weighting=arguments.weighting,
        views=arguments.views,
        train=arguments.train,
        threshold=arguments.threshold,
        scheduler=arguments.scheduler,
    )
    show_table(
        blocks.columns,
        [(v, w, t or "", f"{n:,}") for v, w, t, n in blocks.iter_rows()],
        text_columns=3,
    )
    logger.info("Wrote %s, named by features.csv and posts.csv beside it.", folder / "features.npz")
