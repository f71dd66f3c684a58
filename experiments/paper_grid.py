"""The paper's grid on news, and its SFF models on crisis tweets: DUMP POSTS_FOLDER."""

import sys
from pathlib import Path

import polars as pl
from tables import print_table

import kgtopic

dump, folder, here = sys.argv[1], Path(sys.argv[2]), Path(__file__).parent
studies = {
    "news": {"train": [2010, 2011], "test": [2011, 2013], "topics": here / "news.toml"},
    "crisis": {"train": 2012, "test": 2013, "topics": {"on-topic": []}},
}
for name, settings in studies.items():
    outcome = kgtopic.evaluate(folder / f"{name}.csv.gz", dump=dump, protocol="paper", **settings)
    kgtopic.write_report(outcome, here / "out" / f"paper-{name}")
    results = outcome.tables["results"].with_columns(epochs=pl.format("{} → {}", "train", "test"))
    print_table(
        f"Mean F1, {name}",
        results.pivot("epochs", index="model", values="f1", aggregate_function="mean"),
    )
