"""`build-features`: two passes over a corpus, to matrices on disk."""

import logging
import os
from collections.abc import Sequence
from contextlib import ExitStack
from datetime import date
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl
from scipy import sparse

from kgtopic import defaults
from kgtopic.features.matrix_files import MatrixWriter
from kgtopic.features.smoothing import feature_floors
from kgtopic.features.space import FeatureSpace, named_views
from kgtopic.features.vocabulary import DocumentFrequencies
from kgtopic.files import output_folder, refuse_to_replace, whole_file
from kgtopic.posts.epochs import Epoch
from kgtopic.posts.passes import map_batches
from kgtopic.posts.reader import PostReader, Posts, last_day
from kgtopic.snapshot.interface import Facet, Snapshot
from kgtopic.snapshot.store import Dump, snapshot_for
from kgtopic.spreadsheets import csv_bytes
from kgtopic.topics import Topics, read_topics

logger = logging.getLogger(__name__)

_FILES = ("posts.csv", "features.csv", "features.npz", "post_floor.npz", "feature_floor.npz")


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
    snapshot = None
    if any(view.needs_graph for view in named_views(views)):
        way_out = "For words alone, use --views BoW."
        day = None if isinstance(dump, str | Snapshot) else _last_day(reader, epoch)
        snapshot = snapshot_for(dump, day, way_out)
    if snapshot and views is None:
        for facet in Facet:
            if not snapshot.has(facet):
                logger.warning("The view %s is missing from snapshot %s.", facet, snapshot.name)
    space = FeatureSpace(
        snapshot, read_topics(topics), views=views, weighting=weighting, threshold=threshold
    )

    fields, totals = [*space.fields, "date"] if epoch else space.fields, DocumentFrequencies.totals
    counted = totals(
        map_batches(partial(_count, space, epoch), reader, fields, "Counting", scheduler, totals)
    )
    if epoch and not counted[0].post_count:
        raise epoch.empty(reader.table(["date"])["date"])
    for of_view in counted:
        if of_view.table.is_empty():
            logger.warning("No training post has a feature of the view %s.", of_view.view.name)
    features = space.fit(counted).features()
    floors = feature_floors(space.transform(PostReader(["-"]).table(space.fields)))

    folder.mkdir(parents=True, exist_ok=True)
    cells, post_floor = MatrixWriter(folder, len(features)), MatrixWriter(folder, floors.shape[0])
    # No file replaces an old one until all are written.
    with ExitStack() as stack:
        files = {name: stack.enter_context(whole_file(folder / name)) for name in _FILES}
        files["posts.csv"].write(b"id\n")
        for ids, rows, floor in map_batches(
            partial(_rows, space), reader, space.fields, "Weighting", scheduler
        ):
            files["posts.csv"].write(ids)
            cells.append(rows)
            post_floor.append(floor)
        files["features.csv"].write(csv_bytes(features))
        cells.save(files["features.npz"])
        post_floor.save(files["post_floor.npz"])
        sparse.save_npz(files["feature_floor.npz"], floors)
    return features.group_by("view", "weighting", "topic", maintain_order=True).len("features")


def _refuse_others_files(folder: Path) -> None:
    ids = folder / "posts.csv"
    if ids.is_file():
        with ids.open("rb") as file:
            if file.read(3) == b"id\n":
                return
    refuse_to_replace(folder, _FILES)


def _last_day(reader: PostReader, epoch: Epoch | None) -> date | None:
    training = (b.filter(epoch.holds(b["date"])) if epoch else b for b in reader.batches(["date"]))
    return max(filter(None, map(last_day, training)), default=None)


def _count(
    space: FeatureSpace, epoch: Epoch | None, posts: pl.DataFrame
) -> list[DocumentFrequencies]:
    posts = posts.filter("usable")
    return space.count(posts.filter(epoch.holds(posts["date"])) if epoch else posts)


def _rows(
    space: FeatureSpace, posts: pl.DataFrame
) -> tuple[bytes, sparse.csr_array, sparse.csr_array]:
    blocks = space.transform(posts)
    cells = sparse.hstack([block.cells for block in blocks], format="csr")
    cells.sort_indices()
    floor = sparse.csr_array(np.hstack([block.post_floor for block in blocks]))
    return csv_bytes(posts.select("id"), header=False), cells, floor
