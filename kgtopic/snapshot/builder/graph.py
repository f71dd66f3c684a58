"""The second pass of a load: decide what each page is, resolve redirects, and number the graph."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace

import networkx as nx
import numpy as np
import polars as pl

from kgtopic.archive import Arrays
from kgtopic.arrays import distinct, narrowed, opens_run, pack, unpack
from kgtopic.snapshot.builder.facts import Facts
from kgtopic.snapshot.tables import IdLists, StringsWriter, under
from kgtopic.sources.facts import is_bookkeeping
from kgtopic.sources.iris import RESOURCE, Edition


@dataclass(frozen=True)
class Pages:
    """Every page that the dump names. Arrays are by page id, and -1 means none.

    Entities, redirects and categories are each numbered in the order of their titles.
    """

    edition: Edition
    titles: pl.Series
    entities: np.ndarray
    redirects: np.ndarray
    categories: np.ndarray
    entity: np.ndarray
    resolved: np.ndarray
    category: np.ndarray


def classify_pages(facts: Facts, edition: Edition) -> Pages:
    """Sort pages into entities, redirects and categories.

    An entity is a page that is the subject of a property and is not a redirect, a category or an
    intermediate node such as `X__1`.
    """
    titles = facts.pages.take_titles()
    edition = _with_category_prefix(edition, facts, titles)
    count = len(titles)
    is_category = titles.str.starts_with(edition.category_prefix).to_numpy()
    is_article = ~is_category & ~titles.str.contains(r"__\d+$|^$").to_numpy()
    is_described = np.zeros(count, bool)
    for pairs in facts.pairs.pieces("properties"):
        is_described[pairs >> 32] = True

    def by_title(pages: np.ndarray) -> np.ndarray:
        return pages[titles.gather(pages).arg_sort().to_numpy()]

    sources, targets = unpack(facts.pairs.whole("redirects"))
    sources, targets = sources[sources != targets], targets[sources != targets]
    redirects = distinct(sources)
    destination = np.arange(count, dtype=np.int32)
    destination[sources] = targets
    # Of two targets for one page, the last by title is followed, whichever was read first.
    rivals = np.flatnonzero(np.bincount(sources)[sources] > 1)
    rivals = rivals[titles.gather(targets[rivals]).arg_sort().to_numpy()]
    destination[sources[rivals]] = targets[rivals]
    # Each round doubles the steps followed. A loop ends on a redirect, which is no entity.
    for _ in range(len(redirects).bit_length()):
        further = destination[destination[redirects]]
        if np.array_equal(further, destination[redirects]):
            break
        destination[redirects] = further

    is_entity = is_article & is_described
    is_entity[redirects] = False
    entities = by_title(np.flatnonzero(is_entity))
    entity = _numbering(entities, count)
    resolved = entity[destination]
    categories = by_title(np.flatnonzero(is_category))
    redirects = by_title(redirects[resolved[redirects] >= 0])
    return Pages(
        edition=edition,
        titles=titles,
        entities=entities,
        redirects=redirects,
        categories=categories,
        entity=entity,
        resolved=resolved,
        category=_numbering(categories, count),
    )


def _with_category_prefix(edition: Edition, facts: Facts, titles: pl.Series) -> Edition:
    """Another language's word for `Category` is the one that most of its categories open with."""
    if edition.resource == RESOURCE:
        return edition
    roles = ("categories", "broader")
    pieces = [pairs[:1000].copy() for role in roles for pairs in facts.pairs.pieces(role)]
    if not pieces:
        return edition
    prefixes = titles.gather(unpack(np.concatenate(pieces))[1]).str.extract("^[^:]+:", 0)
    commonest = prefixes.drop_nulls().mode().min()
    return replace(edition, category_prefix=str(commonest or edition.category_prefix))


def renumbered(facts: Facts, role: str, rows: np.ndarray, ids: np.ndarray) -> np.ndarray:
    """Map both halves of a role's packed pairs, and return the sorted, distinct result."""
    result = np.empty(facts.pairs.count(role), np.int64)
    size = 0
    for piece in facts.pairs.pieces(role):
        row, value = unpack(piece)
        pairs = pack(rows[row], ids[value])
        pairs = pairs[pairs >= 0]
        result[size : size + len(pairs)] = pairs
        size += len(pairs)
    result[:size].sort()
    return result[:size][opens_run(result[:size])]


