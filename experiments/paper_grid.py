"""The paper's grid with written and with proposed roots: DUMP POSTS_FOLDER."""

import sys
from pathlib import Path

import polars as pl
from tables import print_table

import kgtopic

dump, folder, here = sys.argv[1], Path(sys.argv[2]), Path(__file__).parent
studies = {
    "news": {"train": [2010, 2011], "test": [2011, 2013]},
    "crisis": {"train": 2012, "test": 2013},
    "disasters": {"train": 2012, "test": 2013},
}
for name, epochs in studies.items():
    means = []
    for roots in ("written", "proposed"):
        outcome = kgtopic.evaluate(
            folder / f"{name}.csv.gz",
            dump=dump,
            protocol="paper",
            topics=here / f"{name}.toml",
            propose_roots=roots == "proposed",
            **epochs,
        )
        kgtopic.write_report(outcome, here / "out" / f"paper-{name}-{roots}")
        is_later = pl.col("train") != pl.col("test")
        tested = pl.when(is_later).then(pl.lit("later")).otherwise(pl.lit("same"))
        means.append(outcome.tables["results"].select("model", "f1", case=f"{roots}, " + tested))
        graphs = outcome.tables["topic_graphs"].group_by("topic", maintain_order=True)
        sizes = graphs.agg(pl.col("entities", "in_categories").first(), pl.col("reach").last())
        print_table(f"Topic graphs, {name}, {roots}", sizes)
    table = pl.concat(means).pivot("case", index="model", values="f1", aggregate_function="mean")
    print_table(f"Mean F1, {name}", table)
