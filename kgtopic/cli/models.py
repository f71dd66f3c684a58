"""`kgtopic train`, `predict` and `explain`."""

import codecs
import logging
import sys
from argparse import Namespace
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from kgtopic import defaults
from kgtopic.cli import options
from kgtopic.cli.commands import command
from kgtopic.cli.options import option, settings_of
from kgtopic.cli.printing import say, show_table
from kgtopic.errors import KgtopicError, counted, listed
from kgtopic.files import output_file, output_folder

logger = logging.getLogger(__name__)

REASONS_OF_A_KIND = 6


@command(
    "train",
    options.POSTS,
    options.dump(options.BY_DATE),
    option(
        "--model NAME",
        "durable, ctm, tfidf, or one of the paper's, such as Cls_SFG",
        default=defaults.LEARNER,
    ),
    option("--train --epoch EPOCH", "train on this epoch's posts alone", dest="epoch"),
    options.MODELLING,
    options.MODEL_OPTIONS,
    option("-o --output MODEL", "the file to write", required=True),
)
def train(arguments: Namespace) -> None:
    """Train a classifier."""
    from kgtopic.learners import LEARNERS
    from kgtopic.models import training

    settings, path = settings_of(arguments), _model_path(arguments)
    shared = settings.modelling()
    if "checkpoint" in LEARNERS[arguments.model].options:
        shared["options"] = {"checkpoint": f"{path}.checkpoint"} | shared.get("options", {})
    model = training.train(settings.posts(), model=arguments.model, epoch=arguments.epoch, **shared)
    model.save(path)
    facts = model.info()
    logger.info(
        "Trained %s on %s posts: %s. Wrote %s.", model.name, facts["posts"], facts["topics"], path
    )
    if facts["held-out macro-F1"] != "not known":
        logger.info(
            "Macro-F1 on held-out posts of the same period: %s.", facts["held-out macro-F1"]
        )


@command(
    "predict",
    options.MODEL,
    options.POSTS,
    options.MOVED,
    options.FAST,
    option("--adapt", "let the new posts inform each other's scores"),
    option("--top N", "write only each topic's N highest-scoring posts", type=options.count),
    option("--topic NAME", "with --top: only this topic"),
    options.output("predictions.csv"),
    option("--to {csv,jsonl,parquet}", "default: by the output's ending, else csv"),
    options.SCHEDULER,
)
def predict(arguments: Namespace) -> None:
    """Label posts with a model."""
    from kgtopic.models.prediction import DECIMALS, Predictions
    from kgtopic.tables import write_batches

    settings = settings_of(arguments, writes="csv, .jsonl or .parquet")
    if arguments.topic and arguments.top is None:
        raise KgtopicError("--topic goes with --top N.")
    model = settings.model()
    predictions = Predictions(
        model,
        settings.posts(),
        adapt=arguments.adapt,
        fast=arguments.fast,
        scheduler=arguments.scheduler,
    )
    batches: Iterable[Any] = (rows.drop("text") for rows in predictions)
    if arguments.top is not None:
        batches = [predictions.top(arguments.top, arguments.topic)]
    write_batches(batches, arguments.output, arguments.to, DECIMALS)
    used = (
        f", with snapshot {model.snapshot.name} of {model.snapshot.date}" if model.snapshot else ""
    )
    logger.info(
        "Scored %s%s. %s",
        counted(predictions.count, "post"),
        used,
        predictions.health.verdict(model, fast=arguments.fast),
    )


@command(
    "explain",
    options.MODEL,
    option("TEXT"),
    options.MOVED,
    option("--topic NAME", "the topic to explain (default: the best)"),
)
def explain(arguments: Namespace) -> None:
    """Show the words, entities and graph facts behind a score."""
    from kgtopic.models import explanation

    model = settings_of(arguments).model()
    found = explanation.explain(model, arguments.text, arguments.topic)
    best = sorted(found.scores.items(), key=lambda item: -item[1])[:5]
    show_table(
        ["topic", "score", ""], [(topic, f"{score:.3f}", _bar(score)) for topic, score in best], 3
    )
    say(
        f"\nWhat {found.topic} ({found.scores[found.topic]:.3f}) would lose, in log-odds, "
        "without each of these:\n"
    )
    kinds = sorted(
        found.reasons.partition_by("kind"),
        key=lambda part: {"word": 0, "entity": 1}.get(part["kind"][0], 2),
    )
    largest = max(map(abs, found.reasons["effect"]), default=1)
    rows = [
        (kind, feature, source, f"{effect:+.2f}", _bar(effect / largest))
        for part in kinds
        for kind, feature, source, effect in part.head(REASONS_OF_A_KIND).iter_rows()
    ]
    show_table(["kind", "feature", "from", "effect", ""], rows, 5)


@command("info", options.MODEL, options.MOVED)
def info(arguments: Namespace) -> None:
    """Say what a model was trained on, with a paragraph to cite."""
    facts = settings_of(arguments).model().info()
    methods = facts.pop("methods")
    show_table(["", ""], facts.items(), text_columns=2)
    say(f"\n{methods}")


@command(
    "sample",
    options.MODEL,
    options.POSTS,
    option("-n N", "how many posts", type=options.count, required=True),
    option(
        "--random SHARE",
        "the part drawn at random, for score and trends",
        type=float,
        default=defaults.RANDOM_SHARE,
    ),
    option("--seed N", type=options.count, default=defaults.SEED),
    options.MOVED,
    options.output("to-label.csv"),
)
def sample(arguments: Namespace) -> None:
    """Write a sheet of posts to label."""
    from kgtopic.models.sheets import sample_sheet
    from kgtopic.spreadsheets import csv_bytes

    settings = settings_of(arguments, writes="csv")
    if arguments.output and Path(arguments.output).is_file():
        raise KgtopicError(
            f"{arguments.output} exists, and may hold labels. Give another name, or delete it."
        )
    model = settings.model()
    sheet = sample_sheet(
        model, settings.posts(), arguments.n, random_share=arguments.random, seed=arguments.seed
    )
    with output_file(arguments.output) as file:
        # Without the mark, Excel would not read the file as UTF-8.
        file.write((codecs.BOM_UTF8 if arguments.output else b"") + csv_bytes(sheet))
    logger.info(
        "Label these %s posts with: %s; a new topic; or none.%s",
        f"{len(sheet):,}",
        listed((repr(topic) if "," in topic else topic for topic in model.topics), 50),
        "" if model.is_exclusive else " Part several labels with `;`.",
    )


@command(
    "update",
    options.MODEL,
    options.POSTS,
    options.MOVED,
    option("-o --output MODEL", "the file to write", required=True),
)
def update(arguments: Namespace) -> None:
    """Fold new labels into a model, without its old posts."""
    settings, path = settings_of(arguments), _model_path(arguments)
    model = settings.model().update(settings.posts())
    model.save(path)
    logger.info("Learned from %s more posts. Wrote %s.", f"{model.about['updates'][-1]:,}", path)


def _model_path(arguments: Namespace) -> Path:
    """Where a model is to be written, once it is clear that it can be."""
    from kgtopic.models.model import FORMAT

    path = Path(arguments.output)
    output_folder(path.parent)
    if path.is_dir():
        raise KgtopicError(f"{path} is a folder; a model is one file.")
    FORMAT.check_target(path)
    return path


def _bar(share: float) -> str:
    gain, loss = "█░" if "utf" in (sys.stdout.encoding or "").lower() else "+-"
    return (gain if share > 0 else loss) * round(12 * abs(share))
