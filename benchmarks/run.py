"""Run kgtopic beside each peer, on the same input, and print time, peak memory and the ratio.

python benchmarks/run.py --dump-files DIR... --posts TWEETS.parquet --labelled POSTS.csv

`stores` loads the snapshot `benchmark`, which the others use. It needs Virtuoso and uv.
"""

import argparse
import sys
import tempfile
from collections.abc import Callable
from functools import partial
from itertools import product
from pathlib import Path

import against_learners
import against_stores
import polars as pl
from measure import Cost, command, kgtopic, peer, report, self_timed

from kgtopic import open_snapshot
from kgtopic.posts.reader import PostReader
from kgtopic.snapshot.interface import FORMAT
from kgtopic.snapshot.tables import Strings, parts_of

DUMP = "benchmark"


def linking(posts: Path, scratch: Path) -> None:
    """The peer gets the titles and redirects, but not the shorter names that kgtopic derives."""
    arrays = FORMAT.read(open_snapshot(DUMP).path).arrays
    titles = list(Strings(parts_of("entities", arrays)))
    redirects = zip(
        Strings(parts_of("redirects", arrays)), arrays["redirects.entity"].tolist(), strict=True
    )
    pairs = [
        *zip(titles, titles, strict=True),
        *((name, titles[entity]) for name, entity in redirects),
    ]
    (scratch / "names.tsv").write_text(
        "".join(f"{name.replace('_', ' ')}\t{entity}\n" for name, entity in pairs), "utf-8"
    )
    theirs = self_timed(
        peer("phrase_matcher.py", scratch / "names.tsv", posts, scratch / "theirs.jsonl")
    )
    report(
        "Link",
        kgtopic("link", posts, "--dump", DUMP, "-o", scratch / "ours.jsonl"),
        "spaCy `PhraseMatcher`",
        theirs,
    )


def prediction(posts: Path, labelled: Path, scratch: Path) -> None:
    """Both are trained on the labelled posts, and predict the others from file to file."""
    ours = kgtopic("train", labelled, "--dump", DUMP, "--no-encoder", "-o", scratch / "ours.model")
    theirs = peer("stemmed_tfidf.py", "train", labelled, scratch / "theirs.model")
    report(
        "Train, no encoder",
        ours,
        "stemmed TF-IDF",
        theirs,
        "peer: one fit, no graph, no validation",
    )
    ours = kgtopic("predict", scratch / "ours.model", posts, "-o", scratch / "ours.csv")
    theirs = peer(
        "stemmed_tfidf.py", "predict", scratch / "theirs.model", posts, scratch / "theirs.csv"
    )
    report("Predict, no encoder", ours, "stemmed TF-IDF", theirs)


def default_model(posts: Path, labelled: Path, scratch: Path) -> None:
    """All train on 5,000 posts, and label 100,000 others. The slow peers do a twentieth."""
    train, many, few = (scratch / f"{name}.parquet" for name in ("train", "many", "few"))
    read = PostReader(labelled).labelled().head(5000)
    read.select("text", "date", label=pl.col("labels").list.first()).write_parquet(train)
    sample = PostReader(posts).table().select("id", "text").sample(100_000, seed=0)
    sample.write_parquet(many)
    sample.head(len(sample) // 20).write_parquet(few)

    def scaled(run: Callable[[Path], Cost]) -> Cost:
        """Its start is counted once, and not twenty times."""
        sample.head(1).write_parquet(scratch / "one.parquet")
        start, cost = run(scratch / "one.parquet"), run(few)
        return Cost(start.seconds + 20 * (cost.seconds - start.seconds), cost.memory)

    model, output = scratch / "ours.model", scratch / "labels.csv"
    # The first run of each fills its caches.
    training = [kgtopic("train", train, "--dump", DUMP, "-o", model) for _ in range(2)][-1]
    ours = {
        " ".join(["Predict", *fast]): kgtopic("predict", model, many, *fast, "-o", output)
        for fast in ([], ["--fast"])
    }
    theirs = {"plain ONNX MiniLM": scaled(partial(peer, "plain_onnx.py"))}
    for name in ("fastText", "SetFit"):
        script = Path(__file__).with_name("peers") / f"{name.lower()}_classifier.py"
        command("uv", "sync", "--quiet", "--script", script)
        run = partial(command, "uv", "run", "--quiet", script)
        report("Train", training, name, run("train", train, scratch / name))

        def predict(posts: Path, run: Callable = run, name: str = name) -> Cost:
            return run("predict", scratch / name, posts, output)

        theirs[name] = predict(many) if name == "fastText" else scaled(predict)
    for (work, cost), (name, their_cost) in product(ours.items(), theirs.items()):
        report(work, cost, name, their_cost)


def start_up() -> None:
    """The best of 20 runs each."""
    ours = min((kgtopic("--help") for _ in range(20)), key=lambda cost: cost.seconds)
    bare = min(
        (command(sys.executable, "-c", "") for _ in range(20)), key=lambda cost: cost.seconds
    )
    report(
        "`--help`",
        type(ours)(ours.seconds),
        "bare `python`",
        type(bare)(bare.seconds),
        f"{ours.seconds / bare.seconds:.1f} times as long",
    )


def main() -> None:
    """Run the benchmarks asked for."""
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("--dump-files", nargs="+", type=Path, required=True)
    parser.add_argument("--posts", type=Path, required=True)
    parser.add_argument("--labelled", type=Path, required=True)
    benchmarks = {
        "stores": lambda: against_stores.run(given.dump_files, DUMP, scratch),
        "link": lambda: linking(given.posts, scratch),
        "predict": lambda: prediction(given.posts, given.labelled, scratch),
        "default": lambda: default_model(given.posts, given.labelled, scratch),
        "svms": lambda: against_learners.svms(DUMP, given.labelled),
        "selection": lambda: against_learners.selection(given.posts),
        "constraints": lambda: against_learners.propagation(scratch),
        "start-up": start_up,
    }
    parser.add_argument("--only", nargs="+", choices=benchmarks, default=list(benchmarks))
    given = parser.parse_args()
    print("| Work | kgtopic | Peer | Its cost | Ratio | |\n|---|---|---|---|---|---|")
    for name in given.only:
        with tempfile.TemporaryDirectory() as folder:
            scratch = Path(folder)
            benchmarks[name]()


if __name__ == "__main__":
    main()
