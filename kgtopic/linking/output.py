"""Linking a corpus, to a data frame or to `links.jsonl`."""

from __future__ import annotations

import logging
import os
from functools import partial
from io import BytesIO
from typing import TYPE_CHECKING

import numpy as np
import polars as pl

from kgtopic import defaults
from kgtopic.arrays import numbered_keys
from kgtopic.files import output_file
from kgtopic.linking.coverage import coverage_note, name_counts
from kgtopic.linking.linker import Linker
from kgtopic.linking.links import Links
from kgtopic.posts.passes import map_batches
from kgtopic.posts.reader import PostReader, Posts
from kgtopic.snapshot.interface import Facet, Snapshot
from kgtopic.snapshot.store import open_snapshot, staleness_note

if TYPE_CHECKING:
    import pandas as pd

logger = logging.getLogger(__name__)


def link(
    posts: Posts, dump: str | Snapshot, *, threshold: float = defaults.LINK_THRESHOLD
) -> pd.DataFrame:
    """A row for each link in the posts: `id`, `start`, `end`, `mention`, `entity`, `score`.

    >>> kgtopic.link(["Ash on Port Averil"], "demo-2010")["entity"].tolist()
    ['http://dbpedia.org/resource/Port_Averil']
    """
    linker = Linker(open_snapshot(dump), threshold=threshold)
    table = PostReader.of(posts).table(["links"])
    links = linker.link_table(table)
    rows = _link_rows(links, linker.snapshot).with_columns(table[links.post]["id", "text"])
    mention = pl.col("text").str.slice(pl.col("start"), (pl.col("end") - pl.col("start")).clip(0))
    mention = pl.when(pl.col("start").is_not_null()).then(mention)
    return rows.select(
        "id", "start", "end", mention.alias("mention"), "entity", "score"
    ).to_pandas()


def write_links(
    posts: Posts,
    dump: str | Snapshot,
    output: str | os.PathLike[str] | None,
    *,
    threshold: float = defaults.LINK_THRESHOLD,
    scheduler: str | None = None,
) -> dict[str, int]:
    """Stream a line of JSON for each post to `output`, and return what was counted."""
    linker = Linker(open_snapshot(dump), threshold=threshold)
    work, reader = partial(_lines, linker), PostReader.of(posts)
    totals = np.zeros(5, np.int64)
    with output_file(output) as file:
        for lines, counts in map_batches(
            work, reader, ["links"], "Linking", scheduler, is_only_pass=True
        ):
            file.write(lines)
            file.flush()
            totals += counts
    post_count, linked, link_count, *names = totals.tolist()
    stale = staleness_note(linker.snapshot, reader.early_day())
    for note in filter(None, [stale, coverage_note(linker.snapshot, *names)]):
        logger.warning("%s", note)
    return {"posts": post_count, "linked posts": linked, "links": link_count}


def _link_rows(links: Links, snapshot: Snapshot) -> pl.DataFrame:
    number, example = numbered_keys(links.entity)
    iris = pl.Series(snapshot.iris(Facet.ENTITY, links.entity[example]), dtype=pl.String)
    rows = pl.DataFrame(
        {
            "start": links.start,
            "end": links.end,
            "entity": iris.gather(number),
            "score": links.score,
        }
    )
    return rows.with_columns(pl.col("start", "end").replace(-1, None))


def _lines(linker: Linker, posts: pl.DataFrame) -> tuple[bytes, tuple[int, ...]]:
    words = linker.words_of(posts["text"].to_list())
    links = linker.link_batch(posts, words)
    rows = _link_rows(links, linker.snapshot).select(post=links.post, links=pl.struct(pl.all()))
    by_post = rows.set_sorted("post").group_by("post", maintain_order=True).agg("links")
    places = np.full(len(posts), len(by_post))
    places[by_post["post"].to_numpy()] = np.arange(len(by_post))
    lists = by_post["links"].append(pl.Series([[]], dtype=by_post["links"].dtype)).gather(places)
    lines = BytesIO()
    pl.DataFrame({"id": posts["id"], "links": lists}).write_ndjson(lines)
    return lines.getvalue(), (len(posts), len(by_post), len(rows), *name_counts(words, links))
