"""IRIs, and the one spelling that every release's names are brought to.

Inside kgtopic a resource goes by its title: the IRI less the namespace, percent-decoded once.
"""

import re
from urllib.parse import unquote

RESOURCE = "http://dbpedia.org/resource/"
CATEGORY_PREFIX = "Category:"
CATEGORY = RESOURCE + CATEGORY_PREFIX
DBO = "http://dbpedia.org/ontology/"

PREFIXES = {
    "dbc": CATEGORY,
    "dbr": RESOURCE,
    "dbo": DBO,
    "dbp": "http://dbpedia.org/property/",
    "rdf": "http://www.w3.org/1999/02/22-rdf-syntax-ns#",
    "rdfs": "http://www.w3.org/2000/01/rdf-schema#",
    "owl": "http://www.w3.org/2002/07/owl#",
    "skos": "http://www.w3.org/2004/02/skos/core#",
    "dct": "http://purl.org/dc/terms/",
    "foaf": "http://xmlns.com/foaf/0.1/",
    "schema": "http://schema.org/",
    "wd": "http://www.wikidata.org/entity/",
    "dul": "http://www.ontologydesignpatterns.org/ont/dul/DUL.owl#",
}

# What DBpedia escapes from release 3.8 on, and the characters that no IRI may hold.
UNSAFE = '"#%<>?[\\]^`{|}' + "".join(map(chr, range(0x21)))
# Outside DBpedia's namespaces, these have their usual meaning in an address.
KEPT_ELSEWHERE = "#%?[]"
_UNSAFE = re.compile(f"[{re.escape(UNSAFE)}]")
_PAGE_ADDRESS = re.compile(
    r"^(?:https?://(?:dbpedia\.org/(?:resource|page)|en\.(?:m\.)?wikipedia\.org/wiki)/|dbr:)"
)


def full(name: str) -> str:
    """Expand a prefixed name such as `dbo:Weapon`; anything else is returned as it is."""
    prefix, colon, rest = name.partition(":")
    return PREFIXES[prefix] + rest if colon and prefix in PREFIXES else name


def short(iri: str) -> str:
    """Abbreviate an IRI for people to read."""
    for prefix, namespace in PREFIXES.items():
        if iri.startswith(namespace):
            return f"{prefix}:{unquote(iri.removeprefix(namespace))}"
    return iri


def title_of(name: str) -> str:
    """The title behind what a user gives: an IRI in any release's spelling, or a title."""
    title, is_address = _PAGE_ADDRESS.subn("", name.strip().removeprefix("<").removesuffix(">"))
    # Wikipedia forbids `%` with two hex digits in a title, so decoding a bare title is safe too.
    return unquote(title if is_address else name.strip()).replace(" ", "_")


def capitalised(title: str) -> str:
    """A title as Wikipedia keeps it, which ignores the case of the first letter."""
    return title[:1].upper() + title[1:]


def iri_of(title: str, namespace: str = RESOURCE, keep: str = "") -> str:
    """The canonical IRI of a title. The characters in `keep` are not escaped."""
    return namespace + _UNSAFE.sub(lambda m: m[0] if m[0] in keep else f"%{ord(m[0]):02X}", title)


def canonical(iri: str) -> str:
    """An IRI of any release in the one spelling that kgtopic uses."""
    for namespace in (RESOURCE, PREFIXES["dbp"]):
        if iri.startswith(namespace):
            return iri_of(unquote(iri.removeprefix(namespace)), namespace)
    return iri_of(iri, "", keep=KEPT_ELSEWHERE)
