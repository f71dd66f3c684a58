"""Reading wikitext in bulk, with regular expressions that take linear time.

Nesting has a bounded depth, which makes it regular. Markup that is never closed stays text.
Templates are not expanded.
"""

import html
import re
from collections.abc import Callable
from urllib.parse import unquote

import polars as pl

from kgtopic.sources.facts import LONGEST_DESCRIPTION
from kgtopic.sources.iris import TEMPLATE_PREFIX
from kgtopic.sources.wikipedia.export import ARTICLE, CATEGORY, FILE, TEMPLATE, Site

# Counted in single braces, so templates may nest ten deep.
MAX_BRACES = 20
# What stands where a comment or a `nowiki` was. No title may hold it.
GAP = "\x7f"
_NOT_WIKITEXT = (
    "nowiki pre math chem ce source syntaxhighlight score timeline graph hiero gallery imagemap "
    "inputbox categorytree templatedata mapframe includeonly"
).split()


def _nested(opening: str, closing: str, depth: int) -> str:
    """A pattern for a balanced pair of brackets."""
    inner = f"|{_nested(opening, closing, depth - 1)}" if depth > 1 else ""
    return rf"\{opening}(?:[^\{opening}\{closing}]{inner})*\{closing}"


def _element(tag: str) -> str:
    """A pattern for an element. It gives up at the next of its kind, and so stays linear."""
    other_tag = "|".join(f"{tag[:at]}[^{tag[at]}<]" for at in range(min(len(tag), 3)))
    content = rf"(?:[^<]|<+(?:{other_tag}))*?"
    return rf"<{tag}(?:\s[^<>]*)?/>|<{tag}(?:\s[^<>]*)?>{content}<*</{tag}\s*>"


BRACES, BRACKETS = _nested("{", "}", MAX_BRACES - 1), _nested("[", "]", 5)
TEMPLATE_CALL = rf"\{{{BRACES}\}}"
_HIDDEN = "(?s)<!--.*?(?:-->|$)|" + "|".join(map(_element, _NOT_WIKITEXT))
_FOOTNOTE = f"(?i){_element('ref')}"
_LINK = r"\[\[[^\[\]{}<>|\n]+(?:\|(?:[^\[\]]|\[[^\[\]]*\])*)?\]\]\p{Ll}*"
_MEDIA = r"\.(?i:jpe?g|png|svg|gif|tiff?|webp|og[gav]|webm|mp3|wav|mid|pdf|djvu)\s*"
# Another language or another project. Those that are words are often written with a capital.
_OTHER_WIKI = r"^(?:[a-z-]{1,12}:[^_]|(?i:wikt|wiktionary|commons|meta|wiki[a-z]+|doi):)"
_STYLE = rf"'{{5}}|'{{2,3}}|</?[A-Za-z][^<>]*>|{GAP}"
_ENTITY = r"&#?\w{1,10};"


def visible(texts: pl.Series) -> pl.Series:
    """Wikitext without its comments, and without the elements that hold no wikitext."""
    return texts.str.replace_all(_HIDDEN, GAP)


def without_footnotes(texts: pl.Series) -> pl.Series:
    """Wikitext whose `ref` elements are empty."""
    return texts.str.replace_all(_FOOTNOTE, "<ref/>")


def matches_in(texts: pl.Series, pattern: str) -> pl.DataFrame:
    """Each `match`, with the `row` of its text."""
    found = pl.DataFrame({"match": texts.str.extract_all(pattern)}).with_row_index("row")
    return found.explode("match").drop_nulls()


def links_in(texts: pl.Series, site: Site) -> pl.DataFrame:
    """The links to articles, categories and templates: `row`, `namespace`, `title` and `anchor`.

    A link that puts its page in a category, as `[[:Category:X]]` does not, has no anchor.
    """
    links = matches_in(texts, _LINK)
    inside, trail = _halves(links["match"].str.strip_prefix("[["), "]]")
    target, label = _halves(inside, "|")
    written = target.str.strip_chars(f" {GAP}")
    links = pl.DataFrame({"row": links["row"], "anchor": label.fill_null(written) + trail})
    links = links.hstack(pages_named(written, site))
    anchors = _where(links["anchor"], rf"['<&{{{GAP}\n]|^[\s:]|\s$", _plain_anchors)
    is_member = (links["namespace"] == CATEGORY) & ~written.str.starts_with(":")
    links = links.with_columns(anchor=pl.when(~is_member).then(anchors))
    return links.filter(pl.col("namespace").is_in([ARTICLE, CATEGORY, TEMPLATE]))


