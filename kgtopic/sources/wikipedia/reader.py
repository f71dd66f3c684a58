"""Reading a wiki's export files, with each page as it stood on a day."""

import logging
import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from datetime import date
from pathlib import Path

import polars as pl

from kgtopic import progress
from kgtopic.errors import KgtopicError, listed
from kgtopic.parallel import in_threads
from kgtopic.sources.facts import FactBatch
from kgtopic.sources.files import checksum
from kgtopic.sources.iris import Edition
from kgtopic.sources.source import DumpReader
from kgtopic.sources.wikipedia.export import (
    ARTICLE,
    CATEGORY,
    TEMPLATE,
    Site,
    fragments_of,
    has_history,
    revisions_in,
)
from kgtopic.sources.wikipedia.extraction import Extraction
from kgtopic.sources.wikipedia.wikitext import pages_named

logger = logging.getLogger(__name__)


class ExportReader(DumpReader):
    """The parts of one export, with the newest revision of each page or with its history."""

    def __init__(self, paths: Sequence[Path], day: date | None) -> None:
        # In order, because a page's history may go on in the next part.
        super().__init__(sorted(paths, key=_natural_order), day)
        self.site, *others = map(Site.of, self.paths)
        for path, site in zip(self.paths[1:], others, strict=True):
            if (site.name, site.language) != (self.site.name, self.site.language):
                raise KgtopicError(
                    f"{self.paths[0]} is of {self.site.name} and {path} of {site.name}. "
                    "Load each wiki as a snapshot of its own."
                )
        self.edition = Edition.of(self.site.language, self.site.category_prefix)
        self._asked, self._last_edit = day, ""

    def facts[Result](self, use: Callable[[FactBatch], Result]) -> Iterator[Result]:
        def used(read: tuple[Path, pl.DataFrame]) -> tuple[Path, int, Result]:
            extraction = Extraction.of(read[1], self.site, self.edition)
            return read[0], extraction.size, use(extraction.facts())

        sizes: Counter[Path] = Counter()
        for path, size, result in in_threads(used, self.pages("Reading")):
            sizes[path] += size
            yield result
        self.sources = [
            {"path": str(path.resolve()), "sha256": checksum(path), "triples": sizes[path]}
            | {"skipped": 0, "skipped_lines": []}
            for path in self.paths
        ]
        self._settle_day()

    def without_entities(self) -> KgtopicError:
        when = f" from {self._asked} or before" if self._asked else ""
        return KgtopicError(
            f"Found no article{when} in {listed(self.paths)}. Load them with a part that has some."
        )

    def triples(self) -> Iterator[pl.DataFrame]:
        def extracted(read: tuple[Path, pl.DataFrame]) -> pl.DataFrame:
            return Extraction.of(read[1], self.site, self.edition).triples()

        return filter(len, in_threads(extracted, self.pages("Reading triples")))

    def pages(self, doing: str) -> Iterator[tuple[Path, pl.DataFrame]]:
        """Runs of pages, each at its last revision up to the day."""

        def parsed(read: tuple[Path, bytes, int]) -> tuple[Path, pl.DataFrame, int]:
            return read[0], revisions_in(read[1], read[0]), read[2]

        reads = ((path, *read) for path in self.paths for read in fragments_of(path))
        last_page, title = pl.DataFrame(), None
        winds_back = self.day and any(map(has_history, self.paths))
        with progress.task(doing, sum(path.stat().st_size for path in self.paths)) as advance:
            for path, revisions, stored_bytes in in_threads(parsed, reads):
                advance(stored_bytes)
                if revisions.is_empty():
                    continue
                titles = pl.concat([pl.Series([title], dtype=pl.String), revisions["title"]])
                titles = titles.forward_fill()
                title, revisions = titles[-1], revisions.with_columns(title=titles[1:])
                if winds_back:
                    revisions = revisions.filter(pl.col("time").str.head(10) <= str(self.day))
                revisions = pl.concat(
                    [last_page, revisions.drop_nulls(["title", "text"])], how="diagonal"
                )
                newest = pl.col("time").fill_null("").rank("ordinal").over(
                    "title"
                ) == pl.len().over("title")
                pages = revisions.filter(newest)
                # More revisions of the last page may follow.
                last_page = pages.filter(pl.col("title") == title)
                yield path, self._wanted(pages.filter(pl.col("title") != title))
            if len(last_page):
                yield self.paths[-1], self._wanted(last_page)

    def _wanted(self, pages: pl.DataFrame) -> pl.DataFrame:
        self._last_edit = max(self._last_edit, str(pages["time"].max() or "")[:10])
        pages = pages.with_columns(pages_named(pages["title"], self.site))
        return pages.filter(pl.col("namespace").is_in([ARTICLE, CATEGORY, TEMPLATE]))

    def _settle_day(self) -> None:
        """A snapshot never counts as older than its facts."""
        try:
            edited = date.fromisoformat(self._last_edit)
        except ValueError:
            return
        if self.day and edited > self.day:
            logger.warning(
                "These files have no earlier revisions, so they cannot give the pages of %s. The "
                "snapshot has them all, and is dated %s, by the last edit. A history dump can "
                "give any day.",
                *(self.day, edited),
            )
        self.day = max(self.day or edited, edited)


def _natural_order(path: Path) -> list[str]:
    return [part.zfill(20) for part in re.split(r"(\d+)", path.name)]
