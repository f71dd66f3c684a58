"""Reducing page links, the largest part of a dump, to counts as they stream."""

import numpy as np

from kgtopic.arrays import distinct, unpack

PENDING_ROWS = 8_000_000


class LinkCounter:
    """Counts the distinct pages that link to each page.

    Links wait in a buffer, where repeats are dropped. Once a file overflows it, a page's links
    are those of the first file that gave any: DBpedia lists all of a page's links together.
    """

    def __init__(self) -> None:
        self._pending: list[np.ndarray] = []
        self._tally = Tally()
        self._in_this_file = np.zeros(0, bool)
        self._in_earlier_files = np.zeros(0, bool)

    def add(self, links: np.ndarray) -> None:
        """Take packed (source, target) pairs."""
        sources, _ = unpack(links)
        self._in_earlier_files = padded(self._in_earlier_files, int(sources.max(initial=0)) + 1)
        self._pending.append(links[~self._in_earlier_files[sources]])
        if sum(map(len, self._pending)) > PENDING_ROWS:
            self._count_pending()

    def end_file(self) -> None:
        """Note that the next links come from another file."""
        if self._in_this_file.any():
            self._count_pending()
            self._in_earlier_files |= padded(self._in_this_file, len(self._in_earlier_files))
            self._in_this_file = np.zeros(0, bool)

    def counts(self, page_count: int) -> np.ndarray:
        """The count of each page."""
        self._count_pending()
        return self._tally.counts(page_count).astype(np.int64)

    def _count_pending(self) -> None:
        sources, targets = unpack(distinct(np.concatenate([np.zeros(0, np.int64), *self._pending])))
        self._pending = []
        self._tally.add(targets)
        self._in_this_file = padded(self._in_this_file, len(self._in_earlier_files))
        self._in_this_file[sources] = True


class Tally:
    """Counts how often each page is given."""

    def __init__(self) -> None:
        self._counts = np.zeros(0, np.uint32)

    def add(self, pages: np.ndarray) -> None:
        """Count each of the pages once more."""
        if (size := int(pages.max(initial=0)) + 1) > len(self._counts):
            self._counts = padded(self._counts, size * 5 // 4 + 1)
        np.add.at(self._counts, pages, np.uint32(1))

    def counts(self, page_count: int) -> np.ndarray:
        """The count of each page."""
        return padded(self._counts, page_count)[:page_count]


def padded(values: np.ndarray, size: int) -> np.ndarray:
    """The values, with zeros added up to a size."""
    return values if len(values) >= size else np.pad(values, (0, size - len(values)))
