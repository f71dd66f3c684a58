"""`kgtopic titles` and `media`, which write the posts again with more filled in."""

import json
import logging
from argparse import Namespace
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from kgtopic import progress
from kgtopic.cli.printing import show_table
from kgtopic.cli.settings import Settings
from kgtopic.errors import KgtopicError
from kgtopic.files import output_file
from kgtopic.posts.media import is_file_name
from kgtopic.posts.reader import post_records
from kgtopic.snapshot.home import snapshot_folder

logger = logging.getLogger(__name__)


def titles(arguments: Namespace) -> None:
    """Fill in missing link titles."""
    from kgtopic.enrichment.titles import fetch_titles, link_of

    if not 0 < arguments.timeout <= 3600:
        raise KgtopicError(
            f"The timeout is above 0 and at most 3600 seconds, not {arguments.timeout}."
        )
    posts = post_records(Settings(arguments, writes="jsonl").posts())
    untitled = [
        (post, link) for post in posts if not post.get("link_title") and (link := link_of(post))
    ]
    pages = fetch_titles(
        (link for _, link in untitled),
        snapshot_folder() / "titles.sqlite",
        timeout=arguments.timeout,
        allow_private=arguments.allow_private,
    )
    for post, link in untitled:
        post["link_title"], description = pages.get(link, (None, None))
        post["link_description"] = post.get("link_description") or description
    _write(posts, arguments.output)
    logger.info(
        "Found titles for %s of the %s posts that lacked one.",
        f"{sum(bool(p['link_title']) for p, _ in untitled):,}",
        f"{len(untitled):,}",
    )


def annotate(arguments: Namespace) -> None:
    """Replace image files by what they show."""
    from kgtopic.enrichment import images

    posts = post_records(Settings(arguments, writes="jsonl").posts())
    categories = (
        images.Categories.load(Path(arguments.categories)) if arguments.categories else None
    )
    if categories:
        model = images.ImageModel(
            arguments.image_model or categories.image_model, categories.revision
        )
    else:
        model = images.ImageModel(arguments.image_model or images.DEFAULT_IMAGE_MODEL)
    with progress.task("Annotating", len(posts)) as advance:
        for post in posts:
            if post.get("media"):
                post["media"] = images.annotated(
                    post["media"], Path(arguments.folder), model, categories
                )
            advance(1)
    _write(posts, arguments.output)
    annotated = sum(not all(map(is_file_name, post["media"] or [])) for post in posts)
    logger.info("%s of %s posts have an annotation.", f"{annotated:,}", f"{len(posts):,}")


def fit(arguments: Namespace) -> None:
    """Fit a user's image categories."""
    from kgtopic.enrichment import images

    model = images.ImageModel(arguments.image_model or images.DEFAULT_IMAGE_MODEL)
    categories = images.Categories.fit(Path(arguments.folder), model, arguments.precision)
    categories.save(Path(arguments.output))
    show_table(
        ["category", "threshold"],
        [
            (n, f"{t:.3f}" if t <= 1 else "never")
            for n, t in zip(categories.names, categories.thresholds, strict=True)
        ],
    )


def _write(posts: Iterable[dict[str, Any]], output: str | None) -> None:
    with output_file(output) as file:
        for post in posts:
            filled = {field: value for field, value in post.items() if value is not None}
            file.write(json.dumps(filled, ensure_ascii=False, default=str).encode() + b"\n")
