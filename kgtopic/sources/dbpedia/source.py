"""DBpedia's releases: those of its download server up to 2016, and those of the Databus."""

import re
import tomllib
from collections.abc import Sequence
from datetime import date
from functools import cache
from pathlib import Path
from typing import Any

from kgtopic.sources.source import DumpReader, Release, ReleaseFile, Source, month_end

_LANGUAGE = re.compile(r"-[a-z]{2,3}$")
_DATABUS_VERSION = re.compile(r"(20\d\d)[.-](0[1-9]|1[0-2])(?:[.-]\d\d)?")


@cache
def catalogue() -> dict[str, Any]:
    """What `dumps/releases.toml` says."""
    shipped = Path(__file__).with_name("releases.toml")
    path = shipped if shipped.exists() else Path(__file__).parents[3] / "dumps" / shipped.name
    return tomllib.loads(path.read_text("utf-8"))


class DBpedia(Source):
    """A release is named by its version, followed by its language if that is not English."""

    endings = ("nt", "ttl", "nq", "tql", "owl")

    def release(self, name: str) -> Release | None:
        version = _LANGUAGE.sub("", name)
        language = name[len(version) + 1 :] or "en"
        if version in catalogue()["releases"]:
            day = catalogue()["releases"][version]["date"]
        elif month := _DATABUS_VERSION.fullmatch(version):
            # A version names only the month of its Wikipedia copy.
            day = month_end(int(month[1]), int(month[2]))
        else:
            return None
        return Release(name, day, self.name, version, language)

    def release_for(self, day: date, language: str) -> Release | None:
        versions = list(catalogue()["releases"])
        for series in catalogue()["databus"]["series"]:
            if language in series.get("languages", [language]):
                versions += series["versions"]
        suffix = "" if language == "en" else f"-{language}"
        releases = filter(None, (self.release(version + suffix) for version in versions))
        return max((r for r in releases if r.date <= day), key=lambda r: r.date, default=None)

    def files_of(self, release: Release, mirror: str | None) -> list[ReleaseFile]:
        from kgtopic.sources.dbpedia.databus import databus_files

        version, language = release.version, release.language
        if early := catalogue()["releases"].get(version):
            paths = {
                part: [early["pattern"].format(name=name, language=language) for name in names]
                for part, names in catalogue()["files"][early["files"]].items()
            }
            paths["ontology"] = [f"{version}/dbpedia_{version}.owl{end}" for end in (".bz2", "")]
        elif listed := databus_files(release, catalogue()["databus"], mirror):
            return listed
        else:
            folder = f"{release.date:%Y.%m}.{version[8:] or '01'}"
            paths = {
                part: [
                    f"repo/dbpedia/{name.format(version=folder, language=language)}.{ending}"
                    for ending in ("bz2", "bzip2")
                    for name in names
                ]
                for part, names in catalogue()["files"]["mirrored"].items()
            }
        server = (mirror or catalogue()["server"]).rstrip("/")
        return [
            ReleaseFile(part, [f"{server}/{path}" for path in tried], is_required=part == "labels")
            for part, tried in paths.items()
        ]

    def reader(self, paths: Sequence[Path], day: date | None) -> DumpReader:
        from kgtopic.sources.dbpedia.reader import TripleReader

        return TripleReader(paths, day)
