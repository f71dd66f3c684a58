"""Write a synthetic export with about English Wikipedia's numbers of pages and links, or a share.

python benchmarks/synthetic_wiki.py FILE.xml SHARE

Beyond its opening, an article has links and little prose, which would cost time but no memory.
"""

import sys
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import polars as pl
from synthetic_dump import Synthetic

ARTICLES, REDIRECTS, CATEGORIES = 7_100_000, 11_700_000, 2_600_000
# For each article. That makes 300 M links, 45 M memberships and 85 M parameters.
LINKS, MEMBERSHIPS, PARAMETERS = 39, 6, 12
# The shares of links that lead to no page, and that show another text than their title.
RED, PIPED = 0.08, 0.3
_PAGES_AT_ONCE = 20_000
_HEADER = (
    '<mediawiki xmlns="http://www.mediawiki.org/xml/export-0.11/" xml:lang="en"><siteinfo>'
    "<dbname>syntheticwiki</dbname></siteinfo>\n"
)


def pages(titles: pl.Series, texts: pl.Series) -> bytes:
    """As XML."""
    opening = "</title><revision><timestamp>2026-10-01T00:00:00Z</timestamp><text>"
    rows = "<page><title>" + titles + opening + texts + "</text></revision></page>\n"
    return rows.str.join("").item().encode()


def parts(share: float) -> Iterator[bytes]:
    """The articles, the redirects and the categories."""
    sizes = {"labels": ARTICLES + REDIRECTS, "redirects": REDIRECTS}
    world = Synthetic(share, lines=sizes | {"skos_categories": 4 * CATEGORIES})
    random, articles = world.random, world.entities
    categories = "Category:" + world.categories.str.replace("^.*Category:", "")
    popular = np.append(world.fame, np.arange(articles, len(world.titles)))

    def some(share: float, size: int) -> pl.Series:
        return pl.Series(random.random(size) < share)

    def joined(texts: pl.Series, count: int, mark: str) -> pl.Series:
        return texts.reshape((-1, count)).arr.join(mark)

    def links(size: int) -> pl.Series:
        # Half follow a power law, and half reach any page.
        ranks = world.skewed(articles, size)
        ranks = np.where(random.random(size) < 0.5, ranks, random.integers(len(popular), size=size))
        titles = world.titles.gather(popular[ranks])
        red = titles + " " + world.words.gather(random.integers(len(world.words), size=size))
        shown = "|" + world.words.gather((ranks + world.skewed(20, size)) % len(world.words))
        return (
            "[[" + red.zip_with(some(RED, size), titles) + shown.set(~some(PIPED, size), "") + "]]"
        )

    def memberships(size: int, count: int) -> pl.Series:
        chosen = categories.gather(world.skewed(len(categories), size * count))
        return joined("[[" + chosen + "]]", count, "\n")

    for titles in world.titles[:articles].to_frame().iter_slices(_PAGES_AT_ONCE):
        size, values = len(titles), len(titles) * PARAMETERS
        names = world.words.gather(world.skewed(50_000, values))
        parameters = "\n| " + names + " = " + links(values).set(~some(0.25, values), "1")
        infobox = "{{Infobox " + world.words.gather(world.skewed(3000, size))
        texts = infobox + joined(parameters, PARAMETERS, "") + "\n}}\n" + world.prose(size, 60)
        texts += "\n== More ==\n" + joined(links(size * LINKS), LINKS, " and ") + "\n"
        yield pages(titles.to_series(), texts + memberships(size, MEMBERSHIPS))
    for titles in world.titles[articles:].to_frame().iter_slices(_PAGES_AT_ONCE):
        targets = world.titles.gather(random.integers(articles, size=len(titles)))
        yield pages(titles.to_series(), "#REDIRECT [[" + targets + "]]")
    for titles in categories.to_frame().iter_slices(_PAGES_AT_ONCE):
        yield pages(titles.to_series(), memberships(len(titles), 2))


if __name__ == "__main__":
    with Path(sys.argv[1]).open("wb") as file:
        file.write(_HEADER.encode())
        file.writelines(parts(float(sys.argv[2])))
        file.write(b"</mediawiki>\n")
