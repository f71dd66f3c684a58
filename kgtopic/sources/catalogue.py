"""The official releases: their dates and their files."""

import calendar
import re
import tomllib
from dataclasses import dataclass
from datetime import date
from functools import cache
from pathlib import Path
from typing import Any

from kgtopic.errors import KgtopicError, listed

_DATABUS_VERSION = re.compile(r"(20\d\d)[.-](0[1-9]|1[0-2])(?:[.-]\d\d)?")


@dataclass(frozen=True)
class Release:
    """An official release, and the day of its Wikipedia copy."""

    name: str
    date: date


@cache
def _catalogue() -> dict[str, Any]:
    shipped = Path(__file__).with_name("releases.toml")
    path = shipped if shipped.exists() else Path(__file__).parents[2] / "dumps" / shipped.name
    return tomllib.loads(path.read_text("utf-8"))


def releases() -> list[Release]:
    """The catalogue, oldest first."""
    return [Release(name, table["date"]) for name, table in _catalogue()["releases"].items()]


def release_addresses(name: str, mirror: str | None = None) -> dict[str, list[str]]:
    """For each part of a release, such as `labels`, the addresses that its file may have."""
    catalogue = _catalogue()
    if release := catalogue["releases"].get(name):
        files = catalogue["files"][release["files"]]
        paths = {part: list(map(release["pattern"].format, names)) for part, names in files.items()}
        paths["ontology"] = [f"{name}/dbpedia_{name}.owl{ending}" for ending in (".bz2", "")]
    elif re.fullmatch(r"20\d\d\.\d\d\.\d\d", name) and release_date(name):
        paths = {
            part: [
                f"repo/dbpedia/{path.format(name)}.{ending}"
                for ending in ("bz2", "bzip2")
                for path in names
            ]
            for part, names in catalogue["files"]["databus"].items()
        }
    else:
        raise KgtopicError(
            f"There is no release {name}. There are {listed(catalogue['releases'])}, and Databus "
            "versions such as 2022.12.01."
        )
    server = (mirror or catalogue["server"]).rstrip("/")
    return {part: [f"{server}/{path}" for path in tried] for part, tried in paths.items()}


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
