"""A pass over partitioned Parquet on a Dask cluster. The client reads only a little of each."""

import logging
import pickle
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq

from kgtopic import progress
from kgtopic.errors import KgtopicError, missing_extra
from kgtopic.posts.cleaning import cleaned
from kgtopic.posts.formats import parquet_batches
from kgtopic.posts.notes import Notes
from kgtopic.posts.reader import PostReader, numbered
from kgtopic.posts.request import Request

logger = logging.getLogger(__name__)

PARTITION_POSTS = 50_000
WORKER_SECONDS = 120


@dataclass(frozen=True)
class Partition:
    """Some row groups of a file, which the workers must see at the same path."""

    name: str
    path: Path
    row_groups: range
    posts_before: int
    posts: int


@dataclass(frozen=True)
class Job:
    """What a worker does with a partition."""

    function: Callable[[pl.DataFrame], Any]
    merge: Callable[[Iterable[Any]], Any] | None
    request: Request
    date_order: str | None


def map_on_cluster(
    function: Callable[[pl.DataFrame], Any],
    reader: PostReader,
    fields: Sequence[str],
    doing: str,
    scheduler: str,
    merge: Callable[[Iterable[Any]], Any] | None,
) -> Iterator[Any]:
    """`map_batches` on the cluster at `scheduler`."""
    try:
        from distributed import Client, KilledWorker
    except ImportError as error:
        raise missing_extra("dask", "--scheduler") from error
    parts, notes = _partitions(reader), Notes()
    order = reader.settled_date_order() if "date" in fields else None
    try:
        client = Client(scheduler, timeout=15, set_as_default=False)
    except (OSError, ValueError) as error:
        raise KgtopicError(f"Cannot reach a Dask scheduler at {scheduler}: {error}") from error
    with client, progress.task(doing, sum(part.posts for part in parts)) as advance:
        try:
            if not client.nthreads():
                logger.info("Waiting up to %d seconds for a worker to join.", WORKER_SECONDS)
            client.wait_for_workers(1, timeout=WORKER_SECONDS)
            # A task and not scattered data, so that it is made again if its worker dies. It stays
            # bytes until a partition's task opens it, where an error can reach the user.
            job = client.submit(
                bytes, pickle.dumps(Job(function, merge, reader.request(fields), order))
            )
            waiting, ahead = deque(parts), 2 * sum(client.nthreads().values())
            running: deque[tuple[Partition, Any]] = deque()
            while waiting or running:
                while waiting and len(running) < ahead:
                    running.append(
                        (waiting[0], client.submit(_work_on, job, waiting.popleft(), pure=False))
                    )
                part, future = running.popleft()
                results, part_notes = future.result()
                notes.merge(part_notes)
                yield from results
                advance(part.posts)
        except (KilledWorker, TimeoutError) as error:
            raise KgtopicError(
                f"The cluster at {scheduler} could not do the work: {error}"
            ) from error
    reader.tell(notes)


def _partitions(reader: PostReader) -> list[Partition]:
    parts, before = [], 0
    for file in reader.files:
        try:
            footer = pq.read_metadata(file.path)
        except pa.ArrowException as error:
            raise KgtopicError(
                f"With --scheduler the posts must be Parquet files, and {file.name} is not."
            ) from error
        first = posts = 0
        for group in range(footer.num_row_groups):
            posts += footer.row_group(group).num_rows
            if posts >= PARTITION_POSTS or (posts and group == footer.num_row_groups - 1):
                parts.append(
                    Partition(
                        file.name, file.path.resolve(), range(first, group + 1), before, posts
                    )
                )
                first, before, posts = group + 1, before + posts, 0
    if not parts:
        raise KgtopicError(
            f"With --scheduler the posts must be Parquet files with rows, and {reader.name} is not."
        )
    return parts


def _work_on(pickled_job: bytes, part: Partition) -> tuple[list[Any], Notes]:
    job, notes = pickle.loads(pickled_job), Notes()

    def results() -> Iterator[Any]:
        before = part.posts_before
        cells = parquet_batches(part.path, part.name, job.request, part.row_groups)
        for batch in cleaned(
            ((part.name, b) for b in cells), job.request.fields, job.date_order, notes
        ):
            yield job.function(numbered(batch, before))
            before += len(batch)

    return [job.merge(results())] if job.merge else list(results()), notes
