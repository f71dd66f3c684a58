"""Writing the invented world as dump files and a table of posts."""

import random
from collections import defaultdict
from datetime import date, timedelta
from pathlib import Path

import polars as pl

from kgtopic.demo import world
from kgtopic.dumps.iris import CATEGORY, DBO, full, iri_of
from kgtopic.errors import KgtopicError

POSTS_OF_A_LABEL = 50
_NOTICE = "# Synthetic: written for the kgtopic demo.\n"


def write_demo(folder: Path) -> None:
    """Write two dumps, `posts.csv` and `kgtopic.toml`, but over no file of the user's."""
    mark = folder / "dumps" / "SYNTHETIC.txt"
    if folder.exists() and any(folder.iterdir()) and not mark.exists():
        raise KgtopicError(f"{folder} holds other files. Give the demo a new folder with -o.")
    for year in (2010, 2012):
        write_dump(folder / "dumps" / str(year), year)
    mark.write_text(_NOTICE, "utf-8")
    synthetic_posts().write_csv(folder / "posts.csv")
    (folder / "kgtopic.toml").write_text(world.SETTINGS, "utf-8")


def write_dump(folder: Path, year: int) -> None:
    """A dump as DBpedia lays one out. That of 2010 lacks the storms that came later."""
    files: dict[str, list[str]] = defaultdict(list)

    def add(file: str, subject: str, predicate: str, value: str) -> None:
        object_ = f"<{value}>" if value.startswith("http://") else f'"{value}"@en'
        files[file].append(f"<{subject}> <{full(predicate)}> {object_} .\n")

    def describe(name: str, class_: str, category: str, description: str) -> str:
        iri = iri_of(name.replace(" ", "_"))
        add("labels", iri, "rdfs:label", name)
        add("instance_types", iri, "rdf:type", DBO + class_)
        add("article_categories", iri, "dct:subject", CATEGORY + category)
        add("short_abstracts", iri, "rdfs:comment", f"{name} is {description}.")
        return iri

    cities = [describe(city, "City", "Cities", "a city") for city in world.CITIES]
    for family in world.FAMILIES:
        is_foreseen = year > 2010 or family.class_ != "NaturalEvent"
        for news_year in world.YEARS if is_foreseen else world.YEARS[:2]:
            for name, city in zip(family.titles(news_year), cities, strict=False):
                iri = describe(name, family.class_, family.category, family.description)
                add("mappingbased_objects", iri, f"dbo:{family.property}", city)
    add("redirects", iri_of("Averil"), "dbo:wikiPageRedirects", cities[0])
    for category, parent in world.BROADER.items():
        add("skos_categories", CATEGORY + category, "skos:broader", CATEGORY + parent)
    for class_, parent in world.SUPERCLASSES.items():
        add("ontology", DBO + class_, "rdfs:subClassOf", DBO + parent)
    folder.mkdir(parents=True, exist_ok=True)
    for file, lines in files.items():
        (folder / f"{file}_en.ttl").write_text(_NOTICE + "".join(lines), "utf-8")


def synthetic_posts() -> pl.DataFrame:
    """Posts with `id`, `date`, `text` and `label`, the same on every call."""
    chance = random.Random(0)
    rows = []
    for year in world.YEARS:
        for label in world.LABELS:
            names = [
                name
                for family in world.FAMILIES
                if family.label == label
                for name in family.titles(year)
            ]
            for _ in range(POSTS_OF_A_LABEL):
                name = chance.choice(names).split()[0]
                template = chance.choice([*world.PLAIN_TEMPLATES, world.TELLING_TEMPLATES[label]])
                text = template.format(
                    name=name,
                    tag=name.lower(),
                    city=chance.choice(world.CITIES),
                    when=chance.choice(world.TIMES),
                )
                rows.append((date(year, 1, 2) + timedelta(chance.randrange(360)), text, label))
    posts = pl.DataFrame(sorted(rows), ["date", "text", "label"], orient="row")
    return posts.select(pl.format("synthetic-{}", pl.int_range(pl.len()) + 1).alias("id"), pl.all())
