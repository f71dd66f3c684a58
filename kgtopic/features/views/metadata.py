"""The views of who wrote a post and where, and of its mentions and hashtags."""

import polars as pl

from kgtopic.features.counts import Counts
from kgtopic.features.inputs import Inputs, View
from kgtopic.posts.tags import hashtags_in, mentions_in


class _ListedView(View):
    values: pl.Expr

    def count(self, inputs: Inputs) -> Counts:
        return Counts.of_lists(inputs.posts.select(self.values).to_series())


class Mentions(_ListedView):
    """The accounts that a post mentions."""

    values = mentions_in(pl.col("text"))


class Hashtags(_ListedView):
    """A post's hashtags."""

    values = hashtags_in(pl.col("text"))


class Author(_ListedView):
    """Who wrote a post."""

    fields = ("author",)
    values = pl.concat_list(pl.col("author").str.to_lowercase().str.strip_prefix("@"))


class Location(_ListedView):
    """Where a post's author is."""

    fields = ("location",)
    values = pl.concat_list(pl.col("location").str.to_lowercase().str.replace_all(r"\s+", " "))
