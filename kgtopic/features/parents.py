"""Proposing which topics imply which, from the category tree."""

from collections.abc import Sequence

import networkx as nx
import numpy as np

from kgtopic.features.topic_weights import known_roots
from kgtopic.snapshot.interface import Snapshot
from kgtopic.topics import Topic


def proposed_parents(snapshot: Snapshot, topics: Sequence[Topic]) -> dict[str, list[str]]:
    """For each topic, the nearest topics whose graphs hold all its root categories.

    A topic without categories stands for the category of its own name, if there is one.
    """
    roots = {}
    for topic in topics:
        titles = topic.categories or Topic.of_roots(topic.name).categories
        own = known_roots(Topic(topic.name, titles, depth=topic.depth), snapshot)
        if own.categories:
            roots[topic.name] = own
    implies = nx.DiGraph()
    for parent, own in roots.items():
        below = snapshot.topic_categories(own)
        children = (name for name, other in roots.items() if np.isin(other.categories, below).all())
        implies.add_edges_from((child, parent) for child in children)
    # The tree has cycles, and of topics that lie below each other none is the parent.
    for loop in list(nx.strongly_connected_components(implies)):
        implies.remove_edges_from(list(implies.subgraph(loop).edges))
    nearest = nx.transitive_reduction(implies)
    return {name: sorted(nearest[name]) for name in roots if nearest[name]}
