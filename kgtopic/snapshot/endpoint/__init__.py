"""Snapshots on a SPARQL endpoint, and the library of queries behind them."""
