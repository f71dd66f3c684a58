"""Which epochs are trained on and tested on, and the posts of each."""

from collections.abc import Sequence
from dataclasses import dataclass

import polars as pl

from kgtopic.errors import KgtopicError, listed
from kgtopic.posts.epochs import Epoch
from kgtopic.posts.reader import PostReader
from kgtopic.posts.repeats import is_copy
from kgtopic.studies.runner import Graph

Epochs = str | int | Sequence[str | int]


@dataclass(frozen=True)
class Transfer:
    """A training epoch, and the later epochs to test on.

    Models are trained with each of `graphs`. Those of the first, the main one, are also tested with
    the `refreshed` graph of a test epoch.
    """

    posts: pl.DataFrame
    train: Epoch
    tests: list[Epoch]
    graphs: list[Graph]
    refreshed: dict[Epoch, Graph]

    def tests_of(self, graph: Graph) -> list[tuple[Epoch, Graph]]:
        """Each test of the models that were trained with a graph."""
        refreshed = self.refreshed.items() if graph is self.graphs[0] else []
        return [*((epoch, graph) for epoch in self.tests), *refreshed]


def parse_epochs(train: Epochs, test: Epochs) -> tuple[list[Epoch], list[Epoch]]:
    """The training and the test epochs in order of time. Each test follows some training epoch."""
    trains, tests = (
        sorted(
            {Epoch.parse(e) for e in ([given] if isinstance(given, str | int) else given)},
            key=lambda e: (e.start, e.end),
        )
        for given in (train, test)
    )
    if not trains:
        raise KgtopicError("Give a training epoch.")
    for epoch in tests:
        if epoch not in trains and all(epoch.start < other.end for other in trains):
            raise KgtopicError(
                f"The test epoch {epoch} must start after the training epoch {listed(trains)} ends."
            )
    return trains, tests


def posts_in(
    reader: PostReader,
    cells: pl.DataFrame,
    train: Epoch,
    epochs: Sequence[Epoch],
    *,
    keep_unlabelled: bool,
) -> tuple[pl.DataFrame, list[str]]:
    """The posts of some epochs, with labels read as in `train` and each text once; and a note."""
    for epoch in epochs:
        epoch.posts_of(cells)
    inside = cells.filter(pl.any_horizontal(epoch.holds(cells["date"]) for epoch in epochs))
    inside = reader.with_labels(inside, train)
    labelled = inside.drop_nulls("labels") if keep_unlabelled else reader.having("labels", inside)
    for epoch in epochs:
        if not epoch.holds(labelled["date"]).any():
            raise KgtopicError(f"No post of the epoch {epoch} has a label.")
    # No later post may decide which of the training posts stay.
    spare = inside.filter(pl.col("labels").is_null(), train.holds(inside["date"]), keep_unlabelled)
    is_later = pl.col("date") >= train.end
    inside = pl.concat([labelled.filter(~is_later), spare, labelled.filter(is_later)])
    kept = inside.filter(~is_copy(inside["text"]))
    for epoch in epochs:
        if not epoch.holds(kept["date"]).any():
            raise KgtopicError(f"Every post of the epoch {epoch} repeats an earlier post.")
    dropped = len(inside) - len(kept)
    note = f"Left out {dropped:,} of {len(inside):,} posts, which copy or retweet an earlier one."
    return kept, [note] if dropped else []


def without_shared_authors(
    posts: pl.DataFrame, epochs: Sequence[Epoch]
) -> tuple[pl.DataFrame, str]:
    """Drop each post whose author posted in one of the epochs that ended before it, and say so."""
    if posts["author"].is_null().all():
        raise KgtopicError("No post has an author. Name that column with --column author=NAME.")
    kept, author = posts, pl.col("author").str.to_lowercase()
    for epoch in epochs:
        earlier = posts.filter(epoch.holds(posts["date"])).select(author).to_series().drop_nulls()
        kept = kept.filter(
            ~(author.is_in(earlier.implode()) & (pl.col("date") >= epoch.end)).fill_null(False)
        )
    return (
        kept,
        f"Left out {len(posts) - len(kept):,} posts whose authors also posted in an earlier epoch.",
    )
