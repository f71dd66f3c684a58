"""Writing the invented world as dump files and a table of posts."""

import json
import random
from collections import defaultdict
from datetime import date, timedelta
from functools import cache
from pathlib import Path

import polars as pl

from kgtopic.demo import world
from kgtopic.errors import KgtopicError
from kgtopic.sources.iris import CATEGORY, DBO, full, iri_of

POSTS_OF_A_LABEL = 50
POSTS_OF_A_DAY = 10
_NOTICE = "# Synthetic: written for the kgtopic demo.\n"


def write_demo(folder: Path) -> None:
    """Write three dumps, two files of posts and their topics, but over no file of the user's."""
    mark = folder / "dumps" / "SYNTHETIC.txt"
    if folder.exists() and any(folder.iterdir()) and not mark.exists():
        raise KgtopicError(f"{folder} holds other files. Give the demo a new folder with -o.")
    for year in world.YEARS_KNOWN:
        write_dump(folder / "dumps" / str(year), year)
    mark.write_text(_NOTICE, "utf-8")
    hashtags = json.dumps([f"{name}Relief" for name in _disasters()])
    contents = {
        "posts.csv": synthetic_posts().write_csv(),
        "kgtopic.toml": world.SETTINGS,
        "stream.csv": synthetic_stream().write_csv(),
        "topics.toml": f"{_NOTICE}[topics.Disaster]\nhashtags = {hashtags}\n",
    }
    for name, content in contents.items():
        # One that is there may have been edited since the last run.
        if not (folder / name).exists():
            (folder / name).write_text(content, "utf-8")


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
        for news_year in world.YEARS[: world.YEARS_KNOWN[year].get(family.class_, 3)]:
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
            for _ in range(POSTS_OF_A_LABEL):
                text = _text(chance, chance.choice(_names(label, year)), label)
                rows.append((date(year, 1, 2) + timedelta(chance.randrange(360)), text, label))
    return _table(sorted(rows), ["date", "text", "label"])


def synthetic_stream() -> pl.DataFrame:
    """Posts with no labels. Every 60 days a new disaster comes, and its posts have its hashtag."""
    chance = random.Random(0)
    rows = []
    for day in range(60 * len(_disasters())):
        for _ in range(POSTS_OF_A_DAY):
            label = (
                "Disaster" if chance.random() < 0.06 else chance.choice(["War", "Sport", "Culture"])
            )
            name = (
                _disasters()[day // 60]
                if label == "Disaster"
                else chance.choice(_names(label, world.YEARS[day // 360]))
            )
            text = f"{_text(chance, name, label)}, {chance.choice(world.TIMES)}"
            text += f" #{name}Relief" * (label == "Disaster")
            rows.append(
                (date(world.YEARS[0], 1, 2) + timedelta(day), text, f"user{chance.randrange(40)}")
            )
    return _table(rows, ["date", "text", "author"])


@cache
def _names(label: str, year: int) -> list[str]:
    families = (family for family in world.FAMILIES if family.label == label)
    return [title.split()[0] for family in families for title in family.titles(year)]


def _disasters() -> list[str]:
    return [name for year in world.YEARS for name in _names("Disaster", year)]


def _text(chance: random.Random, name: str, label: str) -> str:
    template = chance.choice([*world.PLAIN_TEMPLATES, world.TELLING_TEMPLATES[label]])
    return template.format(
        name=name,
        tag=name.lower(),
        city=chance.choice(world.CITIES),
        when=chance.choice(world.TIMES),
    )


def _table(rows: list[tuple[date, str, str]], columns: list[str]) -> pl.DataFrame:
    posts = pl.DataFrame(rows, columns, orient="row")
    return posts.select(pl.format("synthetic-{}", pl.int_range(pl.len()) + 1).alias("id"), pl.all())
