"""All triples of a snapshot's dump, read again from the files that it was loaded from."""

from collections.abc import Iterator
from itertools import chain
from pathlib import Path

import polars as pl

from kgtopic.errors import KgtopicError
from kgtopic.snapshot.interface import Snapshot
from kgtopic.sources.canonical import hierarchy_triples
from kgtopic.sources.catalogue import SOURCES
from kgtopic.sources.files import checksum


def triples_of(snapshot: Snapshot) -> Iterator[pl.DataFrame]:
    """Batches of `subject`, `predicate` and `object`, as N-Triples, with canonical IRIs.

    The files are checked at once, before the first batch is asked for.
    """
    paths = [Path(source["path"]) for source in snapshot.sources]
    for path, source in zip(paths, snapshot.sources, strict=True):
        if not path.is_file() or checksum(path) != source["sha256"]:
            raise KgtopicError(
                "This needs all the dump's triples, "
                f"and {path} has {'changed' if path.is_file() else 'gone'} "
                "since it was loaded. Put it back, or load the dump again."
            )
    batches = SOURCES[snapshot.source].reader(paths, snapshot.date).triples()
    return filter(len, chain(batches, [hierarchy_triples(snapshot.learned_classes())]))
