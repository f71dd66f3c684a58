"""Synthetic dumps and posts: an invented world, for the demo and the tests."""