def pages_named(names: pl.Series, site: Site) -> pl.DataFrame:
    """The `namespace` and the `title` of each page, however it is spelled; null for no page."""
    titles = names.str.replace_all(" ", "_", literal=True)
    titles = _where(titles, rf"[&%#\s{GAP}\u200e\u200f]|__|^[_:]|_$", _tidy_titles)
    pages = pl.DataFrame({"title": _capitalised(titles, site)})
    namespaces = pl.Series("namespace", [ARTICLE], pl.Int32).new_from_index(0, len(titles))
    namespaces = namespaces.scatter((titles == "").arg_true(), None)
    rows = titles.str.contains(":", literal=True).arg_true()
    if rows.is_empty():
        return pages.with_columns(namespaces)

    prefixed = titles.gather(rows)
    prefix, rest = _halves(prefixed, ":")
    prefix = prefix.str.strip_chars("_").str.to_lowercase()
    number = prefix.replace_strict(site.namespaces, default=None, return_dtype=pl.Int32)
    # The header lacks a wiki's other words for `File`.
    is_elsewhere = prefixed.str.contains(f"{_OTHER_WIKI}|{_MEDIA}$")
    number = number.fill_null(is_elsewhere.cast(pl.Int32) * FILE)
    rest = rest.str.strip_chars("_")
    number = number.set(rest == "", None)
    spelled = {CATEGORY: site.category_prefix, TEMPLATE: TEMPLATE_PREFIX}
    own = number.replace_strict(spelled, default=None, return_dtype=pl.String)
    own += _capitalised(rest, site)
    titles = pages["title"].scatter(rows, own.fill_null(pages["title"].gather(rows)))
    return pl.DataFrame([titles, namespaces.scatter(rows, number)])


def opening_text(leads: pl.Series, site: Site) -> pl.Series:
    """The start of the prose before the first heading, whose footnotes are empty."""
    spaces = (name for name, key in site.namespaces.items() if key in (FILE, CATEGORY))
    prefixes = "|".join(pl.escape_regex(name.replace("_", " ")) for name in spaces)
    # Pictures, categories, and the links to other languages that old pages end with.
    aside = rf"\s*(?i:{prefixes})\s*:|[^\[\]|:]+:[^\[\]|]*(?:{_MEDIA})\|"
    asides = rf"\[\[(?:{aside})(?:[^\[\]]|{BRACKETS})*\]\]|\[\[[a-z-]{{2,12}}:[^\[\]|]*\]\]"
    prose = leads.str.replace_all(BRACES, "").str.replace_all(asides, "")
    # Lists, notes, and what is left of broken tables and templates.
    prose = prose.str.replace_all(rf"(?m)^[ \t{GAP}]*[|!{{}}*#:;=].*|__[A-Z]+__", "")
    prose = plain(prose.str.strip_chars().str.head(4 * LONGEST_DESCRIPTION))
    # Pronunciations were templates, which leave `( ; born 1950)`.
    prose = prose.str.replace_all(r" ?\([ ,;]*\)", "").str.replace_all(r"\([ ,;]+", "(")
    prose = prose.str.replace_all(r"[ ,;]+\)", ")").str.replace_all(" ,", ",", literal=True)
    return prose.str.head(LONGEST_DESCRIPTION)


def plain(texts: pl.Series) -> pl.Series:
    """The words that a reader would see, on one line."""
    markup = rf"\[\[(?:[^\[\]|]*\|)?|\[(?:https?:)?//[^\s\[\]]*|\]|{BRACES}|{_STYLE}"
    words = _without_entities(
        texts.str.replace_all(r"<br\b[^<>]*>", ", ").str.replace_all(markup, "")
    )
    return words.str.replace_all(r"\s\s+|[^\S ]", " ").str.strip_chars()


def _plain_anchors(anchors: pl.Series) -> pl.Series:
    return plain(anchors).str.strip_prefix(":")


def _tidy_titles(titles: pl.Series) -> pl.Series:
    decoded = _where(_without_entities(titles), "%[0-9A-Fa-f]{2}", _each(unquote))
    bare = decoded.str.replace_all(rf"(?s)#.*|[{GAP}\u200e\u200f]", "")
    return bare.str.replace_all(r"[\s_]+", "_").str.strip_chars("_").str.replace("^:_?", "")


def _capitalised(titles: pl.Series, site: Site) -> pl.Series:
    def raised(lower: pl.Series) -> pl.Series:
        return lower.str.head(1).str.to_uppercase() + lower.str.slice(1)

    return _where(titles, r"^[\p{CWT}--ß]", raised) if site.capitalises else titles


def _halves(texts: pl.Series, mark: str) -> list[pl.Series]:
    """What comes before and after the first mark. The second is null if there is none."""
    return texts.str.splitn(mark, 2).struct.unnest().get_columns()


def _each(function: Callable[[str], str]) -> Callable[[pl.Series], pl.Series]:
    return lambda texts: pl.Series(list(map(function, texts)), dtype=pl.String)


def _without_entities(texts: pl.Series) -> pl.Series:
    def unescape(text: str) -> str:
        return re.sub(_ENTITY, lambda entity: html.unescape(entity[0]), text)

    return _where(texts, _ENTITY, _each(unescape))


def _where(texts: pl.Series, pattern: str, change: Callable[[pl.Series], pl.Series]) -> pl.Series:
    """Change only the texts that match a pattern, which are few."""
    rows = texts.str.contains(pattern).arg_true()
    return texts.clone().scatter(rows, change(texts.gather(rows))) if len(rows) else texts
