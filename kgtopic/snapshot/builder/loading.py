"""Loading a dump: from files to a snapshot."""

import datetime
import hashlib
import logging
import os
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np

from kgtopic import progress
from kgtopic.archive import Arrays, Header
from kgtopic.errors import KgtopicError, listed
from kgtopic.snapshot import store
from kgtopic.snapshot.builder.facts import Facts
from kgtopic.snapshot.builder.graph import Pages, classify_pages, entity_arrays, graph_arrays
from kgtopic.snapshot.builder.indexing import index_arrays
from kgtopic.snapshot.embedded import EmbeddedSnapshot
from kgtopic.snapshot.interface import FORMAT, Snapshot
from kgtopic.snapshot.tables import under
from kgtopic.sources.catalogue import release_date, releases
from kgtopic.sources.files import find_sources, may_hold_labels

logger = logging.getLogger(__name__)

PathName = str | os.PathLike[str]


class NoLabelsError(KgtopicError):
    """Labels are the one thing that a dump must have."""

    def __init__(self, files: Sequence[Path]) -> None:
        super().__init__(
            "Found no English labels of DBpedia resources in "
            f"{listed(file.name for file in files)}. A dump needs its labels file, such as "
            "labels_en.ttl.bz2."
        )


def load_dump(
    name: str, paths: PathName | Sequence[PathName], *, date: datetime.date | str | None = None
) -> Snapshot:
    """Compile a dump's files or folders into the snapshot `name`, replacing any of that name.

    `date` is the day that the dump's knowledge ends. It may be left out when `name` is a
    DBpedia release, such as `3.7` or `2022.12.01`.

    >>> kgtopic.load_dump("mine", "dumps/2012", date="2030-01-01")
    Snapshot('mine', 2030-01-01, ... entities)
    """
    path = store.snapshot_path(name)
    day = _date_of(name, date)
    files = find_sources(
        [Path(p) for p in ([paths] if isinstance(paths, str | os.PathLike) else paths)]
    )
    if path.exists():
        logger.info(
            "Replacing the snapshot %s. Its models open only if the graph is the same.", name
        )
    header, arrays = compile_dump(files)
    with store.writing():
        FORMAT.write(path, header | {"name": name, "date": str(day)}, arrays)
        return EmbeddedSnapshot(path)


def compile_dump(files: Sequence[Path]) -> tuple[Header, Arrays]:
    """The header, but for its name and date, and the arrays of a snapshot."""
    if not any(map(may_hold_labels, files)):
        raise NoLabelsError(files)
    facts = Facts()
    facts.read(files)
    if not any(source["triples"] for source in facts.sources):
        raise KgtopicError(
            f"Found no usable triple in {listed(files)}. A dump has one triple on each line, "
            "with full IRIs."
        )
    with progress.task("Indexing", 4) as advance, ThreadPoolExecutor(1) as background:
        missing = _missing(facts)
        pages = classify_pages(facts)
        if not any((pages.entity[pairs >> 32] >= 0).any() for pairs in facts.take("labels")):
            raise NoLabelsError(files)
        advance(1)
        graph = background.submit(graph_arrays, facts, pages)
        arrays = entity_arrays(facts, pages)
        advance(1)
        arrays |= under("names", index_arrays(facts, pages, arrays)) | graph.result()
        advance(2)
    header = {"identity": _identity(arrays), "counts": _counts(facts, pages, arrays)}
    return header | {"missing": missing, "sources": facts.sources}, arrays


def _date_of(name: str, date: datetime.date | str | None) -> datetime.date:
    if date is not None:
        try:
            return datetime.datetime.fromisoformat(str(date)).date()
        except ValueError as error:
            raise KgtopicError(f"The date {date!r} is not a day written YYYY-MM-DD.") from error
    if day := release_date(name):
        return day
    raise KgtopicError(
        f"{name} is not a DBpedia release ({listed(release.name for release in releases())}, or a "
        "Databus version such as 2022.12.01), so give its date with --date YYYY-MM-DD."
    )


def _missing(facts: Facts) -> list[str]:
    def has(*roles: str) -> bool:
        return any(len(pairs) for role in roles for pairs in facts.pairs[role])

    present = {
        "instance types": has("types"),
        "ontology": bool(facts.hierarchy),
        "article categories": has("categories"),
        "category tree": has("broader"),
        "redirects": has("redirects"),
        "disambiguations": has("disambiguations"),
        "abstracts": has("descriptions", "long_descriptions"),
        "page links": has("in_link_counts") or facts.page_links.counts(0).any(),
        "anchor texts": bool(facts.anchors.tables),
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


def _counts(facts: Facts, pages: Pages, arrays: Arrays) -> dict[str, int]:
    return {
        "triples": sum(source["triples"] for source in facts.sources),
        "skipped lines": sum(source["skipped"] for source in facts.sources),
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
