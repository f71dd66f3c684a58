"""Reading DBpedia's dump files."""
