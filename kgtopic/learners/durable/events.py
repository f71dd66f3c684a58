"""Telling when topics were collected around events, and disguising which events those were.

If nearly every post on wildfires names Colorado, within one month, then validation cannot show
that "Colorado" means nothing: every fold has it. But a name that has held for weeks only is not
likely to hold for years, and the graph knows which words are names.
"""

from dataclasses import dataclass, replace
from itertools import compress

import numpy as np
import polars as pl
from scipy.sparse import csr_array

from kgtopic.arrays import distinct, positions_in
from kgtopic.features.counts import Counts
from kgtopic.features.inputs import Inputs
from kgtopic.features.views.descriptions import described
from kgtopic.features.views.words import SPLIT_WORDS, stem_keys
from kgtopic.features.vocabulary import TfIdf
from kgtopic.posts.sampling import draws
from kgtopic.snapshot.names import Casing, Kind, NameIndex
from kgtopic.targets import Targets
from kgtopic.text.tokens import Tokens, tokenise

# A word gives a topic away if the share of its posts with the word leads the others' by this.
TELLING_LEAD = 0.1
TELLING_POSTS = 10
# A word that gave its topic away for longer than this has shown that it lasts.
SHORT_LIVED_DAYS = 60
# With this share of the posts given away by short-lived names, the topics count as events alone.
FULL_COVERAGE = 0.25
# The next event may well be a hurricane too, so some posts keep such words.
HIDDEN_SHARE = 0.8
_PLACES = [Kind.PLACE, Kind.COUNTRY]
_LASTING_KINDS = [Kind.ORGANISATION, Kind.TEAM, Kind.WORK, Kind.BAND]


@dataclass(frozen=True)
class Events:
    """The stems that give a topic away for a short time, and those that have lasted.

    `extent`, from 0 to 1, is how far the training posts are those of a few events.
    """

    short_lived: np.ndarray
    lasting: np.ndarray
    extent: float

    @classmethod
    def of(cls, inputs: Inputs, targets: Targets, topic_names: list[str]) -> Events:
        """Find them in training posts."""
        counts = inputs.counts(SPLIT_WORDS)
        stem, topic = _telling_pairs(counts, targets)
        keys, posts = counts.keys[stem], counts.matrix[:, stem].tocsc()
        uses = [
            rows[targets.matrix[rows, at]]
            for rows, at in zip(np.split(posts.indices, posts.indptr[1:-1]), topic, strict=False)
        ]
        days = inputs.posts["date"].dt.epoch("d").to_numpy().astype(float)
        spans = np.array([_span(days[rows]) for rows in uses])
        is_name, is_place = _kinds_of(keys, inputs)
        # Without dates, only a place or an event is known to pass.
        is_short = np.where(np.isnan(spans), is_place, spans < SHORT_LIVED_DAYS)
        # A word of the topic's own name, such as `quake` for Earthquake, is what it is about.
        for at, word in enumerate(counts.names_of(keys)):
            is_short[at] &= len(word) < 4 or word not in topic_names[topic[at]].lower()
        is_covered = np.zeros(len(inputs), bool)
        for rows in compress(uses, is_short & is_name):
            is_covered[rows] = True
        coverage = is_covered.sum() / targets.matrix.any(axis=1).sum()
        return cls(keys[is_short], keys[~is_short], min(coverage / FULL_COVERAGE, 1))

    def disguised(self, inputs: Inputs, seed: int) -> Inputs:
        """The posts without their names, and most without their other give-away words.

        They keep their links, for the next event will have entities too; but a place that gives
        a topic away is swapped for one drawn from all the posts.
        """
        if not self.extent:
            return inputs
        parts = inputs.by_batch(lambda batch: self._disguised(batch, seed))
        posts = pl.DataFrame({"text": [text for texts, _ in parts for text in texts]})
        if not inputs.snapshot:
            return inputs.with_posts(posts)
        index, entity = inputs.snapshot.names, inputs.links.entity.copy()
        is_place = np.isin(index.kind[entity], _PLACES) & (index.casing[entity] == Casing.PROPER)
        swapped = is_place & np.concatenate([is_telling for _, is_telling in parts])
        entity[swapped] = np.random.default_rng(seed).choice(entity[is_place], swapped.sum())
        return inputs.with_posts(posts, links=replace(inputs.links, entity=entity))

    def without_names(self, descriptions: TfIdf, inputs: Inputs) -> TfIdf:
        """The rows of the descriptions, in which names such as `Australia` count for less."""
        if not self.extent:
            return descriptions
        tokens = tokenise(described(distinct(inputs.links.entity), inputs.graph))
        keys, index = descriptions.vocabulary.keys(inputs.snapshot), inputs.graph.names
        is_name = _majority(
            keys, stem_keys(tokens, index.language), _is_written_as_name(tokens, index)
        )
        return replace(descriptions, idf=descriptions.idf * (1 - self.extent * is_name))

    def _disguised(self, batch: Inputs, seed: int) -> tuple[list[str], np.ndarray]:
        """The texts, and whether each link's mention has a give-away word."""
        tokens = batch.words.tokens
        stems = stem_keys(tokens, batch.language)
        draw = draws(batch.posts["text"], seed).to_numpy()[tokens.text]
        # Without the graph, capitals can tell a frequent name, but not each rare one.
        is_name = _names(batch)[0] & ~np.isin(stems, self.lasting) & bool(batch.snapshot)
        is_telling = np.isin(stems, self.short_lived)
        is_hidden = is_name & (is_telling | (draw < self.extent))
        is_hidden |= is_telling & (draw < self.extent * HIDDEN_SHARE)
        texts = tokens.texts_without(is_hidden)
        if not batch.snapshot:
            return texts, np.zeros(0, bool)
        link, token = batch.links.tokens(tokens)
        return texts, np.bincount(link, is_telling[token], len(batch.links.post)) > 0


