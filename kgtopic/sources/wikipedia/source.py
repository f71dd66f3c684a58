"""Wikipedia's dumps: one for each language and month, such as `enwiki-2026-10`."""

import json
import re
from collections.abc import Sequence
from contextlib import suppress
from datetime import date, timedelta
from pathlib import Path

from kgtopic.errors import KgtopicError
from kgtopic.sources.requests import content_at, headers_at
from kgtopic.sources.source import DumpReader, Release, ReleaseFile, Source, month_end

SERVER = "https://dumps.wikimedia.org"
# Wikimedia keeps a dump for some months. Volunteers have uploaded some older ones.
ARCHIVE = "https://archive.org/download"
ARCHIVED_DAYS = {"en": ["20141208", "20161001", "20171201", "20181220", "20210820", "20220501"]}
# Up to here, DBpedia's releases are frequent enough, and Wikipedia's are gone but for those.
FIRST_ADVISED = date(2023, 1, 1)
_NAME = re.compile(r"([a-z_]{2,20})wiki-(20\d\d)-?(0[1-9]|1[0-2])(?:-?([0-3]\d))?")
# In the older layout, the jobs that write all articles, in the order that they are tried.
_JOBS = ("articlesmultistreamdump", "articlesdump")


class Wikipedia(Source):
    """A release's version is the day on which its dump was begun, as `20261001`."""

    endings = ("xml",)
    is_dated = has_infoboxes = True

    def release(self, name: str) -> Release | None:
        if not (found := _NAME.fullmatch(name)):
            return None
        language, year, month, day = found.groups("")
        known = (d[6:] for d in ARCHIVED_DAYS.get(language, []) if d.startswith(year + month))
        day = day or next(known, "01")
        # A dump takes days to write.
        last_day = month_end(int(year), int(month))
        return Release(name, last_day, self.name, year + month + day, language)

    def release_for(self, day: date, language: str) -> Release | None:
        month = (min(day, date.today()) + timedelta(1)).replace(day=1) - timedelta(1)
        wiki, days = f"{language.replace('-', '_')}wiki", ARCHIVED_DAYS.get(language, [])
        if month >= FIRST_ADVISED:
            return self.release(f"{wiki}-{month:%Y-%m}")
        earlier = [archived for archived in days if archived <= f"{month:%Y%m%d}"]
        return self.release(f"{wiki}-{earlier[-1]}") if earlier else None

    def files_of(self, release: Release, mirror: str | None) -> list[ReleaseFile]:
        wiki, day = f"{release.language}wiki", release.version
        dashed = f"{day[:4]}-{day[4:6]}-{day[6:]}"
        server, archive = ((mirror or usual).rstrip("/") for usual in (SERVER, ARCHIVE))
        files = _exported(f"{server}/other/mediawiki_content_current/{wiki}/{dashed}/xml/bzip2")
        if files := files or _dumped(f"{server}/{wiki}/{day}"):
            return files
        stem = f"{archive}/{wiki}-{day}/{wiki}-{day}-pages-articles"
        for address in (f"{stem}-multistream.xml.bz2", f"{stem}.xml.bz2"):
            if headers_at(address):
                return [ReleaseFile("pages", [address], is_required=True)]
        raise KgtopicError(
            f"Found no finished dump of {wiki} for {dashed} at {mirror or 'Wikimedia'}. Wikimedia "
            "keeps only the last few months, and the Internet Archive has some earlier days. Name "
            "one that is there, as in enwiki-20161001, or another server with --mirror."
        )

    def reader(self, paths: Sequence[Path], day: date | None) -> DumpReader:
        from kgtopic.sources.wikipedia.reader import ExportReader

        return ExportReader(paths, day)


def _exported(folder: str) -> list[ReleaseFile]:
    """The parts of a monthly export, whose list appears once all are written."""
    listing = (content_at(f"{folder}/SHA256SUMS") or b"").decode(errors="replace")
    return [
        ReleaseFile("pages", [f"{folder}/{name}"], ("sha256", digest), is_required=True)
        for digest, name in re.findall(r"(?m)^([0-9a-f]{64}) [ *]?(\S+\.xml\.bz2)\s*$", listing)
    ]


def _dumped(folder: str) -> list[ReleaseFile]:
    """The parts of a dump in the layout that Wikimedia used up to 2026."""
    status = content_at(f"{folder}/dumpstatus.json") or b"{}"
    for job in _JOBS:
        with suppress(ValueError, KeyError, TypeError):
            run = json.loads(status)["jobs"][job]
            if run["status"] == "done":
                return [
                    ReleaseFile(
                        "pages", [f"{folder}/{name}"], ("sha1", file["sha1"]), is_required=True
                    )
                    for name, file in run["files"].items()
                    if ".xml" in name
                ]
    return []
