"""`kgtopic evaluate`, `longitudinal`, `hashtags` and `parents`."""

import json
import logging
from argparse import Namespace
from pathlib import Path
from typing import TYPE_CHECKING

from kgtopic import defaults
from kgtopic.cli import options
from kgtopic.cli.commands import command
from kgtopic.cli.options import option, settings_of
from kgtopic.cli.printing import say, show_table
from kgtopic.errors import KgtopicError

if TYPE_CHECKING:
    from kgtopic.studies.outcome import Outcome

logger = logging.getLogger(__name__)

_MODELS = option("--model --models NAME...", "only these models", dest="models", action="extend")


@command(
    "score",
    options.MODEL,
    options.POSTS,
    options.BY,
    options.MOVED,
    options.output("DIR", "only print the scores"),
)
def score(arguments: Namespace) -> None:
    """Score a model on labelled posts."""
    from kgtopic.studies.page import report_folder
    from kgtopic.studies.score import score

    settings = settings_of(arguments)
    folder = report_folder(settings.folder("out"), "score") if arguments.output else None
    _report(score(settings.model(), settings.posts(), by=arguments.by), folder)


@command(
    "trends",
    options.MODEL,
    options.POSTS,
    options.BY,
    option(
        "--labelled FILE", "a labelled random sample of the posts, such as a sheet from `sample`"
    ),
    options.FAST,
    options.MOVED,
    options.output("DIR", "out"),
    options.SCHEDULER,
)
def trends(arguments: Namespace) -> None:
    """Chart each topic's share of the posts over time."""
    from kgtopic.studies.page import report_folder
    from kgtopic.studies.trends import study

    settings = settings_of(arguments)
    folder = report_folder(settings.folder("out"), "trends")
    given = {name: getattr(arguments, name) for name in ("by", "labelled", "fast", "scheduler")}
    _report(study.trends(settings.model(), settings.posts(), **given), folder)


@command(
    "evaluate",
    options.POSTS,
    option(
        "--train EPOCH...", "2011, 2011-Q3, 2011-07, or a range: 2010..2012, ..2020", required=True
    ),
    option("--test EPOCH...", "without it, cross-validate on the training epoch", default=[]),
    option(
        "--dump NAME...",
        f"the snapshot, or several to compare (default: {options.BY_DATE})",
        dest="dumps",
        action="extend",
        default=[],
    ),
    options.ENDPOINT,
    option("--refresh", "also link each test epoch to the snapshot of its own date"),
    option("--propose-roots", "propose each topic's roots from each training epoch"),
    option(
        "--protocol {all,paper}",
        "all: durable and its baselines on all posts; paper: the 19 SVMs",
        default=defaults.PROTOCOL,
    ),
    _MODELS,
    option("--adapt", "also score durable adapted to each test epoch"),
    option(
        "--disjoint-authors",
        "test only on authors that are new (the default with ctm)",
        action="store_const",
        const=True,
    ),
    option("--no-rolling", "do not also retrain on each test epoch for the next"),
    option("--no-same-epoch", "do not also score a held-out fifth of the training epoch"),
    options.MODELLING,
    options.MODEL_OPTIONS,
    options.output("DIR", "out"),
)
def evaluate(arguments: Namespace) -> None:
    """Train on one epoch and test on later ones."""
    from kgtopic.studies import cross_epoch
    from kgtopic.studies.page import report_folder

    # In `--dump 3.9 posts.csv`, the parser takes the posts for another dump.
    while len(arguments.dumps) > 1 and _is_posts(arguments.dumps[-1]):
        arguments.posts.insert(0, arguments.dumps.pop())
    settings = settings_of(arguments)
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
        same_epoch=not arguments.no_same_epoch,
        rolling=not arguments.no_rolling,
        refresh=arguments.refresh,
        propose_roots=arguments.propose_roots,
        **settings.modelling(),
    )
    _report(outcome, folder)


@command(
    "longitudinal",
    options.POSTS,
    options.dump("for each topic, " + options.BY_DATE),
    option(
        "--most-positives N",
        "in each split of each topic",
        type=options.count,
        default=defaults.MAX_POSITIVES,
    ),
    options.MODELLING,
    _MODELS,
    options.output("DIR", "out"),
    options.SCHEDULER,
)
def longitudinal(arguments: Namespace) -> None:
    """Label topics by hashtags, and measure decay over time."""
    from kgtopic.studies.longitudinal import study
    from kgtopic.studies.page import report_folder

    settings = settings_of(arguments)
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


@command(
    "hashtags",
    options.POSTS,
    option("--seeds HASHTAG...", required=True),
    option("--top N", "how many", type=options.count, default=30),
    options.output("hashtags.csv", "a table"),
)
def hashtags(arguments: Namespace) -> None:
    """Suggest more hashtags for a topic from a few seeds."""
    from kgtopic.files import output_file
    from kgtopic.labelling.suggestions import suggest_hashtags
    from kgtopic.spreadsheets import csv_bytes

    table = suggest_hashtags(
        settings_of(arguments, writes="csv").posts(), arguments.seeds, arguments.top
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


@command("parents", options.dump(), option("--topics TOML", "default: those of kgtopic.toml"))
def parents(arguments: Namespace) -> None:
    """Propose topics' parents from the category tree."""
    from kgtopic.features.parents import proposed_parents
    from kgtopic.topics import read_topics

    settings = settings_of(arguments)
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


def _is_posts(word: str) -> bool:
    from kgtopic.snapshot.store import is_dump_name, list_snapshots

    return not is_dump_name(word) or (Path(word).exists() and word not in list_snapshots())


def _report(outcome: Outcome, folder: Path | None) -> None:
    from kgtopic.studies.page import printed_tables, write_report

    report = folder and write_report(outcome, folder)
    for at, table in enumerate(printed_tables(outcome)):
        say("\n" * bool(at) + table.caption)
        cells = [[cell.text for cell in row] for row in table.cells]
        show_table(table.header, cells, table.text_columns)
    for note in outcome.notes:
        logger.info("%s", note)
    if folder:
        logger.info("Wrote %s and %s.", folder / f"{next(iter(outcome.tables))}.csv", report)
