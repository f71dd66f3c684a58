"""What changed between two snapshots."""

from collections.abc import Callable, Mapping

import numpy as np

from kgtopic.errors import KgtopicError
from kgtopic.snapshot.interface import Facet, Snapshot
from kgtopic.sources.iris import capitalised

Facts = Mapping[Facet, list[str]]
Change = tuple[Facet, str, str]


def entity_facts(snapshot: Snapshot, name: str) -> Facts:
    """The features of an entity in each facet that the snapshot has; none if it is unknown."""
    entity = snapshot.find_entities([name, capitalised(name)])
    entity = entity[entity >= 0][:1]
    return {
        facet: snapshot.iris(facet, np.sort(snapshot.features(facet, entity).indices))
        for facet in Facet
        if snapshot.has(facet)
    }


def changes(
    old: Snapshot, new: Snapshot, facts_in: Callable[[Snapshot], Facts], name: str
) -> list[Change]:
    """(facet, `added`, `removed` or `kept`, IRI) for each fact, in the views that both have."""
    before, after = facts_in(old), facts_in(new)
    if not any(before.values()) and not any(after.values()):
        raise KgtopicError(f"Neither {old.name} nor {new.name} knows {name}.")
    rows = []
    for facet in (Facet.ENTITY, Facet.CLASS, Facet.CATEGORY, Facet.PROPERTY):
        if facet not in before or facet not in after:
            continue
        was, is_now = set(before[facet]), set(after[facet])
        for change, iris in (
            ("added", is_now - was),
            ("removed", was - is_now),
            ("kept", was & is_now),
        ):
            rows += [(facet, change, iri) for iri in sorted(iris)]
    return rows
