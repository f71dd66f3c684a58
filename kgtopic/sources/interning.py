"""Numbering strings."""

import numpy as np
import polars as pl


class Interner:
    """Gives each distinct string a small integer, without making Python objects of them."""

    def __init__(self) -> None:
        self._categories = pl.Categories.random()
        self._dtype = pl.Categorical(self._categories)
        # Polars forgets the strings once no series of their type is left.
        self._keep_alive = pl.Series([""], dtype=self._dtype)
        self._highest_ids = [0]

    def ids(self, strings: pl.Series) -> np.ndarray:
        """The id of each string. Safe to call from several threads."""
        ids = strings.cast(self._dtype).to_physical().to_numpy().astype(np.int32)
        self._highest_ids.append(int(ids.max(initial=0)))
        return ids

    def strings(self) -> pl.Series:
        """All strings, by id. Id 0 is the empty string."""
        # Several times faster than `to_series`, which goes through Python objects.
        ids = pl.int_range(max(self._highest_ids) + 1, dtype=pl.UInt32, eager=True)
        return ids.cat.to(self._dtype).cast(pl.String)
