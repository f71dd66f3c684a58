"""All triples of a dump, with every IRI in the one spelling that holds for all releases."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import polars as pl

from kgtopic import progress
from kgtopic.errors import KgtopicError
from kgtopic.parallel import in_threads
from kgtopic.sources.escapes import decoded, unescaped
from kgtopic.sources.files import checksum, chunks_of, is_rdf_xml
from kgtopic.sources.iris import KEPT_ELSEWHERE, RESOURCE, UNSAFE, full
from kgtopic.sources.ontology import read_statements
from kgtopic.sources.triples import iris_in, parse_triples

_OBJECT = r'^(?:<[^>]*>|"(?:[^"\\]|\\.)*"(?:@[\w-]+|\^\^<[^>]*>)?|_:[\w.-]*[\w-])'
_ESCAPES = {character: f"%{ord(character):02X}" for character in UNSAFE}
_FORBIDDEN = {c: escape for c, escape in _ESCAPES.items() if c not in KEPT_ELSEWHERE}


def canonical_iris(iris: pl.Series) -> pl.Series:
    """Respell the IRIs of resources and of infobox properties, as `iris.canonical` does one."""
    result = unescaped(iris).clone()
    # An escape may spell a character that no IRI can hold, and that no server would take.
    spelled = iris.str.contains(r"[\\^`{|}]").arg_true()
    if len(spelled):
        result = result.scatter(spelled, result.gather(spelled).str.replace_many(_FORBIDDEN))
    for namespace in (RESOURCE, full("dbp:")):
        rows = (
            iris.str.starts_with(namespace)
            & iris.str.slice(len(namespace)).str.contains(r"[%\\#?\[\]^`{|}]")
        ).arg_true()
        names = decoded(iris.gather(rows).str.slice(len(namespace)))
        result = (
            result.scatter(rows, namespace + names.str.replace_many(_ESCAPES))
            if len(rows)
            else result
        )
    return result


def canonical_triples(sources: Sequence[Mapping[str, Any]]) -> Iterator[pl.DataFrame]:
    """Batches of `subject`, `predicate` and `object`, as N-Triples writes them.

    The snapshot's source files are checked at once, before the first batch is asked for.
    """
    paths = [Path(source["path"]) for source in sources]
    for path, source in zip(paths, sources, strict=True):
        if not path.is_file() or checksum(path) != source["sha256"]:
            raise KgtopicError(
                "This needs all the dump's triples, "
                f"and {path} has {'changed' if path.is_file() else 'gone'} "
                "since it was loaded. Put it back, or load the dump again."
            )
    return _batches(paths)


def line_chunks(path: Path) -> Iterable[tuple[bytes, int]]:
    """Any dump file as runs of N-Triples lines, each with the stored bytes that it took."""
    return [(read_statements(path), path.stat().st_size)] if is_rdf_xml(path) else chunks_of(path)


def lines_of(triples: pl.DataFrame) -> pl.Series:
    """A line of N-Triples for each triple."""
    return triples.select(pl.format("{} {} {} .\n", "subject", "predicate", "object")).to_series()


def _batches(paths: Sequence[Path]) -> Iterator[pl.DataFrame]:
    with progress.task("Reading triples", sum(path.stat().st_size for path in paths)) as advance:
        for path in paths:
            for triples, size in in_threads(
                lambda chunk: (_respelled(chunk[0]), chunk[1]), line_chunks(path)
            ):
                if len(triples):
                    yield triples
                advance(size)


def _respelled(lines: bytes) -> pl.DataFrame:
    def term(terms: pl.Series) -> pl.Series:
        return "<" + canonical_iris(iris_in(terms)) + ">"

    terms = parse_triples(lines).terms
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
