"""The longitudinal study on tweets of the US Congress: DUMP POSTS_FOLDER."""

import sys
from pathlib import Path

from tables import print_table

import kgtopic

here = Path(__file__).parent
outcome = kgtopic.longitudinal(
    Path(sys.argv[2]) / "congress.parquet", here / "congress.toml", dump=sys.argv[1]
)
kgtopic.write_report(outcome, here / "out" / "congress")
for name in ("summary", "difference", "trend"):
    print_table(name, outcome.tables[name])