def _telling_pairs(counts: Counts, targets: Targets) -> tuple[np.ndarray, np.ndarray]:
    """The columns of the stems that give a topic away, and of that topic."""
    inside = (
        (counts.matrix > 0).T.astype(np.int32) @ csr_array(targets.matrix.astype(np.int32))
    ).tocoo()
    sizes = targets.matrix.sum(axis=0)[inside.col]
    others = np.maximum(len(targets.matrix) - sizes, 1)
    lead = inside.data / sizes - (counts.frequencies()[inside.row] - inside.data) / others
    is_telling = (lead > TELLING_LEAD) & (inside.data >= TELLING_POSTS)
    return inside.row[is_telling], inside.col[is_telling]


def _span(days: np.ndarray) -> float:
    """The days that the middle 80% of some posts span; NaN if most have no date."""
    if np.isnan(days).mean() > 0.5:
        return np.nan
    return float(np.subtract(*np.nanpercentile(days, [90, 10])))


def _names(batch: Inputs) -> tuple[np.ndarray, np.ndarray]:
    """Whether each word is part of a name, and the `Kind` of the entity that it is linked to."""
    tokens = batch.words.tokens
    kinds = np.full(len(tokens), Kind.UNTYPED)
    if not batch.snapshot:
        return tokens.is_capitalised | (batch.words.sigil != 0), kinds
    index, links = batch.snapshot.names, batch.sure_links
    links = links.where(index.casing[links.entity] == Casing.PROPER)
    link, token = links.tokens(tokens)
    kinds[token] = index.kind[links.entity[link]]
    is_name = _is_written_as_name(tokens, index)
    is_name[token] |= (np.bincount(link)[link] > 1) | (index.word_uses(tokens.key[token])[0] < 2)
    return is_name, kinds


def _is_written_as_name(tokens: Tokens, index: NameIndex) -> np.ndarray:
    """How the dump's own text writes a word tells a name even in a lower-case hashtag."""
    lower, capital = (uses.astype(float) for uses in index.word_uses(tokens.key))
    return (capital > 2 * lower) & (capital > 1) & ~index.language.is_stop_word(tokens.key)


def _kinds_of(keys: np.ndarray, inputs: Inputs) -> tuple[np.ndarray, np.ndarray]:
    """Whether each stem is mostly a name that may pass, and mostly a place or an event."""
    if not len(keys):
        return np.zeros(0, bool), np.zeros(0, bool)

    def marks(batch: Inputs) -> tuple[np.ndarray, ...]:
        stems, (is_name, kinds) = stem_keys(batch.words.tokens, batch.language), _names(batch)
        may_pass, is_place = (
            is_name & ~np.isin(kinds, _LASTING_KINDS),
            np.isin(kinds, [*_PLACES, Kind.EVENT]),
        )
        return tuple(column[np.isin(stems, keys)] for column in (stems, may_pass, is_place))

    stems, may_pass, is_place = map(np.concatenate, zip(*inputs.by_batch(marks), strict=True))
    return _majority(keys, stems, may_pass), _majority(keys, stems, is_place)


def _majority(keys: np.ndarray, stems: np.ndarray, marks: np.ndarray) -> np.ndarray:
    """For each of `keys`, whether most of its occurrences among `stems` are marked."""
    ordered = distinct(keys)
    votes = np.bincount(positions_in(ordered, stems) + 1, marks - 0.5, len(ordered) + 1)[1:]
    return votes[positions_in(ordered, keys)] > 0
