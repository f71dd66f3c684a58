"""Which categories and classes can stand for a topic."""

import numpy as np
import polars as pl

from kgtopic.snapshot.interface import Facet, Snapshot
from kgtopic.sources.iris import DBO, is_infobox, short

# Wikipedia's bookkeeping, such as `Articles_containing_video_clips` and `Year_of_birth_missing`.
_MAINTENANCE = (
    r"(?i)(^|[_(])(articles|pages|categor(y|ies)|wiki(p|data|media)\w*|stubs?|templates?|redirects"
    r"|cs1|navseasoncats|catautotoc|living_people)([_):]|$)|_(missing|unknown)($|_\()|^Use_"
)


def names_of(snapshot: Snapshot, facet: Facet, features: np.ndarray | None = None) -> pl.Series:
    """Some or all categories or classes, as a user writes them as roots: `War`, `dbo:Weapon`.

    A maintenance category is null, and so is a class of another vocabulary than DBpedia's.
    """
    table = snapshot.feature_names(facet)
    names = list(table) if features is None else table.take(features)
    if facet == Facet.CLASS:
        own = [short(n) if n.startswith(DBO) or is_infobox(n) else None for n in names]
        return pl.Series(own, dtype=pl.String)
    titles = pl.Series(names, dtype=pl.String)
    return titles.set(titles.str.contains(_MAINTENANCE), None)
