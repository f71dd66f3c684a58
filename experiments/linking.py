"""Score the linker on held-out gold links: PLAIN_DUMP ANCHORED_DUMP OTHER_TWEETS GOLD.jsonl.gz...

Distractors are named after the common phrases of OTHER_TWEETS, which the fit must not have had.
"""

import sys
from functools import partial
from pathlib import Path

import polars as pl
from gold_links import gold_halves
from growing import unlabelled_tweets, with_distractors
from longest_match import LongestMatch
from tables import print_table

from kgtopic import open_snapshot
from kgtopic.linking.linker import Linker
from kgtopic.linking.scorer import fitted_scorer

plain, anchored = map(open_snapshot, sys.argv[1:3])
grown = with_distractors(anchored, unlabelled_tweets(Path(sys.argv[3])), "with-distractors")
dictionary = LongestMatch(plain)
linkers = [
    (plain, "longest match", partial(dictionary.link_texts, capitals_only=False)),
    (plain, "longest match, capitalised", partial(dictionary.link_texts, capitals_only=True)),
]
for snapshot in (plain, anchored, grown):
    linkers.append((snapshot, "kgtopic", Linker(snapshot).link_texts))
    linkers.append((snapshot, "weights 1", Linker(snapshot, scorer=fitted_scorer(1)).link_texts))
rows = [
    {"gold": Path(path).name, "graph": snapshot.name, "linker": name}
    | gold.scores(link(gold.texts))
    for path in sys.argv[4:]
    for snapshot, name, link in linkers
    for gold in [gold_halves(Path(path), snapshot)["held out"]]
]
print_table("Linking", pl.DataFrame(rows))
