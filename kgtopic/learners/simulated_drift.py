"""Posts as they may read next year: without this year's names, and without its give-away words."""

import itertools

import numpy as np
import polars as pl
from scipy.sparse import csr_array

from kgtopic.arrays import expand
from kgtopic.features.inputs import Inputs
from kgtopic.features.views.words import SPLIT_WORDS, stem_keys
from kgtopic.snapshot.names import Casing
from kgtopic.targets import Targets

# A word gives a topic away if the share of its posts with the word leads the others' by this.
TELLING_LEAD = 0.15
TELLING_POSTS = 10


def telling_words(inputs: Inputs, targets: Targets) -> np.ndarray:
    """The keys of the stems that give a topic away, such as the name of this year's storm."""
    counts = inputs.counts(SPLIT_WORDS)
    inside = (
        (counts.matrix > 0).T.astype(np.int32) @ csr_array(targets.matrix.astype(np.int32))
    ).tocoo()
    sizes = targets.matrix.sum(axis=0)[inside.col]
    outside = (counts.frequencies()[inside.row] - inside.data) / np.maximum(len(inputs) - sizes, 1)
    is_telling = (inside.data / sizes - outside > TELLING_LEAD) & (inside.data >= TELLING_POSTS)
    return counts.keys[inside.row[is_telling]]


def drifted(inputs: Inputs, hidden_stems: np.ndarray) -> Inputs:
    """The posts with the given stems, and the proper names that link, taken out."""
    texts = inputs.by_batch(lambda batch: _without(batch, hidden_stems))
    return inputs.with_posts(pl.DataFrame({"text": list(itertools.chain(*texts))}))


def _without(inputs: Inputs, hidden_stems: np.ndarray) -> list[str]:
    tokens = inputs.words.tokens
    hidden = np.isin(stem_keys(tokens), hidden_stems)
    start, end = tokens.start[hidden], tokens.end[hidden]
    origins = tokens.characters.text_starts
    if inputs.snapshot:
        links = inputs.sure_links
        names = links.where(
            (inputs.snapshot.names.casing[links.entity] == Casing.PROPER) & (links.start >= 0)
        )
        limit = origins[names.post + 1] - 1
        start = np.append(start, np.minimum(origins[names.post] + names.start, limit))
        end = np.append(
            end, np.minimum(origins[names.post] + np.maximum(names.end, names.start), limit)
        )
    codes = tokens.characters.codes.copy()
    codes[expand(start, end - start)[1]] = ord(" ")
    joined = codes.tobytes().decode("utf-32-le")
    return [" ".join(joined[a:b].split()) for a, b in itertools.pairwise(origins)]
