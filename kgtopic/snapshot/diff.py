"""What changed between two snapshots."""

from collections.abc import Callable, Mapping

import numpy as np

from kgtopic.errors import KgtopicError
from kgtopic.snapshot.embedded import GRAPH_VIEWS, Snapshot
from kgtopic.sources.iris import capitalised

Facts = Mapping[str, list[str]]
Change = tuple[str, str, str]


def entity_facts(snapshot: Snapshot, name: str) -> Facts:
    """The features of an entity in each view that the snapshot has; none if it is unknown."""
    entity = snapshot.find_entities([name, capitalised(name)])
    entity = entity[entity >= 0][:1]
    return {
        view: snapshot.iris(view, np.sort(snapshot.features(view, entity).indices))
        for view in GRAPH_VIEWS
        if snapshot.has(view)
    }


def changes(
    old: Snapshot, new: Snapshot, facts_in: Callable[[Snapshot], Facts], name: str
) -> list[Change]:
    """(view, `added`, `removed` or `kept`, IRI) for each fact, in the views that both have."""
    before, after = facts_in(old), facts_in(new)
    if not any(before.values()) and not any(after.values()):
        raise KgtopicError(f"Neither {old.name} nor {new.name} knows {name}.")
    rows = []
    for view in (
        view for view in ("Res", "Cls", "Cat", "Prop") if view in before and view in after
    ):
        was, is_now = set(before[view]), set(after[view])
        for change, iris in (
            ("added", is_now - was),
            ("removed", was - is_now),
            ("kept", was & is_now),
        ):
            rows += [(view, change, iri) for iri in sorted(iris)]
    return rows
