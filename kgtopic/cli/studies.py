"""`kgtopic evaluate`, `longitudinal`, `hashtags` and `parents`."""

import json
import logging
from argparse import Namespace
from pathlib import Path

from kgtopic.cli.printing import say, show_table
from kgtopic.cli.settings import Settings
from kgtopic.errors import KgtopicError
from kgtopic.studies.outcome import Outcome

logger = logging.getLogger(__name__)


def evaluate(arguments: Namespace) -> None:
    """Train on one epoch, test on later ones, and report."""
    from kgtopic.studies import cross_epoch
    from kgtopic.studies.page import report_folder

    settings = Settings(arguments)
    kind = "paper" if arguments.protocol == "paper" else "comparison"
    folder = report_folder(settings.folder("out"), kind)
    outcome = cross_epoch.evaluate(
        settings.posts(),
        train=arguments.train,
        test=arguments.test,
        protocol=arguments.protocol,
        models=arguments.models,
        adapt=arguments.adapt,
        disjoint_authors=arguments.disjoint_authors,
        rolling=not arguments.no_rolling,
        **settings.modelling(),
    )
    _report(outcome, folder)


def longitudinal(arguments: Namespace) -> None:
    """Run the longitudinal study, and report."""
    from kgtopic.studies.longitudinal import study
    from kgtopic.studies.page import report_folder

    settings = Settings(arguments)
    folder = report_folder(settings.folder("out"), "longitudinal")
    _report(
        study.longitudinal(
            settings.posts(),
            models=arguments.models,
            most_positives=arguments.most_positives,
            scheduler=arguments.scheduler,
            **settings.modelling(),
        ),
        folder,
    )


def hashtags(arguments: Namespace) -> None:
    """Suggest hashtags."""
    from kgtopic.files import output_file
    from kgtopic.labelling.suggestions import suggest_hashtags
    from kgtopic.spreadsheets import csv_bytes

    table = suggest_hashtags(
        Settings(arguments, writes="csv").posts(), arguments.seeds, arguments.top
    )
    if arguments.output:
        with output_file(arguments.output) as file:
            file.write(csv_bytes(table, decimals=3))
    else:
        rows = [
            (tag, day or "", f"{posts:,}", f"{shared:,}", f"{score:.2f}")
            for tag, day, posts, shared, score in table.iter_rows()
        ]
        show_table(
            ["hashtag", "first use", "posts", "with a seed", "likeness"], rows, text_columns=2
        )


def parents(arguments: Namespace) -> None:
    """Print proposed parents as TOML."""
    from kgtopic.features.parents import proposed_parents
    from kgtopic.topics import read_topics

    settings = Settings(arguments)
    topics = read_topics(settings.topics())
    if not topics:
        raise KgtopicError("Name the topics' file with --topics.")
    proposed = proposed_parents(settings.snapshot(), topics)
    for name, names in proposed.items():
        say(
            f"[topics.{json.dumps(name, ensure_ascii=False)}]\nparents = "
            f"{json.dumps(names, ensure_ascii=False)}\n"
        )
    logger.info(
        "%d of %d topics lie below another in the category tree.", len(proposed), len(topics)
    )


def _report(outcome: Outcome, folder: Path) -> None:
    from kgtopic.studies.page import summary_of, write_report

    report = write_report(outcome, folder)
    summary = summary_of(outcome)
    say(summary.caption)
    show_table(
        summary.header, [[cell.text for cell in row] for row in summary.cells], summary.text_columns
    )
    for note in outcome.notes:
        logger.info("%s", note)
    logger.info("Wrote %s and %s.", folder / "results.csv", report)
