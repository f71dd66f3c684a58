"""`score`: how right a saved model is on labelled posts, and its report."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import polars as pl
from scipy.sparse import csr_array

from kgtopic import defaults, progress
from kgtopic.models.pipeline import Pipeline
from kgtopic.models.sheets import labelled_for
from kgtopic.parallel import in_threads
from kgtopic.posts.batches import batches_of
from kgtopic.posts.epochs import period_names
from kgtopic.posts.reader import PostReader, Posts
from kgtopic.studies.figures import Cell, Section, Table
from kgtopic.studies.grids import Tables, grid, lines, with_interval
from kgtopic.studies.outcome import Outcome
from kgtopic.studies.runner import Row, Runner
from kgtopic.studies.topic_scores import TopicScores

MAX_CONFUSED_TOPICS = 40


def score(model: Pipeline, posts: Posts, *, by: str = defaults.PERIOD) -> Outcome:
    """Precision, recall and F1 by topic, in all and by day, week, month, quarter or year.

    Of a sheet from `sample`, only the random part counts. The tables are `results`, `summary`,
    `epochs` and `confusion`.

    >>> outcome = kgtopic.score(kgtopic.load_model("demo.model"), "posts.csv")
    >>> outcome["summary"]["epoch"].tolist()
    ['all', '2010', '2011', '2012']
    """
    reader = PostReader.of(posts)
    table, targets = labelled_for(model, reader, random_only=True)
    epochs = period_names(table["date"], by)
    with progress.task("Predicting", len(table)) as advance:
        parts = []
        for part in in_threads(lambda batch: model.scores(model.inputs(batch)), batches_of(table)):
            parts.append(part)
            advance(len(part))
    scores, runner = np.vstack(parts), Runner.of_model(model, ("results", "summary", "epochs"))
    chosen = model.chosen(scores)
    whole = TopicScores.of(chosen, scores, targets, runner.seed, absent_count=False)
    runner.add("results", whole.rows)
    runner.add("summary", [whole.summary], epoch="all")
    for epoch in epochs.drop_nulls().unique().sort():
        inside = (epochs == epoch).fill_null(False).to_numpy()
        own = TopicScores.of(
            chosen[inside], scores[inside], targets[inside], runner.seed, absent_count=False
        )
        runner.add("epochs", own.rows, epoch=epoch)
        runner.add("summary", [own.summary], epoch=epoch)
    # The last row and column are for posts with no topic.
    truth, given = (
        csr_array(np.c_[m, ~m.any(axis=1)].astype(np.int32)) for m in (targets.matrix, chosen)
    )
    cells = (truth.T @ given).tocoo()
    labels = {
        "label": np.append(targets.topics, "(no topic)")[cells.row],
        "predicted": np.append(model.topics, "(no topic)")[cells.col],
    }
    runner.add("confusion", pl.DataFrame(labels | {"posts": cells.data}).sort("label", "predicted"))
    dates = model.about["dates"]
    if (
        dates
        and table["date"]
        .dt.date()
        .cast(pl.String)
        .is_between(pl.lit(dates[0]), pl.lit(dates[1]))
        .any()
    ):
        runner.note(
            "Some posts are from the training period. "
            "If the model was trained on them, these scores are too high."
        )
    return runner.outcome("score", model=model.name, posts=reader.name)


def sections(tables: Tables) -> Iterator[Section]:
    """The sections of the report."""
    summary, epochs = tables["summary"], tables["epochs"]
    metrics = ("precision", "recall", "f1")
    rows: list[list[Cell | str]] = [
        [row["topic"], *(with_interval(row, name) for name in metrics), f"{row['positives']:,}"]
        for row in tables["results"].iter_rows(named=True)
    ]
    whole = summary.row(0, named=True)
    rows.append(["macro-average", "", "", with_interval(whole, "f1"), f"{whole['posts']:,}"])
    yield Section(
        "Summary",
        "With 95% bootstrap intervals. The average is over the topics that have posts.",
        [Table("Scores by topic", ["topic", "precision", "recall", "F1", "posts"], rows)],
    )
    if len(summary) > 2:
        macro = summary[1:].with_columns(topic=pl.lit("macro-F1"))
        charts = [
            lines(caption, table, "epoch", "f1", "topic", "F1", bands=True)
            for caption, table in (("All topics", macro), ("Each topic", epochs))
        ]
        yield Section("By epoch", "The figures are in summary.csv and epochs.csv.", charts)
    confusion = tables["confusion"].with_columns(
        share=pl.col("posts") / pl.col("posts").sum().over("label")
    )
    if confusion["label"].n_unique() <= MAX_CONFUSED_TOPICS:
        matrix = grid(
            "Confusion matrix",
            confusion.sort("predicted", "label"),
            "label",
            "predicted",
            _confused,
        )
        matrix = replace(matrix, rows=sorted(matrix.rows, key=lambda row: str(row[0])))
        yield Section(
            "Confusion",
            "A row for each true label, and a column for each that the model gave.",
            [matrix],
        )


def _confused(row: Row) -> Cell:
    return Cell(
        f"{row['posts']:,}", row["share"] if row["label"] == row["predicted"] else -row["share"]
    )
