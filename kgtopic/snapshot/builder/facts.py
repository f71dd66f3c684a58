"""The first pass of a load: stream the triples, and keep as integers only what features need."""

import logging
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from itertools import chain, groupby
from operator import itemgetter
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from kgtopic import progress
from kgtopic.arrays import distinct, pack
from kgtopic.errors import listed
from kgtopic.parallel import in_threads
from kgtopic.snapshot.builder.forms import name_rows
from kgtopic.snapshot.builder.link_counts import AnchorCounter, LinkCounter
from kgtopic.snapshot.interface import LONGEST_DESCRIPTION
from kgtopic.snapshot.names import Source
from kgtopic.snapshot.tables import StringsWriter
from kgtopic.sources import files, triples
from kgtopic.sources.canonical import canonical_iris, line_chunks
from kgtopic.sources.iris import full
from kgtopic.sources.ontology import IMPLIES_CLASS

logger = logging.getLogger(__name__)

BAD_LINES_KEPT = 20

_ROLES = {
    full(predicate): role
    for role, predicates in {
        "labels": ["rdfs:label"],
        "types": ["rdf:type"],
        "categories": ["dct:subject", "skos:subject"],
        "broader": ["skos:broader"],
        "redirects": ["dbo:wikiPageRedirects"],
        "disambiguations": ["dbo:wikiPageDisambiguates"],
        "page_links": ["dbo:wikiPageWikiLink"],
        "in_link_counts": ["dbo:wikiPageInLinkCount"],
        "anchors": ["dbo:wikiPageWikiLinkText"],
        "descriptions": ["rdfs:comment"],
        "long_descriptions": ["dbo:abstract"],
        "demonyms": ["dbo:demonym", "dbp:demonym"],
    }.items()
    for predicate in predicates
}


def is_bookkeeping(predicate: str) -> bool:
    """Whether a predicate describes the Wikipedia page and not the entity."""
    return predicate.replace("#", "/").rpartition("/")[2].startswith("wikiPage")


class Interner:
    """Gives each distinct string a small integer, without making Python objects of them."""

    def __init__(self) -> None:
        self._categories = pl.Categories.random()
        self._dtype = pl.Categorical(self._categories)
        # Polars forgets the strings once no series of their type is left.
        self._keep_alive = pl.Series([""], dtype=self._dtype)
        self._highest_ids = [0]

    def ids(self, strings: pl.Series) -> np.ndarray:
        """The id of each string. Safe to call from several threads."""
        ids = strings.cast(self._dtype).to_physical().to_numpy().astype(np.int32)
        self._highest_ids.append(int(ids.max(initial=0)))
        return ids

    def strings(self) -> pl.Series:
        """All strings, by id. Id 0 is the empty string."""
        # Several times faster than `to_series`, which goes through Python objects.
        ids = pl.int_range(max(self._highest_ids) + 1, dtype=pl.UInt32, eager=True)
        return ids.cat.to(self._dtype).cast(pl.String)


@dataclass
class _Chunk:
    """What one run of lines says."""

    line_count: int
    triple_count: int
    bad_lines: list[int]
    pairs: dict[str, np.ndarray] = field(default_factory=dict)
    texts: dict[str, pl.DataFrame] = field(default_factory=dict)
    hierarchy: list[tuple[str, str]] = field(default_factory=list)


