"""Reading dates in the spellings that posts come with, as times in UTC."""

import re
import warnings
from datetime import UTC, datetime

import polars as pl

from kgtopic.errors import KgtopicError

DATE_ORDERS = ("dmy", "mdy", "ymd")
_FIRST = {"dmy": "day", "mdy": "month", "ymd": "year"}
# No post is older than the year 2006.
_FIRST_YEAR = 6

_TIME = pl.Datetime("us")
_TWITTER_EPOCH_MS = 1_288_834_974_657
_SPREADSHEET_DAYS_TO_1970 = 25_569
_DAY_AND_MONTH = r"^(\d{1,2})[-/.] ?(\d{1,2})[-/.] ?(\d{4}|\d{2})\b,?(.*)$"
_FAST_FORMATS = (
    "%Y-%m-%d",
    "%Y-%m-%dT%H:%M:%S%.f%#z",
    "%Y-%m-%d %H:%M:%S%.f%#z",
    "%Y-%m-%dT%H:%M:%S%.f",
    "%Y-%m-%d %H:%M:%S%.f",
    "%Y-%m-%d %H:%M",
    "%a %b %d %H:%M:%S %z %Y",
)
_ZONE_HOURS = {
    **{"EST": -5, "EDT": -4, "CST": -6, "CDT": -5, "MST": -7, "MDT": -6, "PST": -8, "PDT": -7},
    **{"CET": 1, "CEST": 2, "BST": 1, "JST": 9, "AEST": 10, "AEDT": 11},
}


class DateOrder:
    """Learns from all dates that are read together what comes first in `01/02/2020`."""

    def __init__(self, given: str | None) -> None:
        self.order = given
        self._is_given = given is not None
        self._proofs: dict[str, str] = {}
        self._undecided: str | None = None

    def study(self, cells: pl.Series, lines: pl.Series, name: str) -> bool:
        """Take in dates of a file; say whether all so far can be read."""
        rows = cells.str.contains(r"^\s*\d\d?[-/.]").arg_true()
        if self._is_given or rows.is_empty():
            return self.order is not None or self._undecided is None
        cells, lines = cells.gather(rows), lines.gather(rows)
        parts = cells.str.strip_chars().str.extract_groups(_DAY_AND_MONTH).struct
        first, second, third = (parts.field(group).cast(pl.Int32, strict=False) for group in "123")

        def example(rows: pl.Series) -> str | None:
            found = rows.fill_null(False).arg_true()
            return (
                f"{cells[found[0]]!r} on line {lines[found[0]]} of {name}" if len(found) else None
            )

        # With slashes or dots the year is seldom first, and then it varies less than the day.
        this_year = datetime.now(UTC).year % 100
        is_usual = cells.str.contains(r"^\s*\d\d-") | (first.n_unique() < third.n_unique())
        may_be_year = is_usual & first.is_between(_FIRST_YEAR, this_year) & (second <= 12)
        may_be_year &= third.is_between(1, 31) & cells.str.contains(r"^\s*\d\d")
        proofs = {
            "dmy": first.is_between(13, 31) & (second <= 12) & ~may_be_year,
            "mdy": second.is_between(13, 31) & (first <= 12),
            "ymd": may_be_year & (third > this_year),
        }
        for order, is_proof in proofs.items():
            if proof := example(is_proof):
                self.order = order
                self._proofs.setdefault(order, proof)
        if len(self._proofs) > 1:
            found = (
                f"the {_FIRST[order]} first ({proof})" for order, proof in self._proofs.items()
            )
            raise KgtopicError(
                f"There are dates with {' and with '.join(found)}. Write them as YYYY-MM-DD."
            )
        is_unclear = (first != second) & (first <= 12) & (second <= 12) | may_be_year
        self._undecided = self._undecided or example(is_unclear)
        return self.order is not None or self._undecided is None

    def ambiguity(self) -> KgtopicError:
        """The error for dates that never say."""
        return KgtopicError(
            f"The date {self._undecided} is ambiguous, as is every other: the day, the month or "
            "the year may come first. Say which with --date-order dmy, mdy or ymd."
        )


