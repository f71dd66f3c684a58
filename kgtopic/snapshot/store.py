"""The folder where snapshots are kept, one file each."""

import logging
import re
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from datetime import date
from pathlib import Path
from typing import Protocol, runtime_checkable

from kgtopic.archive import Header
from kgtopic.errors import KgtopicError, listed, suggestion
from kgtopic.files import PARTIAL_SUFFIX
from kgtopic.snapshot.embedded import EmbeddedSnapshot
from kgtopic.snapshot.home import snapshot_folder, triple_stores
from kgtopic.snapshot.interface import FORMAT, Snapshot
from kgtopic.sources.catalogue import fetch_advice, release_date
from kgtopic.text.detection import is_detectable, language_name

logger = logging.getLogger(__name__)

WITHOUT_GRAPH = "To go on without the graph, use --no-graph."
# A snapshot this much older than the posts lacks many of their names.
STALE_YEARS = 2
_SUFFIX = ".snapshot"
_NAME = re.compile(r"\w[\w.+-]{0,99}")

# A snapshot or its name; else where to choose one by date: on an endpoint, or for `None` here.
type Dump = str | Snapshot | Store | None


@runtime_checkable
class Store(Protocol):
    """Where snapshots are, if not on this machine."""

    def dates(self, language: str | None = None) -> dict[str, date]:
        """The date of each dump, or of each in one language, by name."""

    def open(self, name: str) -> Snapshot:
        """The snapshot of a dump."""


def is_dump_name(name: str) -> bool:
    """Whether a dump can have that name."""
    return bool(_NAME.fullmatch(name))


def snapshot_path(name: str) -> Path:
    """Where the snapshot of that name is, or will be."""
    if not is_dump_name(name):
        raise KgtopicError(
            f"{name!r} cannot name a dump. Use up to 100 letters, digits, '.', '+', '-' and '_', "
            "starting with a letter or a digit."
        )
    return snapshot_folder() / (name + _SUFFIX)


def open_snapshot(dump: str | Snapshot) -> Snapshot:
    """Open a loaded dump by its name. A snapshot is returned as it is.

    >>> kgtopic.open_snapshot("demo-2010").date
    datetime.date(2010, 1, 1)
    """
    return dump if isinstance(dump, Snapshot) else EmbeddedSnapshot(_existing(dump))


def list_snapshots(*, skip_damaged: bool = True) -> dict[str, Header]:
    """The header of each snapshot by name, oldest first."""
    headers = {}
    for path in sorted(snapshot_folder().glob(f"*{_SUFFIX}")):
        try:
            if is_dump_name(path.stem):
                headers[path.stem] = FORMAT.header(path)
            else:
                logger.warning("Passing over %s: rename it without spaces or brackets.", path)
        except KgtopicError as error:
            if not skip_damaged:
                raise KgtopicError(
                    f"{error} It may be the one that fits the posts: load it again, remove it, or "
                    "name a snapshot with --dump."
                ) from error
            logger.warning("%s", error)
    return dict(sorted(headers.items(), key=lambda item: item[1]["date"]))


def find_snapshot(name: str, identity: str) -> Snapshot:
    """The snapshot of a graph, though its file was renamed; else whatever has that name."""
    if snapshot_path(name).exists() and (named := open_snapshot(name)).identity == identity:
        return named
    same = (other for other, header in list_snapshots().items() if header["identity"] == identity)
    return open_snapshot(next(same, name))


def check_snapshot(name: str) -> None:
    """Read a snapshot whole, and refuse it unless it matches its checksum."""
    if not FORMAT.read(_existing(name), recheck=True).has_checksum:
        raise KgtopicError(
            f"Snapshot {name} was written by kgtopic 0.1.0, with no checksum. "
            "Load its dump again to give it one."
        )


def remove_snapshot(name: str) -> None:
    """Delete a snapshot. The dump's files stay."""
    _existing(name, is_wanted=False).unlink()
    for triples in triple_stores().glob("*@*"):
        if name in triples.name.split("@")[::2]:
            shutil.rmtree(triples)


def language_in(header: Header) -> str:
    """The language of a snapshot, by its header as it was written."""
    return header.get("edition", {}).get("language", "en")


def snapshot_dates(store: Store | None, language: str | None = None) -> dict[str, date]:
    """The date of each snapshot, or each of a language, in a store or else on this machine."""
    if store:
        return store.dates(language)
    return {
        name: date.fromisoformat(header["date"])
        for name, header in list_snapshots(skip_damaged=False).items()
        if language in (None, language_in(header))
    }


