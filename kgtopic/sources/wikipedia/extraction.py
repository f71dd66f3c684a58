"""What DBpedia would extract from some pages, as facts for the builder or as triples."""

from dataclasses import dataclass

import polars as pl

from kgtopic.sources.canonical import escaped, hierarchy_triples, quoted
from kgtopic.sources.facts import PREDICATES, TEXT_ROLES, FactBatch
from kgtopic.sources.iris import Edition, iri_of
from kgtopic.sources.wikipedia import wikitext
from kgtopic.sources.wikipedia.export import ARTICLE, CATEGORY, TEMPLATE, Site
from kgtopic.sources.wikipedia.infoboxes import infoboxes_in, parameters_of, property_name

# A title that no page has.
_NOWHERE = "Special:Elsewhere"
_TARGET = r"\s*:?\s*\[\[[^\[\]]*\]\]"
# Each language has its own keyword. A numbered list also opens with `#`, but not in capitals.
_REDIRECT = rf"^\s*#(?:(?i:redirect)|[\p{{Lu}}\p{{Lo}}]{{2,30}}){_TARGET}"
_MARKED_REDIRECT = rf"^\s*#[^\s\[]{{1,30}}{_TARGET}"
# The templates that mark a disambiguation page in the largest Wikipedias.
_DISAMBIGUATION = (
    r"__DISAMBIG__|\{\{\s*(?i:(?:[a-z ]+ )?disambiguation|disambigu?a?|disamb|dab|hndis|geodis|"
    r"desambig\w*|homonymie|begriffsklärung|dp|ujednoznacznienie|förgrening|rozcestník|"
    r"неоднозначность|αποσαφήνιση|aimai|曖昧さ回避|消歧[义義]|동음이의|توضيح|anlam ayrımı)\s*[|}]"
)


