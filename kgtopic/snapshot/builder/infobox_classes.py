"""Learning which ontology classes each infobox stands for, from a snapshot that knows them."""

import numpy as np
import polars as pl

from kgtopic.arrays import unpack
from kgtopic.snapshot.builder.facts import Facts
from kgtopic.snapshot.builder.graph import Pages
from kgtopic.snapshot.interface import Facet, Snapshot
from kgtopic.sources.iris import is_infobox

# Of each infobox, this many pages are looked up.
MAX_PAGES = 200


def learned_classes(facts: Facts, pages: Pages, known: Snapshot) -> list[tuple[str, str]]:
    """Each infobox with each class that most of its pages have, of those that have any there."""
    from scipy.sparse import csr_array  # Other loads have no need of SciPy.

    page, infobox = unpack(facts.pairs.whole("types"))
    uses = pl.DataFrame({"title": pages.titles.gather(page), "infobox": infobox})
    sample = uses.sort("title").sample(fraction=1, shuffle=True, seed=0)
    sample = sample.group_by("infobox", maintain_order=True).head(MAX_PAGES)
    entities = known.find_entities(sample["title"].to_list())
    classes = known.features(Facet.CLASS, entities[entities >= 0])
    infoboxes, names = facts.classes.strings(), list(known.feature_names(Facet.CLASS))

    rows = sample["infobox"].to_numpy()[entities >= 0]
    is_typed = np.diff(classes.indptr) > 0
    members = csr_array((is_typed * 1, (rows, np.arange(len(rows)))), (len(infoboxes), len(rows)))
    counts, sizes = (members @ classes).tocoo(), members.sum(axis=1)
    is_usual = counts.data > sizes[counts.row] / 2
    pairs = zip(infoboxes.gather(counts.row[is_usual]), counts.col[is_usual], strict=True)
    return sorted((box, names[at]) for box, at in pairs if not is_infobox(names[at]))
