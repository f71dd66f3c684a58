"""IRIs, and the one spelling that every release's names are brought to.

Inside kgtopic a resource goes by its title: the IRI less the namespace, percent-decoded once.
"""

import re
from dataclasses import dataclass
from urllib.parse import unquote

RESOURCE = "http://dbpedia.org/resource/"
CATEGORY_PREFIX = "Category:"
CATEGORY = RESOURCE + CATEGORY_PREFIX
DBO = "http://dbpedia.org/ontology/"

PROPERTY = "http://dbpedia.org/property/"
# An infobox is a class, under the name of its template. Every wiki knows this prefix.
TEMPLATE_PREFIX = "Template:"
# Each language but English has a host of its own, such as `de.dbpedia.org`.
HOST = r"http://(?:([a-z][a-z-]+)\.)?dbpedia\.org/"

PREFIXES = {
    "dbc": CATEGORY,
    "dbt": RESOURCE + TEMPLATE_PREFIX,
    "dbr": RESOURCE,
    "dbo": DBO,
    "dbp": PROPERTY,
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
_NAMESPACE = re.compile(f"{HOST}(?:resource|property)/")
_PAGE_ADDRESS = re.compile(
    r"^(?:https?://(?:([a-z-]+)\.)?dbpedia\.org/(?:resource|page)/"
    r"|https?://([a-z-]+)\.(?:m\.)?wikipedia\.org/wiki/|dbr(?:-([a-z-]+))?:)"
)


@dataclass(frozen=True)
class Edition:
    """The language of a graph's texts, and how it spells its IRIs."""

    language: str = "en"
    resource: str = RESOURCE
    category_prefix: str = CATEGORY_PREFIX

    @classmethod
    def of(cls, language: str, category_prefix: str = CATEGORY_PREFIX) -> Edition:
        """The edition of DBpedia that a language's Wikipedia gives."""
        return cls(language, _in_language(RESOURCE, language), category_prefix)

    @classmethod
    def of_categories(cls, language: str, namespace: str) -> Edition:
        """The edition whose categories have a namespace."""
        host, _, prefix = namespace.partition("/resource/")
        return cls(language, f"{host}/resource/", unquote(prefix))

    @property
    def category(self) -> str:
        """The namespace of its categories."""
        return iri_of(self.category_prefix, self.resource)

    @property
    def infobox_property(self) -> str:
        """The namespace of its infobox properties."""
        return self.resource.replace("/resource/", "/property/")

    def title_of(self, name: str) -> str:
        """As `title_of`, but a page of another language has no title here."""
        address = _PAGE_ADDRESS.match(name.strip().removeprefix("<"))
        language = address and next(filter(None, address.groups()), "en")
        return title_of(name) if language in (None, self.language, self._host_language) else ""

    @property
    def _host_language(self) -> str:
        return "en" if self.resource == RESOURCE else self.language


ENGLISH_EDITION = Edition()


def full(name: str) -> str:
    """Expand a prefixed name such as `dbo:Weapon` or `dbr-de:Köln`; all else stays as it is."""
    prefix, colon, rest = name.partition(":")
    prefix, _, language = prefix.partition("-")
    if not colon or prefix not in PREFIXES or (language and prefix not in ("dbr", "dbp", "dbt")):
        return name
    return _in_language(PREFIXES[prefix], language or "en") + rest


def short(iri: str) -> str:
    """Abbreviate an IRI for people to read."""
    own = _NAMESPACE.match(iri)
    language = own and own[1]
    english = iri.replace(f"//{language}.", "//", 1) if language else iri
    for prefix, namespace in PREFIXES.items():
        if english.startswith(namespace) and not (language and prefix == "dbc"):
            name = unquote(english.removeprefix(namespace))
            return f"{prefix}-{language}:{name}" if language else f"{prefix}:{name}"
    return iri


def is_infobox(iri: str) -> bool:
    """Whether a class is the template of an infobox."""
    return f"dbpedia.org/resource/{TEMPLATE_PREFIX}" in iri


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
    if namespace := _NAMESPACE.match(iri):
        return iri_of(unquote(iri[namespace.end() :]), namespace[0])
    return iri_of(iri, "", keep=KEPT_ELSEWHERE)


def _in_language(namespace: str, language: str) -> str:
    return namespace if language == "en" else namespace.replace("//", f"//{language}.", 1)
