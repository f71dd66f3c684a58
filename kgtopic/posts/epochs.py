"""Epochs: periods of time, written `2011`, `2011-Q3`, `2011-07`, `2011-07-22` or `FROM..TO`."""

import re
from dataclasses import dataclass
from datetime import datetime, timedelta

import polars as pl

from kgtopic.errors import KgtopicError, listed

_PERIOD_FORMATS = {"day": "%F", "week": "%F", "month": "%Y-%m", "quarter": "%Y-Q%q", "year": "%Y"}
_PERIOD = re.compile(r"(\d{4})(?:-?Q([1-4])|[-/](\d\d?)(?:[-/](\d\d?))?)?", re.IGNORECASE)


@dataclass(frozen=True)
class Epoch:
    """The times from `start` up to, but without, `end`, in UTC."""

    name: str
    start: datetime
    end: datetime

    def __str__(self) -> str:
        return self.name

    @classmethod
    def parse(cls, text: str | int | Epoch) -> Epoch:
        """Read an epoch. A range includes both of its ends, and either may be left open."""
        if isinstance(text, Epoch):
            return text
        name = str(text).strip()
        first, last = (re.split(r"\.\.|:|(?<=^\d{4})-(?=\d{4}$)", name, maxsplit=1) * 2)[:2]
        try:
            start = _period(first)[0] if first else datetime.min
            end = _period(last)[1] if last else datetime.max
        except ValueError, OverflowError:
            start = end = datetime.min
        if start >= end or not (first or last):
            raise KgtopicError(
                f"{name!r} is not an epoch. Write a year (2011), a quarter (2011-Q3), a month "
                "(2011-07), a day, or a range such as 2010..2012-06 or ..2020."
            )
        return cls(name, start, end)

    def holds(self, dates: pl.Series) -> pl.Series:
        """Whether each date lies in the epoch."""
        return dates.is_between(self.start, self.end, closed="left").fill_null(False)

    def posts_of(self, posts: pl.DataFrame) -> pl.DataFrame:
        """The posts in the epoch, of which there must be some."""
        inside = posts.filter(self.holds(posts["date"]))
        if inside.is_empty():
            raise self.empty(posts["date"])
        return inside

    def empty(self, dates: pl.Series) -> KgtopicError:
        """The error for an epoch that holds none of the dates."""
        years = dates.drop_nulls().dt.year().alias("year").value_counts().sort("year")
        found = listed((f"{year} ({count:,})" for year, count in years.iter_rows()), 30)
        return KgtopicError(f"The epoch {self} has no posts. Posts by year: {found}.")


def period_names(dates: pl.Series, by: str) -> pl.Series:
    """The name of the day, week, month, quarter or year of each date. A week's is its Monday."""
    if by not in _PERIOD_FORMATS:
        raise KgtopicError(f"The period is one of {listed(_PERIOD_FORMATS)}, not {by!r}.")
    return (dates.dt.truncate("1w") if by == "week" else dates).dt.to_string(_PERIOD_FORMATS[by])


def _period(text: str) -> tuple[datetime, datetime]:
    match = _PERIOD.fullmatch(text.strip())
    if not match:
        raise ValueError(text)
    year, quarter, month, day = match.groups()
    first_month = int(month) if month else 3 * int(quarter or 1) - 2
    start = datetime(int(year), first_month, int(day or 1))
    if day:
        return start, start + timedelta(days=1)
    years, months = divmod(first_month - 1 + (1 if month else 3 if quarter else 12), 12)
    return start, datetime(start.year + years, months + 1, 1)
