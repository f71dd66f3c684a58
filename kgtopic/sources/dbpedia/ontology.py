"""DBpedia's ontology, which is the one file that is not in lines."""

import re
from pathlib import Path

import pyoxigraph

from kgtopic.errors import KgtopicError
from kgtopic.sources.files import chunks_of


def is_rdf_xml(path: Path) -> bool:
    """Whether a file is an ontology in RDF/XML rather than lines of triples."""
    return bool(re.search(r"(?i)\.owl(\.(gz|bz2|bzip2))?$", path.name))


def read_statements(path: Path) -> bytes:
    """An ontology in RDF/XML, as lines of N-Triples."""
    content = b"".join(chunk for chunk, _ in chunks_of(path))
    try:
        quads = pyoxigraph.parse(content, pyoxigraph.RdfFormat.RDF_XML, lenient=True)
        return "".join(f"{quad.triple} .\n" for quad in quads).encode() or b"\n"
    except SyntaxError as error:
        raise KgtopicError(f"{path} is not an ontology in RDF/XML: {error}") from error
