"""What all studies do alike: choose snapshots, and gather rows and notes into an outcome."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import date
from typing import Any

import polars as pl

from kgtopic import defaults
from kgtopic.errors import KgtopicError, listed
from kgtopic.models.pipeline import Pipeline
from kgtopic.snapshot.interface import Snapshot
from kgtopic.snapshot.store import (
    WITHOUT_GRAPH,
    Dump,
    open_snapshot,
    postdating_note,
    snapshot_dates,
    snapshot_for,
    staleness_note,
)
from kgtopic.studies.outcome import Outcome
from kgtopic.text.languages import Language

Row = dict[str, Any]
# What a snapshot is to some training posts: older than the newest that does not postdate them,
# that one, or later; or that of a test epoch's own date, which the models were not trained with.
STALE, FITTING, LATER, REFRESHED = "stale", "fitting", "later", "refreshed"


@dataclass(frozen=True)
class Graph:
    """The snapshot of some training posts, and what each row of their results records of it."""

    snapshot: Snapshot | None
    columns: Row

    def tested_with(self, snapshot: Snapshot) -> Graph:
        """For the same models, on posts that are linked to another snapshot."""
        return Graph(snapshot, self.columns | {"graph": REFRESHED, "test_snapshot": snapshot.name})


class Runner:
    """One run of a study. Its `tables` are in the outcome even if they stay empty."""

    def __init__(
        self,
        *,
        dump: Dump | Sequence[Dump],
        graph: bool,
        language: Language,
        seed: int,
        tables: Iterable[str] = (),
    ) -> None:
        self.language, self.seed = language, seed
        self._dumps: list[Any] = list(dump) or [None] if isinstance(dump, list | tuple) else [dump]
        self._graph = graph
        self._parts: dict[str, list[pl.DataFrame]] = {name: [] for name in tables}
        self._notes: dict[str, None] = {}
        self._snapshots: dict[str, None] = {}

    @classmethod
    def of_model(cls, model: Pipeline, tables: Iterable[str]) -> Runner:
        """For a study of a model that is already trained."""
        runner = cls(
            dump=model.snapshot,
            graph=bool(model.snapshot),
            language=model.language,
            seed=defaults.SEED,
            tables=tables,
        )
        runner.graph_for(None)
        return runner

    def graph_for(self, last_day: date | None, training: str = "the training posts") -> Graph:
        """Choose the snapshot for training posts, and note if it is later than they are."""
        return self._graph_of(self._dumps[0], last_day, training)

    def graphs_for(self, last_day: Any, training: str) -> list[Graph]:
        """A graph for each dump, with its role. The first fits best, and the rest are by date."""
        graphs = [self._graph_of(dump, last_day, training) for dump in self._dumps]
        by_name = {
            graph.snapshot.name: (graph.snapshot, graph) for graph in graphs if graph.snapshot
        }
        if not by_name:
            return graphs[:1]
        dated = sorted(by_name.values(), key=lambda pair: (pair[0].date, pair[0].name))
        main = max(sum(snapshot.date <= last_day for snapshot, _ in dated) - 1, 0)
        graphs = []
        for at, (snapshot, graph) in enumerate(dated):
            role = LATER if snapshot.date > last_day else FITTING if at == main else STALE
            columns = graph.columns | {"graph": role, "test_snapshot": snapshot.name}
            graphs.insert(0 if at == main else at, Graph(snapshot, columns))
        return graphs

    def refreshed(self, graphs: Sequence[Graph], last_day: Any) -> Graph:
        """The first of the graphs, tested with the snapshot of a later day.

        That is one of them, or any other in the same place.
        """
        named = [graph.snapshot for graph in graphs if graph.snapshot]
        store = named[0].store
        dates = snapshot_dates(store, named[0].language) | {s.name: s.date for s in named}
        _, name = max(
            ((day, name) for name, day in dates.items() if named[0].date < day <= last_day),
            default=(None, named[0].name),
        )
        snapshot = next((s for s in named if s.name == name), None) or (
            store.open(name) if store else open_snapshot(name)
        )
        self._snapshots[f"{snapshot.name} ({snapshot.date})"] = None
        return graphs[0].tested_with(snapshot)

    def _graph_of(self, dump: Dump, last_day: date | None, training: str) -> Graph:
        snapshot = None
        if self._graph:
            snapshot = snapshot_for(dump, last_day, WITHOUT_GRAPH, self.language.code)
            self._snapshots[f"{snapshot.name} ({snapshot.date})"] = None
        if note := postdating_note(snapshot, last_day, training):
            self.note(note)
        if stale := staleness_note(snapshot, last_day):
            self.note(stale)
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
        return pl.concat(parts, how="diagonal_relaxed") if parts else pl.DataFrame()

    def require_results(self, failure: str) -> None:
        """Stop, with the notes as the reason, if nothing was scored."""
        if not self._parts.get("results"):
            raise KgtopicError(" ".join([failure, *self._notes]))

    def outcome(self, kind: str, **settings: str) -> Outcome:
        """Everything gathered."""
        settings |= {"snapshot": listed(self._snapshots), "seed": str(self.seed)}
        tables = {name: self.table(name) for name in self._parts}
        return Outcome(kind, tables, settings, list(self._notes))
