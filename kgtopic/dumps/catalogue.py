"""The official releases and their dates."""

import calendar
import re
import tomllib
from dataclasses import dataclass
from datetime import date
from functools import cache
from pathlib import Path

_DATABUS_VERSION = re.compile(r"(20\d\d)[.-](0[1-9]|1[0-2])(?:[.-]\d\d)?")


@dataclass(frozen=True)
class Release:
    """An official release: the day of its Wikipedia copy, and where its files are."""

    name: str
    date: date
    folder: str


@cache
def releases() -> tuple[Release, ...]:
    """The catalogue, oldest first."""
    shipped = Path(__file__).with_name("releases.toml")
    path = shipped if shipped.exists() else Path(__file__).parents[2] / "dumps" / shipped.name
    tables = tomllib.loads(path.read_text("utf-8"))["releases"]
    return tuple(Release(name, table["date"], table["folder"]) for name, table in tables.items())


def release_date(name: str) -> date | None:
    """The date of a release such as `3.7`, or of a Databus version such as `2022.12.01`."""
    for release in releases():
        if release.name == name:
            return release.date
    if version := _DATABUS_VERSION.fullmatch(name):
        # A version names only the month of its Wikipedia copy.
        year, month = int(version[1]), int(version[2])
        return date(year, month, calendar.monthrange(year, month)[1])
    return None


def release_for(day: date) -> Release | None:
    """The newest release dated on or before `day`."""
    return next((release for release in reversed(releases()) if release.date <= day), None)
