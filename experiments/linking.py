"""Score the linker and a dictionary on both halves of gold links: DUMP GOLD.jsonl.gz..."""

import sys
from functools import partial
from pathlib import Path

import polars as pl
from gold_links import gold_halves
from longest_match import LongestMatch
from tables import print_table

from kgtopic import open_snapshot
from kgtopic.linking.linker import Linker

snapshot = open_snapshot(sys.argv[1])
dictionary = LongestMatch(snapshot)
linkers = {
    "kgtopic": Linker(snapshot).link_texts,
    "kgtopic, threshold 0.7": Linker(snapshot, threshold=0.7).link_texts,
    "longest match": partial(dictionary.link_texts, capitals_only=False),
    "longest match, capitalised": partial(dictionary.link_texts, capitals_only=True),
}
rows = [
    {"gold": Path(path).name, "half": half, "linker": name} | gold.scores(link(gold.texts))
    for path in sys.argv[2:]
    for half, gold in gold_halves(Path(path), snapshot).items()
    for name, link in linkers.items()
]
print_table("Linking", pl.DataFrame(rows))
