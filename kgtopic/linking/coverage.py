"""How many of the names in posts a snapshot can link."""

import numpy as np

from kgtopic.linking.links import Links
from kgtopic.linking.tag_splitting import Words
from kgtopic.snapshot.interface import Snapshot
from kgtopic.text.characters import FULL_STOP

# A fitting snapshot leaves about a quarter of the names in tweets unlinked.
MAX_UNLINKED, MIN_NAMES = 0.6, 50


def name_counts(words: Words, links: Links) -> tuple[int, int]:
    """How many words are capitalised in mid-sentence, and how many of them no link covers."""
    tokens = words.tokens
    names = np.flatnonzero(tokens.is_capitalised & ((tokens.gap & FULL_STOP) == 0))
    names = names[~words.language.is_stop_word(tokens.key[names])]
    is_linked = np.zeros(len(tokens), bool)
    is_linked[links.tokens(tokens)[1]] = True
    return len(names), int((~is_linked[names]).sum())


def coverage_note(snapshot: Snapshot | None, names: int, unlinked: int) -> str | None:
    """What a reader must be told if a snapshot links few of some posts' names."""
    if not snapshot or names < MIN_NAMES or unlinked <= MAX_UNLINKED * names:
        return None
    return (
        f"Snapshot {snapshot.name} ({snapshot.date}) links only {1 - unlinked / names:.0%} of the "
        "posts' capitalised words. It may be too old or too small for them."
    )
