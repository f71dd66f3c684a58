"""`durable`, its ablations and its baselines on three corpora: DUMP POSTS_FOLDER [CORPUS...].

Each test epoch is given in two parts: the one that the design was developed on, and the rest.
"""

import sys
from pathlib import Path

import polars as pl
from tables import print_table

import kgtopic
from kgtopic import defaults
from kgtopic.features.encoders import open_encoder
from kgtopic.posts.repeats import without_repeats

MODELS = [
    "durable",
    "durable+adapt",
    "durable-no-graph",
    "durable-no-encoder",
    "tfidf",
    "encoder",
    "tfidf+encoder",
    "paper-best",
    "Cls_SFF",
]
POSTS_OF_AN_EVENT = 2000


def crisis_parts(path: Path) -> dict[str, pl.DataFrame]:
    """Hurricane Sandy and the later events of each part, 2,000 posts an event."""
    posts = pl.read_csv(path, infer_schema=False).with_columns(
        pl.col("date").str.to_datetime(time_zone="UTC")
    )
    posts = without_repeats(posts).filter(
        pl.int_range(pl.len()).shuffle(seed=0).over("event") < POSTS_OF_AN_EVENT
    )
    is_training, is_developed = (
        pl.col("event").str.contains(name) for name in ("2012", "Queensland|Boston")
    )
    return {
        "developed on": posts.filter(is_training | is_developed),
        "held out": posts.filter(~is_developed),
        "all": posts,
    }


def main() -> None:
    """Print a table of macro-F1 for each corpus."""
    dump, folder = sys.argv[1], Path(sys.argv[2])
    news, tweets = folder / "news.csv.gz", folder / "tweettopic.csv.gz"
    corpora = {
        "crisis": lambda: [
            (part, posts, 2012, [2013])
            for part, posts in crisis_parts(folder / "crisis.csv.gz").items()
        ],
        "news": lambda: [("", news, 2011, [2013, 2016, 2019])],
        "tweettopic": lambda: [
            ("", tweets, "..2020", ["2021-01..2021-04", "2021-05..2021-12", "2021"])
        ],
    }
    with open_encoder(defaults.ENCODER).remembering():
        for name in sys.argv[3:] or corpora:
            summaries = [
                kgtopic.evaluate(
                    posts, train=train, test=test, dump=dump, models=MODELS, rolling=False
                )
                .tables["summary"]
                .with_columns(test=pl.lit(part) if part else "test")
                for part, posts, train, test in corpora[name]()
            ]
            rounded = (pl.col("f1").round(3), pl.col("f1_low").round(2), pl.col("f1_high").round(2))
            cells = pl.concat(summaries).with_columns(cell=pl.format("{} ({}–{})", *rounded))
            print_table(f"Macro-F1, {name}", cells.pivot("test", index="model", values="cell"))


if __name__ == "__main__":
    main()
