# /// script
# dependencies = ["pgmpy>=0.1.26,<2"]
# ///
"""pgmpy's message passing, post by post, in its own environment: GRAPH.npz."""

import sys
import time

import numpy as np
from pgmpy.factors.discrete import DiscreteFactor
from pgmpy.inference.ExactInference import BeliefPropagationWithMessagePassing
from pgmpy.models import FactorGraph

given = np.load(sys.argv[1])
start, differences = time.perf_counter(), []
for scores, expected in zip(given["scores"], given["marginals"], strict=True):
    names = [f"t{at}" for at in range(len(scores))]
    factors = [
        DiscreteFactor([name], [2], [1 - p, p]) for name, p in zip(names, scores, strict=True)
    ]
    for kind, table in (("inclusions", [1, 0, 1, 1]), ("exclusions", [1, 1, 1, 0])):
        factors += [DiscreteFactor([names[a], names[b]], [2, 2], table) for a, b in given[kind]]
    graph = FactorGraph()
    graph.add_nodes_from(names)
    graph.add_factors(*factors)
    graph.add_edges_from((name, factor) for factor in factors for name in factor.variables)
    beliefs = BeliefPropagationWithMessagePassing(graph).query(names)
    differences.append(np.abs([beliefs[name].values[1] for name in names] - expected).max())
print(max(differences), (time.perf_counter() - start) / len(differences))
