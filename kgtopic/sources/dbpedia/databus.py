"""Asking the Databus, DBpedia's catalogue since 2018, for the files of a version."""

import json
import logging
import re
from collections.abc import Mapping
from typing import Any
from urllib.parse import unquote, urlencode

from kgtopic.errors import KgtopicError, listed
from kgtopic.sources.requests import content_at
from kgtopic.sources.source import Release, ReleaseFile

logger = logging.getLogger(__name__)

# A release takes some of its files from the versions of a few months before.
MONTHS_BEFORE = 3
_LANGUAGE = re.compile(r"_?(?:lang|wiki|graph)=([a-z]{2,3})(?:wiki)?(?![a-z])")
_QUERY = """
PREFIX databus: <https://dataid.dbpedia.org/databus#>
PREFIX dcat: <http://www.w3.org/ns/dcat#>
PREFIX dct: <http://purl.org/dc/terms/>
SELECT DISTINCT ?version ?file ?address ?sha256 WHERE {{
  VALUES ?group {{ {groups} }}
  GRAPH ?graph {{
    ?dataset databus:group ?group ; dct:hasVersion ?version ; dcat:distribution ?part .
    ?part databus:file ?file ; dcat:downloadURL ?address .
    OPTIONAL {{ ?part databus:sha256sum ?sha256 }}
  }}
  FILTER (REGEX(STR(?version), "^({months})"))
  FILTER (CONTAINS(STR(?file), "lang={language}") || !CONTAINS(STR(?file), "lang="))
}}
"""


def databus_files(
    release: Release, databus: Mapping[str, Any], mirror: str | None
) -> list[ReleaseFile]:
    """The newest files of each part, with their checksums; or none, if a mirror has no Databus."""
    endpoint = f"{mirror.rstrip('/')}/sparql" if mirror else databus["endpoint"]
    rows = _listing(endpoint, release, databus["groups"])
    if rows is None and mirror:
        logger.info("%s is no Databus, so the usual names are tried, with no checksums.", endpoint)
        return []
    if rows is None:
        raise KgtopicError(f"{endpoint} gave no list of files. Try again later, or give --mirror.")
    files = []
    for part, pattern in databus["parts"].items():
        own = [row for row in rows if re.fullmatch(pattern, _content(row, release.language))]
        newest = max(map(_version, own), default="")
        for row in {row["file"]: row for row in own if _version(row) == newest}.values():
            digest = ("sha256", row["sha256"].lower()) if row.get("sha256") else None
            files.append(ReleaseFile(part, [row["address"]], digest, is_required=part == "labels"))
        if part == "labels" and not own:
            known = [version for series in databus["series"] for version in series["versions"]]
            raise KgtopicError(
                f"The Databus has no labels in the language {release.language} for "
                f"{release.version}. Its releases include {listed(known[::-1], 6)}. For any month, "
                f"there is `kgtopic dump fetch {release.language}wiki-{release.date:%Y-%m}`."
            )
        if own and not newest.startswith(f"{release.date:%Y.%m}"):
            logger.info("The newest %s of that month are those of %s.", part, newest)
    return files


def _listing(endpoint: str, release: Release, groups: list[str]) -> list[dict[str, str]] | None:
    last = 12 * release.date.year + release.date.month - 1
    months = (f"{n // 12}.{n % 12 + 1:02}" for n in range(last - MONTHS_BEFORE, last + 1))
    query = _QUERY.format(
        groups=" ".join(f"<{group}>" for group in groups),
        months="|".join(months),
        language=release.language,
    )
    address = f"{endpoint}?{urlencode({'query': query})}"
    try:
        answer = json.loads(content_at(address, "application/sparql-results+json") or b"")
        rows = answer["results"]["bindings"]
        return [{name: term["value"] for name, term in row.items()} for row in rows]
    except json.JSONDecodeError, UnicodeDecodeError, KeyError, TypeError:
        return None


def _version(row: Mapping[str, str]) -> str:
    return row["version"].replace("-", ".")


def _content(row: Mapping[str, str], language: str) -> str:
    """What a file's name says that it holds; nothing, if it is of another language or no Turtle."""
    name, is_turtle = re.subn(r"\.(ttl|nt)(\.(gz|bz2|bzip2))?$", "", unquote(row["file"]))
    name = name.rpartition("/")[2]
    if not is_turtle or (_LANGUAGE.findall(name) or ["en"]) != [language]:
        return ""
    partition = re.search(r"partition=[^_]+", name)
    return partition[0] if partition else _LANGUAGE.sub("", name)
