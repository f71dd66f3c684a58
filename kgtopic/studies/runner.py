"""What all studies do alike: choose snapshots, and gather rows and notes into an outcome."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import date
from typing import Any

import polars as pl

from kgtopic import defaults
from kgtopic.errors import KgtopicError, listed
from kgtopic.models.pipeline import Pipeline
from kgtopic.snapshot.interface import Snapshot
from kgtopic.snapshot.store import WITHOUT_GRAPH, Dump, postdating_note, snapshot_for
from kgtopic.studies.outcome import Outcome

Row = dict[str, Any]


@dataclass(frozen=True)
class Graph:
    """The snapshot of some training posts, and what each row of their results records of it."""

    snapshot: Snapshot | None
    columns: Row


class Runner:
    """One run of a study. Its `tables` are in the outcome even if they stay empty."""

    def __init__(self, *, dump: Dump, graph: bool, seed: int, tables: Iterable[str] = ()) -> None:
        self.seed = seed
        self._dump, self._graph = dump, graph
        self._parts: dict[str, list[pl.DataFrame]] = {name: [] for name in tables}
        self._notes: dict[str, None] = {}
        self._snapshots: dict[str, None] = {}

    @classmethod
    def of_model(cls, model: Pipeline, tables: Iterable[str]) -> "Runner":
        """For a study of a model that is already trained."""
        runner = cls(
            dump=model.snapshot, graph=bool(model.snapshot), seed=defaults.SEED, tables=tables
        )
        runner.graph_for(None)
        return runner

    def graph_for(self, last_day: date | None, training: str = "the training posts") -> Graph:
        """Choose the snapshot for training posts, and note if it is later than they are."""
        snapshot = None
        if self._graph:
            snapshot = snapshot_for(self._dump, last_day, WITHOUT_GRAPH)
            self._snapshots[f"{snapshot.name} ({snapshot.date})"] = None
        if note := postdating_note(snapshot, last_day, training):
            self.note(note)
        columns = {
            "snapshot": snapshot and snapshot.name,
            "snapshot_postdates_training": bool(note),
        }
        return Graph(snapshot, columns)

    def note(self, *notes: str) -> None:
        """Tell the reader something, once."""
        self._notes |= dict.fromkeys(notes)

    def add(self, name: str, rows: pl.DataFrame | Iterable[Row], **first: str) -> None:
        """Append rows to a table, with some constant columns in front."""
        if not isinstance(rows, pl.DataFrame):
            rows = pl.DataFrame(list(rows), infer_schema_length=None)
        parts = self._parts.setdefault(name, [])
        if rows.width:
            constants = {column: pl.lit(value) for column, value in first.items()}
            parts.append(rows.with_columns(**constants).select(*first, *rows.columns))

    def table(self, name: str) -> pl.DataFrame:
        """The rows so far."""
        parts = self._parts.get(name)
        return pl.concat(parts, how="vertical_relaxed") if parts else pl.DataFrame()

    def require_results(self, failure: str) -> None:
        """Stop, with the notes as the reason, if nothing was scored."""
        if not self._parts.get("results"):
            raise KgtopicError(" ".join([failure, *self._notes]))

    def outcome(self, kind: str, **settings: str) -> Outcome:
        """Everything gathered."""
        settings |= {"snapshot": listed(self._snapshots), "seed": str(self.seed)}
        tables = {name: self.table(name) for name in self._parts}
        return Outcome(kind, tables, settings, list(self._notes))
