"""A pass over a corpus: one function on every batch, in threads or on a Dask cluster."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import TypeVar

import polars as pl

from kgtopic.parallel import in_threads
from kgtopic.posts.reader import PostReader

Result = TypeVar("Result")


def map_batches(
    function: Callable[[pl.DataFrame], Result],
    reader: PostReader,
    fields: Sequence[str],
    doing: str,
    scheduler: str | None = None,
    merge: Callable[[Iterable[Result]], Result] | None = None,
) -> Iterator[Result]:
    """The result for each batch, in order, with only a few batches in memory.

    A cluster's workers `merge` their results before they send them.
    """
    if scheduler is None:
        return in_threads(function, reader.batches(fields, doing))
    from kgtopic.posts.cluster import map_on_cluster

    return map_on_cluster(function, reader, fields, doing, scheduler, merge)
