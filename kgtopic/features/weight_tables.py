"""`weights`: the weights that a topic graph gives, as a table."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
import polars as pl

from kgtopic import defaults
from kgtopic.arrays import distinct
from kgtopic.features.graph_summary import GraphSummary, label_fields, reach_by_label, summaries
from kgtopic.features.topic_weights import TopicGraph
from kgtopic.linking.linker import Linker
from kgtopic.posts.passes import map_batches
from kgtopic.posts.reader import PostReader, Posts
from kgtopic.snapshot.interface import Facet, Snapshot
from kgtopic.snapshot.store import open_snapshot
from kgtopic.topics import Topic

if TYPE_CHECKING:
    import pandas as pd


def weight_table(snapshot: Snapshot, topic: Topic, posts: Posts | None) -> pl.DataFrame:
    """`topic_weights`, as a Polars table."""
    graph = TopicGraph(snapshot, topic)
    if posts is None:
        GraphSummary.of(graph).log()
        return graph.table()
    linker, reader = Linker(snapshot), PostReader.of(posts)

    def link(batch: pl.DataFrame) -> tuple[np.ndarray, pl.DataFrame]:
        batch = batch.filter("usable")
        linked = linker.link_batch(batch).entities(snapshot.width(Facet.ENTITY))
        return linked.indices, reach_by_label([graph], batch, linked)

    entities, reach = np.zeros(0, np.int64), []
    for own, reached in map_batches(link, reader, ["links", *label_fields(reader)], "Linking"):
        entities = distinct(np.concatenate([entities, own]))
        reach.append(reached)
    summaries([graph], reach, reader)[0].log()
    return graph.table(entities)


def topic_weights(
    dump: str | Snapshot,
    roots: str | Sequence[str],
    *,
    posts: Posts | None = None,
    depth: int = defaults.DEPTH,
) -> pd.DataFrame:
    """The `view`, `feature` and `weight` of each feature that a topic gives a weight above 0.

    `roots` are categories (`War`) or classes (`dbo:MilitaryConflict`). `Res` is listed for the
    topic's entities, or for those linked in `posts`.

    >>> kgtopic.topic_weights("demo-2010", "War").iloc[0].tolist()
    ['Cls', 'http://dbpedia.org/ontology/Military...', ...1.0...]
    """
    topic = roots if isinstance(roots, Topic) else Topic.of_roots(roots, depth=depth)
    return weight_table(open_snapshot(dump), topic, posts).to_pandas()
