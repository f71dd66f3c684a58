"""`kgtopic dump ...`."""

import logging
from argparse import Namespace
from functools import partial
from pathlib import Path
from textwrap import shorten
from typing import TYPE_CHECKING

from kgtopic.cli import options
from kgtopic.cli.commands import command
from kgtopic.cli.options import option, settings_of
from kgtopic.cli.printing import say, show_table
from kgtopic.errors import KgtopicError, listed

if TYPE_CHECKING:
    import polars as pl

    from kgtopic.snapshot.interface import Snapshot

logger = logging.getLogger(__name__)

_NAME = option("NAME")
_CLASSES_FROM = option(
    "--classes-from NAME", "Wikipedia: give infoboxes the classes of this DBpedia snapshot"
)


@command(
    "dump fetch",
    _NAME,
    option("--mirror URL", "an address in place of DBpedia's or Wikimedia's server"),
    option("--folder DIR", "where the files go (default: beside the snapshots)"),
    option(
        "--page-links", "DBpedia: also page links and anchors; better links, twice the download"
    ),
    _CLASSES_FROM,
    option("--dry-run", "list the files and their sizes, and stop"),
)
def fetch(arguments: Namespace) -> None:
    """Download a release, such as 3.7, 2022.12.01 or enwiki-2026-10, and load it."""
    from kgtopic.snapshot import store
    from kgtopic.snapshot.builder.loading import classes_source, load_dump
    from kgtopic.sources.fetching import Download

    folder = Path(
        arguments.folder
        or store.snapshot_folder() / "dumps" / store.snapshot_path(arguments.name).stem
    )
    download = Download(
        arguments.name, folder, mirror=arguments.mirror, page_links=arguments.page_links
    )
    known = arguments.classes_from and classes_source(arguments.classes_from, download.source)
    if arguments.dry_run:
        show_table(
            ["file", "MB"],
            [(file.address, f"{(file.size or 0) / 1e6:,.1f}") for file in download.files],
        )
    else:
        with download.discarding_damage():
            _summarise(load_dump(arguments.name, download.run(), classes_from=known))


@command(
    "dump load",
    _NAME,
    option(
        "PATH...", "files or folders: nt, ttl, nq, tql, owl or xml; plain, gz or bz2", dest="paths"
    ),
    option("--date YYYY-MM-DD", "where its knowledge ends; of a history dump, the day to take"),
    _CLASSES_FROM,
)
def load(arguments: Namespace) -> None:
    """Compile dump files into a snapshot."""
    from kgtopic.snapshot.builder.loading import load_dump

    name, paths, known = arguments.name, arguments.paths, arguments.classes_from
    _summarise(load_dump(name, paths, date=arguments.date, classes_from=known))


@command("dump list", options.ENDPOINT)
def list_all(arguments: Namespace) -> None:
    """List the snapshots."""
    from kgtopic.snapshot import store

    if endpoint := settings_of(arguments).endpoint:
        show_table(["name", "date"], endpoint.dates().items(), text_columns=2)
    elif snapshots := store.list_snapshots():
        sizes = {name: store.snapshot_path(name).stat().st_size / 1e6 for name in snapshots}
        rows = [
            (
                *(name, header["date"], f"{header['counts']['entities']:,}"),
                *(f"{sizes[name]:,.1f}", store.language_in(header)),
            )
            for name, header in snapshots.items()
        ]
        show_table(["name", "date", "entities", "MB", "language"], rows, text_columns=2)
    else:
        logger.info(
            "No snapshots in %s. Get one with `kgtopic dump fetch 3.9`.", store.snapshot_folder()
        )


@command("dump info", _NAME, options.ENDPOINT)
def info(arguments: Namespace) -> None:
    """Describe a snapshot."""
    snapshot = settings_of(arguments).open(arguments.name)
    rows = {
        "name": snapshot.name,
        "date": snapshot.date,
        "language": snapshot.language,
        "identity": snapshot.identity,
        "file": snapshot.path,
    }
    counts = {name: f"{count:,}" for name, count in snapshot.counts.items()}
    show_table(
        ["", ""], (rows | counts | {"missing": listed(snapshot.missing)}).items(), text_columns=2
    )
    say()
    sources = [
        (s["path"], s["sha256"][:12], f"{s['triples']:,}", f"{s['skipped']:,}")
        for s in snapshot.sources
    ]
    show_table(["source", "sha256", "triples", "skipped"], sources, text_columns=2)


@command("dump check", _NAME)
def check(arguments: Namespace) -> None:
    """Check a snapshot for damage."""
    from kgtopic.snapshot import store

    store.check_snapshot(arguments.name)
    logger.info("Snapshot %s is sound.", arguments.name)


@command("dump remove", _NAME)
def remove(arguments: Namespace) -> None:
    """Delete a snapshot, but not its dump files."""
    from kgtopic.snapshot import store

    store.remove_snapshot(arguments.name)
    logger.info("Removed snapshot %s.", arguments.name)


