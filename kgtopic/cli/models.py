"""`kgtopic train`, `predict` and `explain`."""

import logging
import sys
from argparse import Namespace
from pathlib import Path

from kgtopic import defaults
from kgtopic.cli import options
from kgtopic.cli.commands import command
from kgtopic.cli.options import option, settings_of
from kgtopic.cli.printing import say, show_table
from kgtopic.errors import KgtopicError, listed
from kgtopic.files import output_file, output_folder

logger = logging.getLogger(__name__)

REASONS_OF_A_KIND = 6
_MODEL = option("MODEL")
_MOVED = (
    options.dump("the model's own"),
    option("--encoder DIR", "the model's encoder, if its folder has moved"),
)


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
    from kgtopic.models.model import FORMAT

    settings, path = settings_of(arguments), Path(arguments.output)
    output_folder(path.parent)
    if path.is_dir():
        raise KgtopicError(f"{path} is a folder; a model is one file.")
    FORMAT.check_target(path)
    shared = settings.modelling()
    if "checkpoint" in LEARNERS[arguments.model].options:
        shared["options"] = {"checkpoint": f"{path}.checkpoint"} | shared.get("options", {})
    model = training.train(settings.posts(), model=arguments.model, epoch=arguments.epoch, **shared)
    model.save(path)
    sizes = zip(model.topics, model.about["posts_by_topic"], strict=True)
    topics = listed(f"{topic} ({size:,})" for topic, size in sizes)
    logger.info(
        "Trained %s on %s posts: %s. Wrote %s.",
        model.name,
        f"{model.about['posts']:,}",
        topics,
        path,
    )


@command(
    "predict",
    _MODEL,
    options.POSTS,
    *_MOVED,
    option("--fast", "never run the transformer: far faster, and a little less right"),
    option("--adapt", "let the new posts inform each other's scores"),
    option("--top N", "write only each topic's N highest-scoring posts", type=options.count),
    option("--topic NAME", "with --top: only this topic"),
    options.output("predictions.csv"),
    options.SCHEDULER,
)
def predict(arguments: Namespace) -> None:
    """Label posts with a model."""
    from kgtopic.models.prediction import DECIMALS, Predictions
    from kgtopic.spreadsheets import csv_bytes

    settings = settings_of(arguments, writes="csv")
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


@command(
    "explain",
    _MODEL,
    option("TEXT"),
    *_MOVED,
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


def _bar(share: float) -> str:
    gain, loss = "█░" if "utf" in (sys.stdout.encoding or "").lower() else "+-"
    return (gain if share > 0 else loss) * round(12 * abs(share))
