"""`kgtopic titles` and `media`, which write the posts again with more filled in."""

import json
import logging
from argparse import Namespace
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from kgtopic import progress
from kgtopic.cli import options
from kgtopic.cli.commands import command
from kgtopic.cli.options import option, settings_of
from kgtopic.cli.printing import show_table
from kgtopic.errors import KgtopicError
from kgtopic.files import output_file

logger = logging.getLogger(__name__)

IMAGE_MODEL = "google/vit-base-patch16-224"
_IMAGE_MODEL = option("--image-model NAME", f"a hub name or a folder (default: {IMAGE_MODEL})")


@command(
    "titles",
    options.POSTS,
    options.output("posts.jsonl"),
    option("--allow-private", "also fetch private and loopback addresses"),
    option("--timeout SECONDS", "for each link", type=float, default=10),
)
def titles(arguments: Namespace) -> None:
    """Fetch the titles of the pages that posts link to."""
    from kgtopic.enrichment.titles import fetch_titles, link_of
    from kgtopic.posts.reader import post_records
    from kgtopic.snapshot.home import snapshot_folder

    if not 0 < arguments.timeout <= 3600:
        raise KgtopicError(
            f"The timeout is above 0 and at most 3600 seconds, not {arguments.timeout}."
        )
    records = post_records(settings_of(arguments, writes="jsonl").posts())
    untitled = [
        (post, link) for post in records if not post.get("link_title") and (link := link_of(post))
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
    _write(records, arguments.output)
    logger.info(
        "Found titles for %s of the %s posts that lacked one.",
        f"{sum(bool(p['link_title']) for p, _ in untitled):,}",
        f"{len(untitled):,}",
    )


@command(
    "media annotate",
    options.POSTS,
    option("--folder DIR", "where the image files are", default="."),
    option("--categories FILE", "what `media fit` wrote (default: the image model's own classes)"),
    _IMAGE_MODEL,
    options.output("posts.jsonl"),
)
def annotate(arguments: Namespace) -> None:
    """Replace the image files in posts' media by what they show."""
    from kgtopic.enrichment import images
    from kgtopic.posts.media import is_file_name
    from kgtopic.posts.reader import post_records

    records = post_records(settings_of(arguments, writes="jsonl").posts())
    categories = (
        images.Categories.load(Path(arguments.categories)) if arguments.categories else None
    )
    if categories:
        model = images.ImageModel(
            arguments.image_model or categories.image_model, categories.revision
        )
    else:
        model = images.ImageModel(arguments.image_model or IMAGE_MODEL)
    with progress.task("Annotating", len(records)) as advance:
        for post in records:
            if post.get("media"):
                post["media"] = images.annotated(
                    post["media"], Path(arguments.folder), model, categories
                )
            advance(1)
    _write(records, arguments.output)
    annotated = sum(not all(map(is_file_name, post["media"] or [])) for post in records)
    logger.info("%s of %s posts have an annotation.", f"{annotated:,}", f"{len(records):,}")


@command(
    "media fit",
    option(
        "DIR",
        "a folder of images for each category; `none` for images of no category",
        dest="folder",
    ),
    option(
        "--precision PRECISION",
        "what each category's threshold is set for",
        type=float,
        default=0.9,
    ),
    _IMAGE_MODEL,
    option("-o --output FILE", required=True),
)
def fit(arguments: Namespace) -> None:
    """Fit your own image categories."""
    from kgtopic.enrichment import images

    model = images.ImageModel(arguments.image_model or IMAGE_MODEL)
    categories = images.Categories.fit(Path(arguments.folder), model, arguments.precision)
    categories.save(Path(arguments.output))
    show_table(
        ["category", "threshold"],
        [
            (n, f"{t:.3f}" if t <= 1 else "never")
            for n, t in zip(categories.names, categories.thresholds, strict=True)
        ],
    )


def _write(records: Iterable[dict[str, Any]], output: str | None) -> None:
    with output_file(output) as file:
        for post in records:
            filled = {field: value for field, value in post.items() if value is not None}
            file.write(json.dumps(filled, ensure_ascii=False, default=str).encode() + b"\n")