@command(
    "dump diff",
    option("OLD"),
    option("NEW"),
    option("[ENTITY]", "default: sum up the whole graph"),
    options.ROOTS,
    option("-o --output changes.csv", "also write every change to this file"),
    options.ENDPOINT,
)
def diff(arguments: Namespace) -> None:
    """Show what changed between two snapshots: in all, for an entity or for a topic graph."""
    import polars as pl

    from kgtopic.features.topic_weights import topic_facts
    from kgtopic.files import output_file
    from kgtopic.snapshot.diff import changes, entity_facts, graph_changes
    from kgtopic.sources.iris import short
    from kgtopic.spreadsheets import csv_bytes

    settings = settings_of(arguments, writes="csv")
    topic, entity = settings.roots(), arguments.entity
    if topic and entity:
        raise KgtopicError("Give an ENTITY or --topic ROOT, not both.")
    old, new = settings.open(arguments.old), settings.open(arguments.new)
    if topic or entity:
        facts_in = (
            partial(topic_facts, topic=topic) if topic else partial(entity_facts, name=entity)
        )
        rows = changes(old, new, facts_in, topic.name if topic else entity)
        table = pl.DataFrame(
            rows, dict.fromkeys(["view", "change", "iri"], pl.String), orient="row"
        )
        kinds, table = table["change"].to_list(), table.filter(pl.col("change") != "kept")
        lines = [f"{'+' if c == 'added' else '-'} {v:4} {short(iri)}" for v, c, iri in table.rows()]
        summary = ", ".join(f"{kinds.count(k):,} {k}" for k in ("added", "removed", "kept"))
        show = partial(_say_all, lines, summary)
    else:
        table = graph_changes(old, new)
        show = partial(_sum_up, table)
    if arguments.output:
        with output_file(arguments.output) as file:
            file.write(csv_bytes(table))
    if arguments.output != "-":
        show()
    if arguments.output not in (None, "-"):
        logger.info("Wrote %s.", arguments.output)


def _say_all(lines: list[str], summary: str) -> None:
    for line in lines:
        say(line)
    logger.info("%s.", summary)


def _sum_up(changes: pl.DataFrame) -> None:
    from kgtopic.sources.iris import short

    kinds = {"Res": "entities", "Cls": "classes", "Cat": "categories", "Prop": "properties"}
    rows = []
    for view, kind in kinds.items():
        for change in ["added", "removed", *(["renamed", "retyped"] if view == "Res" else [])]:
            own = changes.filter(view=view, change=change)
            some = own.gather_every(max(len(own) // 3, 1)).head(3).select("iri", "detail").rows()
            examples = [f"{short(iri)} ({short(to)})" if to else short(iri) for iri, to in some]
            if some or view == "Res":
                rows.append((kind, change, shorten(", ".join(examples), 100), f"{len(own):,}"))
    show_table(["", "change", "such as", "count"], rows, text_columns=3)


@command(
    "dump push",
    _NAME,
    options.ENDPOINT,
    option(
        "--bulk-folder DIR", "Virtuoso: use its bulk loader, through this folder that it may read"
    ),
    option("--server-folder DIR", "that folder as the server sees it, if in a container"),
)
def push(arguments: Namespace) -> None:
    """Load a snapshot's dump into Virtuoso or Fuseki."""
    from kgtopic.snapshot import store
    from kgtopic.snapshot.endpoint.pushing import BulkFolder, push_dump

    endpoint = settings_of(arguments).endpoint
    if not endpoint:
        raise KgtopicError("Name the server with --endpoint URL.")
    bulk = arguments.bulk_folder and BulkFolder(
        Path(arguments.bulk_folder), arguments.server_folder
    )
    count = push_dump(store.open_snapshot(arguments.name), endpoint, bulk)
    logger.info(
        "Pushed %s triples to <%s>, and counted as many there.",
        f"{count:,}",
        endpoint.graph_of(arguments.name),
    )


def _summarise(snapshot: Snapshot) -> None:
    from kgtopic.sources.catalogue import SOURCES

    counts = snapshot.counts
    logger.info(
        "Loaded %s (%s%s): %s entities from %s triples.%s",
        snapshot.name,
        snapshot.date,
        "" if snapshot.language == "en" else f", {snapshot.language}",
        f"{counts['entities']:,}",
        f"{counts['triples']:,}",
        f" The dump has no {listed(snapshot.missing)}." if snapshot.missing else "",
    )
    has_classes = "instance types" not in snapshot.missing
    if SOURCES[snapshot.source].has_infoboxes and has_classes and "ontology" in snapshot.missing:
        logger.info(
            "Its only classes are its infoboxes. For DBpedia's, give --classes-from a snapshot of "
            "DBpedia that has pages with the same titles."
        )
