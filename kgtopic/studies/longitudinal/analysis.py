"""The paper's feature analysis, on a topic's training posts."""

from collections.abc import Mapping

import numpy as np
import polars as pl

from kgtopic.features.counts import Counts
from kgtopic.studies.longitudinal.selection import Selection

TOP_FEATURES = 8
PERCENTILES = (0.1, 1, 10)


def feature_tables(
    selection: Selection, counts: Mapping[str, Counts], posts: pl.DataFrame
) -> dict[str, pl.DataFrame]:
    """`information` by kind, `top_features`, and information against the features' `attributes`."""
    features = selection.table.with_row_index("rank")
    kinds = features.group_by("kind").agg(
        features=pl.len(),
        mean_information=pl.col("information").mean(),
        **{
            f"top_{share}%": (pl.col("rank") < (top := np.ceil(len(features) * share / 100))).sum()
            / top
            for share in PERCENTILES
        },
    )
    thresholds = (
        pl.col("kind")
        .replace_strict(selection.thresholds, return_dtype=pl.Int64)
        .alias("threshold")
    )
    best = features.group_by("kind", maintain_order=True).head(TOP_FEATURES)
    return {
        "information": kinds.with_columns(thresholds).sort("kind"),
        "top_features": best.select("kind", "feature", "posts", "information"),
        "attributes": _by_attribute(features, selection, counts, posts),
    }


def _by_attribute(
    features: pl.DataFrame, selection: Selection, counts: Mapping[str, Counts], posts: pl.DataFrame
) -> pl.DataFrame:
    """Mean information of the features whose posts, users or followers lie between powers of 4."""
    post, rank = selection.matrix(counts).nonzero()
    uses = posts["author", "followers"][post].with_columns(rank=pl.Series(rank, dtype=pl.UInt32))
    people = uses.group_by("rank").agg(
        users=pl.col("author").drop_nulls().n_unique(), followers=pl.col("followers").max()
    )
    is_author = pl.col("kind") == "author"
    described = features.join(people, "rank").with_columns(
        pl.when(~is_author).then("users"), pl.when(is_author).then("followers")
    )
    values = described.unpivot(
        ["posts", "users", "followers"], index=["kind", "information"], variable_name="attribute"
    )
    power = (pl.col("value").log(4) + 1e-9).floor().cast(pl.Int64)
    return (
        values.filter(pl.col("value") > 0)
        .group_by("attribute", "kind", at_least=pl.lit(4, pl.Int64).pow(power))
        .agg(features=pl.len(), mean_information=pl.col("information").mean())
        .sort("attribute", "at_least", "kind")
    )
