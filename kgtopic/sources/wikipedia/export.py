"""MediaWiki's XML exports, from schema 0.3 on: the site in the header, and runs of revisions."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import polars as pl
from lxml import etree

from kgtopic.errors import KgtopicError
from kgtopic.sources.files import DamagedFileError, opening_of, unpacked

ARTICLE, FILE, TEMPLATE, CATEGORY = 0, 6, 10, 14
# MediaWiki takes pages of 2 MiB, which XML's escapes can make six times as long.
LONGEST_REVISION_BYTES = 32 << 20
# Each chunk costs hundreds of calls to Polars, so smaller ones are slower.
CHUNK_BYTES = 16 << 20
_LONGEST_HEADER_BYTES = 1 << 18
_SEARCHED_BYTES = 8 << 20
_END = b"</revision>"
# Every wiki knows these names beside its own.
_USUAL_NAMESPACES = {"media": -2, "special": -1, "talk": 1, "user": 2, "user_talk": 3}
_USUAL_NAMESPACES |= {"project": 4, "wikipedia": 4, "wp": 4, "help": 12, "portal": 100}
_USUAL_NAMESPACES |= {"file": FILE, "image": FILE, "template": TEMPLATE, "category": CATEGORY}
_REVISIONS = {"title": pl.String, "has_redirect": pl.Boolean, "time": pl.String, "text": pl.String}


@dataclass(frozen=True)
class Site:
    """A wiki. `namespaces` has the number of each prefix, in lower case and with underscores."""

    name: str
    language: str
    namespaces: Mapping[str, int]
    category_prefix: str
    # Whether the case of a title's first letter is ignored.
    capitalises: bool

    @classmethod
    def of(cls, path: Path) -> Site:
        """What the header of an export says."""
        opening = opening_of(path, _LONGEST_HEADER_BYTES)
        header = re.split(b"<page>|</mediawiki>", opening, maxsplit=1)[0]
        if b"<!DOCTYPE" in header or b"<mediawiki" not in header:
            raise KgtopicError(
                f"{path} is no MediaWiki export, which is UTF-8, opens with <mediawiki>, and has "
                "no DOCTYPE."
            )
        root = _parsed(header + b"</mediawiki>", path)
        language = root.get("{http://www.w3.org/XML/1998/namespace}lang", "en").lower()
        if not re.fullmatch("[a-z][a-z-]{1,20}", language):
            raise KgtopicError(f"{path} gives its language as {language!r}, which is no code.")
        own = {
            space.text.replace(" ", "_"): int(space.get("key"))
            for space in root.iterfind(".//{*}namespace")
            if space.text and re.fullmatch(r"-?\d{1,9}", space.get("key", ""))
        }
        category = next((name for name, key in own.items() if key == CATEGORY), "Category")
        return cls(
            name=root.findtext(".//{*}dbname") or root.findtext(".//{*}sitename") or language,
            language=language,
            namespaces=_USUAL_NAMESPACES | {name.lower(): key for name, key in own.items()},
            category_prefix=f"{category}:",
            capitalises=root.findtext(".//{*}case") != "case-sensitive",
        )


def has_history(path: Path) -> bool:
    """Whether one of a file's first pages has several revisions."""
    return bool(re.search(rb"</revision>\s*<revision>", opening_of(path, _SEARCHED_BYTES)))


def fragments_of(path: Path) -> Iterator[tuple[bytes, int]]:
    """A file as small exports, cut after a revision, each with the stored bytes that it took.

    So a page with a long history need not fit in memory. Its later parts have no title.
    """
    with unpacked(path) as (stream, stored_position):
        # Without the header, and the XML namespace that it declares.
        opening = stream.read(_LONGEST_HEADER_BYTES)
        first = re.search(b"<page>|</mediawiki>", opening)
        start, rest = b"<mediawiki>", opening[first.start() :] if first else b""
        stored_before = 0
        while chunk := stream.read(CHUNK_BYTES):
            if (cut := chunk.rfind(_END)) < 0:
                rest += chunk
                if len(rest) > LONGEST_REVISION_BYTES:
                    raise KgtopicError(
                        f"{path} has a revision of over {LONGEST_REVISION_BYTES >> 20} MiB, "
                        "which no wiki takes."
                    )
                continue
            stored, whole = stored_position(), memoryview(chunk)[:cut]
            end = _END + b"</page></mediawiki>"
            yield b"".join([start, rest, whole, end]), stored - stored_before
            start, rest, stored_before = b"<mediawiki><page>", chunk[cut + len(_END) :], stored
        if not rest.rstrip().endswith(b"</mediawiki>"):
            raise DamagedFileError(path)
        yield start + rest, stored_position() - stored_before


def revisions_in(fragment: bytes, path: Path) -> pl.DataFrame:
    """The `title`, `time` and `text` of each revision, and whether its page `has_redirect`.

    A revision whose text was suppressed has none.
    """
    rows = []
    for page in _parsed(fragment, path):
        title, has_redirect = None, False
        for part in page:
            if (tag := part.tag) == "revision":
                time = text = None
                for field in part.iterchildren("timestamp", "text"):
                    if field.tag == "timestamp":
                        time = field.text
                    elif not field.get("deleted"):
                        text = field.text or ""
                rows.append((title, has_redirect, time, text))
            elif tag == "title":
                title = part.text
            elif tag == "redirect":
                has_redirect = True
    return pl.DataFrame(list(zip(*rows, strict=True)), _REVISIONS, orient="col")


def _parsed(xml: bytes, path: Path) -> Any:
    # With no DOCTYPE there are no entities, so a large text is safe.
    parser = etree.XMLParser(huge_tree=True, resolve_entities=False, remove_blank_text=True)
    try:
        return etree.fromstring(xml, parser)
    except etree.XMLSyntaxError as error:
        reason = str(error.msg).partition(", line")[0]
        raise KgtopicError(f"{path} is not well-formed XML: {reason}.") from error
