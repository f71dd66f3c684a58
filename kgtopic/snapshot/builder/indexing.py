"""The third pass of a load: build the name index."""

from itertools import chain

import numpy as np
import polars as pl

from kgtopic.archive import Arrays
from kgtopic.arrays import narrowed, opens_run, positions_in, unpack
from kgtopic.parallel import in_threads
from kgtopic.snapshot.builder import forms
from kgtopic.snapshot.builder.facts import Facts
from kgtopic.snapshot.builder.graph import Pages, renumbered
from kgtopic.snapshot.builder.name_table import NameTable
from kgtopic.snapshot.builder.word_uses import WordUses
from kgtopic.snapshot.names import COUNT_STEPS, MAX_CANDIDATES, Casing, Kind, Origin, relation_keys
from kgtopic.snapshot.tables import IdLists, KeyFilter, Strings, parts_of
from kgtopic.sources.iris import DBO
from kgtopic.text.tokens import text_keys

WELL_KNOWN_ENTITIES = 100_000
SAMPLED_TEXTS = 60_000
# A name may come in a few spellings. In a dump with counts, a share of names comes more often.
MAX_SPELLINGS, MIN_REPEATED = 8, 0.005
_BATCH = 20_000

# Later entries win: a country is a place too.
_KIND_CLASSES = {
    Kind.WORK: "Work",
    Kind.EVENT: "Event",
    Kind.ORGANISATION: "Organisation",
    Kind.TEAM: "SportsTeam",
    Kind.BAND: "Band",
    Kind.PERSON: "Person",
    Kind.PLACE: "Place",
    Kind.COUNTRY: "Country",
}


def index_arrays(facts: Facts, pages: Pages, graph: Arrays) -> Arrays:
    """The arrays behind `NameIndex`."""
    related = renumbered(facts, "related", pages.entity, pages.resolved)
    redirect_counts = np.bincount(pages.resolved[pages.redirects], minlength=len(pages.entities))
    link_counts = _link_counts(facts, pages, related)
    standing = _more_than(link_counts + 3 * redirect_counts)
    kind = _kinds(graph)

    def named(page_ids: np.ndarray) -> pl.DataFrame:
        texts = pages.titles.gather(page_ids).str.replace_all("_", " ", literal=True)
        return pl.DataFrame({"page": page_ids, "text": texts})

    entities = named(pages.entities)
    descriptions = _descriptions(facts, pages, graph, standing)
    titles = pl.concat([_sample(entities["text"]), _sample(named(pages.categories)["text"])])
    words = WordUses(descriptions["text"], titles, facts.language)
    casing = _casings(forms.unqualified(entities)["text"], words.arrays)
    entities = entities.with_columns(kind=kind, casing=casing)

    every_page = np.arange(len(pages.titles), dtype=np.int32)
    lists, meanings = unpack(renumbered(facts, "disambiguations", every_page, every_page))
    disambiguations = forms.unqualified(named(lists)).with_columns(page=meanings)
    by_title = facts.linked_by_title.counts(len(pages.titles))
    linked = np.flatnonzero((by_title > 0) & (pages.resolved >= 0))
    all_forms = chain(
        ((named(ids).with_columns(uses=by_title[ids]), Origin.ANCHOR) for ids in _parts(linked)),
        forms.titles(entities),
        forms.respelled(entities, facts.language),
        chain.from_iterable(forms.redirects(named(ids)) for ids in _parts(pages.redirects)),
        [(disambiguations, Origin.DISAMBIGUATION)],
        forms.nicknames(entities.filter(standing < WELL_KNOWN_ENTITIES), facts.language),
        forms.acronyms(descriptions),
        forms.demonyms(descriptions, _countries(pages, related, kind)),
    )
    # A disambiguation page lists meanings, and is never one itself.
    entity_of = np.where(np.isin(pages.resolved, pages.entity[lists]), -1, pages.resolved)
    batches = ((part, origin) for names, origin in all_forms for part in names.iter_slices(_BATCH))
    for rows in in_threads(lambda batch: forms.name_rows(*batch, facts.language), batches):
        facts.names.add(rows)
    candidates = _candidate_arrays(facts.names, entity_of, standing)
    return {
        **candidates,
        **words.arrays,
        **words.phrase_arrays(KeyFilter(candidates["name_filter"])),
        "anchors_counted": np.array([_counted_anchors(facts, candidates)]),
        "kind": kind,
        "casing": casing,
        "links_rank": _log_rank(link_counts),
        "redirects_rank": _log_rank(redirect_counts),
        "related_filter": KeyFilter.of(relation_keys(*unpack(related))).words,
    }


