"""A pass over a corpus: one function on every batch, in threads or on a Dask cluster."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor

import polars as pl
from threadpoolctl import threadpool_limits

from kgtopic.parallel import in_threads, thread_count
from kgtopic.posts.live import timely_batches
from kgtopic.posts.reader import PostReader


def map_batches[Result](
    function: Callable[[pl.DataFrame], Result],
    reader: PostReader,
    fields: Sequence[str],
    doing: str,
    scheduler: str | None = None,
    merge: Callable[[Iterable[Result]], Result] | None = None,
    *,
    is_only_pass: bool = False,
) -> Iterator[Result]:
    """The result for each batch, in order, with only a few batches in memory.

    A cluster's workers `merge` their results before they send them. In the only pass, standard
    input is not copied to disk, and each result is given as soon as it is ready.
    """
    if is_only_pass and scheduler is None and (live := reader.live(fields)):
        return _eagerly(function, live)
    if scheduler is None:
        return in_threads(function, reader.batches(fields, doing))
    from kgtopic.posts.cluster import map_on_cluster

    return map_on_cluster(function, reader, fields, doing, scheduler, merge)


def _eagerly[Result](
    function: Callable[[pl.DataFrame], Result], batches: Iterator[pl.DataFrame]
) -> Iterator[Result]:
    """`in_threads`, without waiting for later batches before a result is given."""
    with threadpool_limits(1, "blas"), ThreadPoolExecutor(thread_count()) as pool:
        started = (pool.submit(function, batch) for batch in batches)
        for (future,) in timely_batches(started, lambda _: 0, most=1):
            yield future.result()