def graph_arrays(facts: Facts, pages: Pages) -> Arrays:
    """The titles and categories, which take little memory to number."""
    titles = pages.titles
    categories = renumbered(facts, "categories", pages.entity, pages.category)
    broader = renumbered(facts, "broader", pages.category, pages.category)
    category_titles = titles.gather(pages.categories).str.strip_prefix(
        pages.edition.category_prefix
    )
    return {
        **under("entities", strings_arrays(titles.gather(pages.entities))),
        **under("redirects", strings_arrays(titles.gather(pages.redirects))),
        "redirects.entity": narrowed(pages.resolved[pages.redirects]),
        **under("categories", strings_arrays(category_titles)),
        **_lists("entity_categories", categories, len(pages.entities)),
        **_lists("category_entities", _flipped(categories), len(pages.categories)),
        **_lists("broader", broader, len(pages.categories)),
        **_lists("narrower", _flipped(broader), len(pages.categories)),
    }


def entity_arrays(facts: Facts, pages: Pages) -> Arrays:
    """The classes, properties and descriptions."""
    return {
        **_class_arrays(facts, pages),
        **_property_arrays(facts, pages),
        **under("descriptions", facts.descriptions.arrays()),
        "descriptions.position": _description_positions(facts, pages),
    }


def _class_arrays(facts: Facts, pages: Pages) -> Arrays:
    """Entities with the same types share a profile, which lists their classes once."""
    stated = facts.classes.strings().to_list()
    implied = _implied_classes(stated[1:], facts.hierarchy)
    classes = sorted(set().union(*implied.values()))
    number = {iri: position for position, iri in enumerate(classes)}
    numbers = np.array([number.get(iri, -1) for iri in stated])
    entity, types = unpack(renumbered(facts, "types", pages.entity, numbers))

    typed = pl.DataFrame({"entity": entity, "types": types}).group_by("entity").agg("types")
    lists = typed.group_by("types").agg("entity")
    closed = [
        tuple(sorted({number[iri] for type_ in types for iri in implied[classes[type_]]}))
        for types in lists["types"].to_list()
    ]
    profiles = {profile: position for position, profile in enumerate(sorted({(), *closed}))}
    members = lists.with_columns(profile=pl.Series([profiles[p] for p in closed], dtype=pl.Int64))
    members = members.explode("entity")
    profile = np.zeros(len(pages.entities), np.int64)
    profile[members["entity"].to_numpy()] = members["profile"].to_numpy()

    pairs = np.array([row << 32 | id_ for ids, row in profiles.items() for id_ in ids], np.int64)
    rows, ids = unpack(pairs)
    totals = np.bincount(ids, np.bincount(profile, minlength=len(profiles))[rows], len(classes))
    return {
        **under("classes", strings_arrays(pl.Series(classes, dtype=pl.String))),
        "classes.total": totals.astype(np.int64),
        "entity_profile": narrowed(profile),
        **_lists("profile_classes", pairs, len(profiles)),
    }


def _implied_classes(
    classes: Iterable[str], hierarchy: Iterable[tuple[str, str]]
) -> dict[str, set[str]]:
    """Map each class to itself and all the classes that it implies."""
    graph = nx.DiGraph(list(hierarchy))
    return {iri: {iri, *(nx.descendants(graph, iri) if iri in graph else ())} for iri in classes}


def _property_arrays(facts: Facts, pages: Pages) -> Arrays:
    predicates = facts.predicates.strings()
    wanted = _where(predicates, lambda iri: bool(iri) and not is_bookkeeping(iri))
    ordered = wanted[predicates.gather(wanted).arg_sort().to_numpy()]
    pairs = renumbered(facts, "properties", pages.entity, _numbering(ordered, len(predicates)))
    lists = IdLists.from_pairs(pairs, len(pages.entities))
    del pairs
    return {
        **under("properties", strings_arrays(predicates.gather(ordered))),
        "properties.total": np.bincount(lists.ids, minlength=len(ordered)),
        **under("entity_properties", vars(lists)),
    }


def _description_positions(facts: Facts, pages: Pages) -> np.ndarray:
    """Where each entity's description is, counting from 1; a short abstract before a long one."""
    positions = np.zeros(len(pages.entities), np.int64)
    for role in ("long_descriptions", "descriptions"):
        page, position = unpack(facts.pairs.whole(role)[::-1])
        entity = pages.entity[page]
        positions[entity[entity >= 0]] = position[entity >= 0] + 1
    return narrowed(positions)


def _where(strings: pl.Series, test: Callable[[str], bool]) -> np.ndarray:
    return np.flatnonzero([test(string) for string in strings])


def _numbering(ordered: np.ndarray, count: int) -> np.ndarray:
    numbers = np.full(count, -1, np.int32)
    numbers[ordered] = np.arange(len(ordered))
    return numbers


def _flipped(pairs: np.ndarray) -> np.ndarray:
    return distinct(pack(*reversed(unpack(pairs))))


def _lists(name: str, pairs: np.ndarray, row_count: int) -> Arrays:
    return under(name, vars(IdLists.from_pairs(pairs, row_count)))


def strings_arrays(strings: pl.Series) -> Arrays:
    """The arrays that hold some strings."""
    writer = StringsWriter(block_size=128)
    writer.extend(strings)
    return writer.arrays()
