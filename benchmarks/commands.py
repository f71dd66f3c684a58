"""Time each command and its Python call, on 300 posts and on all of a dated, labelled CSV.

python benchmarks/commands.py DUMP POSTS.csv TRAIN_EPOCH TEST_EPOCH [SKIPPED_COMMAND...]

No encoder is used. The calls are timed with their libraries imported.
"""

import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

import measure
import polars as pl

import kgtopic
from kgtopic.posts.epochs import Epoch

SMALL = 300
POST = "Floods in Queensland force thousands from their homes"

# A command's words, and the same work in Python.
Work = tuple[list[object], Callable[[], object]]


def on_posts(posts: Path, dump: str, train: str, test: str, scratch: Path) -> dict[str, Work]:
    """The commands whose time grows with the posts."""
    model, shared = scratch / "model", [posts, "--dump", dump]
    evaluation = ["evaluate", *shared, "--train", train, "--test", test, "--no-encoder"]

    def evaluate(protocol: str) -> Path:
        outcome = kgtopic.evaluate(
            posts, train=train, test=test, dump=dump, encoder=None, protocol=protocol
        )
        return kgtopic.write_report(outcome, scratch / protocol)

    return {
        "link": (["link", *shared, "-o", scratch / "links"], lambda: kgtopic.link(posts, dump)),
        "build-features": (
            ["build-features", *shared, "-o", scratch / "features"],
            lambda: kgtopic.build_features(posts, scratch / "features", dump=dump),
        ),
        "train": (
            ["train", *shared, "--no-encoder", "-o", model],
            lambda: kgtopic.train(posts, dump=dump, encoder=None).save(model),
        ),
        "predict": (
            ["predict", model, posts, "-o", scratch / "predictions"],
            lambda: kgtopic.load_model(model).predict(posts),
        ),
        "score": (["score", model, posts], lambda: kgtopic.score(kgtopic.load_model(model), posts)),
        "sample": (
            ["sample", model, posts, "-n", 50],
            lambda: kgtopic.load_model(model).sample(posts, 50),
        ),
        "trends": (
            ["trends", model, posts, "--by", "month", "-o", scratch / "trends"],
            lambda: kgtopic.trends(kgtopic.load_model(model), posts, by="month"),
        ),
        "evaluate": ([*evaluation, "-o", scratch / "all"], lambda: evaluate("all")),
        "evaluate --protocol paper": (
            [*evaluation, "--protocol", "paper", "-o", scratch / "paper"],
            lambda: evaluate("paper"),
        ),
    }


def without_posts(dump: str, scratch: Path) -> dict[str, Work]:
    """The commands whose time does not grow with the large file."""
    topic = ["--dump", dump, "--topic", "War", "-o"]
    return {
        "explain": (
            ["explain", scratch / "model", POST],
            lambda: kgtopic.load_model(scratch / "model").explain(POST),
        ),
        "update": (
            ["update", scratch / "model", scratch / "few.csv", "-o", scratch / "updated"],
            lambda: kgtopic.load_model(scratch / "model").update(scratch / "few.csv"),
        ),
        "weights": (
            ["weights", *topic, scratch / "weights"],
            lambda: kgtopic.topic_weights(dump, "War"),
        ),
        "graph": (
            ["graph", *topic, scratch / "war.ttl"],
            lambda: kgtopic.topic_graph(dump, "War").to_rdflib().serialize(),
        ),
    }


def timed(work: Work, repeats: int) -> str:
    """Two cells of a row."""
    return f"{measure.kgtopic(*work[0]).seconds:.1f} s | {measure.call(work[1], repeats)}"


def main(dump: str, large: str, train: str, test: str, scratch: Path) -> None:
    """Print a table."""
    posts = kgtopic.PostReader(large).labelled(dated=True)
    few = pl.concat(
        Epoch.parse(epoch).posts_of(posts).sample(SMALL // 2, seed=0) for epoch in (train, test)
    )
    few.select("text", "date", pl.col("labels").list.join(";")).write_csv(scratch / "few.csv")
    small, whole = (
        on_posts(path, dump, train, test, scratch) for path in (scratch / "few.csv", Path(large))
    )
    print(f"| Command | {SMALL} posts | In Python | {len(posts):,} posts | In Python |")
    print("|---" * 5 + "|")
    for name in [name for name in small if name not in sys.argv[5:]]:
        print(f"| `{name}` | {timed(small[name], 2)} | {timed(whole[name], 1)} |", flush=True)
    for name, work in without_posts(dump, scratch).items():
        print(f"| `{name}` | {timed(work, 2)} | | |", flush=True)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(*sys.argv[1:5], Path(folder))
