"""Loading a dump: from files to a snapshot."""

import datetime
import hashlib
import logging
import os
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict
from pathlib import Path
from tempfile import TemporaryFile

import numpy as np
import polars as pl

from kgtopic import progress
from kgtopic.archive import Arrays, Header
from kgtopic.errors import KgtopicError
from kgtopic.snapshot import store
from kgtopic.snapshot.builder.facts import Facts
from kgtopic.snapshot.builder.graph import (
    Pages,
    classify_pages,
    entity_arrays,
    graph_arrays,
    strings_arrays,
)
from kgtopic.snapshot.builder.indexing import index_arrays
from kgtopic.snapshot.builder.infobox_classes import learned_classes
from kgtopic.snapshot.embedded import EmbeddedSnapshot
from kgtopic.snapshot.home import snapshot_folder
from kgtopic.snapshot.interface import FORMAT, Facet, Snapshot
from kgtopic.snapshot.tables import under
from kgtopic.sources.catalogue import dump_files, release_date
from kgtopic.sources.iris import is_infobox
from kgtopic.sources.source import DumpReader, Source

logger = logging.getLogger(__name__)

PathName = str | os.PathLike[str]


def load_dump(
    name: str,
    paths: PathName | Sequence[PathName],
    *,
    date: datetime.date | str | None = None,
    classes_from: str | Snapshot | None = None,
) -> Snapshot:
    """Compile a dump's files or folders into the snapshot `name`, replacing any of that name.

    `date` is the day that the dump's knowledge ends. It may be left out when `name` is a DBpedia
    release, such as `3.7`, and for Wikipedia's XML, where it picks each page's revision from a
    history dump. `classes_from` is a snapshot whose classes Wikipedia's infoboxes are given.

    >>> kgtopic.load_dump("mine", "dumps/2012", date="2030-01-01")
    Snapshot('mine', 2030-01-01, ... entities)
    """
    path = store.snapshot_path(name)
    given = [paths] if isinstance(paths, str | os.PathLike) else paths
    source, files = dump_files(list(map(Path, given)))
    day = _day_of(date) if date is not None else None if source.is_dated else _release_day(name)
    known = None if classes_from is None else classes_source(classes_from, source)
    reader = source.reader(files, day)
    if path.exists():
        logger.info(
            "Replacing the snapshot %s. Its models open only if the graph is the same.", name
        )
    header, arrays = compile_dump(reader, known)
    if not reader.day:
        raise KgtopicError("The pages have no timestamps, so give their date with --date.")
    header |= {"name": name, "date": str(reader.day), "source": source.name}
    with store.writing():
        FORMAT.write(path, header, arrays)
        return EmbeddedSnapshot(path)


def classes_source(dump: str | Snapshot, source: Source) -> Snapshot:
    """The snapshot that `--classes-from` names, if it can give classes to a source's dumps."""
    if not source.has_infoboxes:
        raise KgtopicError("--classes-from is for Wikipedia's XML. DBpedia's files have classes.")
    snapshot = store.open_snapshot(dump)
    snapshot.require(Facet.CLASS)
    return snapshot


def compile_dump(reader: DumpReader, classes_from: Snapshot | None = None) -> tuple[Header, Arrays]:
    """The header, but for its name, date and source, and the arrays of a snapshot."""
    # Not the system's temporary folder, which may be in memory.
    folder = snapshot_folder()
    folder.mkdir(parents=True, exist_ok=True)
    with TemporaryFile(dir=folder) as pair_file, TemporaryFile(dir=folder) as text_file:
        return _compiled(Facts(reader, pair_file, text_file), reader, classes_from)


def _compiled(
    facts: Facts, reader: DumpReader, classes_from: Snapshot | None
) -> tuple[Header, Arrays]:
    with progress.task("Indexing", 4) as advance, ThreadPoolExecutor(1) as background:
        pages = classify_pages(facts, reader.edition)
        if not (pages.entity[facts.pairs.whole("labels") >> 32] >= 0).any():
            raise reader.without_entities()
        learned = learned_classes(facts, pages, classes_from) if classes_from else []
        facts.hierarchy.update(learned)
        missing = _missing(facts, pages)
        advance(1)
        graph = background.submit(graph_arrays, facts, pages)
        arrays = entity_arrays(facts, pages)
        advance(1)
        arrays |= under("names", index_arrays(facts, pages, arrays)) | graph.result()
        advance(2)
    header: Header = {"identity": _identity(arrays), "counts": _counts(reader, pages, arrays)}
    header |= {"edition": asdict(pages.edition), "missing": missing, "sources": reader.sources}
    pairs = pl.Series(list(map(" ".join, learned)), dtype=pl.String)
    return header, arrays | under("learned_classes", strings_arrays(pairs))


def _day_of(date: datetime.date | str) -> datetime.date:
    try:
        return datetime.datetime.fromisoformat(str(date)).date()
    except ValueError as error:
        raise KgtopicError(f"The date {date!r} is not a day written YYYY-MM-DD.") from error


def _release_day(name: str) -> datetime.date:
    if day := release_date(name):
        return day
    raise KgtopicError(
        f"{name} is not a DBpedia release, such as 3.9, 2016-10 or 2022.12.01, so give its date "
        "with --date YYYY-MM-DD."
    )


def _missing(facts: Facts, pages: Pages) -> list[str]:
    def has(*roles: str) -> bool:
        return any(map(facts.pairs.count, roles))

    present = {
        "instance types": has("types"),
        "ontology": any(not is_infobox(wider) for _, wider in facts.hierarchy),
        "article categories": has("categories"),
        "category tree": has("broader"),
        "redirects": len(pages.redirects) > 0,
        "disambiguations": has("disambiguations"),
        "abstracts": has("descriptions", "long_descriptions"),
        "page links": has("in_link_counts") or facts.page_links.counts(len(pages.titles)).any(),
        "anchor texts": facts.anchor_count > 0,
    }
    return [part for part, is_present in present.items() if not is_present]


def _identity(arrays: Arrays) -> str:
    """A digest of the graph, the same whatever the machine, the syntax or the compression."""
    digest = hashlib.sha256()
    for name in sorted(arrays):
        # Descriptions are stored in the order they were read, so the words in them stand for them.
        is_counted = name.endswith((".digest", ".ids", "_rank", "s.entity", "_uses"))
        if (is_counted or name.startswith("entity_")) and not name.startswith("descriptions"):
            digest.update(np.ascontiguousarray(arrays[name]).data)
    return digest.hexdigest()[:16]


def _counts(reader: DumpReader, pages: Pages, arrays: Arrays) -> dict[str, int]:
    return {
        "triples": sum(source["triples"] for source in reader.sources),
        "skipped lines": sum(source["skipped"] for source in reader.sources),
        "entities": len(pages.entities),
        "redirects": len(pages.redirects),
        "names": len(arrays["names.key"]),
        "classes": len(arrays["classes.total"]),
        "categories": len(pages.categories),
        "properties": int(np.count_nonzero(arrays["properties.total"])),
        "entities with a category": int(
            np.count_nonzero(np.diff(arrays["entity_categories.offsets"]))
        ),
        "entities with a description": int(np.count_nonzero(arrays["descriptions.position"])),
    }
