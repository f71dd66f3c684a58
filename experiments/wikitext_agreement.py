"""How far the links, categories and parameters of exports agree with mwparserfromhell: XML..."""

import sys
from collections import Counter
from pathlib import Path

import polars as pl
from tables import print_table

from kgtopic.sources.wikipedia import infoboxes
from kgtopic.sources.wikipedia.export import TEMPLATE
from kgtopic.sources.wikipedia.extraction import Extraction
from kgtopic.sources.wikipedia.reader import ExportReader

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from wiki_oracle import expected, found

# The parser knows an infobox by its name alone, so only those are compared.
infoboxes.MIN_LINES, infoboxes.NAMED = 10**6, "(?i)infobox"
counts: Counter[tuple[str, str]] = Counter()
for path in sys.argv[1:]:
    reader = ExportReader([Path(path)], None)
    for _, pages in reader.pages("Reading"):
        pages = pages.filter(pl.col("namespace") != TEMPLATE)
        extraction = Extraction.of(pages, reader.site, reader.edition)
        for page, ours in zip(pages.iter_rows(named=True), found(extraction), strict=True):
            if page["has_redirect"]:
                continue
            theirs = expected(page["text"], reader.site)
            # Of a category's page, only its parents are kept.
            theirs = {fact for fact in theirs if not page["namespace"] or fact[0] == "category"}
            sides = {
                "both": ours & theirs,
                "only ours": ours - theirs,
                "only theirs": theirs - ours,
            }
            counts.update((kind, side) for side, facts in sides.items() for kind, _ in facts)
table = pl.DataFrame([(*key, n) for key, n in counts.items()], ["kind", "side", "n"], orient="row")
table = table.pivot("side", index="kind", values="n").fill_null(0)
agreement = pl.col("both") / pl.sum_horizontal(pl.exclude("kind"))
print_table("Agreement", table.with_columns(agreement=agreement))
