"""Reading DBpedia's files. What a line says is told by its predicate, not by its file's name."""

import logging
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import date
from itertools import chain, groupby
from operator import itemgetter
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from kgtopic import progress
from kgtopic.errors import KgtopicError, listed
from kgtopic.parallel import in_threads
from kgtopic.sources.canonical import canonical_iris
from kgtopic.sources.dbpedia import triples
from kgtopic.sources.dbpedia.editions import edition_of
from kgtopic.sources.dbpedia.ontology import is_rdf_xml, read_statements
from kgtopic.sources.facts import IMPLIES_CLASS, TEXT_ROLES, FactBatch, role_of
from kgtopic.sources.files import checksum, chunks_of
from kgtopic.sources.interning import Interner
from kgtopic.sources.iris import TEMPLATE_PREFIX
from kgtopic.sources.source import DumpReader

logger = logging.getLogger(__name__)

BAD_LINES_KEPT = 20

_OBJECT = r'^(?:<[^>]*>|"(?:[^"\\]|\\.)*"(?:@[\w-]+|\^\^<[^>]*>)?|_:[\w.-]*[\w-])'
_WITHOUT_LABELS = re.compile(
    "(transitive_)?redirects_|disambiguations_|instance_types_|(article_|skos_)?categories_|"
    "mappingbased_|(raw_)?infobox_properties_|(short|long)_abstracts_|page_links_|anchor_text_"
)


class TripleReader(DumpReader):
    """Lines of N-Triples or N-Quads, and the ontology."""

    def __init__(self, paths: Sequence[Path], day: date | None) -> None:
        super().__init__(paths, day)
        # Labels first, so that their language is soon known.
        self.paths = sorted(
            self.paths, key=lambda path: ("label" not in path.name, path.name, path)
        )
        with_labels = list(filter(_may_hold_labels, self.paths))
        self.edition = edition_of(with_labels or self.paths[:1])
        if not with_labels:
            raise self.without_entities()
        self._meanings: dict[str, tuple[str, str]] = {}

    def facts[Result](self, use: Callable[[FactBatch], Result]) -> Iterator[Result]:
        def parsed(read: tuple[Path, bytes, int]) -> tuple[Path, Result, _Tally]:
            path, lines, stored_bytes = read
            found = triples.parse_triples(lines)
            batch = self._batch(found.terms)
            batch.opens_file = not lines
            tally = _Tally(stored_bytes, found.line_count, len(found.terms), found.bad_lines)
            return path, use(batch), tally

        # Each file opens with an empty chunk, so that even an empty one is recorded.
        reads = ((p, *read) for p in self.paths for read in chain([(b"", 0)], line_chunks(p)))
        with progress.task("Reading", sum(path.stat().st_size for path in self.paths)) as advance:
            for path, chunks in groupby(in_threads(parsed, reads), itemgetter(0)):
                source, whole = {"path": str(path.resolve()), "sha256": checksum(path)}, _Tally()
                for _, result, tally in chunks:
                    yield result
                    whole.add(tally)
                    advance(tally.stored_bytes)
                self.sources.append(source | whole.told(path))
        if not any(source["triples"] for source in self.sources):
            raise KgtopicError(
                f"Found no usable triple in {listed(self.paths)}. A dump has one triple on each "
                "line, with full IRIs."
            )

    def without_entities(self) -> KgtopicError:
        return KgtopicError(
            f"Found no labels of DBpedia resources in {listed(path.name for path in self.paths)}. "
            f"A dump needs its labels file, such as labels_{self.edition.language}.ttl.bz2."
        )

    def triples(self) -> Iterator[pl.DataFrame]:
        total = sum(path.stat().st_size for path in self.paths)
        with progress.task("Reading triples", total) as advance:
            chunks = chain.from_iterable(map(line_chunks, self.paths))
            for batch, size in in_threads(lambda chunk: (_respelled(chunk[0]), chunk[1]), chunks):
                if len(batch):
                    yield batch
                advance(size)

    def _batch(self, terms: pl.DataFrame) -> FactBatch:
        batch, namespace = FactBatch(), self.edition.resource
        # Dumps group their lines by subject, so each run is decoded and looked up once.
        runs = terms["subject"].rle().struct.unnest()
        # An infobox is a class, though it is named like a page.
        is_page = triples.is_resource(runs["value"], namespace)
        is_page &= ~triples.is_resource(runs["value"], namespace + TEMPLATE_PREFIX)
        if not is_page.all():
            rows = np.repeat(is_page.to_numpy(), runs["len"].to_numpy())
            batch.hierarchy = _hierarchy_in(terms.filter(~rows))
            terms, runs = terms.filter(rows), runs.filter(is_page)
        if terms.is_empty():
            return batch

        pages = batch.pages(triples.titles_in(runs["value"], namespace))
        pages = np.repeat(pages, runs["len"].to_numpy())

        spellings = Interner()
        predicate = spellings.ids(terms["predicate"]) - 1
        iris, roles = zip(*self._meanings_of(spellings.strings().to_list()[1:]), strict=True)
        batch.predicates, batch.properties = list(iris), (pages, predicate)
        for role in sorted(set(roles) - {"ignored"}):
            rows = np.flatnonzero((np.array(roles) == role)[predicate])
            objects = terms["rest"] if len(rows) == len(terms) else terms["rest"].gather(rows)
            self._add(batch, role, pages[rows], objects)
        return batch

    def _add(self, batch: FactBatch, role: str, pages: np.ndarray, objects: pl.Series) -> None:
        if role in TEXT_ROLES:
            wanted = triples.is_literal(objects, self.edition.language)
            texts = triples.literals_in(objects.filter(wanted))
            batch.texts[role] = pages[wanted.to_numpy()], texts
        elif role == "types":
            wanted = objects.str.starts_with("<")
            batch.texts[role] = pages[wanted.to_numpy()], triples.iris_in(objects.filter(wanted))
        else:
            wanted = triples.is_resource(objects, self.edition.resource)
            titles = triples.titles_in(objects.filter(wanted), self.edition.resource)
            batch.links[role] = pages[wanted.to_numpy()], batch.pages(titles)

    def _meanings_of(self, spellings: list[str]) -> Iterable[tuple[str, str]]:
        """Each predicate's canonical IRI, and its role."""
        if new := [spelling for spelling in spellings if spelling not in self._meanings]:
            iris = canonical_iris(triples.iris_in(pl.Series(new)))
            self._meanings.update(
                (spelling, (iri, role_of(iri))) for spelling, iri in zip(new, iris, strict=True)
            )
        return map(self._meanings.__getitem__, spellings)


