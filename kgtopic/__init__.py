"""Topic classifiers for short posts that last, built on DBpedia as it stood on a date."""

__version__ = "0.1.0"