class Facts:
    """What a dump says. `pairs` maps a role to pieces of packed (page, value) pairs."""

    def __init__(self) -> None:
        self.pages = Interner()
        self.classes = Interner()
        self.predicates = Interner()
        self.pairs: dict[str, list[np.ndarray]] = defaultdict(list)
        self.names: list[pl.DataFrame] = []
        self.hierarchy: set[tuple[str, str]] = set()
        self.descriptions = StringsWriter(block_size=32)
        self.page_links = LinkCounter()
        self.anchors = AnchorCounter()
        self.sources: list[dict[str, Any]] = []
        self._meanings: dict[str, tuple[int, bool, str]] = {}

    def read(self, paths: Sequence[Path]) -> None:
        """Read dump files. One is begun while the last is being finished."""

        def parsed(read: tuple[Path, bytes, int]) -> tuple[Path, _Chunk, int]:
            return read[0], self._parse(read[1]), read[2]

        # An empty file has a chunk too, so that it is recorded.
        reads = ((p, *read) for p in paths for read in chain([(b"", 0)], line_chunks(p)))
        with progress.task("Reading", sum(path.stat().st_size for path in paths)) as advance:
            for path, chunks in groupby(in_threads(parsed, reads), itemgetter(0)):
                source = {"path": str(path.resolve()), "sha256": files.checksum(path)}
                self.sources.append(source | self._keep_file(path, chunks, advance))

    def take(self, role: str) -> list[np.ndarray]:
        """Hand over the pieces of a role, so that their memory can go as they are used."""
        return self.pairs.pop(role, [])

    def _keep_file(
        self,
        path: Path,
        chunks: Iterable[tuple[Path, _Chunk, int]],
        advance: Callable[[float], None],
    ) -> dict[str, Any]:
        lines = triple_count = bad_count = 0
        bad_lines: list[int] = []
        for _, chunk, stored_bytes in chunks:
            self._keep(chunk)
            bad_lines += [lines + 1 + n for n in chunk.bad_lines[: BAD_LINES_KEPT - len(bad_lines)]]
            bad_count += len(chunk.bad_lines)
            lines += chunk.line_count
            triple_count += chunk.triple_count
            advance(stored_bytes)
        self.page_links.end_file()
        if bad_count:
            shown = listed(bad_lines, most=BAD_LINES_KEPT) + (
                ", ..." if bad_count > BAD_LINES_KEPT else ""
            )
            logger.warning("%s: skipped %s bad line(s): line %s", path, f"{bad_count:,}", shown)
        return {"triples": triple_count, "skipped": bad_count, "skipped_lines": bad_lines}

    def _keep(self, chunk: _Chunk) -> None:
        self.hierarchy.update(chunk.hierarchy)
        for role, pairs in chunk.pairs.items():
            if role == "page_links":
                self.page_links.add(pairs)
            else:
                self.pairs[role].append(pairs)
        for role, table in chunk.texts.items():
            if role == "anchors":
                self.anchors.add(table)
            elif role.endswith("descriptions"):
                positions = self.descriptions.extend(table["text"])
                self.pairs[role].append(pack(table["page"].to_numpy(), positions))
            else:
                self.names.append(table)

    def _parse(self, lines: bytes) -> _Chunk:
        parsed = triples.parse_triples(lines)
        chunk = _Chunk(parsed.line_count, parsed.terms.height, parsed.bad_lines)
        is_page = triples.is_resource(parsed.terms["subject"])
        terms = parsed.terms
        if not is_page.all():
            chunk.hierarchy, terms = _hierarchy_in(terms.filter(~is_page)), terms.filter(is_page)
        if terms.is_empty():
            return chunk

        # Dumps group their lines by subject, so each run is decoded and looked up once.
        runs = terms["subject"].rle().struct.unnest()
        titles = triples.titles_in(runs["value"])
        run = np.repeat(np.arange(runs.height), runs["len"].to_numpy())
        pages = self.pages.ids(titles)[run]

        spellings = Interner()
        spelling = spellings.ids(terms["predicate"])
        ids, is_property, roles = self._meanings_of(spellings.strings().to_list())
        chunk.pairs["properties"] = distinct(pack(pages, ids[spelling])[is_property[spelling]])
        for role in sorted(set(roles[1:].tolist()) - {"ignored"}):
            rows = np.flatnonzero((roles == role)[spelling])
            objects = terms["rest"] if len(rows) == len(terms) else terms["rest"].gather(rows)
            if role in ("labels", "anchors", "demonyms", "in_link_counts") or "descr" in role:
                rows = rows[(is_text := triples.is_english_literal(objects)).to_numpy()]
                texts = triples.literals_in(objects.filter(is_text))
                _add_texts(chunk, role, pages[rows], titles.gather(run[rows]), texts)
            else:
                self._add_links(chunk, role, pages[rows], objects)
        return chunk

    def _meanings_of(self, spellings: list[str]) -> Iterable[np.ndarray]:
        """Each predicate's id, whether it is a property, and its role."""
        if new := [spelling for spelling in spellings if spelling not in self._meanings]:
            iris = canonical_iris(triples.iris_in(pl.Series(new)))
            for spelling, iri, id_ in zip(new, iris, self.predicates.ids(iris), strict=True):
                self._meanings[spelling] = id_, not is_bookkeeping(iri), role_of(iri)
        return map(np.array, zip(*map(self._meanings.__getitem__, spellings), strict=True))

    def _add_links(self, chunk: _Chunk, role: str, pages: np.ndarray, objects: pl.Series) -> None:
        if role == "types":
            wanted = objects.str.starts_with("<")
            values = self.classes.ids(triples.iris_in(objects.filter(wanted)))
        else:
            wanted = triples.is_resource(objects)
            values = self.pages.ids(triples.titles_in(objects.filter(wanted)))
        chunk.pairs[role] = pack(pages[wanted.to_numpy()], values)


def role_of(predicate: str) -> str:
    """What a load uses a predicate's triples for."""
    return _ROLES.get(predicate, "ignored" if is_bookkeeping(predicate) else "related")


def _add_texts(
    chunk: _Chunk, role: str, pages: np.ndarray, titles: pl.Series, texts: pl.Series
) -> None:
    table = pl.DataFrame({"page": pages, "text": texts})
    if role == "labels":
        chunk.pairs[role] = pack(pages, np.zeros_like(pages))
        # Nearly every label repeats its title, which is kept anyway.
        table = table.filter(texts != titles.str.replace_all("_", " ", literal=True))
        chunk.texts[role] = name_rows(table, Source.TITLE)
    elif role == "demonyms":
        names = table.with_columns(pl.col("text").str.extract_all(r"\p{Lu}[^,;/()\n]+"))
        chunk.texts[role] = name_rows(names.explode("text").drop_nulls(), Source.DEMONYM)
    elif role == "anchors":
        chunk.texts[role] = name_rows(table.group_by(pl.all()).len("uses"), Source.ANCHOR)
    elif role == "in_link_counts":
        counts = texts.cast(pl.Int32, strict=False).fill_null(0).clip(0)
        chunk.pairs[role] = pack(pages, counts.to_numpy())
    else:
        chunk.texts[role] = table.with_columns(pl.col("text").str.head(LONGEST_DESCRIPTION))


def _hierarchy_in(terms: pl.DataFrame) -> list[tuple[str, str]]:
    statements = terms.filter(
        pl.col("predicate").is_in([f"<{predicate}>" for predicate in IMPLIES_CLASS]),
        pl.col("rest").str.starts_with("<"),
    )
    classes, implied = (triples.iris_in(statements[term]) for term in ("subject", "rest"))
    return list(zip(classes, implied, strict=True))
