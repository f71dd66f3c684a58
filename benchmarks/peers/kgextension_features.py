# /// script
# requires-python = "==3.11.*"
# dependencies = ["kgextension", "numpy<2", "pandas<2", "setuptools<80"]
# ///
"""kgextension's class, category and property features: ENDPOINT ENTITIES."""

import os
import sys
import tempfile
import time
from pathlib import Path

import pandas as pd
from SPARQLWrapper import URLENCODED

# kgextension writes a file into the working folder as it is imported.
scratch = tempfile.TemporaryDirectory()
os.chdir(scratch.name)
from kgextension import generator, sparql_helper  # noqa: E402

# Virtuoso refuses a longer list of values.
ENTITIES_AT_ONCE = 1000

# Virtuoso 7.2.5 never answers a query that is posted directly.
sparql_helper.POSTDIRECTLY = URLENCODED

endpoint = sparql_helper.RemoteEndpoint(sys.argv[1], page_size=10_000, requests_per_min=10**6)
entities = Path(sys.argv[2]).read_text("utf-8").split("\n")
options = {"endpoint": endpoint, "progress": False, "caching": False}
start = time.perf_counter()
for at in range(0, len(entities), ENTITIES_AT_ONCE):
    frame = pd.DataFrame({"entity": entities[at : at + ENTITIES_AT_ONCE]})
    generator.direct_type_generator(frame, "entity", **options)
    generator.specific_relation_generator(frame, "entity", **options)
    generator.unqualified_relation_generator(frame, "entity", **options)
print(time.perf_counter() - start)
