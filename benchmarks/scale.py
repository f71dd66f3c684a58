"""How time and memory grow with the dump and with the posts.

python benchmarks/scale.py dumps FOLDER...                 # written by synthetic_dump.py
python benchmarks/scale.py posts DUMP TWEETS.parquet LABELLED.csv
python benchmarks/scale.py cluster DUMP TWEETS.parquet
python benchmarks/scale.py endpoint DUMP POSTS
"""

import argparse
import os
import sys
import tempfile
from pathlib import Path

import numpy as np
import polars as pl
from measure import call, kgtopic, megabytes

from kgtopic import link, open_snapshot

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from servers import dask_cluster, virtuoso

POSTS_IN_A_FILE = 500_000


def dumps(folders: list[Path], scratch: Path) -> None:
    """Load each dump, and link, weigh and train against it with posts made of its own names."""
    print(
        "| Dump | Load | Size | Link 100,000 posts | Link one post | Weights | Train on 20,000 |\n"
        + "|---" * 7
        + "|"
    )
    for folder in folders:
        name = f"synthetic-{folder.name}"
        load = kgtopic("dump", "load", name, folder, "--date", "2013-04-10")
        snapshot, random = open_snapshot(name), np.random.default_rng(0)
        known = np.flatnonzero(snapshot.names.rank("links", np.arange(snapshot.width("Res"))) < 4.5)
        entities = random.choice(known, (3, 100_000))
        names = [
            pl.Series(snapshot.feature_names("Res").take(row)).str.replace_all("_", " ")
            for row in entities
        ]
        texts = (
            "Today "
            + names[0]
            + " met "
            + names[1]
            + ", and they talked for hours about "
            + names[2]
        )
        posts = pl.DataFrame({"text": texts, "label": snapshot.names.kind[entities[0]]})
        posts.write_csv(scratch / "many.csv")
        posts.head(20_000).write_csv(scratch / "some.csv")
        costs = [
            kgtopic("link", scratch / "many.csv", "--dump", name, "-o", scratch / "links.jsonl"),
            call(lambda: link([texts[0]], name), 5),  # noqa: B023
            kgtopic(
                "weights",
                "--dump",
                name,
                "--topic",
                snapshot.iris("Cat", np.array([0]))[0],
                "--topic",
                "dbo:Class70Level0",
                "-o",
                scratch / "weights.csv",
            ),
            kgtopic(
                "train",
                scratch / "some.csv",
                "--dump",
                name,
                "--no-encoder",
                "-o",
                scratch / "model",
            ),
        ]
        print(
            f"| {snapshot.counts['triples']:,} triples | {load} | {megabytes(snapshot.path):,.0f} "
            "MB | " + " | ".join(map(str, costs)) + " |",
            flush=True,
        )


def copies(posts: Path, folder: Path, count: int) -> Path:
    """A folder of Parquet files that repeat the posts until there are `count`."""
    folder.mkdir()
    part = pl.read_parquet(posts).sample(POSTS_IN_A_FILE, with_replacement=True, seed=0)
    for number in range(count // POSTS_IN_A_FILE):
        part.write_parquet(folder / f"part-{number}.parquet", row_group_size=50_000)
    return folder


def streams(dump: str, posts: Path, labelled: Path, scratch: Path) -> None:
    """The streaming commands on 500,000 and on 5 million posts."""
    kgtopic("train", labelled, "--dump", dump, "--no-encoder", "-o", scratch / "model")
    print("| Posts | `link` | `build-features --views Res` | `predict` |\n|---|---|---|---|")
    for count in (500_000, 5_000_000):
        folder = copies(posts, scratch / str(count), count)
        costs = [
            kgtopic("link", folder, "--dump", dump, "-o", os.devnull),
            kgtopic(
                "build-features",
                folder,
                "--dump",
                dump,
                "--views",
                "Res",
                "-o",
                scratch / "features",
            ),
            kgtopic("predict", scratch / "model", folder, "-o", os.devnull),
        ]
        print(f"| {count:,} | " + " | ".join(map(str, costs)) + " |", flush=True)


def cluster(dump: str, posts: Path, scratch: Path) -> None:
    """Link 10 million posts on two workers of one thread each. The memory is the client's."""
    folder = copies(posts, scratch / "posts", 10_000_000)
    with dask_cluster(scratch) as (address, _):
        print(
            "link, 10,000,000 posts:",
            kgtopic("link", folder, "--dump", dump, "--scheduler", address, "-o", os.devnull),
        )


def endpoint(dump: str, posts: Path, scratch: Path) -> None:
    """Push a dump to Virtuoso, and compare each command's output with the embedded snapshot's."""
    # What a new Virtuoso is created with.
    os.environ.update(KGTOPIC_ENDPOINT_USER="dba", KGTOPIC_ENDPOINT_PASSWORD="dba")
    commands = {
        "link": ["link", posts],
        "weights": ["weights", "--topic", "War", "--topic", "dbo:Weapon"],
        "features": ["build-features", posts],
    }
    with virtuoso(scratch, buffers=300_000, most_rows=200_000) as server:
        remote = ["--endpoint", server.address]
        print("push:", kgtopic("dump", "push", dump, *remote, "--bulk-folder", scratch), flush=True)
        print("first use:", kgtopic("dump", "info", dump, *remote), flush=True)
        for name, words in commands.items():
            costs, contents = [], []
            for place, options in (("embedded", []), ("remote", remote)):
                output = scratch / place / name
                costs.append(kgtopic(*words, "--dump", dump, *options, "-o", output))
                contents.append(
                    [f.read_bytes() for f in sorted([output, *output.glob("*")]) if f.is_file()]
                )
            print(
                f"{name}: {costs[0]} against {costs[1]}; equal: {contents[0] == contents[1]}",
                flush=True,
            )


if __name__ == "__main__":
    runs = {"posts": streams, "cluster": cluster, "endpoint": endpoint}
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("what", choices=["dumps", *runs])
    parser.add_argument("inputs", nargs="+")
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as temporary:
        if given.what == "dumps":
            dumps(list(map(Path, given.inputs)), Path(temporary))
        else:
            runs[given.what](given.inputs[0], *map(Path, given.inputs[1:]), Path(temporary))
