"""Label constraints: parents and exclusions, enforced by sum-product belief propagation."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from kgtopic.errors import KgtopicError, listed
from kgtopic.linear import log_odds, probabilities
from kgtopic.records import record
from kgtopic.topics import Topic, known_keys, matched_topics

# Rows are the parent's states, off then on, and columns the child's.
POTENTIALS = {"inclusion": [[1, 0], [1, 1]], "exclusion": [[1, 1], [1, 0]]}
MAX_ROUNDS = 300
_SETTLED = 1e-7
_CELLS_AT_ONCE = 60_000


@record("Constraints")
class Constraints:
    """Pairs of topics' columns, `inclusions` as (parent, child), and each kind's potential."""

    inclusions: np.ndarray
    exclusions: np.ndarray
    potentials: np.ndarray
    has_loops: bool

    @classmethod
    def of(
        cls, topics: Mapping[str, Topic], labels: list[str], potentials: Any = None
    ) -> Constraints | None:
        """The constraints that the topics declare, if any. Contradictory ones are refused."""

        def pairs(relatives: str) -> list[tuple[str, str]]:
            return [
                (*matched_topics([Topic(other)], labels), label)  # type: ignore[misc]
                for label, topic in topics.items()
                for other in getattr(topic, relatives)
            ]

        inclusions = sorted(set(pairs("parents")))
        exclusions = sorted({(min(pair), max(pair)) for pair in pairs("excludes")})
        if not inclusions and not exclusions:
            return None
        import networkx as nx

        _refuse_contradictions(nx.DiGraph(inclusions), exclusions)
        columns = (
            np.array([list(map(labels.index, p)) for p in kind], np.int64).reshape(-1, 2)
            for kind in (inclusions, exclusions)
        )
        has_loops = not nx.is_forest(nx.Graph(inclusions + exclusions))
        return cls(next(columns), next(columns), _checked_potentials(potentials), has_loops)

    def __call__(self, scores: np.ndarray) -> np.ndarray:
        """Each topic's marginal probability: exact if the constraints form no loop."""
        step = max(_CELLS_AT_ONCE // (len(self.inclusions) + len(self.exclusions)), 1)
        parts = [
            self._propagate(log_odds(scores[at : at + step]).T).T
            for at in range(0, len(scores), step)
        ]
        return probabilities(np.vstack(parts), is_exclusive=False)

    def violations(self, chosen: np.ndarray) -> int:
        """How often a post has a topic without its parent, or two that exclude each other."""
        (parent, child), (one, other) = self.inclusions.T, self.exclusions.T
        return int(
            (chosen[:, child] & ~chosen[:, parent]).sum()
            + (chosen[:, one] & chosen[:, other]).sum()
        )

    def with_parents(self, truth: np.ndarray) -> np.ndarray:
        """Add to each post the topics that its own imply."""
        truth, (parent, child) = truth.copy(), self.inclusions.T
        while len((orphans := np.nonzero(truth[:, child] & ~truth[:, parent]))[0]):
            truth[orphans[0], parent[orphans[1]]] = True
        return truth

    def consistent(self, chosen: np.ndarray, scores: np.ndarray) -> np.ndarray:
        """Drop the weaker of two exclusive topics, and each topic whose parent is not chosen."""
        chosen = chosen.copy()
        for one, other in self.exclusions:
            both = np.flatnonzero(chosen[:, one] & chosen[:, other])
            chosen[both, np.where(scores[both, one] < scores[both, other], one, other)] = False
        parent, child = self.inclusions.T
        while len((orphans := np.nonzero(chosen[:, child] & ~chosen[:, parent]))[0]):
            chosen[orphans[0], child[orphans[1]]] = False
        return chosen

    def _propagate(self, unary: np.ndarray) -> np.ndarray:
        """Messages are log-odds by (edge, post). Half of the edges reverse the other half."""
        pairs = np.vstack([self.inclusions, self.exclusions])
        source, target = np.concatenate([pairs, pairs[:, ::-1]]).T
        forward = np.repeat(self.potentials, [len(self.inclusions), len(self.exclusions)], axis=0)
        factor = np.concatenate([forward, forward.swapaxes(1, 2)])[..., None]
        edges = len(source)
        incoming = csr_array(
            (np.ones(edges), (target, np.arange(edges))), shape=(len(unary), edges)
        )
        beliefs, messages = unary.copy(), np.zeros((edges, unary.shape[1]))
        # A post stops when its own messages settle, so that it does not depend on its batch.
        moving = np.arange(unary.shape[1])
        for _ in range(MAX_ROUNDS):
            odds = np.exp(
                np.clip(
                    beliefs[:, moving][source] - np.roll(messages, edges // 2, axis=0), -300, 300
                )
            )
            sent = np.log(
                (factor[:, 0, 1] + factor[:, 1, 1] * odds)
                / (factor[:, 0, 0] + factor[:, 1, 0] * odds)
            )
            step = (sent - messages) * (0.5 if self.has_loops else 1)
            messages += step
            beliefs[:, moving] = unary[:, moving] + incoming @ messages
            goes_on = np.abs(step).max(axis=0) > _SETTLED
            if not goes_on.all():
                moving, messages = moving[goes_on], messages[:, goes_on]
            if not len(moving):
                break
        return beliefs


def _refuse_contradictions(hierarchy: Any, exclusions: list[tuple[str, str]]) -> None:
    import networkx as nx

    if not nx.is_directed_acyclic_graph(hierarchy):
        loop = [parent for parent, _ in nx.find_cycle(hierarchy)]
        raise KgtopicError(
            f"The topics {listed(loop)} are their own ancestors: parents cannot form a loop."
        )
    for pair in exclusions:
        one, other = (
            {t} | (nx.descendants(hierarchy, t) if t in hierarchy else set()) for t in pair
        )
        if impossible := sorted(one & other):
            raise KgtopicError(
                f"No post could have the topic {impossible[0]}: it implies both {pair[0]} and "
                f"{pair[1]}, which exclude each other."
            )


def _checked_potentials(given: Any) -> np.ndarray:
    tables = POTENTIALS | known_keys(given or {}, POTENTIALS, "[constraints]")
    for kind, table in tables.items():
        try:
            values = np.array(table, float)
        except TypeError, ValueError:
            values = np.zeros(0)
        is_square = values.shape == (2, 2) and np.isfinite(values).all() and values.min() >= 0
        if not is_square or not (values.any(axis=0).all() and values.any(axis=1).all()):
            raise KgtopicError(
                f"The {kind} potential is two rows of two numbers, none negative and no row or "
                f"column all zeros, like {POTENTIALS[kind]}; not {table!r}."
            )
    return np.array(list(tables.values()), float)
