"""The linker's baseline: the longest title or redirect at each word, in any letter case."""

import re
from collections.abc import Iterator, Sequence

import numpy as np
from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS

from kgtopic.linking.links import Links
from kgtopic.snapshot.interface import FORMAT, Snapshot
from kgtopic.snapshot.tables import Strings, parts_of

LONGEST_NAME = 8
_WORD = re.compile(r"[^\W_]+")


class LongestMatch:
    """Of names that read alike, the shortest title wins, and then a redirect."""

    def __init__(self, snapshot: Snapshot) -> None:
        arrays = FORMAT.read(snapshot.path).arrays
        titles = list(Strings(parts_of("entities", arrays)))
        redirects = Strings(parts_of("redirects", arrays))
        names = [
            *zip(redirects, arrays["redirects.entity"].tolist(), strict=True),
            *sorted(zip(titles, range(len(titles)), strict=True), key=lambda n: -len(n[0])),
        ]
        self._entities = {" ".join(_WORD.findall(name.lower())): entity for name, entity in names}

    def link_texts(self, texts: Sequence[str], *, capitals_only: bool) -> Links:
        """Links without offsets."""
        found = [
            (post, entity)
            for post, text in enumerate(texts)
            for name, entity in self._matches(_WORD.findall(re.sub(r"https?://\S+", " ", text)))
            if name[0].isupper() or not capitals_only
        ]
        post, entity = np.array(found).T
        nowhere = np.full(len(post), -1)
        return Links(len(texts), post, nowhere, nowhere, entity, np.ones(len(post)))

    def _matches(self, words: list[str]) -> Iterator[tuple[str, int]]:
        start = 0
        while start < len(words):
            for stop in range(min(start + LONGEST_NAME, len(words)), start, -1):
                name = " ".join(words[start:stop])
                entity = self._entities.get(name.lower())
                if entity is not None and not set(name.lower().split()) <= ENGLISH_STOP_WORDS:
                    yield name, entity
                    break
            start = stop