def parse_dates(cells: pl.Series, order: str | None = None) -> pl.Series:
    """Each cell as a time in UTC, or null. A time with no zone counts as UTC."""
    texts = cells.str.strip_chars()
    times = _from_numbers(texts)
    if not (texts.is_not_null() & times.is_null()).any():
        return times
    texts = _year_first(texts, order)
    # Polars would read `20-01-02` as the year 20.
    texts = texts.set(texts.str.contains(r"^[+-]?\d{1,3}[-/.]\d").fill_null(False), None)
    for format_ in (*_FAST_FORMATS, None):
        rows = (times.is_null() & (texts != "")).fill_null(False).arg_true()
        if rows.is_empty():
            break
        left = texts.gather(rows)
        if format_ is None:
            spelled = {text: _spelled_out(text) for text in left.unique()}
            parsed = pl.Series([spelled[text] for text in left], dtype=_TIME)
        else:
            parsed = left.str.to_datetime(format_, time_unit="us", strict=False)
        times = times.scatter(rows, parsed.dt.replace_time_zone(None))
    return times.set(~times.dt.year().is_between(1900, 2200).fill_null(True), None)


def dates_from_ids(ids: pl.Series) -> pl.Series:
    """The time in each tweet id from November 2010 on, or null."""
    numbers = ids.cast(pl.Int64, strict=False)
    times = ((numbers // (1 << 22) + _TWITTER_EPOCH_MS) * 1000).cast(_TIME)
    is_tweet = (numbers >= 10**14) & (times <= datetime.now(UTC).replace(tzinfo=None))
    return times.set(~is_tweet.fill_null(False), None)


def _from_numbers(texts: pl.Series) -> pl.Series:
    """Bare years, spreadsheet days and Unix times, which lie in ranges that do not meet."""
    text, number = pl.col("text"), pl.col("number")
    digits = text.str.replace(r"\.0+$", "")
    microseconds = pl.coalesce(
        pl.when(number.is_between(20_000, 80_000)).then(
            ((number - _SPREADSHEET_DAYS_TO_1970) * 86_400).round() * 1e6
        ),
        *(
            pl.when(number.is_between(1e8 * unit, 4e9 * unit)).then(number * (1e6 / unit))
            for unit in (1, 1e3, 1e6, 1e9)
        ),
    )
    compact = pl.coalesce(
        (digits + rest)
        .str.extract(r"^(?:19|20)\d{12}$", 0)
        .str.to_datetime("%Y%m%d%H%M%S", time_unit="us", strict=False)
        for rest in ("0101000000", "000000", "00", "")
    )
    frame = pl.DataFrame(
        {"text": texts, "number": texts.str.replace(",", ".").cast(pl.Float64, strict=False)}
    )
    if frame["number"].is_null().all():
        return frame["number"].cast(_TIME)
    # A spreadsheet rounds a long number to `1.6E+09`, which is years off.
    is_rounded = text.str.contains(r"^\d(?:[.,]\d{0,6})?[eE]")
    times = pl.coalesce(compact, microseconds.round().cast(pl.Int64).cast(_TIME))
    return frame.select(pl.when(~is_rounded).then(times)).to_series()


def _year_first(texts: pl.Series, order: str | None) -> pl.Series:
    month_day = "${1}-${2}" if order == "mdy" else "${2}-${1}"
    if order == "ymd":
        texts = texts.str.replace(r"^(\d\d)[-/.](\d\d?)[-/.](\d\d?)\b", "${1}!${2}-${3}")
    return (
        texts.str.replace(_DAY_AND_MONTH, "${3}!" + month_day + "${4}")
        .str.replace(r"^([7-9]\d)!", "19${1}!")
        .str.replace(r"^(\d\d)!", "20${1}!")
        .str.replace(r"^(\d{4})[!/.](\d{1,2})[-/.]", "${1}-${2}-")
        .str.replace(r"^(\d{4})[-/](\d\d)$", "${1}-${2}-01")
    )


def _spelled_out(text: str) -> datetime | None:
    """Dates with a month's name, a 12-hour clock or a zone's name."""
    from dateutil import parser

    if len(text) > 80 or not re.search(r"^\d{4}-\d\d?-\d|^\d{8}T|[A-Za-z]{3}", text):
        return None
    # `GMT+2` means two hours ahead to people, and behind to dateutil.
    text = re.sub(r"\b(?:GMT|UTC) ?(?=[+-]\d)| \(.*\)$", "", text)
    zones = {name: hours * 3600 for name, hours in _ZONE_HOURS.items()}
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("error")
            time, other = (
                parser.parse(text, default=datetime(year, month, 1), tzinfos=zones)
                for year, month in ((2000, 1), (2004, 3))
            )
        # What the text leaves out comes from the default, so the two differ.
        if time != other:
            return None
        return time.astimezone(UTC).replace(tzinfo=None) if time.tzinfo else time
    except ValueError, ArithmeticError, Warning:
        return None
