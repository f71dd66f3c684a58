"""What changed between two snapshots."""

from collections.abc import Callable, Mapping

import numpy as np
import polars as pl
from scipy.sparse import csr_array

from kgtopic.errors import KgtopicError
from kgtopic.snapshot.interface import Facet, Snapshot
from kgtopic.sources.iris import capitalised, short

Facts = Mapping[Facet, list[str]]
Change = tuple[Facet, str, str]
_ENTITIES_AT_ONCE = 1_000_000


def entity_facts(snapshot: Snapshot, name: str) -> Facts:
    """The features of an entity in each facet that the snapshot has; none if it is unknown."""
    entity = snapshot.find_entities([name, capitalised(name)])
    entity = entity[entity >= 0][:1]
    return {
        facet: snapshot.iris(facet, np.sort(snapshot.features(facet, entity).indices))
        for facet in Facet
        if snapshot.has(facet)
    }


def graph_changes(old: Snapshot, new: Snapshot) -> pl.DataFrame:
    """`view`, `change`, `iri` and `detail` for all that was added, removed, renamed or retyped.

    A renamed entity's old title redirects to its new one, the detail; two pages that became one
    count so too. A retyped entity's detail is the classes that it gained and lost.
    """
    parts = []
    for facet in (Facet.ENTITY, Facet.CLASS, Facet.CATEGORY, Facet.PROPERTY):
        if not (old.has(facet) and new.has(facet)):
            continue
        before, after = (
            pl.DataFrame(
                {"name": list(side.feature_names(facet))}, {"name": pl.String}
            ).with_row_index(column)
            for side, column in ((old, "old"), (new, "new"))
        )
        both = before.join(after, "name", how="full", coalesce=True).sort("name")
        found = {
            "added": both.filter(pl.col("old").is_null()),
            "removed": both.filter(pl.col("new").is_null()),
        }
        if facet == Facet.ENTITY:
            found = _entity_changes(old, new, found["added"], found["removed"], both.drop_nulls())
        for change, rows in found.items():
            side, column = (new, "new") if change == "added" else (old, "old")
            iris = pl.Series(side.iris(facet, rows[column].to_numpy().astype(int)), dtype=pl.String)
            detail = rows.get_column("detail", default=None)
            parts.append(
                pl.DataFrame({"iri": iris})
                .select(
                    view=pl.lit(facet.value),
                    change=pl.lit(change),
                    iri="iri",
                    detail=pl.lit(detail, pl.String),
                )
                .head(len(iris))
            )
    return pl.concat(parts)


def _entity_changes(
    old: Snapshot, new: Snapshot, added: pl.DataFrame, gone: pl.DataFrame, kept: pl.DataFrame
) -> dict[str, pl.DataFrame]:
    gone = gone.with_columns(new=new.find_entities(gone["name"].to_list()))
    renamed = gone.filter(pl.col("new") >= 0).cast({"new": pl.UInt32})
    names = pl.Series(new.iris(Facet.ENTITY, renamed["new"].to_numpy()), dtype=pl.String)
    found = {
        "added": added.join(renamed, "new", how="anti", maintain_order="left"),
        "removed": gone.filter(pl.col("new") < 0),
        "renamed": renamed.with_columns(detail=names),
    }
    if old.has(Facet.CLASS) and new.has(Facet.CLASS):
        slices = pl.concat([kept, renamed], how="diagonal").iter_slices(_ENTITIES_AT_ONCE)
        found["retyped"] = pl.concat(_retyped(old, new, some) for some in [kept[:0], *slices])
    return found


def _retyped(old: Snapshot, new: Snapshot, entities: pl.DataFrame) -> pl.DataFrame:
    names = sorted({*old.feature_names(Facet.CLASS), *new.feature_names(Facet.CLASS)})
    sides = []
    for side, column in ((old, "old"), (new, "new")):
        classes = side.features(Facet.CLASS, entities[column].to_numpy().astype(int))
        columns = np.searchsorted(names, list(side.feature_names(Facet.CLASS)))[classes.indices]
        sides.append(
            csr_array((classes.data, columns, classes.indptr), (len(entities), len(names)))
        )
    change = (sides[1] - sides[0]).tocoo()
    signed = pl.Series(
        [f"{verb} {short(name)}" for verb in ("gained", "lost") for name in names], dtype=pl.String
    )
    cells = pl.DataFrame(
        {"row": change.row, "detail": signed[change.col + len(names) * (change.data < 0)]}
    )
    details = (
        cells.sort("row", "detail")
        .group_by("row", maintain_order=True)
        .agg(pl.col("detail").str.join("; "))
    )
    return entities[details["row"]].select("old", details["detail"])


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
