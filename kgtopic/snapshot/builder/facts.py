"""The first pass of a load: stream the facts, and keep as integers only what features need."""

from dataclasses import dataclass, field
from typing import IO

import numpy as np
import polars as pl

from kgtopic.arrays import distinct, pack
from kgtopic.snapshot.builder.forms import name_rows
from kgtopic.snapshot.builder.link_counts import LinkCounter, Tally
from kgtopic.snapshot.builder.name_table import NameTable
from kgtopic.snapshot.builder.page_table import PageTable
from kgtopic.snapshot.builder.pair_spool import PairSpool
from kgtopic.snapshot.names import Origin
from kgtopic.snapshot.tables import StringsWriter
from kgtopic.sources.facts import LONGEST_DESCRIPTION, FactBatch, is_bookkeeping
from kgtopic.sources.interning import Interner
from kgtopic.sources.source import DumpReader
from kgtopic.text.languages import language_named


@dataclass
class _Numbered:
    """What one batch says, with ids for its strings."""

    batch: FactBatch
    pairs: dict[str, np.ndarray] = field(default_factory=dict)
    descriptions: dict[str, tuple[np.ndarray, pl.Series]] = field(default_factory=dict)
    names: list[pl.DataFrame] = field(default_factory=list)
    linked_by_title: np.ndarray = field(default_factory=lambda: np.zeros(0, int))


class Facts:
    """What a dump says. Its pairs of ids and its descriptions each wait in a file."""

    def __init__(self, reader: DumpReader, pair_file: IO[bytes], text_file: IO[bytes]) -> None:
        self.language = language_named(reader.edition.language)
        self.pages = PageTable()
        self.classes = Interner()
        self.predicates = Interner()
        self.pairs = PairSpool(pair_file)
        self.names = NameTable()
        self.hierarchy: set[tuple[str, str]] = set()
        self.descriptions = StringsWriter(block_size=32, blocks=text_file)
        self.page_links = LinkCounter()
        # Most links show the title of their page, and are counted without their text.
        self.linked_by_title = Tally()
        self.anchor_count = 0
        for numbered in reader.facts(self._numbered):
            self._keep(numbered)

    def _keep(self, numbered: _Numbered) -> None:
        if numbered.batch.opens_file:
            self.page_links.end_file()
        self.anchor_count += len(numbered.batch.texts.get("anchors", [()])[0])
        self.hierarchy.update(numbered.batch.hierarchy)
        for role, pairs in numbered.pairs.items():
            if role == "page_links":
                self.page_links.add(pairs)
            else:
                self.pairs.add(role, pairs)
        for role, (pages, texts) in numbered.descriptions.items():
            self.pairs.add(role, pack(pages, self.descriptions.extend(texts)))
        for rows in numbered.names:
            self.names.add(rows)
        self.linked_by_title.add(numbered.linked_by_title)

    def _numbered(self, batch: FactBatch) -> _Numbered:
        numbered, ids = _Numbered(batch), self.pages.ids(batch.titles, _needs_title(batch))
        page, predicate = batch.properties
        predicates = self.predicates.ids(pl.Series(batch.predicates, dtype=pl.String))
        is_property = np.array([not is_bookkeeping(iri) for iri in batch.predicates], bool)
        stated = pack(ids[page], predicates[predicate])
        numbered.pairs["properties"] = distinct(stated[is_property[predicate]])
        for role, (page, other) in batch.links.items():
            numbered.pairs[role] = pack(ids[page], ids[other])
        for role, (page, texts) in batch.texts.items():
            if role in ("labels", "anchors"):
                titles = batch.titles.gather(page).str.replace_all("_", " ", literal=True)
                self._add_names(numbered, role, ids[page], texts, titles)
            else:
                self._add_texts(numbered, role, ids[page], texts)
        return numbered

    def _add_names(
        self, numbered: _Numbered, role: str, pages: np.ndarray, texts: pl.Series, titles: pl.Series
    ) -> None:
        """Only those that differ from their page's title, which is kept anyway."""
        is_title = (texts == titles).to_numpy()
        names = pl.DataFrame({"page": pages, "text": texts}).filter(~is_title)
        if role == "labels":
            numbered.pairs[role] = pack(pages, np.zeros_like(pages))
            numbered.names.append(name_rows(names, Origin.TITLE, self.language))
        else:
            numbered.linked_by_title = pages[is_title]
            counted = names.group_by(pl.all()).len("uses")
            numbered.names.append(name_rows(counted, Origin.ANCHOR, self.language))

    def _add_texts(
        self, numbered: _Numbered, role: str, pages: np.ndarray, texts: pl.Series
    ) -> None:
        if role == "types":
            numbered.pairs[role] = pack(pages, self.classes.ids(texts))
        elif role == "demonyms":
            words = texts.str.extract_all(r"\p{Lu}[^,;/()\n]+")
            names = pl.DataFrame({"page": pages, "text": words}).explode("text").drop_nulls()
            numbered.names.append(name_rows(names, Origin.DEMONYM, self.language))
        elif role == "in_link_counts":
            counts = texts.cast(pl.Int32, strict=False).fill_null(0).clip(0)
            numbered.pairs[role] = pack(pages, counts.to_numpy())
        else:
            numbered.descriptions[role] = pages, texts.str.head(LONGEST_DESCRIPTION)


def _needs_title(batch: FactBatch) -> np.ndarray:
    """All but the pages that are only linked to, unless they may be categories."""
    is_needed = np.ones(len(batch.titles), bool)
    for role in {"page_links", "related"} & batch.links.keys():
        targets = batch.links[role][1]
        is_needed[targets] = batch.titles.gather(targets).str.contains(":", literal=True)
    return is_needed