def _parts(pages: np.ndarray) -> list[np.ndarray]:
    """So that the names of only a few pages are in memory at once."""
    return np.array_split(pages, len(pages) // (10 * _BATCH) + 1)


def _counted_anchors(facts: Facts, candidates: Arrays) -> int:
    """How many anchor texts there were; 0 if the dump has each once, as a store's export does."""
    counts = candidates["anchor_count"][candidates["anchor_count"] > 0]
    repeated = np.count_nonzero(counts > round(COUNT_STEPS * np.log1p(MAX_SPELLINGS)))
    return facts.anchor_count if repeated > MIN_REPEATED * len(counts) else 0


def _link_counts(facts: Facts, pages: Pages, related: np.ndarray) -> np.ndarray:
    """Links into each entity from pages, directly or through redirects, and from properties."""
    by_page = facts.page_links.counts(len(pages.titles))
    for pairs in facts.pairs.pieces("in_link_counts"):
        np.maximum.at(by_page, *unpack(pairs))
    known = pages.resolved >= 0
    from_pages = np.bincount(pages.resolved[known], by_page[known], len(pages.entities))
    return from_pages.astype(np.int64) + np.bincount(unpack(related)[1], minlength=len(from_pages))


def _more_than(counts: np.ndarray) -> np.ndarray:
    """For each count, how many are greater."""
    capped = np.minimum(counts, 1 << 22)
    return (len(counts) - np.cumsum(np.bincount(capped)))[capped].astype(np.int32)


def _log_rank(counts: np.ndarray) -> np.ndarray:
    return np.round(32 * np.log10(1 + _more_than(counts))).clip(max=255).astype(np.uint8)


def _kinds(graph: Arrays) -> np.ndarray:
    classes = Strings(parts_of("classes", graph))
    profiles = IdLists(**parts_of("profile_classes", graph))
    kinds = np.full(len(profiles.offsets) - 1, Kind.UNTYPED, np.uint8)
    profile, ids = profiles.pairs(np.arange(len(kinds)))
    kinds[profile[np.array([iri.startswith(DBO) for iri in classes], bool)[ids]]] = Kind.OTHER
    for kind, name in _KIND_CLASSES.items():
        kinds[profile[ids == classes.find([DBO + name])]] = kind
    return kinds[graph["entity_profile"]]


def _sample(texts: pl.Series) -> pl.Series:
    return texts.gather_every(len(texts) // (2 * SAMPLED_TEXTS) + 1)


def _descriptions(facts: Facts, pages: Pages, graph: Arrays, standing: np.ndarray) -> pl.DataFrame:
    """The descriptions of the best-known entities."""
    positions = graph["descriptions.position"]
    described = np.flatnonzero(positions)
    chosen = described[np.argsort(standing[described], kind="stable")[:SAMPLED_TEXTS]]
    # From a mapping of their own, whose pages leave memory with it.
    texts = Strings(facts.descriptions.arrays()).take(positions[chosen] - 1)
    return pl.DataFrame({"page": pages.entities[chosen], "text": pl.Series(texts, dtype=pl.String)})


def _casings(titles: pl.Series, words: Arrays) -> np.ndarray:
    """Only names have later capitals or marks, as in `Help!`; for one word, ask the prose."""
    is_styled = titles.str.contains(r".\p{Lu}|[^\w\s'’–-]|^\W|\W$").to_numpy()
    casing = np.where(is_styled, Casing.PROPER, Casing.COMMON)
    single = np.flatnonzero((casing == Casing.COMMON) & ~titles.str.contains(" ").to_numpy())
    rows = positions_in(words["word"][:-1], text_keys(titles.gather(single).to_list()))
    lower, capital = words["lower_uses"][rows], words["capital_uses"][rows]
    casing[single] = np.select(
        [lower > capital, lower < capital], [Casing.COMMON, Casing.PROPER], Casing.UNKNOWN
    )
    return casing.astype(np.uint8)


def _countries(pages: Pages, related: np.ndarray, kind: np.ndarray) -> pl.DataFrame:
    entity, country = unpack(related[kind[related.astype(np.int32)] == Kind.COUNTRY])
    return pl.DataFrame({"page": pages.entities[entity], "country": pages.entities[country]})


def _candidate_arrays(names: NameTable, entity_of: np.ndarray, standing: np.ndarray) -> Arrays:
    opening_filter = KeyFilter.of(names.take_openings())
    table = pl.concat(_candidates(rows, entity_of, standing) for rows in names.take_parts())
    arrays = {name: table.drop_in_place(name).to_numpy() for name in table.columns}
    return arrays | {
        "entity": narrowed(arrays["entity"]),
        "name_filter": KeyFilter.of(arrays["key"]).words,
        "opening_filter": opening_filter.words,
    }


def _candidates(rows: pl.DataFrame, entity_of: np.ndarray, standing: np.ndarray) -> pl.DataFrame:
    """Merge the rows of each name and entity, and keep the likeliest entities of each name."""
    entity = entity_of[rows["page"].to_numpy()]
    rows = rows.select("key", pl.Series("entity", entity), "source", "shape", "uses")
    rows = rows.filter(entity >= 0).sort("key")

    # Most names have one row, and need none of this.
    keys = rows["key"].to_numpy()
    is_alone = opens_run(keys) & opens_run(keys[::-1])[::-1]
    shared = (
        rows.filter(~is_alone)
        .sort("key", "entity", "source", "shape")
        .group_by("key", "entity", maintain_order=True)
        .agg(pl.col("source").bitwise_or(), pl.col("shape").first(), pl.col("uses").sum())
    )
    is_direct = (pl.col("source") & int(Origin.TITLE | Origin.REDIRECT | Origin.DEMONYM)) > 0
    shared = (
        shared.with_columns(
            standing=standing[shared["entity"].to_numpy()],
            share=pl.col("uses") / pl.col("uses").sum().over("key").clip(1),
        )
        .sort("key", ~is_direct, -pl.col("share"), "standing", "entity")
        .filter(pl.int_range(pl.len()).over("key") < MAX_CANDIDATES)
        .drop("standing")
    )
    alone = rows.filter(is_alone).with_columns(share=(pl.col("uses") > 0).cast(pl.Float64))
    return alone.merge_sorted(shared, "key").select(
        pl.exclude("uses", "share"),
        anchor_share=(pl.col("share") * 255).round().cast(pl.UInt8),
        anchor_count=(COUNT_STEPS * pl.col("uses").log1p()).round().clip(0, 255).cast(pl.UInt8),
    )