def snapshot_for(
    dump: Dump, last_day: date | None, way_out: str = "", language: str = "en"
) -> Snapshot:
    """The snapshot named, or else the language's newest on or before the last training post.

    Undated posts take the only snapshot, if there is just one.
    """
    if isinstance(dump, str | Snapshot):
        snapshot = open_snapshot(dump)
    else:
        name = _fitting(snapshot_dates(dump, language), last_day, language, way_out)
        snapshot = dump.open(name) if dump else open_snapshot(name)
    if note := staleness_note(snapshot, last_day):
        logger.warning("%s", note)
    if snapshot.language != language and is_detectable(snapshot.language):
        logger.warning(
            "Snapshot %s is in %s and the posts are in %s, so only their capitalised names and "
            "their tags are linked.",
            *(snapshot.name, language_name(snapshot.language), language_name(language)),
        )
    return snapshot


def lack_of_graph(dump: Dump | Sequence[Dump], last_day: date | None, language: str) -> str | None:
    """What to tell the user if posts that are not English have no snapshot to choose from."""
    if isinstance(dump, Sequence | Snapshot) or language == "en" or snapshot_dates(dump, language):
        return None
    return (
        f"No snapshot is in {language_name(language)}, so the graph is left out. "
        + fetch_advice(last_day or date.today(), language)
    ).strip()


def _fitting(dates: dict[str, date], last_day: date | None, language: str, way_out: str) -> str:
    loaded = listed(f"{name} ({day})" for name, day in dates.items())
    if last_day is None and len(dates) == 1:
        (name,) = dates
        logger.info("Using the only snapshot, %s of %s.", name, dates[name])
        return name
    if last_day is None:
        raise KgtopicError(
            "The posts have no dates to choose a snapshot by. Name one with --dump; "
            f"loaded: {loaded}. {way_out}".strip()
        )
    if earlier := [(day, name) for name, day in dates.items() if day <= last_day]:
        day, name = max(earlier)
        logger.info("Using snapshot %s of %s for the posts up to %s.", name, day, last_day)
        return name
    first = "3.6" if language == "en" else f"3.6-{language}"
    remedy = f"No release is that old: run `kgtopic dump fetch {first}` and give --dump {first}."
    if advice := fetch_advice(last_day, language):
        remedy = f"{advice} Or name a later snapshot with --dump."
    which = "snapshot" if language == "en" else f"{language_name(language)} snapshot"
    raise KgtopicError(
        f"No {which} is dated on or before the last training post, {last_day} (loaded: {loaded}). "
        f"{remedy} {way_out}".strip()
    )


def staleness_note(snapshot: Snapshot | None, last_day: date | None) -> str | None:
    """What a reader must be told if a snapshot is years older than some posts."""
    if not (snapshot and last_day):
        return None
    if (years := (last_day - snapshot.date).days // 365) < STALE_YEARS:
        return None
    advice = fetch_advice(last_day, snapshot.language, later_than=snapshot.date)
    for name, header in list_snapshots().items():
        age = last_day - date.fromisoformat(header["date"])
        if 0 <= age.days < 365 * STALE_YEARS and language_in(header) == snapshot.language:
            advice = f"Snapshot {name} fits them: give --dump {name}."
    return (
        f"Snapshot {snapshot.name} ({snapshot.date}) is {years} years older than the posts, and "
        f"lacks the names of those years. {advice}".strip()
    )


def postdating_note(
    snapshot: Snapshot | None, last_day: date | None, training: str = "the training posts"
) -> str | None:
    """What a reader must be told if a snapshot is later than the last training post."""
    if not (snapshot and last_day and snapshot.date > last_day):
        return None
    return (
        f"Snapshot {snapshot.name} ({snapshot.date}) postdates {training}: "
        "its models may know things that came later."
    )


@contextmanager
def writing() -> Iterator[None]:
    """Be the only writer in the folder, and clear what a killed writer left."""
    from filelock import FileLock

    folder = snapshot_folder()
    folder.mkdir(parents=True, exist_ok=True)
    with FileLock(folder / ".lock"):
        for partial in folder.glob(f".*{_SUFFIX}.*{PARTIAL_SUFFIX}"):
            with suppress(OSError):
                partial.unlink()
        yield


def _existing(name: str, *, is_wanted: bool = True) -> Path:
    path = snapshot_path(name)
    if not path.exists():
        how = f"fetch {name}" if release_date(name) else f"load {name} FOLDER --date YYYY-MM-DD"
        loaded = list(list_snapshots())
        near = "" if release_date(name) else suggestion(name, loaded)
        raise KgtopicError(
            f"There is no snapshot named {name} in {path.parent}; loaded: {listed(loaded)}."
            + (near or (f" Get it with `kgtopic dump {how}`." if is_wanted else ""))
        )
    return path
