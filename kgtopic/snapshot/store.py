"""The folder where snapshots are kept, one file each."""

import logging
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import date
from pathlib import Path

from kgtopic.dumps.catalogue import release_for, releases
from kgtopic.errors import KgtopicError, listed
from kgtopic.files import PARTIAL_SUFFIX
from kgtopic.snapshot.embedded import Snapshot

logger = logging.getLogger(__name__)

_SUFFIX = ".snapshot"


def snapshot_folder() -> Path:
    """`$KGTOPIC_HOME`, by default the platform's data folder."""
    if home := os.environ.get("KGTOPIC_HOME"):
        return Path(home).expanduser()
    from platformdirs import user_data_path

    return user_data_path("kgtopic", appauthor=False)


def snapshot_path(name: str) -> Path:
    """Where the snapshot of that name is, or will be."""
    if not re.fullmatch(r"\w[\w.+-]{0,99}", name):
        raise KgtopicError(
            f"{name!r} cannot name a dump. Use up to 100 letters, digits, '.', '+', '-' and '_', "
            "starting with a letter or a digit."
        )
    return snapshot_folder() / (name + _SUFFIX)


def open_snapshot(dump: str | Snapshot) -> Snapshot:
    """Open a loaded dump by its name. A snapshot is returned as it is."""
    return dump if isinstance(dump, Snapshot) else Snapshot(_existing(dump))


def list_snapshots() -> list[Snapshot]:
    """All snapshots, oldest first."""
    snapshots = []
    for path in snapshot_folder().glob(f"*{_SUFFIX}"):
        try:
            snapshots.append(Snapshot(path))
        except KgtopicError as error:
            logger.warning("%s", error)
    return sorted(snapshots, key=lambda snapshot: (snapshot.date, snapshot.name))


def remove_snapshot(name: str) -> None:
    """Delete a snapshot. The dump's files stay."""
    _existing(name).unlink()


def snapshot_for(dump: str | Snapshot | None, last_day: date | None, way_out: str = "") -> Snapshot:
    """The snapshot named, or else the newest one dated on or before the last training post."""
    if dump is not None:
        return open_snapshot(dump)
    snapshots = list_snapshots()
    loaded = listed(f"{snapshot.name} ({snapshot.date})" for snapshot in snapshots)
    if last_day is None:
        raise KgtopicError(
            "The posts have no dates to choose a snapshot by. Name one with --dump; "
            f"loaded: {loaded}. {way_out}".strip()
        )
    if earlier := [snapshot for snapshot in snapshots if snapshot.date <= last_day]:
        logger.info("Using snapshot %s of %s.", earlier[-1].name, earlier[-1].date)
        return earlier[-1]
    if release := release_for(last_day):
        remedy = (
            f"Fetch DBpedia {release.name} from {release.folder} and run "
            f"`kgtopic dump load {release.name} FOLDER`"
        )
    else:
        remedy = f"No release is that old: fetch the first, {releases()[0].name}"
    raise KgtopicError(
        f"No snapshot is dated on or before the last training post, {last_day} (loaded: {loaded}). "
        f"{remedy}, or name a later snapshot with --dump. {way_out}".strip()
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


def _existing(name: str) -> Path:
    path = snapshot_path(name)
    if not path.exists():
        raise KgtopicError(
            f"There is no snapshot named {name} in {path.parent}; loaded: "
            f"{listed(snapshot.name for snapshot in list_snapshots())}. "
            f"Load it with `kgtopic dump load {name} FOLDER`."
        )
    return path
