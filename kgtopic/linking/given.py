"""Resolving the links that posts bring from another linker."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np

from kgtopic.linking.links import Links
from kgtopic.posts.cells import links_of
from kgtopic.snapshot.interface import Snapshot
from kgtopic.sources.iris import title_of

# What other linkers call the entity.
_ENTITY_KEYS = ("entity", "uri", "@URI", "iri", "title")


def given_links(cells: Sequence[str | None], snapshot: Snapshot) -> tuple[Links, np.ndarray]:
    """The links whose entities the snapshot knows, and whether each post brought its own."""
    rows = [
        (
            post,
            _number(link, "start", -1),
            _number(link, "end", -1),
            _number(link, "score", 1),
            name,
        )
        for post, cell in enumerate(cells)
        for link in (links_of(cell) if cell else ())
        for name in [str(next(filter(None, map(link.get, _ENTITY_KEYS)), link.get("url", "")))]
    ]
    names = [row[-1] for row in rows]
    post, start, end, score = np.array([row[:-1] for row in rows]).reshape(-1, 4).T
    entity = snapshot.find_entities(names)
    links = Links(len(cells), post.astype(int), start.astype(int), end.astype(int), entity, score)
    # Scrapers keep a post's web addresses in a column of the same name.
    holds_addresses = any(re.match("https?://", title_of(name)) for name in names)
    brings_links = np.array([bool(cell and cell.strip(" ")) for cell in cells], bool)
    if holds_addresses and not (entity >= 0).any():
        brings_links[:] = False
    return links.where(entity >= 0), brings_links


def _number(link: dict[str, Any], key: str, default: float) -> float:
    value = link.get(key)
    try:
        return float(value) if value is not None and abs(float(value)) < 1e9 else default
    except TypeError, ValueError:
        return default
