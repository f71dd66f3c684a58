"""Finding categories and classes by the words of their names."""

from __future__ import annotations

import re
import unicodedata
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl

from kgtopic import defaults
from kgtopic.errors import KgtopicError
from kgtopic.features.views.words import stems_of
from kgtopic.roots.candidates import names_of
from kgtopic.snapshot.interface import Facet, Roots, Snapshot
from kgtopic.snapshot.store import open_snapshot
from kgtopic.sources.iris import full
from kgtopic.topics import Topic, spelled_out

if TYPE_CHECKING:
    import pandas as pd

MEMBERS_SHOWN = 3
# For each root that is asked for, this many of the nearest names are measured.
_SHORTLIST = 5
_LONGEST_PHRASE = 4
# A word of a description names a broad category, whose tree soon leaves the topic.
DESCRIBED_DEPTH = 1
_COLUMNS = {"root": str, "kind": str, "categories": int, "entities": int, "members": str}


class RootNames:
    """The names of a snapshot's categories and classes, to be searched by their stems."""

    def __init__(self, snapshot: Snapshot) -> None:
        self._snapshot, self._language = snapshot, snapshot.names.language
        self._names = pl.concat(
            pl.DataFrame({"root": names_of(snapshot, facet)})
            .with_row_index("id")
            .with_columns(is_class=facet == Facet.CLASS)
            for facet in (Facet.CATEGORY, Facet.CLASS)
        ).drop_nulls()

    def search(self, words: str, *, depth: int, top: int) -> pl.DataFrame:
        """The roots with all the words in their names: exact names first, then the largest."""
        wanted = set(stems_of([words], self._language)[0])
        if not wanted:
            raise KgtopicError(f"Search for words such as `natural disaster`, not {words!r}.")
        names = self._names.filter(*map(_may_have, wanted))
        spelled = [spelled_out(name.removeprefix("dbo:")) for name in names["root"]]
        found = [
            (len(stems) - len(wanted), row)
            for stems, row in zip(
                stems_of(spelled, self._language), names.iter_rows(named=True), strict=True
            )
            if wanted <= set(stems)
        ]
        shortlist = sorted(found, key=lambda pair: pair[0])[: top * _SHORTLIST]
        rows = [self._measured(row, depth) | {"more_words": more} for more, row in shortlist]
        table = pl.DataFrame(rows, _COLUMNS | {"more_words": int}).filter(pl.col("entities") > 0)
        is_exact = pl.col("more_words") == 0
        return table.sort(~is_exact, -pl.col("entities"), "root").head(top).drop("more_words")

    def rooted(self, topic: Topic) -> Topic:
        """The topic, with the roots that a phrase of its name, description or keywords names."""
        texts = [spelled_out(topic.name), *re.split(r"[,.;:]", topic.description), *topic.keywords]
        phrases = {
            " ".join(words[start : start + length])
            for words in map(str.split, _singular(pl.Series(texts)))
            for start in range(len(words))
            for length in range(1, _LONGEST_PHRASE + 1)
        }
        names = self._names.filter(self._phrases.is_in(phrases - {*self._language.stop_words}))
        named = [
            row
            for row in names.iter_rows(named=True)
            if self._measured(row, DESCRIBED_DEPTH)["entities"]
        ]
        return replace(
            topic,
            categories=tuple(row["root"] for row in named if not row["is_class"]),
            classes=tuple(full(row["root"]) for row in named if row["is_class"]),
            depth=DESCRIBED_DEPTH,
            proposed_from=(),
        )

    @cached_property
    def _phrases(self) -> pl.Series:
        return _singular(
            self._names["root"].str.replace(r"^dbo:", ""), has_humps=self._names["is_class"]
        )

    def _measured(self, row: dict[str, Any], depth: int) -> dict[str, Any]:
        snapshot, own = self._snapshot, (row["id"],)
        roots = Roots((), own, depth) if row["is_class"] else Roots(own, (), depth)
        entities = snapshot.topic_entities(roots)
        known = entities[np.argsort(snapshot.names.rank("links", entities), kind="stable")]
        return {
            "root": row["root"],
            "kind": "class" if row["is_class"] else "category",
            "categories": len(snapshot.topic_categories(roots)),
            "entities": len(entities),
            "members": "; ".join(snapshot.feature_names(Facet.ENTITY).take(known[:MEMBERS_SHOWN])),
        }


def search_roots(
    dump: str | Snapshot,
    words: str,
    *,
    depth: int = defaults.DEPTH,
    top: int = defaults.ROOTS_SHOWN,
) -> pd.DataFrame:
    """The categories and classes whose names have all the words, in any inflection.

    Each has the size of its topic graph, `depth` steps deep, and its best-known members.

    >>> kgtopic.search_roots("demo-2010", "storm").iloc[0, :4].tolist()
    ['Storms', 'category', ...1..., ...6...]
    """
    return RootNames(open_snapshot(dump)).search(words, depth=depth, top=top).to_pandas()


def _singular(names: pl.Series, has_humps: pl.Series | bool = False) -> pl.Series:
    """Names in lower case, with spaces and no plurals. Stems would make `Internments` `intern`."""
    spaced = (
        pl.when(has_humps).then(names.str.replace_all(r"([a-z])([A-Z])", "$1 $2")).otherwise(names)
    )
    words = spaced.str.to_lowercase().str.replace_all("_", " ")
    singular = words.str.replace_all(r"ies\b", "y").str.replace_all(r"(\w{2}[^\Wsw])s\b", "$1")
    return pl.select(singular).to_series()


def _may_have(stem: str) -> pl.Expr:
    # Stemming may change a word's last letter: `armies` and `army` are `armi`.
    opening = unicodedata.normalize("NFD", stem[: max(len(stem) - 1, 3)])
    unaccented = pl.col("root").str.normalize("NFD").str.replace_all("[\u0300-\u036f]", "")
    return unaccented.str.contains(f"(?i){pl.escape_regex(opening)}")
