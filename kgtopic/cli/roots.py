"""`kgtopic roots ...`."""

import logging
from argparse import Namespace
from pathlib import Path
from textwrap import shorten

from kgtopic import defaults
from kgtopic.cli import options
from kgtopic.cli.commands import command
from kgtopic.cli.options import option, settings_of
from kgtopic.cli.printing import show_table
from kgtopic.files import output_file

logger = logging.getLogger(__name__)


@command(
    "roots search",
    option("WORDS...", "all must be in the name, as in: natural disaster"),
    options.dump(),
    options.DEPTH,
    option("--top N", "how many", type=options.count, default=defaults.ROOTS_SHOWN),
    options.output("roots.csv", "a table"),
)
def search(arguments: Namespace) -> None:
    """Find categories and classes by words, with the size of the topic graph below each."""
    from kgtopic.roots.search import RootNames
    from kgtopic.spreadsheets import csv_bytes

    snapshot, words = settings_of(arguments, writes="csv").snapshot(), " ".join(arguments.words)
    table = RootNames(snapshot).search(words, depth=arguments.depth, top=arguments.top)
    if arguments.output:
        with output_file(arguments.output) as file:
            file.write(csv_bytes(table))
    elif len(table):
        rows = [
            (root, kind, shorten(members.replace("_", " "), 60), f"{categories:,}", f"{entities:,}")
            for root, kind, categories, entities, members in table.iter_rows()
        ]
        show_table(["root", "kind", "members", "categories", "entities"], rows, text_columns=3)
    if len(table) == arguments.top:
        logger.info("There may be more: raise --top, or add a word.")
    if table.is_empty():
        logger.info(
            "No category or class with members in %s has all of %r in its name. Try fewer words.",
            *(snapshot.name, words),
        )


@command(
    "roots propose",
    options.POSTS,
    options.dump(options.BY_DATE),
    option("--train EPOCH", "use this epoch alone, to test on later ones (default: all posts)"),
    option(
        "--topics TOML",
        "only these topics; with no labels, their descriptions give the roots "
        "(default: those of kgtopic.toml, else every label)",
    ),
    options.output("topics.toml"),
)
def propose(arguments: Namespace) -> None:
    """Write a topics file with roots for each topic, from labelled posts or descriptions."""
    from kgtopic.roots.file import refuse_edited, topics_file
    from kgtopic.roots.proposal import proposal
    from kgtopic.topics import read_potentials

    settings = settings_of(arguments, writes="toml")
    topics = settings.topics()
    if arguments.output:
        refuse_edited(Path(arguments.output))
    posts = settings.posts() if settings.names_posts else None
    proposed, reasons = proposal(posts, settings.dump(), arguments.train, topics)
    with output_file(arguments.output) as file:
        file.write(topics_file(proposed, read_potentials(topics), reasons).encode())
    if arguments.output:
        logger.info("Wrote %s. Read it, then give it as --topics.", arguments.output)
