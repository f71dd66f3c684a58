"""The probability that a mention means a candidate: a small network, and the post's coherence.

`experiments/fit_linker.py` fits the weights. They weigh kinds of evidence, and hold no name.
"""

import json
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np

from kgtopic.arrays import expand
from kgtopic.linking.evidence import Evidence
from kgtopic.linking.mentions import Mentions
from kgtopic.records import record
from kgtopic.snapshot.names import NameIndex

# Models of formats 1 and 2 need the first weights, so a released file is never rewritten.
WEIGHTS_VERSION = 2
HOPELESS, CONFIDENT = -3.5, 0.5
# Only this many confident mentions on each side are compared, so that time stays linear.
NEAREST = 6
# The first weights were fitted without anchor texts, and give them this weight.
ANCHOR_WEIGHT = 4.0


@dataclass(frozen=True)
class Pairs:
    """Mentions and candidates, with the log-odds that the one means the other."""

    mention: np.ndarray
    row: np.ndarray
    entity: np.ndarray
    logit: np.ndarray


@record("Scorer")
class Scorer:
    """The fitted weights."""

    inputs: list[str]
    hidden: np.ndarray
    hidden_bias: np.ndarray
    output: np.ndarray
    output_bias: float
    coherence: np.ndarray
    anchor_weight: float = ANCHOR_WEIGHT
    # Whether posts in another language than the snapshot's are told apart.
    by_language: bool = False
    # A model uses links from this score on: it gains from doubtful ones, unlike a reader.
    model_threshold: float = 0.05

    def logits(self, evidence: Evidence) -> np.ndarray:
        """The log-odds of each candidate of each form, before coherence."""
        inputs = np.array([evidence.columns[name] for name in self.inputs], float)
        hidden = np.maximum(inputs.T @ self.hidden + self.hidden_bias, 0)
        return hidden @ self.output + self.output_bias + self.anchor_weight * evidence.anchor_lead


def weights_path(version: int) -> Path:
    """The file of one version of the weights."""
    return Path(__file__).with_name(f"weights-{version}.json")


@cache
def fitted_scorer(version: int = WEIGHTS_VERSION) -> Scorer:
    """The weights that ship with kgtopic."""
    weights = json.loads(weights_path(version).read_text("utf-8"))
    return Scorer(
        inputs=list(weights["hidden"]),
        hidden=np.array(list(weights["hidden"].values())),
        hidden_bias=np.array(weights["hidden_bias"]),
        output=np.array(weights["output"]),
        output_bias=weights["output_bias"],
        coherence=np.array(weights["coherence"]),
        anchor_weight=ANCHOR_WEIGHT if version == 1 else 0,
        by_language=version > 1,
        model_threshold=0.05 if version == 1 else 0.02,
    )


def hopeful_pairs(evidence: Evidence, logits: np.ndarray) -> Pairs:
    """Give each mention those candidates of its form that coherence could still save."""
    rows = np.flatnonzero(logits > HOPELESS)
    offsets = np.searchsorted(rows, evidence.offsets)
    mention, positions = expand(offsets[evidence.form], np.diff(offsets)[evidence.form])
    rows = rows[positions]
    return Pairs(mention, rows, evidence.entity[rows], logits[rows])


def support(pairs: Pairs, mentions: Mentions, evidence: Evidence, names: NameIndex) -> np.ndarray:
    """What the post's sure names say of each pair, as three columns.

    Another name means this entity; another means a related one; this is a mere anchor text, and
    overlaps the name of another entity.
    """
    first, stop = mentions.first[pairs.mention], mentions.stop[pairs.mention]
    post = mentions.tokens.text[first]
    sure = np.flatnonzero(pairs.logit > CONFIDENT)
    sure = sure[np.lexsort((pairs.entity[sure], stop[sure], first[sure]))]
    by_post = np.searchsorted(first[sure], mentions.tokens.text_offsets)
    place = np.searchsorted(first[sure], first)
    low = np.maximum(by_post[post], place - NEAREST)
    pair, other = expand(low, np.minimum(by_post[post + 1], place + NEAREST) - low)
    other = sure[other]
    is_apart = (first[other] >= stop[pair]) | (stop[other] <= first[pair])
    columns, is_anchor = np.zeros((len(first), 3)), evidence.columns["anchor.only"][pairs.row]
    is_rival = ~is_apart & ~is_anchor[other] & (pairs.entity[pair] != pairs.entity[other])
    columns[pair[is_rival & is_anchor[pair]], 2] = 1
    is_apart &= mentions.key[pairs.mention[other]] != mentions.key[pairs.mention[pair]]
    pair, other = pair[is_apart], other[is_apart]
    columns[pair[pairs.entity[pair] == pairs.entity[other]], 0] = 1
    columns[pair[names.are_related(pairs.entity[pair], pairs.entity[other])], 1] = 1
    return columns
