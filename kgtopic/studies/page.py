"""Writing an outcome's tables and its `report.html`."""

import os
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path

import jinja2
import polars as pl

from kgtopic import __version__
from kgtopic.files import harmless, output_folder, refuse_to_replace, whole_file
from kgtopic.spreadsheets import write_csv
from kgtopic.studies import score
from kgtopic.studies.comparison import report as comparison
from kgtopic.studies.figures import Section, Table
from kgtopic.studies.longitudinal import report as longitudinal
from kgtopic.studies.outcome import Outcome
from kgtopic.studies.paper import report as paper
from kgtopic.studies.trends import study as trends


@dataclass(frozen=True)
class _Page:
    title: str
    sections: Callable[[Mapping[str, pl.DataFrame]], Iterable[Section]]
    tables: str

    @property
    def files(self) -> list[str]:
        return [*(f"{table}.csv" for table in self.tables.split()), "report.html"]


_PAGES = {
    "score": _Page("Scores", score.sections, "results summary epochs confusion"),
    "trends": _Page("Trends", trends.sections, "trends"),
    "paper": _Page(
        "Cross-epoch evaluation, paper protocol",
        paper.sections,
        "results coverage features top_features topic_graphs topic_roots",
    ),
    "comparison": _Page(
        "Cross-epoch evaluation",
        comparison.sections,
        "results summary coverage topic_graphs topic_roots",
    ),
    "longitudinal": _Page(
        "Longitudinal study",
        longitudinal.sections,
        "results summary difference decay trend hashtags splits top_posts corpus information "
        "top_features attributes",
    ),
}


def report_folder(output: str | os.PathLike[str], kind: str) -> Path:
    """Check that a kind of report would replace nothing in a folder but an earlier report."""
    folder = output_folder(output)
    earlier = _earlier_files(folder)
    refuse_to_replace(folder, (name for name in _PAGES[kind].files if name not in earlier))
    return folder


def sections_of(outcome: Outcome) -> list[Section]:
    """The sections of an outcome's report."""
    return [s for s in _PAGES[outcome.kind].sections(outcome.tables) if s.figures]


def printed_tables(outcome: Outcome) -> list[Table]:
    """The table that the report opens with, and any others that a terminal should show."""
    return [
        next(figure for figure in section.figures if isinstance(figure, Table))
        for at, section in enumerate(sections_of(outcome))
        if section.is_printed or not at
    ]


def write_report(outcome: Outcome, output: str | os.PathLike[str]) -> Path:
    """Write each table as CSV, and `report.html`, to a folder; return the report's path.

    >>> outcome = kgtopic.evaluate("posts.csv", train=2010, test=2011, models=["tfidf"])
    >>> kgtopic.write_report(outcome, "report").name
    'report.html'
    """
    folder, kind = report_folder(output, outcome.kind), _PAGES[outcome.kind]
    tables = {f"{name}.csv": table for name, table in outcome.tables.items() if table.width}
    stale = set(_earlier_files(folder)) - {"report.html", *tables}
    environment = jinja2.Environment(
        autoescape=True, trim_blocks=True, undefined=jinja2.StrictUndefined
    )
    environment.filters["harmless"] = harmless
    template = environment.from_string(Path(__file__).with_suffix(".html").read_text("utf-8"))
    page = template.render(
        title=kind.title,
        settings=outcome.settings | {"kgtopic": __version__},
        notes=outcome.notes,
        sections=sections_of(outcome),
    )
    with whole_file(folder / "report.html") as file:
        file.write(page.encode())
    for name, table in tables.items():
        write_csv(table, folder / name, decimals=6)
    for name in stale:
        (folder / name).unlink(missing_ok=True)
    return folder / "report.html"


def _earlier_files(folder: Path) -> list[str]:
    report = folder / "report.html"
    text = report.read_text("utf-8", "replace") if report.is_file() else ""
    return next((p.files for p in _PAGES.values() if f"<title>{p.title} · kgtopic<" in text), [])
