"""Ranking categories and classes by what labelled posts link to."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import polars as pl
from scipy.sparse import csr_array

from kgtopic.errors import counted
from kgtopic.features.inputs import Inputs
from kgtopic.features.views.graph import without_empty_columns
from kgtopic.roots.candidates import names_of
from kgtopic.snapshot.interface import Facet, Snapshot
from kgtopic.snapshot.names import Casing, Kind
from kgtopic.sources.iris import full
from kgtopic.topics import Topic

MAX_ROOTS = {Facet.CATEGORY: 60, Facet.CLASS: 40}
# How many times as often the topic's posts must link into a root as the other posts do.
MIN_LIFT = 1.3
MIN_POSTS = 2
# A class with more of a snapshot's entities, such as `dbo:Place`, stands for no topic.
MAX_CLASS_SHARE, SMALL_CLASS = 0.02, 1000
# A root scores as it does in the worst of this many stretches of the topic's posts.
STRETCHES = 3
# One entity has dozens of categories, and they must not crowd out the others.
MAX_ROOTS_ALIKE = 3
# Where things happen changes from year to year.
PLACE_WEIGHT = 0.25
ENTITIES_SHOWN = 3
# A year dates a category.
_DATED = r"\d{3}"


@dataclass(frozen=True)
class _Candidates:
    """Possible roots, and which of the linked entities are their members."""

    names: np.ndarray
    members: csr_array


class RootEvidence:
    """What labelled posts, in order of time, link to; and the roots that those entities have."""

    def __init__(self, inputs: Inputs) -> None:
        snapshot, self._posts = inputs.graph, inputs.posts
        links, entities = without_empty_columns(inputs.entities)
        self._links, self._titles = links.astype(float), snapshot.feature_names(Facet.ENTITY)
        self._entities = entities
        self._is_name = snapshot.names.casing[entities] != Casing.COMMON
        self._is_place = np.isin(snapshot.names.kind[entities], [Kind.PLACE, Kind.COUNTRY])
        self._candidates = {
            facet: _candidates(snapshot, facet, entities)
            for facet in MAX_ROOTS
            if snapshot.has(facet)
        }

    def rooted(self, topic: Topic, label: str, held_out: Sequence[int] | np.ndarray = ()) -> Topic:
        """The topic, with the roots that best tell the label's posts from the others.

        The posts at the rows `held_out` have no say.
        """
        is_used = np.isin(np.arange(len(self._posts)), held_out, invert=True)
        has_label = self._posts["labels"].list.contains(label).to_numpy()
        own, is_other = np.flatnonzero(is_used & has_label), is_used & ~has_label
        usual = is_other @ self._links / max(is_other.sum(), 1)
        whole, *stretches = (
            self._uses(posts, usual) for posts in (own, *np.array_split(own, STRETCHES))
        )
        links, roots = self._links[own].sum(axis=0), {}
        for facet, candidates in self._candidates.items():
            hits, misses = whole @ candidates.members
            is_marked = (hits > MIN_LIFT * misses) & (links @ candidates.members >= MIN_POSTS)
            alike = _fingerprints(candidates.members[links > 0])
            if facet == Facet.CLASS:
                # `Genre` often adds no entity to `MusicGenre`.
                is_marked &= alike.is_first_distinct().to_numpy()
            score = np.min([_z_score(*uses @ candidates.members) for uses in stretches], axis=0)
            best = np.flatnonzero(is_marked)[np.argsort(-score[is_marked], kind="stable")]
            turn = alike[best].to_frame().select(pl.int_range(pl.len()).over("members"))
            best = best[turn.to_series().to_numpy() < MAX_ROOTS_ALIKE]
            roots[facet] = candidates.names[best[: MAX_ROOTS[facet]]].tolist()
        days = self._posts["date"].drop_nulls()
        return replace(
            topic,
            categories=tuple(roots.get(Facet.CATEGORY, ())),
            classes=tuple(map(full, roots.get(Facet.CLASS, ()))),
            depth=0,
            proposed_from=(days[0].date(), days[-1].date()) if len(days) else (),
        )

    def reasons(self, topic: Topic, label: str) -> dict[str, str]:
        """For each root, how many of the label's posts link into it, and to what most."""
        own = self._links[np.flatnonzero(self._posts["labels"].list.contains(label))]
        reasons, links = {}, own.sum(axis=0)
        for candidates in self._candidates.values():
            for at in np.flatnonzero(np.isin(candidates.names, topic.roots)):
                members = candidates.members[:, [at]].nonzero()[0]
                best = members[np.argsort(-links[members], kind="stable")][:ENTITIES_SHOWN]
                titles = self._titles.take(self._entities[best[links[best] > 0]])
                posts = int((own[:, members].sum(axis=1) > 0).sum())
                reasons[candidates.names[at]] = f"{counted(posts, 'post')}: {', '.join(titles)}"
        return reasons

    def _uses(self, posts: np.ndarray, usual: np.ndarray) -> np.ndarray:
        """Two rows: the links to each entity in some posts, and in as many other posts.

        A name, such as this year's storm, counts by the square root of its links. So a root wins
        by concepts (`Flood`) or by many names, and not by one event.
        """
        uses = np.array([self._links[posts].sum(axis=0), usual * len(posts)])
        of_names = np.where(self._is_place, PLACE_WEIGHT, 1) / np.sqrt(np.maximum(sum(uses), 1))
        return uses * np.where(self._is_name, of_names, 1)


def _fingerprints(members: csr_array) -> pl.Series:
    """A number for each column, equal for those with the same entities."""
    numbers = np.random.default_rng(0).integers(1 << 40, size=members.shape[0])
    return pl.Series("members", numbers @ members)


def _z_score(hits: np.ndarray, misses: np.ndarray) -> np.ndarray:
    return (hits - misses) / np.sqrt(hits + misses + 2)


def _candidates(snapshot: Snapshot, facet: Facet, entities: np.ndarray) -> _Candidates:
    members, features = without_empty_columns(snapshot.features(facet, entities))
    names = names_of(snapshot, facet, features)
    lasts = (~names.str.contains(_DATED)).fill_null(False).to_numpy()
    if facet == Facet.CLASS:
        sizes = snapshot.totals(facet)[features]
        lasts = lasts & (sizes <= max(MAX_CLASS_SHARE * snapshot.counts["entities"], SMALL_CLASS))
        # Narrow classes first.
        order = np.argsort(sizes, kind="stable")
        names, members, lasts = names[order], members[:, order], lasts[order]
    return _Candidates(names.to_numpy()[lasts], members[:, lasts])
