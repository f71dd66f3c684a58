"""Finding a page's infoboxes, and their parameters."""

import re
from functools import lru_cache

import polars as pl

from kgtopic.sources.iris import TEMPLATE_PREFIX
from kgtopic.sources.wikipedia.export import Site
from kgtopic.sources.wikipedia.wikitext import (
    BRACES,
    BRACKETS,
    GAP,
    TEMPLATE_CALL,
    matches_in,
    pages_named,
)

# Whatever its name and language, a template before the first heading is an infobox if this many
# lines of it each set a parameter.
MIN_LINES = 4
_LINE = r"\n[ \t|]*[^=|\n{}\[\]<]{1,60}="
NAMED = r"(?i)infobox|(?:taxo|species|chem|drug)box$"
_NEVER = r"(?i)[#:]|^cit|ima?ge|quot|sidebar|nav|issues|listen|galler|montage|location_map"
_PARAMETER = rf"\|(?:[^|{{}}\[]|{BRACES}|\[{BRACKETS}\]|\[)*"


def infoboxes_in(leads: pl.Series, bodies: pl.Series, site: Site) -> pl.DataFrame:
    """The `row`, `template` and `call` of each infobox that is inside no other template."""
    calls = pl.concat(
        matches_in(texts, TEMPLATE_CALL).with_columns(is_in_lead=texts is leads)
        for texts in (leads, bodies)
    )
    is_laid_out = pl.col("is_in_lead") & (pl.col("match").str.count_matches(_LINE) >= MIN_LINES)
    calls = calls.filter(pl.col("is_in_lead") | pl.col("match").str.contains(r"^[^|]*[Bb]ox"))
    names = calls["match"].str.extract(r"^\{\{[^|{}]*", 0).str.slice(2)
    name = pages_named(names, site)["title"].str.strip_prefix(TEMPLATE_PREFIX)
    is_infobox = name.str.contains(NAMED) | (is_laid_out & ~name.str.contains(_NEVER))
    calls = calls.select(
        "row", template=TEMPLATE_PREFIX + name, call="match", is_infobox=is_infobox
    )
    return calls.filter("is_infobox", name != "").sort("row", maintain_order=True)


def parameters_of(infoboxes: pl.DataFrame) -> pl.DataFrame:
    """The `row`, `name` and `value` of each named parameter that is not empty."""
    found = matches_in(infoboxes["call"].str.slice(2).str.strip_suffix("}}"), _PARAMETER)
    halves = found["match"].str.slice(1).str.splitn("=", 2).struct.rename_fields(["name", "value"])
    parameters = halves.struct.unnest().select(pl.all().str.strip_chars(f" \t\r\n{GAP}"))
    return parameters.with_columns(infoboxes["row"].gather(found["row"])).filter(
        pl.col("value") != "", pl.col("name").str.contains(r"^\d*[^\d{}\[\]<][^{}\[\]<]{0,100}$")
    )


@lru_cache(maxsize=1 << 16)
def property_name(parameter: str) -> str:
    """DBpedia's name for a parameter: `leader_name2` gives `leaderName`."""
    first, *others = re.split(rf"[\s_:{GAP}-]+", parameter.lower())
    name = first + "".join(word[:1].upper() + word[1:] for word in others)
    return name.rstrip("0123456789") or name
