"""Oxigraph's bulk load of N-Triples files, without validation: STORE FILE..."""

import sys
from concurrent.futures import ThreadPoolExecutor

import pyoxigraph

store = pyoxigraph.Store(sys.argv[1])
with ThreadPoolExecutor(2) as pool:
    list(
        pool.map(
            lambda path: store.bulk_load(
                path=path, format=pyoxigraph.RdfFormat.N_TRIPLES, lenient=True
            ),
            sys.argv[2:],
        )
    )
store.flush()
