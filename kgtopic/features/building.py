"""`build-features`: one pass over a corpus, and one over its counts, to matrices on disk."""

import logging
import os
import pickle
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import IO, Any

import numpy as np
import polars as pl
from scipy import sparse

from kgtopic import defaults, progress
from kgtopic.features.counts import Counts
from kgtopic.features.graph_summary import label_fields, reach_by_label, summaries
from kgtopic.features.matrix_files import MatrixWriter
from kgtopic.features.smoothing import feature_floors
from kgtopic.features.space import FeatureSpace, named_views
from kgtopic.features.vocabulary import DocumentFrequencies
from kgtopic.files import output_folder, refuse_to_replace, whole_file
from kgtopic.parallel import in_threads
from kgtopic.posts.epochs import Epoch
from kgtopic.posts.passes import map_batches
from kgtopic.posts.reader import PostReader, Posts
from kgtopic.snapshot.interface import Facet, Snapshot
from kgtopic.snapshot.store import Dump, snapshot_for
from kgtopic.spreadsheets import csv_bytes
from kgtopic.topics import Topics, read_topics

logger = logging.getLogger(__name__)

_FILES = ("posts.csv", "features.csv", "features.npz", "post_floor.npz", "feature_floor.npz")
# The ids of some posts, and their counts in each view.
_Batch = tuple[pl.DataFrame, dict[str, Counts]]


def build_features(
    posts: Posts,
    output: str | os.PathLike[str],
    *,
    dump: Dump = None,
    topics: Topics = None,
    weighting: str | None = None,
    views: Sequence[str] | None = None,
    train: str | int | None = None,
    threshold: float = defaults.LINK_THRESHOLD,
    scheduler: str | None = None,
) -> pl.DataFrame:
    """Write the features of posts to the folder `output`, and return the blocks' sizes, in Polars.

    `weighting` is `sff`, `sfg` or `joint`; by default `joint` if a topic has roots. The
    vocabulary comes from the posts of the epoch `train`, by default from all of them.

    >>> kgtopic.build_features("posts.csv", "features", dump="demo-2010", views=["Cls"]).row(0)
    ('Cls', 'SFF', None, ...)
    """
    folder, reader = output_folder(output), PostReader.of(posts)
    _refuse_others_files(folder)
    epoch = None if train is None else Epoch.parse(train)
    snapshot, language = None, reader.languages.main
    if any(view.needs_graph for view in named_views(views)):
        way_out = "For words alone, use --views BoW."
        day = None if isinstance(dump, str | Snapshot) else reader.last_day(epoch)
        snapshot = snapshot_for(dump, day, way_out, language.code)
    if snapshot and views is None:
        for facet in Facet:
            if not snapshot.has(facet):
                logger.warning("The view %s is missing from snapshot %s.", facet, snapshot.name)
    space = FeatureSpace(
        snapshot,
        read_topics(topics),
        language=language,
        views=views,
        weighting=weighting,
        threshold=threshold,
    )

    # The counts wait in a nameless file until the vocabulary is known.
    folder.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryFile(dir=folder.parent) as spool:
        post_count = _count(space, reader, epoch, scheduler, spool)
        features = _write(space, _spooled(spool), post_count, folder)
    return features.group_by("view", "weighting", "topic", maintain_order=True).len("features")


def _count(
    space: FeatureSpace,
    reader: PostReader,
    epoch: Epoch | None,
    scheduler: str | None,
    spool: IO[bytes],
) -> int:
    """Fit the space, spool each batch's ids and counts, and return the number of posts."""
    fields = [*space.fields, *(["date"] if epoch else [])]
    fields += label_fields(reader) if space.graphs else []
    reach, sizes = [], []

    def frequencies() -> Iterator[list[DocumentFrequencies]]:
        count = partial(_counted, space, epoch)
        for batch, of_training, reached in map_batches(
            count, reader, fields, "Counting", scheduler
        ):
            pickle.dump(batch, spool, pickle.HIGHEST_PROTOCOL)
            sizes.append(len(batch[0]))
            reach.append(reached)
            yield of_training

    counted = DocumentFrequencies.totals(frequencies())
    if epoch and not counted[0].post_count:
        raise epoch.empty(reader.table(["date"])["date"])
    for of_view in counted:
        if of_view.table.is_empty():
            logger.warning("No training post has a feature of the view %s.", of_view.view.name)
    for summary in summaries(space.graphs, reach, reader) if space.graphs else []:
        summary.log([view.facet for view in space.views])
    space.fit(counted)
    return sum(sizes)


def _spooled(spool: IO[bytes]) -> Iterator[_Batch]:
    end = spool.tell()
    spool.seek(0)
    while spool.tell() < end:
        yield pickle.load(spool)


def _write(
    space: FeatureSpace, batches: Iterable[_Batch], post_count: int, folder: Path
) -> pl.DataFrame:
    features, no_post = space.features(), PostReader(["-"]).table(space.fields)
    floors = feature_floors(space.transform(space.counts(space.inputs(no_post))))
    folder.mkdir(exist_ok=True)
    cells, post_floor = MatrixWriter(folder, len(features)), MatrixWriter(folder, floors.shape[0])
    # No file replaces an old one until all are written.
    with ExitStack() as stack, progress.task("Weighting", post_count) as advance:
        files = {name: stack.enter_context(whole_file(folder / name)) for name in _FILES}
        files["posts.csv"].write(b"id\n")
        for ids, rows, floor in in_threads(partial(_rows, space), batches):
            files["posts.csv"].write(ids)
            cells.append(rows)
            post_floor.append(floor)
            advance(rows.shape[0])
        files["features.csv"].write(csv_bytes(features))
        cells.save(files["features.npz"])
        post_floor.save(files["post_floor.npz"])
        sparse.save_npz(files["feature_floor.npz"], floors)
    return features


def _refuse_others_files(folder: Path) -> None:
    ids = folder / "posts.csv"
    if ids.is_file():
        with ids.open("rb") as file:
            if file.read(3) == b"id\n":
                return
    refuse_to_replace(folder, _FILES)


def _counted(
    space: FeatureSpace, epoch: Epoch | None, posts: pl.DataFrame
) -> tuple[_Batch, list[DocumentFrequencies], Any]:
    """A batch, the frequencies in its training posts, and how many of those the graphs reach."""
    inputs = space.inputs(posts)
    counts = space.counts(inputs)
    is_training = posts["usable"] & epoch.holds(posts["date"]) if epoch else posts["usable"]
    rows = is_training.arg_true().to_numpy()
    frequencies = [DocumentFrequencies.of_counts(v, counts[v.name][rows]) for v in space.views]
    reach = space.graphs and reach_by_label(space.graphs, posts[rows], inputs.entities[rows])
    return (posts.select("id"), counts), frequencies, reach


def _rows(space: FeatureSpace, batch: _Batch) -> tuple[bytes, sparse.csr_array, sparse.csr_array]:
    ids, counts = batch
    blocks = space.transform(counts)
    cells = sparse.hstack([block.cells for block in blocks], format="csr")
    cells.sort_indices()
    floor = sparse.csr_array(np.hstack([block.post_floor for block in blocks]))
    return csv_bytes(ids, header=False), cells, floor
