"""Where kgtopic keeps its data."""

import os
from pathlib import Path


def snapshot_folder() -> Path:
    """`$KGTOPIC_HOME`, by default the platform's data folder."""
    if home := os.environ.get("KGTOPIC_HOME"):
        return Path(home).expanduser()
    from platformdirs import user_data_path

    return user_data_path("kgtopic", appauthor=False)


def triple_stores() -> Path:
    """Where `sparql run` keeps its stores, each named `NAME@IDENTITY` after its dumps."""
    return snapshot_folder() / "triples"
