"""`kgtopic train`, `predict` and `explain`."""

import logging
import sys
from argparse import Namespace
from pathlib import Path

from kgtopic.cli.printing import say, show_table
from kgtopic.cli.settings import Settings
from kgtopic.errors import KgtopicError, listed
from kgtopic.files import output_file, output_folder
from kgtopic.models.model import FORMAT, load_model

logger = logging.getLogger(__name__)

REASONS_OF_A_KIND = 6


def train(arguments: Namespace) -> None:
    """Train a model and save it."""
    from kgtopic.models import training

    settings, output = Settings(arguments), Path(arguments.output)
    output_folder(output.parent)
    if output.is_dir():
        raise KgtopicError(f"{output} is a folder; a model is one file.")
    FORMAT.check_target(output)
    shared = settings.modelling()
    if arguments.model.lower() == "ctm":
        shared["options"] = {"checkpoint": f"{output}.checkpoint"} | shared.get("options", {})
    model = training.train(settings.posts(), model=arguments.model, epoch=arguments.epoch, **shared)
    model.save(output)
    sizes = zip(model.topics, model.about["posts_by_topic"], strict=True)
    topics = listed(f"{topic} ({size:,})" for topic, size in sizes)
    logger.info(
        "Trained %s on %s posts: %s. Wrote %s.",
        model.name,
        f"{model.about['posts']:,}",
        topics,
        output,
    )
    if model.snapshot and model.about["snapshot_postdates_training"]:
        logger.info(
            "Snapshot %s (%s) postdates the training posts.",
            model.snapshot.name,
            model.snapshot.date,
        )


def predict(arguments: Namespace) -> None:
    """Write `predictions.csv`, or the top posts."""
    from kgtopic.models.prediction import DECIMALS, Predictions
    from kgtopic.spreadsheets import csv_bytes

    settings = Settings(arguments, writes="csv")
    if arguments.topic and arguments.top is None:
        raise KgtopicError("--topic goes with --top N.")
    model = load_model(
        arguments.model, dump=settings.dump(from_file=False), encoder=arguments.encoder
    )
    predictions = Predictions(
        model, settings.posts(), adapt=arguments.adapt, scheduler=arguments.scheduler
    )
    if arguments.top is None:
        predictions.write(arguments.output)
    else:
        with output_file(arguments.output) as file:
            file.write(
                csv_bytes(predictions.top(arguments.top, arguments.topic), decimals=DECIMALS)
            )
    logger.info(
        "Scored %s posts. %s", f"{predictions.count:,}", model.gauge.verdict(predictions.drift)
    )


def explain(arguments: Namespace) -> None:
    """Show what is behind a score."""
    from kgtopic.models import explanation

    model = load_model(
        arguments.model, dump=Settings(arguments).dump(from_file=False), encoder=arguments.encoder
    )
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


def _bar(share: float) -> str:
    gain, loss = "█░" if "utf" in (sys.stdout.encoding or "").lower() else "+-"
    return (gain if share > 0 else loss) * round(12 * abs(share))