@dataclass
class _Tally:
    """What some lines held. `bad_lines` counts from 0, and `add` keeps only the first few."""

    stored_bytes: int = 0
    lines: int = 0
    triples: int = 0
    bad_lines: Sequence[int] = ()
    skipped: int = 0

    def add(self, more: _Tally) -> None:
        later = (self.lines + line for line in more.bad_lines[:BAD_LINES_KEPT])
        self.bad_lines = [*self.bad_lines, *later][:BAD_LINES_KEPT]
        self.lines += more.lines
        self.triples += more.triples
        self.skipped += len(more.bad_lines)

    def told(self, path: Path) -> dict[str, Any]:
        """Warn of a file's bad lines, and return what a snapshot records of it."""
        numbers = [line + 1 for line in self.bad_lines]
        if self.skipped:
            shown = listed(numbers, BAD_LINES_KEPT) + ", ..." * (self.skipped > BAD_LINES_KEPT)
            logger.warning("%s: skipped %s bad line(s): line %s", path, f"{self.skipped:,}", shown)
        return {"triples": self.triples, "skipped": self.skipped, "skipped_lines": numbers}


def line_chunks(path: Path) -> Iterable[tuple[bytes, int]]:
    """Any of the files as runs of N-Triples lines, each with the stored bytes that it took."""
    return [(read_statements(path), path.stat().st_size)] if is_rdf_xml(path) else chunks_of(path)


def _may_hold_labels(path: Path) -> bool:
    """False for the files that DBpedia names after other contents."""
    return not is_rdf_xml(path) and not _WITHOUT_LABELS.match(path.name.replace("-", "_"))


def _hierarchy_in(terms: pl.DataFrame) -> list[tuple[str, str]]:
    statements = terms.filter(
        pl.col("predicate").is_in([f"<{predicate}>" for predicate in IMPLIES_CLASS]),
        pl.col("rest").str.starts_with("<"),
    )
    classes, implied = (triples.iris_in(statements[term]) for term in ("subject", "rest"))
    return list(zip(classes, implied, strict=True))


def _respelled(lines: bytes) -> pl.DataFrame:
    def term(terms: pl.Series) -> pl.Series:
        return "<" + canonical_iris(triples.iris_in(terms)) + ">"

    terms = triples.parse_triples(lines).terms
    objects = terms["rest"].str.extract(_OBJECT, 0)
    is_iri = objects.str.starts_with("<").arg_true()
    objects = objects.scatter(is_iri, term(objects.gather(is_iri))) if len(is_iri) else objects
    typed = objects.str.contains(r'"\^\^<[^>]*[\\^`{|}][^>]*>$').arg_true()
    if len(typed):
        parts = objects.gather(typed).str.extract_groups(r'^(.*"\^\^)(<[^>]*>)$').struct
        objects = objects.scatter(typed, parts.field("1") + term(parts.field("2")))
    return pl.DataFrame(
        {
            "subject": term(terms["subject"]),
            "predicate": term(terms["predicate"]),
            "object": objects,
        }
    )
