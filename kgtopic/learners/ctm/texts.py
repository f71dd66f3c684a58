"""What CTM's two encoders read."""

from collections.abc import Sequence

import polars as pl

from kgtopic.features.inputs import Inputs
from kgtopic.features.views.descriptions import described
from kgtopic.posts.cells import items_of
from kgtopic.posts.media import is_file_name
from kgtopic.records import record

LINK_DESCRIPTION_LENGTH = 100


@record("EntityView")
class EntityView:
    """The `most` surest entities that score `threshold`, each in `length` characters."""

    threshold: float
    most: int
    length: int


# A description opens with a name, which tells most; more of it drowns a short post.
ENTITY_VIEW = EntityView(threshold=0.2, most=4, length=80)


def part_texts(inputs: Inputs, view: str, entities: EntityView = ENTITY_VIEW) -> pl.Series:
    """Each post's text in one view, in lower case; empty where the post lacks the view."""
    if view == "entities":
        texts = _entity_descriptions(inputs, entities)
    elif view == "media":
        cells = inputs.posts["media"].to_list()
        texts = pl.Series(
            [", ".join(i for i in items_of(cell) if not is_file_name(i)) for cell in cells],
            dtype=pl.String,
        )
    else:
        parts = {
            "text": [
                pl.col("text")
                .str.replace_all(r"https?://\S+|\B@\w+", " ")
                .str.replace_all("&amp;", "&")
            ],
            "link": [
                pl.col("link_title"),
                pl.col("link_description").str.head(LINK_DESCRIPTION_LENGTH),
            ],
            "author": [pl.col("author_name"), pl.col("author_bio")],
        }[view]
        texts = inputs.posts.select(
            pl.concat_str(parts, separator=". ", ignore_nulls=True)
        ).to_series()
    return texts.str.to_lowercase().str.strip_chars()


def content_texts(
    inputs: Inputs, views: Sequence[str], separator: str, entities: EntityView = ENTITY_VIEW
) -> list[str]:
    """The text, and after separators the link, the media and the entities."""
    columns = [part_texts(inputs, view, entities) for view in ("text", *views) if view != "author"]
    return [f" {separator} ".join(parts) for parts in zip(*columns, strict=True)]


def _entity_descriptions(inputs: Inputs, view: EntityView) -> pl.Series:
    texts = pl.Series([""] * len(inputs), dtype=pl.String)
    if not inputs.snapshot:
        return texts
    links = inputs.links.where(inputs.links.score >= view.threshold)
    surest = (
        pl.DataFrame({"post": links.post, "entity": links.entity, "score": links.score})
        .sort("post", -pl.col("score"), "entity")
        .unique(["post", "entity"], maintain_order=True, keep="first")
        .group_by("post", maintain_order=True)
        .head(view.most)
    )
    descriptions = pl.Series(
        described(surest["entity"].to_numpy(), inputs.snapshot), dtype=pl.String
    )
    joined = (
        surest.with_columns(text=descriptions.str.head(view.length))
        .group_by("post", maintain_order=True)
        .agg(pl.col("text").str.join("; "))
    )
    return texts.scatter(joined["post"], joined["text"])
