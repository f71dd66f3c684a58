"""Writing an outcome's tables and its `report.html`."""

import os
from pathlib import Path

import jinja2

from kgtopic import __version__
from kgtopic.evaluation.outcome import Outcome
from kgtopic.files import output_folder, whole_file
from kgtopic.report import comparison, longitudinal, paper
from kgtopic.report.parts import Section, Table
from kgtopic.spreadsheets import write_csv

_PAGES = {
    "paper": ("Cross-epoch evaluation, paper protocol", paper.sections),
    "comparison": ("Cross-epoch evaluation", comparison.sections),
    "longitudinal": ("Longitudinal study", longitudinal.sections),
}


def sections_of(outcome: Outcome) -> list[Section]:
    """The sections of an outcome's report."""
    return [section for section in _PAGES[outcome.kind][1](outcome.tables) if section.figures]


def summary_of(outcome: Outcome) -> Table:
    """The table that the report opens with."""
    return next(figure for figure in sections_of(outcome)[0].figures if isinstance(figure, Table))


def write_report(outcome: Outcome, output: str | os.PathLike[str]) -> Path:
    """Write each table as CSV, and `report.html`, to a folder; return the report's path."""
    folder = output_folder(output)
    for name, table in outcome.tables.items():
        write_csv(table, folder / f"{name}.csv", decimals=6)
    environment = jinja2.Environment(
        autoescape=True, trim_blocks=True, undefined=jinja2.StrictUndefined
    )
    template = environment.from_string(Path(__file__).with_suffix(".html").read_text("utf-8"))
    page = template.render(
        title=_PAGES[outcome.kind][0],
        settings=outcome.settings | {"kgtopic": __version__},
        notes=outcome.notes,
        sections=sections_of(outcome),
    )
    with whole_file(folder / "report.html") as file:
        file.write(page.encode())
    return folder / "report.html"
