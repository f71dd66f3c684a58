"""Snapshots: dumps compiled into memory-mapped arrays."""
