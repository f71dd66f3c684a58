"""Gold links, split into a half to tune on and a half to report on."""

import zlib
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from kgtopic.arrays import distinct, pack
from kgtopic.linking.given import given_links
from kgtopic.linking.links import Links
from kgtopic.posts.reader import PostReader
from kgtopic.posts.repeats import repeat_keys
from kgtopic.snapshot.interface import Snapshot


@dataclass(frozen=True)
class Gold:
    """Texts, and those of their gold links whose entities the snapshot knows."""

    texts: list[str]
    links: Links

    def every_other(self, first: int) -> Gold:
        """Half of the posts."""
        return Gold(self.texts[first::2], self.links.of_posts(np.arange(first, len(self.texts), 2)))

    def scores(self, found: Links) -> dict[str, float]:
        """Precision, recall and F1 over (post, entity) pairs."""
        gold, ours = (distinct(pack(links.post, links.entity)) for links in (self.links, found))
        right = len(np.intersect1d(gold, ours))
        return {
            "precision": right / len(ours),
            "recall": right / len(gold),
            "f1": 2 * right / (len(ours) + len(gold)),
        }


def gold_halves(path: Path, snapshot: Snapshot) -> dict[str, Gold]:
    """Split by a hash of the text, so that the copies of a post stay together."""
    posts = PostReader(path).table(["links"])
    is_tuning = np.array([zlib.crc32(key.tobytes()) % 2 == 0 for key in repeat_keys(posts["text"])])
    halves = {"tuning": posts.filter(is_tuning), "held out": posts.filter(~is_tuning)}
    return {
        name: Gold(half["text"].to_list(), given_links(half["links"].to_list(), snapshot)[0])
        for name, half in halves.items()
    }
