"""fastText and SetFit on the cases of durable.py, with the same posts: POSTS_FOLDER [CASE...].

Each runs in an environment of its own, which uv makes.
"""

import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import polars as pl
from durable import Case, cases
from sklearn.metrics import f1_score
from tables import print_table

from kgtopic import PostReader
from kgtopic.posts.epochs import Epoch
from kgtopic.studies.periods import posts_in

SCRIPTS = Path(__file__).parents[1] / "benchmarks" / "peers"
PEERS = {"fastText": "fasttext_classifier.py", "SetFit": "setfit_classifier.py"}


def macro_f1(script: str, case: Case, folder: Path) -> float:
    """The mean over the test epochs."""
    reader, epochs = PostReader(case[0]), list(map(Epoch.parse, [case[1], *case[2]]))
    cells = reader.to_label(dated=True).sort("date", maintain_order=True)
    posts, _ = posts_in(reader, cells, epochs[0], epochs, keep_unlabelled=False)
    train, *tests = (
        epoch.posts_of(posts).select("text", label=pl.col("labels").list.first())
        for epoch in epochs
    )

    def run(*words: object) -> None:
        subprocess.run(
            ["uv", "run", "--quiet", SCRIPTS / script, *map(str, words)],
            cwd=folder,
            check=True,
            stdout=sys.stderr,
        )

    train.write_parquet(folder / "train")
    run("train", "train", "model")
    pl.concat(tests).write_parquet(folder / "test")
    run("predict", "model", "test", "labels")
    labels = np.split(
        pl.read_csv(folder / "labels")["label"].to_numpy(), np.cumsum(list(map(len, tests)))
    )
    return np.mean(
        [f1_score(t["label"], own, average="macro") for t, own in zip(tests, labels, strict=False)]
    )


def main() -> None:
    """Print one table."""
    known, rows = cases(Path(sys.argv[1])), []
    for peer, script in PEERS.items():
        rows.append({"model": peer})
        for name in sys.argv[2:] or known:
            with tempfile.TemporaryDirectory() as folder:
                rows[-1][name] = macro_f1(script, known[name](), Path(folder))
    print_table("Macro-F1", pl.DataFrame(rows))


if __name__ == "__main__":
    main()
