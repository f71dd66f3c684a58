"""Snapshots as a whole release would make them: with synthetic namesakes, and with link counts."""

import tempfile
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import polars as pl
from gold_links import Gold
from sklearn.feature_extraction.text import CountVectorizer

from kgtopic import load_dump
from kgtopic.archive import Arrays
from kgtopic.arrays import opens_run
from kgtopic.snapshot.interface import FORMAT, Snapshot
from kgtopic.snapshot.names import COUNT_STEPS, MAX_CANDIDATES, NameIndex, Origin
from kgtopic.snapshot.tables import parts_of
from kgtopic.sources.iris import DBO, full, iri_of
from kgtopic.text.languages import ENGLISH
from kgtopic.text.tokens import text_keys

DISTRACTORS = 30_000
# The share of an entity's links that show each kind of name, by a rough guess.
SHOWN_AS = {
    Origin.TITLE: 0.7,
    Origin.UNQUALIFIED: 0.7,
    Origin.SHORTENED: 0.2,
    Origin.REDIRECT: 0.03,
}
OTHERWISE_SHOWN = 0.003
# A gold link stands for this many of Wikipedia's.
GOLD_WEIGHT = 30


def with_distractors(snapshot: Snapshot, texts: Sequence[str], name: str) -> Snapshot:
    """The same dump, with a synthetic album, film or song named after each common phrase."""
    counter = CountVectorizer(
        ngram_range=(1, 3),
        min_df=2,
        max_features=DISTRACTORS,
        token_pattern=r"(?<![@#/.\w])[a-z]+\b",
    )
    phrases = [phrase.title() for phrase in counter.fit(texts).get_feature_names_out()]
    random, lines = np.random.default_rng(0), []
    kinds = random.choice(
        ["Album", "Film", "Single", "Band"], len(phrases), p=[0.4, 0.25, 0.25, 0.1]
    )
    is_taken = snapshot.names.names.may_hold(text_keys(phrases)) | (
        random.random(len(phrases)) < 0.4
    )
    for phrase, kind, has_namesake in zip(phrases, kinds, is_taken, strict=True):
        title = f"{phrase} (synthetic {kind.lower()})" if has_namesake else phrase
        page, links = f"<{iri_of(title.replace(' ', '_'))}>", int(random.pareto(1.5))
        lines += [
            f'{page} <{full("rdfs:label")}> "{title}"@en .\n',
            f"{page} <{full('rdf:type')}> <{DBO}{kind}> .\n",
            f'{page} <{DBO}wikiPageInLinkCount> "{links}" .\n',
            f'{page} <{DBO}wikiPageWikiLinkText> "{phrase}"@en .\n'
            * ("anchor texts" not in snapshot.missing),
        ]
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "distractors.nt").write_text("".join(lines), "utf-8")
        paths = [*(source["path"] for source in snapshot.sources), folder]
        return load_dump(name, paths, date=snapshot.date)


def arrays_of(snapshot: Snapshot) -> Arrays:
    """Those of its name index."""
    return parts_of("names", FORMAT.read(snapshot.path).arrays)


def with_counts(snapshot: Snapshot, gold: Gold) -> Arrays:
    """Names with synthetic counts, by each entity's rank, to which the gold links add real ones."""
    arrays = arrays_of(snapshot)
    keys, entity, random = arrays["key"], arrays["entity"], np.random.default_rng(0)
    shown = np.select(
        [(arrays["source"] & o) > 0 for o in SHOWN_AS], [*SHOWN_AS.values()], OTHERWISE_SHOWN
    )
    links = 3e5 / 10 ** (0.75 * snapshot.names.rank("links", entity))
    counts = random.poisson(links * shown * random.lognormal(0, 1, len(keys)))
    counts += arrays["source"] == Origin.ANCHOR

    spans = zip(gold.links.post, gold.links.start, gold.links.end, strict=True)
    written = text_keys([gold.texts[post][start:end] for post, start, end in spans])
    rows = (np.searchsorted(keys, written)[:, None] + np.arange(MAX_CANDIDATES)) % len(keys)
    is_same = (keys[rows] == written[:, None]) & (entity[rows] == gold.links.entity[:, None])
    np.add.at(counts, rows[is_same], GOLD_WEIGHT)

    name = np.cumsum(opens_run(keys))
    shares = counts / np.maximum(np.bincount(name, counts), 1)[name]
    return arrays | {
        "source": arrays["source"] | (counts > 0) * np.uint16(Origin.ANCHOR),
        "anchor_share": (255 * shares).round(),
        "anchor_count": (COUNT_STEPS * np.log1p(counts)).round(),
        "anchors_counted": np.array([counts.sum()]),
    }


def without(arrays: Arrays, name: str) -> NameIndex:
    """Names that know no `kind`, as with no ontology; or no `phrase`, as in format 1."""
    blanks = {"kind": np.zeros_like(arrays["kind"]), "phrase": arrays["phrase"][-1:]}
    return NameIndex(arrays | {name: blanks[name]}, ENGLISH)


def unlabelled_tweets(path: Path) -> list[str]:
    """Texts to take common phrases from."""
    posts = pl.read_parquet(path) if path.suffix == ".parquet" else pl.read_csv(path)
    return posts["text"].sample(min(len(posts), 30_000), seed=0).to_list()