@dataclass(frozen=True)
class Extraction:
    """The facts of some pages, each of which is a `row` of `titles`.

    By role, `tables` have a `row` and a `value`: a title, a class's IRI or a text. `anchors` has
    the text of each of the `page_links`. `parameters` has a `row`, a `predicate` and a `value`.
    """

    edition: Edition
    titles: pl.Series
    tables: dict[str, pl.DataFrame]
    anchors: pl.Series
    parameters: pl.DataFrame
    # The `parameter` and the `title` of each link in a parameter's value.
    parameter_links: pl.DataFrame
    hierarchy: list[tuple[str, str]]

    @classmethod
    def of(cls, pages: pl.DataFrame, site: Site, edition: Edition) -> Extraction:
        """From the `title`, `namespace`, `has_redirect` and `text` of each page."""
        pages = pages.with_columns(target=_redirect_targets(pages, site))
        renamed = pages.filter(namespace=TEMPLATE).drop_nulls("target")
        aliases, names = (edition.resource + escaped(renamed[n]) for n in ("title", "target"))
        pages = pages.filter(pl.col("namespace") != TEMPLATE).with_row_index("row")

        titles, is_category = pages["title"], pages["namespace"] == CATEGORY
        texts = wikitext.visible(pages["text"].set(pages["target"].is_not_null(), ""))
        links = wikitext.links_in(texts, site).filter(pl.col("namespace") != TEMPLATE)
        links = links.with_columns(value="title", is_of_category=is_category.gather(links["row"]))
        memberships = links.filter(pl.col("anchor").is_null())
        links = links.filter(pl.col("anchor").is_not_null(), ~pl.col("is_of_category"))

        articles = wikitext.without_footnotes(texts.set(is_category, ""))
        leads, bodies = articles.str.splitn("\n==", 2).struct.unnest()
        infoboxes = infoboxes_in(leads, bodies, site)
        parameters = _with_predicates(parameters_of(infoboxes), edition)
        is_demonym = pl.col("predicate").is_in(PREDICATES["demonyms"])
        demonyms, parameters = parameters.filter(is_demonym), parameters.filter(~is_demonym)
        in_values = wikitext.links_in(parameters["value"], site).filter(namespace=ARTICLE)
        classes = infoboxes.unique("row", keep="first", maintain_order=True)
        is_list = articles.str.contains(_DISAMBIGUATION)
        labels = titles.str.strip_prefix(site.category_prefix).str.replace_all("_", " ")
        abstracts = wikitext.opening_text(leads.set(is_list, ""), site)
        tables = {
            "labels": pages.select("row", value=labels),
            "redirects": pages.filter(~is_category).select("row", value="target").drop_nulls(),
            "categories": memberships.filter(~pl.col("is_of_category")),
            "broader": memberships.filter("is_of_category"),
            "page_links": links,
            "disambiguations": _meanings(links.filter(is_list.gather(links["row"])), titles),
            "types": classes.select("row", value=edition.resource + escaped(classes["template"])),
            "descriptions": pages.select("row", value=abstracts).filter(abstracts != ""),
            "demonyms": demonyms.with_columns(value=wikitext.plain(demonyms["value"])),
        }
        return cls(
            edition=edition,
            titles=titles,
            tables=tables,
            anchors=links["anchor"],
            parameters=parameters,
            parameter_links=in_values.select("title", parameter="row"),
            hierarchy=list(zip(aliases, names, strict=True)),
        )

    @property
    def size(self) -> int:
        """About how many triples it makes."""
        return sum(map(len, self.tables.values())) + len(self.anchors) + len(self.parameters)

    def facts(self) -> FactBatch:
        """For the builder."""
        batch = FactBatch(self.titles, hierarchy=self.hierarchy)
        stated = [self.parameters.select("row", "predicate")]
        for role, table in self.tables.items():
            rows = table["row"].to_numpy()
            if role in TEXT_ROLES or role == "types":
                batch.texts[role] = rows, table["value"]
            else:
                batch.links[role] = rows, batch.pages(table["value"])
            subjects = table.select(pl.col("row").unique())
            stated.append(subjects.with_columns(predicate=pl.lit(PREDICATES[role][0])))
        batch.texts["anchors"] = batch.links["page_links"][1], self.anchors
        rows = self.parameters["row"].gather(self.parameter_links["parameter"]).to_numpy()
        batch.links["related"] = rows, batch.pages(self.parameter_links["title"])
        subject_rows, predicates = pl.concat(stated)
        batch.predicates = predicates.unique().to_list()
        positions = predicates.cast(pl.Enum(batch.predicates)).to_physical()
        batch.properties = subject_rows.to_numpy(), positions.to_numpy()
        return batch

    def triples(self) -> pl.DataFrame:
        """The same facts as N-Triples, with the values of the parameters."""

        def pages(titles: pl.Series) -> pl.Series:
            return f"<{self.edition.resource}" + escaped(titles) + ">"

        def texts(values: pl.Series) -> pl.Series:
            return pl.select(quoted(pl.lit(values)) + f"@{self.edition.language}").to_series()

        def stated(
            subjects: pl.Series, predicate: str | pl.Series, objects: pl.Series
        ) -> pl.DataFrame:
            table = pl.DataFrame(
                {"subject": subjects, "predicate": predicate, "object": objects}
            ).cast(pl.String)
            return table.with_columns(predicate=pl.format("<{}>", "predicate"))

        own, parts = pages(self.titles), []
        for role, table in self.tables.items():
            values = table["value"]
            terms = texts if role in TEXT_ROLES else pages
            objects = "<" + values + ">" if role == "types" else terms(values)
            parts.append(stated(own.gather(table["row"]), PREDICATES[role][0], objects))
        targets = pages(self.tables["page_links"]["value"])
        parts.append(stated(targets, PREDICATES["anchors"][0], texts(self.anchors)))
        linked = self.parameters[self.parameter_links["parameter"]]
        is_linked = pl.int_range(pl.len()).is_in(self.parameter_links["parameter"].implode())
        others = self.parameters.filter(~is_linked)
        for some, objects in (
            (linked, pages(self.parameter_links["title"])),
            (others, texts(wikitext.plain(others["value"]))),
        ):
            parts.append(stated(own.gather(some["row"]), some["predicate"], objects))
        return pl.concat([*parts, hierarchy_triples(self.hierarchy)])


def _redirect_targets(pages: pl.DataFrame, site: Site) -> pl.Series:
    """Read from the text, because `<redirect>` is of the newest revision, and may have no title."""
    text = pl.col("text")
    marked = pl.when("has_redirect").then(text.str.extract(_MARKED_REDIRECT, 0))
    openings = pages.select(pl.coalesce(text.str.extract(_REDIRECT, 0), marked)).to_series()
    # A redirect that leaves the wiki's articles leads to no entity.
    targets = pl.select(pl.when(openings.is_not_null()).then(pl.lit(_NOWHERE))).to_series()
    links = wikitext.links_in(openings, site)
    return targets.scatter(links["row"], links["title"])


def _with_predicates(parameters: pl.DataFrame, edition: Edition) -> pl.DataFrame:
    names = parameters["name"].unique()
    iris = [iri_of(property_name(name), edition.infobox_property) for name in names]
    predicates = parameters["name"].replace_strict(names, iris, return_dtype=pl.String)
    return parameters.with_columns(predicate=predicates)


def _meanings(links: pl.DataFrame, titles: pl.Series) -> pl.DataFrame:
    """Of the links on disambiguation pages, those whose titles hold the name, or spell it out."""
    name = titles.gather(links["row"]).str.replace(r"_\(.*\)$", "").str.to_uppercase()
    initials = pl.col("title").str.extract_all(r"\p{Lu}").list.join("")
    holds_name = pl.col("title").str.to_uppercase().str.contains(pl.lit(name), literal=True)
    return links.filter(holds_name | (initials == pl.lit(name)), namespace=ARTICLE)
