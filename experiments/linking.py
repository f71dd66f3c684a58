"""Score the linker on both halves of gold links: DUMP GOLD.jsonl.gz..."""

import sys
from pathlib import Path

import polars as pl
from gold_links import gold_halves
from tables import print_table

from kgtopic import open_snapshot
from kgtopic.linking.linker import Linker

snapshot = open_snapshot(sys.argv[1])
rows = [
    {"gold": Path(path).name, "half": half, "threshold": threshold}
    | gold.scores(Linker(snapshot, threshold=threshold).link_texts(gold.texts))
    for path in sys.argv[2:]
    for half, gold in gold_halves(Path(path), snapshot).items()
    for threshold in (0.4, 0.7)
]
print_table("Linking", pl.DataFrame(rows))
