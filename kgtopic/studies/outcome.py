"""What an evaluation or a study gives back."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import polars as pl

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True)
class Outcome:
    """Named tables, of which `results` is the main one, with notes and the settings used.

    `outcome.results` and `outcome["coverage"]` are pandas data frames.
    """

    kind: str
    tables: dict[str, pl.DataFrame]
    settings: dict[str, str]
    notes: list[str] = field(default_factory=list)

    def __repr__(self) -> str:
        return f"Outcome({self.kind}; tables: {', '.join(self.tables)})"

    def __getitem__(self, table: str) -> pd.DataFrame:
        return self.tables[table].to_pandas()

    @property
    def results(self) -> pd.DataFrame:
        """The rows of `results.csv`."""
        return self["results"]
