"""DBpedia: its releases, and their lines of triples."""
