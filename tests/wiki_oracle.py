"""MediaWiki exports for tests, and what mwparserfromhell reads in a page."""

import re
from html import unescape
from urllib.parse import unquote
from xml.sax.saxutils import escape

import mwparserfromhell

from kgtopic.sources.wikipedia.export import Site
from kgtopic.sources.wikipedia.extraction import Extraction

NAMESPACES = {6: "File", 10: "Template", 14: "Category", 1: "Talk"}
OTHER_PROJECTS = "wikt wiktionary commons meta wikisource wikiquote wikibooks wikinews doi".split()


def revision(text, day="2020-01-01"):
    return f"<revision><timestamp>{day}T10:00:00Z</timestamp><text>{escape(text)}</text></revision>"


def export(pages, language="en", namespaces=NAMESPACES):
    """A synthetic export of titles, each with its text or with its texts by day."""
    spaces = "".join(
        f'<namespace key="{key}">{name}</namespace>' for key, name in namespaces.items()
    )
    parts = [
        '<mediawiki xmlns="http://www.mediawiki.org/xml/export-0.10/" '
        f'xml:lang="{language}"><siteinfo><dbname>{language}wiki</dbname>'
        f"<namespaces>{spaces}</namespaces></siteinfo>"
    ]
    for title, texts in pages.items():
        history = texts if isinstance(texts, dict) else {"2020-01-01": texts}
        revisions = "\n".join(revision(text, day) for day, text in history.items())
        parts.append(f"<page><title>{escape(title)}</title>{revisions}</page>")
    return "\n".join([*parts, "</mediawiki>\n"])


def tidy(title):
    title = re.sub(r"[\s_]+", "_", unquote(unescape(title)).partition("#")[0]).strip("_")
    return title[:1].title() + title[1:]


def expected(text, site: Site):
    """The page's links to articles, its categories, and the parameters of its `Infobox ...`."""
    code = mwparserfromhell.parse(text, skip_style_tags=True)
    for comment in code.filter_comments():
        code.remove(comment)
    facts = set()
    for link in code.filter_wikilinks():
        written = str(link.title).strip()
        title = written.removeprefix(":").strip()
        prefix, colon, rest = title.partition(":")
        namespace = site.namespaces.get(tidy(prefix).lower(), 0) if colon else 0
        is_foreign = colon and (
            re.match(r"[a-z-]+:\S", title)
            or prefix.lower() in OTHER_PROJECTS
            or re.search(r"(?i)\.(jpe?g|png|svg|gif|ogg)$", title)
        )
        if "{" in title or not tidy(title):
            continue
        if namespace == 14:
            kind = "link" if written.startswith(":") else "category"
            facts.add((kind, site.category_prefix + tidy(rest)))
        elif namespace == 0 and not is_foreign:
            facts.add(("link", tidy(title)))
    for template in code.filter_templates(recursive=False):
        if "infobox" in template.name.lower():
            named = (p for p in template.params if p.showkey and p.value.strip())
            facts |= {("parameter", _property(str(p.name))) for p in named}
    return facts


def found(extraction: Extraction):
    """The same facts as kgtopic reads them, by row."""
    rows = [set() for _ in extraction.titles]
    for role, kind in (("page_links", "link"), ("categories", "category"), ("broader", "category")):
        for row, title in extraction.tables[role].select("row", "value").iter_rows():
            rows[row].add((kind, title))
    for table in (extraction.parameters, extraction.tables["demonyms"]):
        for row, predicate in table.select("row", "predicate").iter_rows():
            rows[row].add(("parameter", unquote(predicate.partition("/property/")[2])))
    return rows


def _property(name):
    first, *others = re.split(r"[-_:\s]+", name.strip().lower())
    return re.sub(r"(?<=\D)\d+$", "", first + "".join(w[:1].upper() + w[1:] for w in others))
